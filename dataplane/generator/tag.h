/*
 * The tag is a frame's last 8 bytes, big-endian:
 *   marker (16 bits), trial (8), sent in a catch-up (1), stream (7), sequence number (32).
 * A stream is what one worker sends in one direction.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TAG_BYTES 8
#define TAG_MARKER 0xd70bULL
#define TAG_CATCH_UP (1ULL << 39)
#define MAX_DIRECTIONS 2
#define MAX_STREAMS 128

static inline unsigned stream_number(unsigned worker, unsigned direction)
{
    return worker * MAX_DIRECTIONS + direction;
}

/* The tag without its sequence number. */
static inline uint64_t tag_prefix(uint8_t trial, unsigned stream, bool catch_up)
{
    return TAG_MARKER << 48 | (uint64_t)trial << 40 | (catch_up ? TAG_CATCH_UP : 0) |
           (uint64_t)stream << 32;
}

/* The tag of a frame `count` later in the same stream. */
static inline uint64_t tag_after(uint64_t tag, unsigned count)
{
    return tag >> 32 << 32 | (uint32_t)(tag + count);
}

/* The tag has a number's low 32 bits: this is the one nearest to `near` that ends in them. */
static inline int64_t tag_sequence(uint64_t tag, uint64_t near)
{
    return (int64_t)near + (int32_t)((uint32_t)tag - (uint32_t)near);
}

static inline bool tag_is_ours(uint64_t tag)
{
    return tag >> 48 == TAG_MARKER;
}

static inline uint8_t tag_trial(uint64_t tag)
{
    return tag >> 40;
}

static inline unsigned tag_stream(uint64_t tag)
{
    return (tag >> 32) % MAX_STREAMS;
}
