/* Sends one stream. */
#pragma once

#include "common/counter.h"
#include "generator/frames.h"
#include "generator/pacer.h"
#include "generator/trace.h"
#include "generator/window.h"
#include "generator/wire.h"

/* A send time is 32 bits of the TSC: steps of 32 cycles, for at least half a minute. */
#define STAMP_SHIFT 5

/* What receivers on any core read of a stream. */
struct sent_frames {
    _Alignas(RTE_CACHE_LINE_SIZE) counter built; /* every sequence number so far is below this */
    uint32_t *stamps; /* the send times of the last WINDOW_FRAMES, by sequence number */
    const struct frames *frames;
    struct cursor first; /* where the frame with sequence number 0 was */
};

struct sender {
    struct sent_frames shared;
    const struct frames *frames;
    const struct trace *trace; /* if set, it chooses the frames */
    const struct wire *wire;
    uint8_t trial;
    uint8_t stream;
    bool timed;
    struct cursor cursor;
    struct pacer pacer;

    struct burst burst; /* on a NIC, it waits here until the ring has room */
    unsigned burst_sent;
    bool burst_catches_up;

    counter in_flight; /* offered, and not refused */
    uint64_t refused;
    uint64_t sent_in_catch_up;
    uint64_t last_sent; /* cycles from the start */
};

/* Sends what is due, up to a burst. Returns whether the schedule has more. */
bool sender_send(struct sender *sender, uint64_t elapsed);

/* The same while the link is down: what is due counts as offered and refused. */
bool sender_skip(struct sender *sender, uint64_t elapsed);

/* Gives up the frames that still wait. */
void sender_finish(struct sender *sender);
