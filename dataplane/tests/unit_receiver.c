/* Lost, duplicate, reordered, late, misdelivered, damaged and stray frames are counted apart. */
#include <netinet/in.h>
#include <string.h>

#include <rte_byteorder.h>

#include "generator/receiver.h"
#include "tests/check.h"

#define TRIAL 7
#define LENGTH 60

static struct receiver receiver = {.trial = TRIAL};
static struct window window;
static struct frames flows = {.flow_period = 1};
static struct sent_frames sent = {.frames = &flows};
static struct burst burst;
static uint8_t frames[MAX_BURST][LENGTH];
static const struct arrivals *const arrivals = &receiver.counts.directions[0];

static void start(uint64_t next, uint64_t built)
{
    memset(&receiver.counts, 0, sizeof(receiver.counts));
    receiver.streams[0] = (struct incoming){.sent = &sent, .window = &window, .port = 1};
    window.next = next;
    counter_set(&sent.built, built);
}

static uint8_t *add(uint8_t trial, uint32_t sequence)
{
    uint8_t *frame = burst.bytes[burst.count] = frames[burst.count];
    rte_be64_t tag = rte_cpu_to_be_64(tag_prefix(trial, 0, false) | sequence);
    memset(frame, FILLER, LENGTH);
    memcpy(frame + LENGTH - TAG_BYTES, &tag, TAG_BYTES);
    burst.lengths[burst.count++] = LENGTH;
    return frame;
}

static void arrive(unsigned port)
{
    receiver_count(&receiver, port, &burst, 0);
    burst.count = 0;
}

static void nothing_offsets_a_loss(void)
{
    start(0, 10);
    const uint32_t sequences[] = {0, 1, 2, 2, 5, 6, 4, 4, 9, 10};
    for (unsigned i = 0; i < sizeof(sequences) / sizeof(*sequences); i++)
        add(TRIAL, sequences[i]);
    add(TRIAL - 1, 3);
    memset(add(TRIAL, 3), 0, LENGTH);
    add(TRIAL, 7);
    burst.lengths[burst.count - 1]--;
    arrive(1);
    add(TRIAL, 8);
    arrive(0);

    CHECK(arrivals->received == 7 && arrivals->duplicate == 2 && arrivals->reordered == 1);
    CHECK(receiver.counts.late == 1 && receiver.counts.stray == 2);
    CHECK(receiver.counts.damaged == 1 && arrivals->misdelivered == 1);
}

static void counts_past_32_bits(void)
{
    start((1ULL << 32) - 2, (1ULL << 32) + 3);
    for (uint32_t sequence = UINT32_MAX - 1; sequence != 3; sequence++)
        add(TRIAL, sequence);
    add(TRIAL, UINT32_MAX);
    arrive(1);
    CHECK(arrivals->received == 5 && arrivals->duplicate == 1 && arrivals->reordered == 0);
}

static void goes_on_after_billions_were_lost(void)
{
    start(0, 10);
    add(TRIAL, 9);
    arrive(1);
    counter_set(&sent.built, (3ULL << 30) + 2);
    add(TRIAL, 3U << 30);
    arrive(1);
    CHECK(arrivals->received == 2 && window.next == (3ULL << 30) + 1);
}

/* Two queues of a DUT, each with its own flows, take turns. */
static void arrive_by_queue(bool (*is_first)(uint32_t), uint32_t count)
{
    start(0, count);
    for (int queue = 0; queue < 2; queue++) {
        for (uint32_t sequence = 0; sequence < count; sequence++) {
            if (is_first(sequence) == (queue == 0))
                add(TRIAL, sequence);
        }
    }
    arrive(1);
    CHECK(arrivals->received == count);
}

static bool is_odd(uint32_t sequence)
{
    return sequence % 2 == 1;
}

static bool is_in_another_flow_than_0(uint32_t sequence)
{
    return !frames_share_flow(&flows, sent.first, sequence);
}

static void order_counts_only_within_a_flow(void)
{
    flows = (struct frames){.flow_period = 4};
    arrive_by_queue(is_odd, 200);
    CHECK(arrivals->reordered == 0);
    /* With three flows each has frames in both queues. Of the even frames only 198 is last in its
     * flow. */
    flows.flow_period = 3;
    arrive_by_queue(is_odd, 200);
    CHECK(arrivals->reordered == 99);

    flows =
        (struct frames){.field_count = 1, .fields = {{.random = true, .count = 4, .stride = 1}}};
    arrive_by_queue(is_in_another_flow_than_0, 200);
    CHECK(arrivals->reordered == 0);
    arrive_by_queue(is_odd, 200);
    CHECK(arrivals->reordered >= 3);
}

static void add_ip4(uint32_t sequence, uint8_t protocol, uint8_t fragment_offset)
{
    const uint8_t header[] = {0x08, 0,       0x45, 0, 0, LENGTH - 14, 0, 0, 0, fragment_offset,
                              64,   protocol};
    memcpy(add(TRIAL, sequence) + 12, header, sizeof(header));
}

static void icmp_errors_and_fragments_are_not_test_frames(void)
{
    start(0, 10);
    add_ip4(0, IPPROTO_ICMP, 0);
    arrive(0);
    CHECK(receiver.counts.stray == 1 && arrivals->misdelivered == 0);

    receiver.wary = true;
    add_ip4(1, IPPROTO_UDP, 0);
    add_ip4(2, IPPROTO_ICMP, 0);
    add_ip4(3, IPPROTO_UDP, 100);
    arrive(1);
    CHECK(arrivals->received == 1 && receiver.counts.stray == 2 && receiver.counts.fragments == 1);
}

int main(void)
{
    nothing_offsets_a_loss();
    counts_past_32_bits();
    goes_on_after_billions_were_lost();
    order_counts_only_within_a_flow();
    icmp_errors_and_fragments_are_not_test_frames();
    return 0;
}
