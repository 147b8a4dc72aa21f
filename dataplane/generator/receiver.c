#include "generator/receiver.h"

#include <string.h>

#include "common/headers.h"

/* How many later frames of a flow are looked for, from each end of those that have arrived. */
#define FLOW_LOOKS 4
/* In random order a flow's next frame takes a search, so only some frames get one. */
#define RANDOM_SAMPLE 64
#define RANDOM_LOOKS 256

enum packet_kind {
    PACKET_WHOLE,
    PACKET_ICMP,
    PACKET_FRAGMENT
};

static enum packet_kind find_kind(const uint8_t *bytes, unsigned length)
{
    unsigned offset;
    rte_be16_t type = find_payload(bytes, length, &offset);
    if (offset + sizeof(struct rte_ipv4_hdr) > length)
        return PACKET_WHOLE;
    const uint8_t *header = bytes + offset;
    if (type == RTE_BE16(RTE_ETHER_TYPE_IPV4)) {
        if (header[offsetof(struct rte_ipv4_hdr, next_proto_id)] == IPPROTO_ICMP)
            return PACKET_ICMP;
        rte_be16_t place = load16(header + offsetof(struct rte_ipv4_hdr, fragment_offset));
        if (place & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK))
            return PACKET_FRAGMENT;
    } else if (type == RTE_BE16(RTE_ETHER_TYPE_IPV6)) {
        uint8_t protocol = header[offsetof(struct rte_ipv6_hdr, proto)];
        if (protocol == IPPROTO_ICMPV6)
            return PACKET_ICMP;
        if (protocol == IPPROTO_FRAGMENT)
            return PACKET_FRAGMENT;
    }
    return PACKET_WHOLE;
}

