/* IPv4 routing by longest-prefix match, with the header checks of RFC 1812 section 5.2.2. */
#include <string.h>

#include <rte_fib.h>
#include <rte_ip.h>
#include <rte_malloc.h>

#include "forwarder/mode.h"

/* Neighbouring routes get different entries, or rte_fib would merge them into one. */
#define ENTRIES_PER_PORT 2
#define NO_ROUTE (MAX_PORTS * ENTRIES_PER_PORT)
#define MAX_ROUTES (1 << 23)
#define SPARE_ROUTES 65536

struct router {
    struct rte_fib *fib;
    /* The next hop's MAC and then ours, as they stand in a frame. */
    uint8_t macs[MAX_PORTS][2 * RTE_ETHER_ADDR_LEN];
};

/* `count` consecutive prefixes of one length, all through one port. */
struct routes {
    json_int_t first;
    int length;
    int count;
    int port;
};

static bool parse_routes(json_t *config, unsigned ports, struct routes *routes, struct error *error)
{
    if (!unpack(config, error, "{s:I, s:i, s:i, s:i}", "first", &routes->first, "length",
                &routes->length, "count", &routes->count, "port", &routes->port))
        return false;
    if (routes->length < 1 || routes->length > 32 || routes->count < 1 ||
        routes->count > MAX_ROUTES || (unsigned)routes->port >= ports || routes->first < 0 ||
        routes->first > (1LL << 32) - ((json_int_t)routes->count << (32 - routes->length)))
        return fail(error, "a route's prefix, count or port is out of range");
    return true;
}

static bool add_routes(void *tables, json_t *list, const struct ports *ports, struct error *error)
{
    struct router *router = tables;
    struct routes routes;
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!parse_routes(json_array_get(list, i), ports->count, &routes, error))
            return false;
        for (int n = 0; n < routes.count; n++) {
            uint32_t prefix = routes.first + ((uint32_t)n << (32 - routes.length));
            uint64_t entry = routes.port * ENTRIES_PER_PORT + n % ENTRIES_PER_PORT;
            if (rte_fib_add(router->fib, prefix, routes.length, entry) != 0)
                return fail(error, "the routing table is full");
        }
    }
    return true;
}

static bool make_table(struct router *router, json_t *list, unsigned ports, struct error *error)
{
    struct rte_fib_conf conf = {
        .type = RTE_FIB_DIR24_8, .default_nh = NO_ROUTE, .max_routes = 2 * SPARE_ROUTES};
    conf.dir24_8.nh_sz = RTE_FIB_DIR24_8_2B;
    conf.dir24_8.num_tbl8 = 512;
    struct routes routes;
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!parse_routes(json_array_get(list, i), ports, &routes, error))
            return false;
        if (conf.max_routes > MAX_ROUTES - routes.count)
            return fail(error, "more than %d routes", MAX_ROUTES);
        conf.max_routes += routes.count;
        if (routes.length > 24)
            conf.dir24_8.num_tbl8 += (routes.count >> (routes.length - 24)) + 2;
    }
    router->fib = rte_fib_create("ip4", (int)rte_socket_id(), &conf);
    if (router->fib == NULL)
        return fail(error, "no memory for %d routes: raise the node's memory", conf.max_routes);
    return true;
}

static bool configure(struct router *router, json_t *config, const struct ports *ports,
                      struct error *error)
{
    json_t *next_hops;
    json_t *routes;
    if (!unpack(config, error, "{s:o, s:o}", "next_hops", &next_hops, "routes", &routes))
        return false;
    for (unsigned port = 0; port < ports->count; port++) {
        uint8_t *macs = router->macs[port];
        if (!unpack_hex(json_array_get(next_hops, port), macs, RTE_ETHER_ADDR_LEN, error))
            return false;
        memcpy(macs + RTE_ETHER_ADDR_LEN, &ports->port[port].mac, RTE_ETHER_ADDR_LEN);
    }
    return make_table(router, routes, ports->count, error) &&
           add_routes(router, routes, ports, error);
}

