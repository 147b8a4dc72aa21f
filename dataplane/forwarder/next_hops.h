/* Each port has one neighbour, to which a routed frame is addressed. */
#pragma once

#include <string.h>

#include "forwarder/mode.h"

struct next_hops {
    unsigned ports;
    /* The neighbour's MAC and then ours, as they stand in a frame. */
    _Alignas(16) uint8_t macs[MAX_PORTS][16];
};

static inline bool next_hops_parse(struct next_hops *hops, json_t *config,
                                   const struct ports *ports, struct error *error)
{
    json_t *list = json_object_get(config, "next_hops");
    for (hops->ports = 0; hops->ports < ports->count; hops->ports++) {
        uint8_t *macs = hops->macs[hops->ports];
        if (!unpack_hex(json_array_get(list, hops->ports), macs, RTE_ETHER_ADDR_LEN, error))
            return false;
        memcpy(macs + RTE_ETHER_ADDR_LEN, &ports->port[hops->ports].mac, RTE_ETHER_ADDR_LEN);
    }
    return true;
}

static inline void next_hops_address(const struct next_hops *hops, unsigned port, uint8_t *frame)
{
    memcpy(frame, hops->macs[port], 2UL * RTE_ETHER_ADDR_LEN);
}
