/*
 * The client's end of a memif link (protocol 2.0), which writes and reads frames where they lie.
 *
 * DPDK's own client wraps every frame in an mbuf, and so costs as much as a whole DUT: a tester
 * built on it saturates first. It also unmaps its rings under the workers when the DUT ends.
 */
#pragma once

#include "common/control.h"
#include "generator/burst.h"

struct memif_descriptor {
    uint16_t flags;
    uint16_t region;
    uint32_t length;
    uint32_t offset;
    uint32_t metadata;
};

#define MEMIF_CONTINUES 1 /* a descriptor's flag: the frame goes on in the next one */
#define MEMIF_POLLED 1    /* a ring's flag: its reader wants no interrupt */

/* The client advances `head`, and the server `tail`. */
struct memif_shared_ring {
    _Alignas(64) uint32_t cookie;
    _Atomic uint16_t flags;
    _Atomic uint16_t head;
    _Alignas(64) _Atomic uint16_t tail;
    _Alignas(64) struct memif_descriptor descriptors[];
};

struct memif_ring {
    _Alignas(64) struct memif_shared_ring *shared;
    uint8_t *buffers; /* one for each slot, in order, which suits the CPU's prefetchers */
    uint32_t buffer_bytes;
    uint32_t slots;
    int interrupt_fd;
    uint16_t next;       /* the slot to fill or to read */
    uint16_t known_tail; /* a copy, because the server's core keeps changing the original */
    uint16_t held;       /* slots that are reserved, or read and not yet released */
    bool in_chain;
};

struct memif_queue {
    struct memif_ring tx;
    struct memif_ring rx;
    uint8_t *overflow; /* where frames are written that a full ring has no room for */
};

struct memif {
    char *path;
    int socket_fd;
    int memory_fd;
    uint8_t *memory;
    size_t memory_bytes;
    unsigned queue_count;
    struct memif_queue *queues;
};

/* Lays out the shared memory. */
bool memif_create(struct memif *memif, const char *path, unsigned queues, unsigned slots,
                  unsigned max_frame_bytes, unsigned buffer_bytes, struct error *error);

/* Empties the rings, and offers them to the server. No worker may use them meanwhile. */
bool memif_connect(struct memif *memif, struct error *error);
bool memif_is_connected(const struct memif *memif);

/* These are the steps of a wire: see wire.h. */
void memif_reserve(struct memif_queue *queue, struct burst *burst);
unsigned memif_send(struct memif_queue *queue, const struct burst *burst);
void memif_receive(struct memif_queue *queue, struct burst *burst);
void memif_release(struct memif_queue *queue);