static void *create(json_t *config, const struct ports *ports, struct error *error)
{
    struct router *router = rte_zmalloc("ip4", sizeof(*router), 0);
    if (router == NULL) {
        fail(error, "no memory for the router");
        return NULL;
    }
    if (configure(router, config, ports, error))
        return router;
    rte_fib_free(router->fib);
    rte_free(router);
    return NULL;
}

static inline bool is_vlan(rte_be16_t type)
{
    return type == RTE_BE16(RTE_ETHER_TYPE_VLAN) || type == RTE_BE16(RTE_ETHER_TYPE_QINQ);
}

/* Finds the IP header behind any VLAN tags. Returns 0 if it may be routed, or else the drop. */
static inline uint8_t check_header(struct rte_mbuf *frame, struct rte_ipv4_hdr **header)
{
    uint8_t *bytes = rte_pktmbuf_mtod(frame, uint8_t *);
    unsigned offset = RTE_ETHER_HDR_LEN;
    rte_be16_t type;
    for (;; offset += RTE_VLAN_HLEN) {
        if (unlikely(offset + sizeof(**header) > frame->data_len))
            return DROP_BAD_HEADER;
        memcpy(&type, bytes + offset - sizeof(type), sizeof(type));
        if (likely(!is_vlan(type)))
            break;
    }
    if (unlikely(type != RTE_BE16(RTE_ETHER_TYPE_IPV4)))
        return DROP_NOT_IP;

    struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(bytes + offset);
    unsigned header_bytes = rte_ipv4_hdr_len(ip);
    unsigned total_bytes = rte_be_to_cpu_16(ip->total_length);
    if (unlikely(ip->version_ihl >> 4 != 4 || header_bytes < sizeof(*ip) ||
                 total_bytes < header_bytes || offset + total_bytes > frame->data_len))
        return DROP_BAD_HEADER;
    /* The constant length lets the compiler unroll the usual case. */
    uint16_t sum = likely(header_bytes == sizeof(*ip)) ? rte_raw_cksum(ip, sizeof(*ip))
                                                       : rte_raw_cksum(ip, header_bytes);
    if (unlikely(sum != 0xffff))
        return DROP_BAD_CHECKSUM;
    if (unlikely(ip->time_to_live <= 1))
        return DROP_TTL_EXPIRED;
    *header = ip;
    return 0;
}

static inline void decrement_ttl(struct rte_ipv4_hdr *ip)
{
    /* RFC 1624: a sum of 0xffff must come out as 0. */
    uint32_t checksum = ip->hdr_checksum + RTE_BE16(0x0100);
    ip->hdr_checksum = checksum + (checksum >= 0xffff);
    ip->time_to_live--;
}

static void forward(void *tables, unsigned in_port __rte_unused, struct rte_mbuf **frames,
                    unsigned count, uint8_t *verdicts)
{
    const struct router *router = tables;
    struct rte_ipv4_hdr *headers[BURST];
    uint32_t addresses[BURST];
    uint64_t entries[BURST];

    for (unsigned i = 0; i < count; i++) {
        verdicts[i] = check_header(frames[i], &headers[i]);
        addresses[i] = verdicts[i] == 0 ? rte_be_to_cpu_32(headers[i]->dst_addr) : 0;
    }
    rte_fib_lookup_bulk(router->fib, addresses, entries, (int)count);
    for (unsigned i = 0; i < count; i++) {
        if (unlikely(verdicts[i] != 0))
            continue;
        if (unlikely(entries[i] == NO_ROUTE)) {
            verdicts[i] = DROP_NO_ROUTE;
            continue;
        }
        verdicts[i] = entries[i] / ENTRIES_PER_PORT;
        memcpy(rte_pktmbuf_mtod(frames[i], void *), router->macs[verdicts[i]],
               sizeof(*router->macs));
        decrement_ttl(headers[i]);
    }
}

const struct mode ip4_mode = {"ip4", create, forward, add_routes};
