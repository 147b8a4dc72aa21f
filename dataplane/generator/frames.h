/*
 * Makes frames from templates. It knows no protocol: the harness gives the bytes, the fields that
 * vary, and the checksums that those fields disturb.
 */
#pragma once

#include "common/control.h"
#include "generator/tag.h"

#define MAX_TEMPLATES 32
#define MAX_PATTERN 4096
#define MAX_FIELDS 8
#define MAX_CHECKSUMS 4
/* Fills the payload, so that a test frame is still known when it has lost its tag. */
#define FILLER 0xa5

/* Takes `count` values, upwards from the one in the template. */
struct field {
    uint16_t end; /* the offset just past it */
    uint32_t count;
    bool random;
};

/* An Internet checksum (RFC 1071), right for the template as given: with a tag of zeros. */
struct checksum {
    uint16_t offset;
    uint8_t fields; /* a bit for each one that it covers */
    bool covers_tag;
};

struct template
{
    uint16_t length;
    uint8_t *bytes;
};

/* The traffic of one direction. */
struct frames {
    unsigned template_count;
    unsigned pattern_length;
    unsigned field_count;
    unsigned checksum_count;
    struct field fields[MAX_FIELDS];
    struct checksum checksums[MAX_CHECKSUMS];
    struct template templates[MAX_TEMPLATES];
    uint8_t pattern[MAX_PATTERN]; /* the order of the templates */
};

/* Where one stream is in the pattern and in each field's range. */
struct cursor {
    unsigned pattern;
    uint32_t steps[MAX_FIELDS];
    uint64_t random;
};

bool frames_parse(struct frames *frames, json_t *config, unsigned max_frame_bytes,
                  struct error *error);
void frames_free(struct frames *frames);

/* Workers start spread over the ranges, so that they do not send the same flow at once. */
struct cursor frames_cursor(const struct frames *frames, uint64_t seed, unsigned worker,
                            unsigned workers);

/* Writes the next frame, and returns its length. */
uint16_t frames_next(const struct frames *frames, struct cursor *cursor, uint64_t tag,
                     uint8_t *bytes);
