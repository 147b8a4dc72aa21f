#include "generator/sender.h"

#include <rte_cycles.h>

static void build(struct sender *sender, unsigned count)
{
    wire_reserve(sender->wire, &sender->burst, count);
    uint64_t sequence = sender->pacer.taken;
    uint64_t prefix = tag_prefix(sender->trial, sender->stream, sender->pacer.catching_up);
    uint64_t tag = prefix | (uint32_t)sequence;
    if (unlikely(sender->trace != NULL))
        trace_write(sender->trace, sequence, tag, &sender->burst);
    else
        frames_write(sender->frames, &sender->cursor, tag, &sender->burst);
    counter_set(&sender->shared.built, sequence + sender->burst.count);
    sender->burst_sent = 0;
    sender->burst_catches_up = sender->pacer.catching_up;
}

static void transmit(struct sender *sender)
{
    unsigned count = sender->burst.count - sender->burst_sent;
    if (sender->timed) {
        uint32_t stamp = rte_rdtsc() >> STAMP_SHIFT;
        for (unsigned i = 0; i < count; i++)
            sender->shared.stamps[(sender->pacer.taken + i) % WINDOW_FRAMES] = stamp;
    }
    unsigned accepted = wire_send(sender->wire, &sender->burst, sender->burst_sent);
    counter_add(&sender->in_flight, accepted);
    sender->burst_sent += accepted;
    /* Where the full ring is the DUT's own, a NIC would have missed the rest. */
    unsigned offered = sender->wire->shares_ring ? count : accepted;
    if (offered == count)
        sender_finish(sender);
    sender->refused += offered - accepted;
    sender->sent_in_catch_up += sender->burst_catches_up ? offered : 0;
    pacer_take(&sender->pacer, offered);
}

bool sender_send(struct sender *sender, uint64_t elapsed)
{
    unsigned due = sender->burst.count > 0 ? 0 : pacer_allow(&sender->pacer, elapsed, MAX_BURST);
    if (due > 0)
        build(sender, due);
    if (sender->burst.count > 0) {
        transmit(sender);
        sender->last_sent = elapsed;
    }
    return sender->pacer.taken < sender->pacer.total_frames;
}

bool sender_skip(struct sender *sender, uint64_t elapsed)
{
    uint64_t skipped = pacer_skip(&sender->pacer, elapsed);
    sender->refused += skipped;
    sender->cursor.position += skipped;
    sender->last_sent = elapsed;
    return sender->pacer.taken < sender->pacer.total_frames;
}

void sender_finish(struct sender *sender)
{
    if (sender->burst.count > 0)
        wire_discard(sender->wire, &sender->burst, sender->burst_sent);
}
