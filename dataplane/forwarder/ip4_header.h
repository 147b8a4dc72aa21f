/* What a router owes an IPv4 header: RFC 1812 sections 5.2.2 and 5.3.1. */
#pragma once

#include "common/headers.h"
#include "forwarder/mode.h"

/* `room` is what is left of the frame from here. Returns 0 if all is well, or else the drop. */
static inline uint8_t ip4_check(const struct rte_ipv4_hdr *ip, int room)
{
    int header_bytes = rte_ipv4_hdr_len(ip);
    int total_bytes = rte_be_to_cpu_16(ip->total_length);
    if (ip->version_ihl >> 4 != 4 || header_bytes < (int)sizeof(*ip) ||
        total_bytes < header_bytes || total_bytes > room)
        return DROP_BAD_HEADER;
    if (rte_raw_cksum(ip, header_bytes) != 0xffff)
        return DROP_BAD_CHECKSUM;
    return ip->time_to_live > 1 ? 0 : DROP_TTL_EXPIRED;
}

/* A short way to the same 0, for a header without options. */
static inline bool ip4_is_plain(const struct rte_ipv4_hdr *ip, int room)
{
    uint64_t sum = 0;
    for (unsigned offset = 0; offset < sizeof(*ip); offset += 4)
        sum += load32((const uint8_t *)ip + offset);
    int total_bytes = rte_be_to_cpu_16(ip->total_length);
    return ip->version_ihl == RTE_IPV4_VHL_DEF && total_bytes >= (int)sizeof(*ip) &&
           total_bytes <= room && ip->time_to_live > 1 && sum % 0xffff == 0;
}

/* Finds the header behind any VLAN tags, and checks it. Even a bad one lies inside the buffer. */
static inline uint8_t ip4_find(const struct rte_mbuf *frame, struct rte_ipv4_hdr **ip)
{
    uint8_t *bytes = frame_bytes(frame);
    int length = frame->data_len;
    *ip = (struct rte_ipv4_hdr *)(bytes + RTE_ETHER_HDR_LEN);
    if (likely(load16(bytes + 12) == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
               ip4_is_plain(*ip, length - RTE_ETHER_HDR_LEN)))
        return 0;

    unsigned offset;
    if (find_payload(bytes, length, &offset) != RTE_BE16(RTE_ETHER_TYPE_IPV4))
        return DROP_NOT_IP;
    int room = length - (int)offset;
    if (room < (int)sizeof(**ip))
        return DROP_BAD_HEADER;
    *ip = (struct rte_ipv4_hdr *)(bytes + offset);
    return ip4_is_plain(*ip, room) ? 0 : ip4_check(*ip, room);
}

static inline void ip4_decrement_ttl(struct rte_ipv4_hdr *ip)
{
    /* RFC 1624: a sum of 0xffff must come out as 0. */
    uint32_t checksum = ip->hdr_checksum + RTE_BE16(0x0100);
    ip->hdr_checksum = checksum + (checksum >= 0xffff);
    ip->time_to_live--;
}

static inline bool ip4_is_fragment(const struct rte_ipv4_hdr *ip)
{
    return ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK);
}

static inline uint8_t *ip4_payload(struct rte_ipv4_hdr *ip)
{
    return (uint8_t *)ip + rte_ipv4_hdr_len(ip);
}

static inline unsigned ip4_payload_bytes(const struct rte_ipv4_hdr *ip)
{
    return rte_be_to_cpu_16(ip->total_length) - rte_ipv4_hdr_len(ip);
}
