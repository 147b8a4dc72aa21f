/* Sorts and counts what arrives on one worker's queues. */
#pragma once

#include "generator/histogram.h"
#include "generator/sender.h"
#include "generator/timeline.h"

struct arrivals {
    uint64_t received; /* each frame once */
    uint64_t received_from_catch_up;
    uint64_t reordered; /* after a later frame of its own flow: RFC 4737 section 3 */
    uint64_t duplicate;
    uint64_t misdelivered; /* to a port that is not this direction's */
    uint64_t untimed;      /* its send time was overwritten */
    struct histogram latency;
};

struct receiver_counts {
    struct arrivals directions[MAX_DIRECTIONS];
    uint64_t late;
    uint64_t damaged;
    uint64_t fragments;
    uint64_t stray;
};

/* A stream as one receiver sees it. `sent` is NULL for a stream that is not sent. */
struct incoming {
    const struct sent_frames *sent;
    struct window *window;
    struct tally tally;
    unsigned port;
    uint64_t known_built; /* a copy, because the sender's core keeps changing the original */
};

struct receiver {
    uint8_t trial;
    bool timed;
    bool wary; /* it reads the headers of every frame, and not only of those that look wrong */
    struct gaps *gaps; /* for each direction, or NULL if no timeline is wanted */
    struct incoming streams[MAX_STREAMS];
    struct receiver_counts counts;
};

/* Whether it has our tag, and is neither a fragment nor an ICMP error that quotes a test frame. */
bool is_test_frame(const uint8_t *bytes, unsigned length);

/* Counts a burst that arrived at `now`. Returns whether any of it was not test traffic. */
bool receiver_count(struct receiver *receiver, unsigned port, const struct burst *burst,
                    uint64_t now);
