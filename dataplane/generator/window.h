/* Remembers which of one stream's recent sequence numbers have arrived. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WINDOW_FRAMES (1U << 22)

enum arrival {
    ARRIVED_REORDERED, /* after a higher number, which may be another flow's */
    ARRIVED_AGAIN,
    ARRIVED_TOO_LATE, /* so far behind that it cannot be told from a duplicate */
};

struct window {
    uint64_t next; /* one more than the highest number seen; 0 starts a trial */
    uint64_t seen[WINDOW_FRAMES / 64];
};

/* Records `count` numbers in a row, from one that is `next` or higher. */
void window_advance(struct window *window, uint64_t first, unsigned count);

/* Records a number below `next`. */
enum arrival window_look_back(struct window *window, uint64_t sequence);

/* Whether a number has arrived. It must be one of the last WINDOW_FRAMES, or higher. */
static inline bool window_has(const struct window *window, uint64_t sequence)
{
    uint64_t word = window->seen[sequence / 64 % (WINDOW_FRAMES / 64)];
    return sequence < window->next && (word >> sequence % 64 & 1);
}
