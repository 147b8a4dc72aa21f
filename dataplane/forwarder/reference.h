/*
 * The reference DUT: a known capacity, buffer, delay, random loss and outage around any mode.
 * It has a loop of its own, so the normal one pays nothing for it. Times are in TSC cycles.
 */
#pragma once

#include "forwarder/worker.h"

struct held_frame {
    struct rte_mbuf *frame;
    uint64_t leaves;
    uint8_t verdict;
};

struct reference {
    struct worker *worker;
    double service_cycles; /* for one frame */
    double buffer_frames;
    uint64_t delay_cycles;
    double loss_ratio;
    counter outage_starts;
    counter outage_ends;

    /* The virtual clock: what was accepted by `clock_read` needed this much more service. */
    double backlog_cycles;
    uint64_t clock_read;

    struct held_frame *held; /* one queue for all directions */
    unsigned slots;
    unsigned first;
    unsigned count;
};

bool reference_configure(struct reference *reference, json_t *config, double hz,
                         struct error *error);

/* Queues a frame that arrived at `now` and returns 0, or returns why it is dropped. */
uint8_t reference_accept(struct reference *reference, struct rte_mbuf *frame, uint8_t verdict,
                         uint64_t now);

/* Takes up to a burst of the frames that are due to leave. */
unsigned reference_release(struct reference *reference, struct rte_mbuf **frames, uint8_t *verdicts,
                           uint64_t now);

int reference_run(void *argument);
