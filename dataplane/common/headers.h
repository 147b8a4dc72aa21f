/* What both programs read of a frame's headers. */
#pragma once

#include <string.h>

#include <rte_branch_prediction.h>
#include <rte_ether.h>
#include <rte_ip.h>

static inline rte_be16_t load16(const void *place)
{
    rte_be16_t value;
    memcpy(&value, place, sizeof(value));
    return value;
}

static inline rte_be32_t load32(const void *place)
{
    rte_be32_t value;
    memcpy(&value, place, sizeof(value));
    return value;
}

static inline bool is_vlan(rte_be16_t type)
{
    return type == RTE_BE16(RTE_ETHER_TYPE_VLAN) || type == RTE_BE16(RTE_ETHER_TYPE_QINQ);
}

/* Returns the EtherType behind any VLAN tags, or 0 if the frame ends first. */
static inline rte_be16_t find_payload(const uint8_t *bytes, unsigned length, unsigned *offset)
{
    for (*offset = RTE_ETHER_HDR_LEN; likely(*offset <= length); *offset += RTE_VLAN_HLEN) {
        rte_be16_t type = load16(bytes + *offset - sizeof(type));
        if (likely(!is_vlan(type)))
            return type;
    }
    return 0;
}

static inline bool has_ports(uint8_t protocol, unsigned payload_bytes)
{
    return (protocol == IPPROTO_UDP || protocol == IPPROTO_TCP) && payload_bytes >= 4;
}
