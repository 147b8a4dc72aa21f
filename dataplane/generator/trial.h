/* A trial: every worker sends its share of each direction, and counts what reaches its queues. */
#pragma once

#include "common/program.h"
#include "generator/receiver.h"

struct direction {
    unsigned tx_port;
    unsigned rx_port;
    struct frames frames;
};

/* Times are TSC cycles; all but `starts` are lengths. */
struct trial {
    uint8_t number;
    uint64_t starts;
    uint64_t send_cycles;  /* what is not sent by then is never offered */
    uint64_t quiet_cycles; /* the drain ends after this long without a test frame... */
    uint64_t drain_cycles; /* ...or after this long in all */
    atomic_bool stopped;
    atomic_bool drained;
    atomic_uint sending;
    atomic_uint running;
};

struct worker {
    struct generator *generator;
    uint16_t queue;
    struct sender senders[MAX_DIRECTIONS];
    struct receiver receiver;
    _Alignas(RTE_CACHE_LINE_SIZE) counter received;
    counter last_active; /* when it last sent or received a test frame */
    uint64_t sending_ended;
    uint64_t ended;
};

struct generator {
    struct ports ports;
    struct direction directions[MAX_DIRECTIONS];
    unsigned direction_count;
    struct worker *workers;
    unsigned worker_count;
    struct trial trial;
    int done_fd; /* the last worker to end a trial signals it */
};

/* Sets up the workers for the request's "directions". */
bool generator_load(struct generator *generator, json_t *request, struct error *error);

bool trial_start(struct generator *generator, json_t *request, struct error *error);

/* The event that ends a trial, with its counts. */
json_t *trial_report(const struct generator *generator);
