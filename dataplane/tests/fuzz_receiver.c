/* Whatever arrives at the generator is counted exactly once. */
#include "generator/neighbours.h"
#include "generator/receiver.h"
#include "tests/check.h"

static struct receiver receiver = {.trial = 1};
static struct window window;
static const struct frames flows = {.flow_period = 3};
static struct sent_frames sent = {.built = 1ULL << 33, .frames = &flows};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct receiver_counts *counts = &receiver.counts;
    const struct arrivals *arrivals = &counts->directions[0];
    static uint64_t frames;
    receiver.streams[0].sent = &sent;
    receiver.streams[0].window = &window;

    receiver.wary = size % 3 == 0;
    struct burst burst = {.count = 2, .lengths = {size, size}};
    burst.bytes[0] = burst.bytes[1] = (uint8_t *)data;
    receiver_count(&receiver, size % 5 == 0, &burst, 0);
    is_neighbour_frame(data, size);
    is_test_frame(data, size);
    frames += burst.count;
    CHECK(frames == arrivals->received + arrivals->duplicate + arrivals->misdelivered +
                        counts->late + counts->damaged + counts->fragments + counts->stray);
    return 0;
}
