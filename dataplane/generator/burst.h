/* Frames on their way out or in, wherever their bytes are. */
#pragma once

#include <stdint.h>

/* Long bursts share out the cost of a ring's counters, which cross between cores. */
#define MAX_BURST 256

struct burst {
    unsigned count;
    uint16_t lengths[MAX_BURST];
    uint8_t *bytes[MAX_BURST];
    struct rte_mbuf *buffers[MAX_BURST]; /* on a DPDK port */
};
