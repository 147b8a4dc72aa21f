#include "generator/window.h"

#include <rte_branch_prediction.h>

#define WORDS (WINDOW_FRAMES / 64)

enum arrival window_record(struct window *window, int64_t sequence)
{
    uint64_t word = (uint64_t)sequence / 64;
    uint64_t bit = 1ULL << (uint64_t)sequence % 64;
    uint64_t fresh_word = (window->next + 63) / 64;

    if (likely(sequence >= (int64_t)window->next)) {
        /* Words are cleared as the window reaches them, so a trial starts without a pause. */
        for (unsigned n = 0; fresh_word + n <= word && n < WORDS; n++)
            window->seen[(fresh_word + n) % WORDS] = 0;
        window->seen[word % WORDS] |= bit;
        window->next = sequence + 1;
        return ARRIVED_IN_ORDER;
    }
    if (sequence < 0 || fresh_word - word > WORDS)
        return ARRIVED_TOO_LATE;
    if (window->seen[word % WORDS] & bit)
        return ARRIVED_AGAIN;
    window->seen[word % WORDS] |= bit;
    return ARRIVED_REORDERED;
}
