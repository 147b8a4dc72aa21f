/*
 * Makes frames from templates. It knows no protocol: the harness gives the bytes, the fields that
 * vary, and the checksums that those fields disturb.
 */
#pragma once

#include "common/control.h"
#include "generator/burst.h"
#include "generator/tag.h"

#define MAX_TEMPLATES 32
#define MAX_PATTERN 4096
#define MAX_FIELDS 8
#define MAX_CHECKSUMS 2
/* Fills the payload, so that a test frame is still known when it has lost its tag. */
#define FILLER 0xa5

/* A big-endian number that takes `count` values, upwards from the one in the templates. */
struct field {
    uint16_t offset;
    uint8_t width; /* 2 or 4 bytes */
    bool random;   /* all random fields of a frame come from one draw, and so make one flow */
    uint32_t first;
    uint32_t count;
    uint32_t stride; /* it is the next digit after a field with this many values */
};

/* An Internet checksum (RFC 1071), right for the template as given: with a tag of zeros. */
struct checksum {
    uint16_t offset;
    uint8_t fields; /* a bit for each one that it covers */
    bool covers_tag;
};

struct pattern_frame {
    uint16_t length;
    uint16_t sums[MAX_CHECKSUMS]; /* each checksum's complement */
    uint8_t *bytes;
};

/* The traffic of one direction. */
struct frames {
    unsigned template_count;
    unsigned pattern_length;
    unsigned field_count;
    unsigned checksum_count;
    uint64_t flow_period; /* a flow comes again after this many frames; 0 in random order */
    struct field fields[MAX_FIELDS];
    struct checksum checksums[MAX_CHECKSUMS];
    struct pattern_frame templates[MAX_TEMPLATES];
    uint8_t pattern[MAX_PATTERN]; /* the order of the templates */
};

/* Where one stream is. A frame follows from these two numbers and its tag. */
struct cursor {
    uint64_t position; /* in the pattern and in each field's range, without ever wrapping */
    uint64_t seed;
};

bool frames_parse(struct frames *frames, json_t *config, unsigned max_frame_bytes,
                  struct error *error);
void frames_free(struct frames *frames);

/* How far ahead of the first worker another one starts, so that they share a round of flows. */
uint64_t frames_lead(const struct frames *frames, unsigned worker, unsigned workers);

/* Whether the frame `later` frames after the cursor's has the same value in every field. */
bool frames_share_flow(const struct frames *frames, struct cursor cursor, uint64_t later);

/* Fills a burst's places and lengths. The sequence number counts up from the one in `tag`. */
void frames_write(const struct frames *frames, struct cursor *cursor, uint64_t tag,
                  struct burst *burst);
