/*
 * A deterministic NAT (RFC 7422) for UDP and TCP. The west is the inside. Each host there owns a
 * block of ports on one outside address, so a session is found by arithmetic and one read.
 * A mapping holds for any remote end (RFC 4787 section 4.1), and lasts until it is cleared.
 */
#include <stdatomic.h>

#include <rte_malloc.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "forwarder/ip4_header.h"
#include "forwarder/routes.h"

#define MAX_SESSIONS (1ULL << 26)

/* The protocol and the inside port, or 0 while the outside port is free. */
typedef _Atomic uint32_t session;

struct nat {
    struct next_hops hops;
    uint32_t first_inside;
    uint32_t first_outside;
    uint32_t hosts;
    uint32_t hosts_per_address;
    uint32_t first_port;
    uint32_t ports_per_host;
    session *sessions; /* by host, and then by place in its block */
};

static size_t session_count(const struct nat *nat)
{
    return (size_t)nat->hosts * nat->ports_per_host;
}

static bool nat44_configure(void *tables, json_t *config, const struct ports *ports,
                            struct error *error)
{
    struct nat *nat = tables;
    json_t *texts[2];
    uint128 inside;
    uint128 outside;
    if (!next_hops_parse(&nat->hops, config, ports, error) ||
        !unpack(config, error, "{s:o, s:o, s:i, s:i, s:i, s:i}", "first_inside", &texts[0],
                "first_outside", &texts[1], "hosts", &nat->hosts, "hosts_per_address",
                &nat->hosts_per_address, "first_port", &nat->first_port, "ports_per_host",
                &nat->ports_per_host) ||
        !unpack_address(texts[0], 4, &inside, error) ||
        !unpack_address(texts[1], 4, &outside, error))
        return false;
    nat->first_inside = inside;
    nat->first_outside = outside;
    if (session_count(nat) < 1 || session_count(nat) > MAX_SESSIONS || nat->hosts_per_address < 1 ||
        nat->first_port + (uint64_t)nat->hosts_per_address * nat->ports_per_host > 1 << 16)
        return fail(error, "the NAT's hosts or ports are out of range");
    nat->sessions = rte_calloc("sessions", session_count(nat), sizeof(session), 0);
    return nat->sessions != NULL ||
           fail(error, "no memory for %zu sessions: raise the node's memory", session_count(nat));
}

static void nat44_release(void *tables)
{
    rte_free(((struct nat *)tables)->sessions);
}

static uint64_t nat44_count_sessions(void *tables)
{
    struct nat *nat = tables;
    uint64_t count = 0;
    for (size_t i = 0; i < session_count(nat); i++)
        count += atomic_load_explicit(&nat->sessions[i], memory_order_relaxed) != 0;
    return count;
}

static void nat44_clear_sessions(void *tables)
{
    struct nat *nat = tables;
    for (size_t i = 0; i < session_count(nat); i++)
        atomic_store_explicit(&nat->sessions[i], 0, memory_order_relaxed);
}

/* RFC 1624 equation 3. `change` is the sum of the new words and the old ones' complements. */
static inline uint16_t adjust(uint16_t checksum, uint64_t change)
{
    uint64_t sum = change + (uint16_t)~checksum;
    sum = (sum & 0xffff) + (sum >> 16 & 0xffff) + (sum >> 32);
    sum = (sum & 0xffff) + (sum >> 16);
    return ~((sum & 0xffff) + (sum >> 16));
}

/* `end` is 0 for the source and 1 for the destination. */
static inline void rewrite(struct rte_ipv4_hdr *ip, unsigned end, uint32_t address, uint16_t port)
{
    uint8_t *datagram = ip4_payload(ip);
    rte_be32_t old_address = end ? ip->dst_addr : ip->src_addr;
    rte_be32_t new_address = rte_cpu_to_be_32(address);
    rte_be16_t new_port = rte_cpu_to_be_16(port);
    uint64_t change = (uint64_t)(uint32_t)~old_address + new_address;
    ip->hdr_checksum = adjust(ip->hdr_checksum, change);

    bool is_udp = ip->next_proto_id == IPPROTO_UDP;
    uint8_t *place = datagram + (is_udp ? offsetof(struct rte_udp_hdr, dgram_cksum)
                                        : offsetof(struct rte_tcp_hdr, cksum));
    uint16_t checksum = load16(place);
    /* In UDP, 0 means none, and a real 0 is sent as 0xffff (RFC 768). */
    if (checksum != 0 || !is_udp) {
        checksum = adjust(checksum, change + (uint16_t)~load16(datagram + 2UL * end) + new_port);
        checksum = checksum == 0 && is_udp ? 0xffff : checksum;
        memcpy(place, &checksum, sizeof(checksum));
    }
    memcpy(datagram + 2UL * end, &new_port, sizeof(new_port));
    if (end)
        ip->dst_addr = new_address;
    else
        ip->src_addr = new_address;
}