/* Where the frame's IP header says that the packet ends, or 0 if it has no such header. */
static unsigned ip_end(const uint8_t *bytes, unsigned length)
{
    unsigned offset;
    rte_be16_t type = find_payload(bytes, length, &offset);
    if (offset + 6 > length)
        return 0;
    if (type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
        return offset + rte_be_to_cpu_16(load16(bytes + offset + 2));
    if (type == RTE_BE16(RTE_ETHER_TYPE_IPV6))
        return offset + sizeof(struct rte_ipv6_hdr) + rte_be_to_cpu_16(load16(bytes + offset + 4));
    return 0;
}

static inline uint64_t tag_before(const uint8_t *bytes, unsigned end)
{
    rte_be64_t tag = 0;
    if (likely(end >= TAG_BYTES))
        memcpy(&tag, bytes + end - TAG_BYTES, TAG_BYTES);
    return rte_be_to_cpu_64(tag);
}

/* A frame that lost a header may have been padded, and some switches append a trailer. */
static uint64_t tag_before_padding(const uint8_t *bytes, unsigned length)
{
    unsigned end = ip_end(bytes, length);
    return end < length ? tag_before(bytes, end) : 0;
}

bool is_test_frame(const uint8_t *bytes, unsigned length)
{
    return find_kind(bytes, length) == PACKET_WHOLE &&
           (tag_is_ours(tag_before(bytes, length)) ||
            tag_is_ours(tag_before_padding(bytes, length)));
}

/* A frame without a tag is somebody else's, or ours cut short or altered. */
static bool was_ours(const struct receiver *receiver, const uint8_t *bytes, unsigned length)
{
    const uint8_t filler[] = {FILLER, FILLER, FILLER, FILLER, FILLER, FILLER};
    const uint8_t tag_start[] = {TAG_MARKER >> 8, TAG_MARKER & 0xff, receiver->trial};
    return ip_end(bytes, length) > length ||
           memmem(bytes, length, filler, sizeof(filler)) != NULL ||
           (length >= 2 * TAG_BYTES && memmem(bytes + length - 2UL * TAG_BYTES, 2UL * TAG_BYTES,
                                              tag_start, sizeof(tag_start)) != NULL);
}

/* Goes by what was sent, not by what has arrived: billions of frames can be lost in an outage. */
static inline int64_t find_sequence(struct incoming *stream, uint64_t tag, unsigned count)
{
    int64_t first = tag_sequence(tag, stream->known_built);
    if (first >= (int64_t)stream->window->next && first + count <= (int64_t)stream->known_built)
        return first;
    stream->known_built = counter_get(&stream->sent->built);
    return tag_sequence(tag, stream->known_built);
}

static inline void time_frame(struct arrivals *arrivals, const struct sent_frames *sent,
                              uint64_t sequence, uint32_t stamp)
{
    uint32_t sent_stamp = sent->stamps[sequence % WINDOW_FRAMES];
    if (likely(counter_get(&sent->built) - sequence <= WINDOW_FRAMES))
        histogram_record(&arrivals->latency, stamp - sent_stamp);
    else
        arrivals->untimed++;
}

static inline void count_new(struct receiver *receiver, uint64_t tag, uint64_t first,
                             unsigned count, uint64_t now)
{
    struct incoming *stream = &receiver->streams[tag_stream(tag)];
    unsigned direction = tag_stream(tag) % MAX_DIRECTIONS;
    struct arrivals *arrivals = &receiver->counts.directions[direction];
    arrivals->received += count;
    arrivals->received_from_catch_up += tag & TAG_CATCH_UP ? count : 0;
    for (unsigned i = 0; receiver->timed && i < count; i++)
        time_frame(arrivals, stream->sent, first + i, now >> STAMP_SHIFT);
    if (receiver->gaps != NULL) {
        tally_add(&stream->tally, first, count);
        gaps_note(&receiver->gaps[direction], now);
    }
}

/* A DUT with several queues keeps the order of each flow, and no more. */
static bool was_overtaken_in_its_flow(const struct incoming *stream, uint64_t sequence)
{
    const struct frames *frames = stream->sent->frames;
    const uint64_t ahead = stream->window->next - 1 - sequence;
    const uint64_t period = frames->flow_period;
    if (period == 0) {
        struct cursor cursor = stream->sent->first;
        cursor.position += sequence;
        uint64_t looks = sequence % RANDOM_SAMPLE == 0 ? RTE_MIN(ahead, (uint64_t)RANDOM_LOOKS) : 0;
        for (uint64_t later = 1; later <= looks; later++) {
            if (window_has(stream->window, sequence + later) &&
                frames_share_flow(frames, cursor, later))
                return true;
        }
        return false;
    }
    const uint64_t rounds = ahead < period ? 0 : ahead / period;
    for (uint64_t i = 0; i < rounds && i < FLOW_LOOKS; i++) {
        if (window_has(stream->window, sequence + (i + 1) * period) ||
            window_has(stream->window, sequence + (rounds - i) * period))
            return true;
    }
    return false;
}

/* Of `count` frames of this trial with numbers in a row, counts at least one. Returns how many. */
static inline unsigned count_run(struct receiver *receiver, unsigned port, uint64_t tag,
                                 unsigned count, uint64_t now)
{
    struct incoming *stream = &receiver->streams[tag_stream(tag)];
    struct arrivals *arrivals = &receiver->counts.directions[tag_stream(tag) % MAX_DIRECTIONS];
    int64_t first = stream->sent == NULL ? -1 : find_sequence(stream, tag, count);
    if (unlikely(first < 0 || first >= (int64_t)stream->known_built)) {
        receiver->counts.stray++;
        return 1;
    }
    if (unlikely(port != stream->port)) {
        arrivals->misdelivered++;
        return 1;
    }
    if (likely(first >= (int64_t)stream->window->next)) {
        count = RTE_MIN((uint64_t)count, stream->known_built - first);
        window_advance(stream->window, first, count);
        count_new(receiver, tag, first, count, now);
        return count;
    }

    enum arrival arrival = window_look_back(stream->window, first);
    arrivals->duplicate += arrival == ARRIVED_AGAIN;
    receiver->counts.late += arrival == ARRIVED_TOO_LATE;
    if (arrival == ARRIVED_REORDERED) {
        arrivals->reordered += was_overtaken_in_its_flow(stream, first);
        count_new(receiver, tag, first, 1, now);
    }
    return 1;
}

/* An ICMP error quotes a test frame, tag and all, and a last fragment has the tag too. */
static bool count_lookalike(struct receiver *receiver, const uint8_t *bytes, unsigned length)
{
    enum packet_kind kind = find_kind(bytes, length);
    if (kind == PACKET_WHOLE)
        return false;
    if (kind == PACKET_FRAGMENT && was_ours(receiver, bytes, length))
        receiver->counts.fragments++;
    else
        receiver->counts.stray++;
    return true;
}

bool receiver_count(struct receiver *receiver, unsigned port, const struct burst *burst,
                    uint64_t now)
{
    /* A loop that only loads has many frames on their way from the DUT's core at once. */
    const unsigned count = burst->count;
    uint64_t tags[MAX_BURST];
    for (unsigned i = 0; i < count; i++)
        tags[i] = tag_before(burst->bytes[i], burst->lengths[i]);

    uint64_t stray = receiver->counts.stray;
    for (unsigned i = 0, run_end = 0; i < count;) {
        uint64_t tag = tags[i];
        bool looks_right = tag_is_ours(tag) && receiver->streams[tag_stream(tag)].port == port;
        if (unlikely(!looks_right || receiver->wary) &&
            count_lookalike(receiver, burst->bytes[i], burst->lengths[i])) {
            i++;
            continue;
        }
        if (unlikely(!tag_is_ours(tag)))
            tag = tag_before_padding(burst->bytes[i], burst->lengths[i]);
        if (likely(tag_is_ours(tag) && tag_trial(tag) == receiver->trial)) {
            run_end = RTE_MAX(run_end, i + 1);
            while (run_end < count && !receiver->wary &&
                   tags[run_end] == tag_after(tag, run_end - i))
                run_end++;
            i += count_run(receiver, port, tag, run_end - i, now);
            continue;
        }
        if (tag_is_ours(tag))
            receiver->counts.late++;
        else if (was_ours(receiver, burst->bytes[i], burst->lengths[i]))
            receiver->counts.damaged++;
        else
            receiver->counts.stray++;
        i++;
    }
    return receiver->counts.stray != stray;
}
