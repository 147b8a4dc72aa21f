#include "generator/sender.h"

#include <string.h>

#include <rte_cycles.h>
#include <rte_ethdev.h>

#define PREFETCH_AHEAD 4

static void build(struct sender *sender, unsigned count)
{
    struct rte_mbuf **frames = sender->waiting;
    if (count == 0 || rte_pktmbuf_alloc_bulk(sender->pool, frames, count) != 0)
        return;
    uint64_t sequence = sender->pacer.taken;
    uint64_t prefix = tag_prefix(sender->trial, sender->stream, sender->pacer.catching_up);
    for (unsigned i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < count)
            __builtin_prefetch(rte_pktmbuf_mtod(frames[i + PREFETCH_AHEAD], void *), 1);
        uint64_t tag = prefix | (uint32_t)(sequence + i);
        uint8_t *bytes = rte_pktmbuf_mtod(frames[i], uint8_t *);
        frames[i]->data_len = frames_next(sender->frames, &sender->cursor, tag, bytes);
        frames[i]->pkt_len = frames[i]->data_len;
    }
    counter_set(&sender->shared.built, sequence + count);
    sender->waiting_count = count;
    sender->waiting_catch_up = sender->pacer.catching_up;
}

static void transmit(struct sender *sender)
{
    unsigned count = sender->waiting_count;
    if (sender->timed) {
        uint32_t stamp = rte_rdtsc() >> STAMP_SHIFT;
        for (unsigned i = 0; i < count; i++)
            sender->shared.stamps[(sender->pacer.taken + i) % WINDOW_FRAMES] = stamp;
    }
    unsigned accepted = rte_eth_tx_burst(sender->port->id, sender->queue, sender->waiting, count);
    unsigned offered = accepted;
    counter_add(&sender->in_flight, accepted);
    if (unlikely(accepted < count) && sender->port->shares_ring) {
        /* The DUT's ring is full: on a NIC it would have missed these. */
        rte_pktmbuf_free_bulk(sender->waiting + accepted, count - accepted);
        sender->refused += count - accepted;
        offered = count;
    } else if (unlikely(accepted < count)) {
        memmove(sender->waiting, sender->waiting + accepted, (count - accepted) * sizeof(void *));
    }
    sender->waiting_count = count - offered;
    sender->sent_in_catch_up += sender->waiting_catch_up ? offered : 0;
    pacer_take(&sender->pacer, offered);
}

bool sender_send(struct sender *sender, uint64_t elapsed)
{
    if (sender->waiting_count == 0)
        build(sender, pacer_allow(&sender->pacer, elapsed, BURST));
    if (sender->waiting_count > 0) {
        transmit(sender);
        sender->last_sent = elapsed;
    }
    return sender->pacer.taken < sender->pacer.total_frames;
}

void sender_finish(struct sender *sender)
{
    rte_pktmbuf_free_bulk(sender->waiting, sender->waiting_count);
    sender->waiting_count = 0;
}
