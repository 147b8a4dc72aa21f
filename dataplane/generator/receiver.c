#include "generator/receiver.h"

#include <string.h>

static unsigned read_be16(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static bool is_shorter_than_its_ip_header_says(const uint8_t *bytes, unsigned length)
{
    for (unsigned offset = RTE_ETHER_HDR_LEN; offset + 6 <= length; offset += RTE_VLAN_HLEN) {
        unsigned type = read_be16(bytes + offset - 2);
        if (type == RTE_ETHER_TYPE_IPV4)
            return offset + read_be16(bytes + offset + 2) > length;
        if (type == RTE_ETHER_TYPE_IPV6)
            return offset + 40 + read_be16(bytes + offset + 4) > length;
        if (type != RTE_ETHER_TYPE_VLAN && type != RTE_ETHER_TYPE_QINQ)
            break;
    }
    return false;
}

/* A frame that does not end in a tag is somebody else's, or ours cut short or padded. */
static bool was_ours(const struct receiver *receiver, const uint8_t *bytes, unsigned length)
{
    const uint8_t filler[] = {FILLER, FILLER, FILLER, FILLER, FILLER, FILLER};
    const uint8_t tag_start[] = {TAG_MARKER >> 8, TAG_MARKER & 0xff, receiver->trial};
    return is_shorter_than_its_ip_header_says(bytes, length) ||
           memmem(bytes, length, filler, sizeof(filler)) != NULL ||
           (length >= 2 * TAG_BYTES && memmem(bytes + length - 2UL * TAG_BYTES, 2UL * TAG_BYTES,
                                              tag_start, sizeof(tag_start)) != NULL);
}

static inline bool was_sent(struct incoming *stream, int64_t sequence)
{
    if (unlikely(sequence >= (int64_t)stream->known_built))
        stream->known_built = counter_get(&stream->sent->built);
    return sequence >= 0 && sequence < (int64_t)stream->known_built;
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

static inline void count_tagged(struct receiver *receiver, unsigned port, uint64_t tag,
                                uint32_t stamp)
{
    struct incoming *stream = &receiver->streams[tag_stream(tag)];
    struct arrivals *arrivals = &receiver->counts.directions[tag_stream(tag) % MAX_DIRECTIONS];
    int64_t sequence = stream->window == NULL ? -1 : window_extend(stream->window, tag);
    if (unlikely(stream->window == NULL || !was_sent(stream, sequence))) {
        receiver->counts.stray++;
        return;
    }
    if (unlikely(port != stream->port)) {
        arrivals->misdelivered++;
        return;
    }

    enum arrival arrival = window_record(stream->window, sequence);
    if (unlikely(arrival == ARRIVED_AGAIN)) {
        arrivals->duplicate++;
    } else if (unlikely(arrival == ARRIVED_TOO_LATE)) {
        receiver->counts.late++;
    } else {
        arrivals->received++;
        arrivals->reordered += arrival == ARRIVED_REORDERED;
        arrivals->received_from_catch_up += (tag & TAG_CATCH_UP) != 0;
        if (receiver->timed)
            time_frame(arrivals, stream->sent, sequence, stamp);
    }
}

void receiver_count(struct receiver *receiver, unsigned port, const uint8_t *bytes, unsigned length,
                    uint32_t stamp)
{
    rte_be64_t stored = 0;
    if (likely(length >= TAG_BYTES))
        memcpy(&stored, bytes + length - TAG_BYTES, TAG_BYTES);
    uint64_t tag = rte_be_to_cpu_64(stored);

    if (likely(tag_is_ours(tag) && tag_trial(tag) == receiver->trial))
        count_tagged(receiver, port, tag, stamp);
    else if (tag_is_ours(tag))
        receiver->counts.late++;
    else if (was_ours(receiver, bytes, length))
        receiver->counts.damaged++;
    else
        receiver->counts.stray++;
}
