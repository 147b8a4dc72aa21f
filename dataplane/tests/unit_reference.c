/* The reference's queue, on a clock of a cycle a microsecond: 10 kpps, 50 frames and 300 us. */
#include "forwarder/reference.h"
#include "tests/check.h"
#include "tests/eal.h"

static struct reference reference;
static struct rte_mbuf *frames[BURST];
static uint8_t verdicts[BURST];

static unsigned offer(unsigned count, uint64_t now)
{
    unsigned accepted = 0;
    while (count-- > 0)
        accepted += reference_accept(&reference, NULL, 1, now) == 0;
    return accepted;
}

static unsigned release(uint64_t now)
{
    return reference_release(&reference, frames, verdicts, now);
}

int main(void)
{
    start_eal(); /* Since DPDK 24.11, rte_srand() needs it. */
    struct error error;
    json_t *config = json_pack("{s:i, s:i, s:f, s:i, s:i}", "capacity_pps", 10000, "buffer_frames",
                               50, "delay_s", 300.5e-6, "loss_ratio", 0, "seed", 1);
    CHECK(reference_configure(&reference, config, 1000000, &error));
    json_decref(config);

    /* Idle time earns no credit: a burst finds the buffer and no more. */
    CHECK(offer(200, 5000000) == 50);
    CHECK(release(5000299) == 0 && release(5000300) == 1 && release(5001300) == 10);
    /* After a stall, what was due leaves at once. */
    CHECK(release(6000000) == 39);

    /* A second of overload gets capacity + buffer through. */
    unsigned accepted = 0;
    for (uint64_t now = 7000000; now <= 8000000; now += 50) {
        release(now);
        accepted += offer(1, now);
    }
    CHECK(accepted == 10000 + 50);

    counter_set(&reference.outage_starts, 9000000);
    counter_set(&reference.outage_ends, 9200000);
    CHECK(offer(1, 8999999) == 1 && offer(1, 9000000) + offer(1, 9199999) == 0);
    CHECK(offer(1, 9200000) == 1);
    return 0;
}
