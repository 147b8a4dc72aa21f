#include "generator/window.h"

#include <rte_common.h>

#define WORDS (WINDOW_FRAMES / 64)

void window_advance(struct window *window, uint64_t first, unsigned count)
{
    /* Words are cleared as the window reaches them, so a trial starts without a pause. */
    uint64_t fresh_word = (window->next + 63) / 64;
    uint64_t end = window->next = first + count;
    for (unsigned n = 0; (fresh_word + n) * 64 < end && n < WORDS; n++)
        window->seen[(fresh_word + n) % WORDS] = 0;
    while (first < end) {
        unsigned bits = RTE_MIN(end - first, 64 - first % 64);
        window->seen[first / 64 % WORDS] |= UINT64_MAX >> (64 - bits) << first % 64;
        first += bits;
    }
}

enum arrival window_look_back(struct window *window, uint64_t sequence)
{
    uint64_t *word = &window->seen[sequence / 64 % WORDS];
    uint64_t bit = 1ULL << sequence % 64;
    if ((window->next + 63) / 64 - sequence / 64 > WORDS)
        return ARRIVED_TOO_LATE;
    if (*word & bit)
        return ARRIVED_AGAIN;
    *word |= bit;
    return ARRIVED_REORDERED;
}
