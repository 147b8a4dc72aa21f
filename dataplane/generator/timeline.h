/* When frames were lost and when they arrived, for RFC 2544's recovery and reset. */
#pragma once

#include <stdbool.h>

#include "common/counter.h"

#define TALLY_BLOCKS (1U << 18)

/* How many of a stream's frames one receiver got, in each block of sequence numbers. */
struct tally {
    unsigned shift; /* a block is 1 << shift numbers */
    uint32_t *blocks;
};

/* One direction's arrivals, over all receivers. Times are TSC cycles. */
struct gaps {
    counter last_arrival; /* 0 before the first */
    counter longest;
};

/* Empties the tally, for a stream of this many frames. */
bool tally_start(struct tally *tally, uint64_t frames);
void tally_add(struct tally *tally, uint64_t first, unsigned count);

/* Adds another receiver's tally of the same stream. */
void tally_merge(struct tally *total, const struct tally *part);

/* The last number of the last block that misses a frame, or -1. */
int64_t tally_last_loss(const struct tally *tally, uint64_t sent);

void gaps_note(struct gaps *gaps, uint64_t now);
