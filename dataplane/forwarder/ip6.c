/*
 * IPv6 routing by longest-prefix match. rte_fib6 sets aside 13 groups for each /128, which is
 * 26 GB for 2M of them, so host routes are kept in a hash table in front of it.
 */
#include <stdatomic.h>

#include <rte_fib6.h>
#include <rte_lcore.h>

#include "common/headers.h"
#include "forwarder/acl.h"
#include "forwarder/routes.h"
#include "forwarder/table.h"

#define IP6_BYTES 16
#define MAX_PREFIXES 65536
#define SPARE_GROUPS 1024

/* DPDK 24.11 gave addresses a type of their own, with the same bytes: they go to it as void *. */
struct address {
    _Alignas(IP6_BYTES) uint8_t bytes[IP6_BYTES];
};

struct ip6_router {
    struct next_hops hops;
    struct rte_fib6 *prefixes;
    struct rte_hash *hosts;
    atomic_bool has_hosts;
    struct rte_acl_ctx *acl;
};

static bool ip6_add_route(void *tables, uint128 number, unsigned length, uint64_t entry)
{
    struct ip6_router *router = tables;
    struct address prefix;
    for (unsigned i = 0; i < IP6_BYTES; i++)
        prefix.bytes[i] = number >> 8 * (IP6_BYTES - 1 - i);
    if (length < 128)
        return rte_fib6_add(router->prefixes, (void *)&prefix, length, entry) == 0;
    atomic_store_explicit(&router->has_hosts, true, memory_order_relaxed);
    return table_add(router->hosts, &prefix, entry);
}

static bool ip6_add_routes(void *tables, json_t *list, struct error *error)
{
    const struct ip6_router *router = tables;
    return routes_add(list, IP6_BYTES, router->hops.ports, ip6_add_route, tables, error);
}

static bool make_tables(struct ip6_router *router, json_t *list, struct error *error)
{
    unsigned hosts = 0;
    unsigned prefixes = 0;
    unsigned groups = SPARE_GROUPS;
    struct routes routes;
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!routes_parse(&routes, json_array_get(list, i), IP6_BYTES, router->hops.ports, error))
            return false;
        *(routes.length == 128 ? &hosts : &prefixes) += routes.count;
        if (hosts > MAX_ROUTES || prefixes > MAX_PREFIXES)
            return fail(error, "more than %d host routes or %d others", MAX_ROUTES, MAX_PREFIXES);
        if (routes.length > 24 && routes.length < 128)
            groups += routes.count * ((routes.length - 17) / 8);
    }
    struct rte_fib6_conf conf = {
        .type = RTE_FIB6_TRIE, .default_nh = NO_ROUTE, .max_routes = (int)prefixes + SPARE_GROUPS};
    conf.trie.nh_sz = groups > MAX_SHORT_GROUPS ? RTE_FIB6_TRIE_4B : RTE_FIB6_TRIE_2B;
    conf.trie.num_tbl8 = groups;
    router->prefixes = rte_fib6_create("ip6", (int)rte_socket_id(), &conf);
    if (router->prefixes == NULL)
        return fail(error, "no memory for %u routes: raise the node's memory", prefixes);
    router->hosts = table_create("routes", hosts + SPARE_ROUTES, IP6_BYTES, error);
    return router->hosts != NULL;
}

static bool ip6_configure(void *tables, json_t *config, const struct ports *ports,
                          struct error *error)
{
    struct ip6_router *router = tables;
    json_t *routes = json_object_get(config, "routes");
    return next_hops_parse(&router->hops, config, ports, error) &&
           acl_create(&router->acl, config, IP6_BYTES, error) &&
           make_tables(router, routes, error) && ip6_add_routes(router, routes, error);
}

static void ip6_release(void *tables)
{
    struct ip6_router *router = tables;
    rte_fib6_free(router->prefixes);
    rte_hash_free(router->hosts);
    acl_free(router->acl);
}