/* Where a frame's session is, or where the search for it starts. */
struct place {
    uint32_t host;
    uint32_t slot;
};

static inline uint8_t locate(const struct nat *nat, unsigned in_port, struct rte_ipv4_hdr *ip,
                             struct place *place)
{
    bool is_udp = ip->next_proto_id == IPPROTO_UDP;
    if (unlikely((!is_udp && ip->next_proto_id != IPPROTO_TCP) || ip4_is_fragment(ip)))
        return DROP_UNSUPPORTED;
    if (unlikely(ip4_payload_bytes(ip) <
                 (is_udp ? sizeof(struct rte_udp_hdr) : sizeof(struct rte_tcp_hdr))))
        return DROP_BAD_HEADER;

    uint32_t port = rte_be_to_cpu_16(load16(ip4_payload(ip) + 2UL * in_port));
    if (in_port == WEST) {
        place->host = rte_be_to_cpu_32(ip->src_addr) - nat->first_inside;
        place->slot = port % nat->ports_per_host;
        return likely(place->host < nat->hosts) ? 0 : DROP_NO_ROUTE;
    }
    uint64_t address = (uint32_t)(rte_be_to_cpu_32(ip->dst_addr) - nat->first_outside);
    uint32_t block = (port - nat->first_port) / nat->ports_per_host;
    uint64_t host = address * nat->hosts_per_address + block;
    *place = (struct place){host, (port - nat->first_port) % nat->ports_per_host};
    bool is_ours = port >= nat->first_port && block < nat->hosts_per_address && host < nat->hosts;
    return likely(is_ours) ? 0 : DROP_NO_SESSION;
}

static inline session *session_at(const struct nat *nat, struct place place)
{
    return &nat->sessions[(size_t)place.host * nat->ports_per_host + place.slot];
}

static inline uint8_t go_out(const struct nat *nat, struct rte_ipv4_hdr *ip, struct place place)
{
    uint32_t wanted = ip->next_proto_id << 16 | rte_be_to_cpu_16(load16(ip4_payload(ip)));
    for (unsigned tries = 0; tries < nat->ports_per_host; tries++) {
        uint32_t held = atomic_load_explicit(session_at(nat, place), memory_order_relaxed);
        if (unlikely(held == 0) &&
            atomic_compare_exchange_strong(session_at(nat, place), &held, wanted))
            held = wanted;
        if (likely(held == wanted)) {
            uint32_t block = place.host % nat->hosts_per_address;
            rewrite(ip, 0, nat->first_outside + place.host / nat->hosts_per_address,
                    nat->first_port + block * nat->ports_per_host + place.slot);
            return EAST;
        }
        place.slot = (place.slot + 1) % nat->ports_per_host;
    }
    return DROP_NO_FREE_PORT;
}

static inline uint8_t come_in(const struct nat *nat, struct rte_ipv4_hdr *ip, struct place place)
{
    uint32_t held = atomic_load_explicit(session_at(nat, place), memory_order_relaxed);
    if (unlikely(held >> 16 != ip->next_proto_id))
        return DROP_NO_SESSION;
    rewrite(ip, 1, nat->first_inside + place.host, held);
    return WEST;
}

static void nat44_forward(void *tables, unsigned in_port, struct rte_mbuf **frames, unsigned count,
                          uint8_t *restrict verdicts)
{
    const struct nat *nat = tables;
    struct rte_ipv4_hdr *headers[BURST];
    struct place places[BURST];

    for (unsigned i = 0; i < count; i++) {
        verdicts[i] = ip4_find(frames[i], &headers[i]);
        if (likely(verdicts[i] == 0))
            verdicts[i] = locate(nat, in_port, headers[i], &places[i]);
        if (likely(verdicts[i] == 0))
            __builtin_prefetch((void *)session_at(nat, places[i]));
    }
    for (unsigned i = 0; i < count; i++) {
        if (unlikely(verdicts[i] != 0))
            continue;
        verdicts[i] = (in_port == WEST ? go_out : come_in)(nat, headers[i], places[i]);
        ip4_decrement_ttl(headers[i]);
        next_hops_address(&nat->hops, !in_port, frame_bytes(frames[i]));
    }
}

const struct mode nat44_mode = {
    .name = "nat44",
    .table_bytes = sizeof(struct nat),
    .two_ports = true,
    .configure = nat44_configure,
    .forward = nat44_forward,
    .release = nat44_release,
    .count_sessions = nat44_count_sessions,
    .clear_sessions = nat44_clear_sessions,
};