/* RFC 8200 section 3. Even a bad header lies inside the buffer. */
static inline uint8_t find_header(const struct rte_mbuf *frame, struct rte_ipv6_hdr **header)
{
    uint8_t *bytes = frame_bytes(frame);
    unsigned length = frame->data_len;
    unsigned offset = RTE_ETHER_HDR_LEN;
    *header = (struct rte_ipv6_hdr *)(bytes + offset);
    if (unlikely(load16(bytes + 12) != RTE_BE16(RTE_ETHER_TYPE_IPV6)) &&
        find_payload(bytes, length, &offset) != RTE_BE16(RTE_ETHER_TYPE_IPV6))
        return DROP_NOT_IP;
    if (unlikely(offset + sizeof(**header) > length))
        return DROP_BAD_HEADER;
    struct rte_ipv6_hdr *ip = *header = (struct rte_ipv6_hdr *)(bytes + offset);
    if (unlikely(bytes[offset] >> 4 != 6 ||
                 offset + sizeof(*ip) + rte_be_to_cpu_16(ip->payload_len) > length))
        return DROP_BAD_HEADER;
    return likely(ip->hop_limits > 1) ? 0 : DROP_TTL_EXPIRED;
}

/* Rules see an extension header as the protocol, with no ports. */
static void ip6_filter(const struct rte_acl_ctx *acl, struct rte_ipv6_hdr **headers, unsigned count,
                       uint8_t *verdicts)
{
    struct acl_key keys[BURST];
    for (unsigned i = 0; i < count; i++) {
        const struct rte_ipv6_hdr *ip = headers[i];
        keys[i] = (struct acl_key){.protocol = ip->proto};
        memcpy(keys[i].addresses, &ip->src_addr, IP6_BYTES);
        memcpy(keys[i].addresses + IP6_BYTES, &ip->dst_addr, IP6_BYTES);
        if (likely(verdicts[i] == 0 && has_ports(ip->proto, rte_be_to_cpu_16(ip->payload_len))))
            memcpy(keys[i].ports, ip + 1, sizeof(keys[i].ports));
    }
    acl_apply(acl, keys, count, verdicts);
}

static void look_up(const struct ip6_router *router, struct address *addresses, unsigned count,
                    uint64_t *entries)
{
    if (!atomic_load_explicit(&router->has_hosts, memory_order_relaxed)) {
        rte_fib6_lookup_bulk(router->prefixes, (void *)addresses, entries, (int)count);
        return;
    }
    uint64_t found = table_find(router->hosts, addresses, IP6_BYTES, count, entries);
    for (unsigned i = 0; i < count; i++) {
        if (!(found >> i & 1))
            rte_fib6_lookup_bulk(router->prefixes, (void *)&addresses[i], &entries[i], 1);
    }
}

static void ip6_forward(void *tables, unsigned in_port __rte_unused, struct rte_mbuf **frames,
                        unsigned count, uint8_t *restrict verdicts)
{
    const struct ip6_router *router = tables;
    uint8_t *starts[BURST];
    struct rte_ipv6_hdr *headers[BURST];
    struct address addresses[BURST];
    uint64_t entries[BURST];

    for (unsigned i = 0; i < count; i++) {
        starts[i] = frame_bytes(frames[i]);
        verdicts[i] = find_header(frames[i], &headers[i]);
        memcpy(&addresses[i], &headers[i]->dst_addr, IP6_BYTES);
        headers[i]->hop_limits--;
    }
    if (router->acl != NULL)
        ip6_filter(router->acl, headers, count, verdicts);
    look_up(router, addresses, count, entries);
    routes_follow(&router->hops, entries, starts, count, verdicts);
}

const struct mode ip6_mode = {
    .name = "ip6",
    .table_bytes = sizeof(struct ip6_router),
    .configure = ip6_configure,
    .forward = ip6_forward,
    .release = ip6_release,
    .add_routes = ip6_add_routes,
};
