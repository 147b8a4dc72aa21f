/*
 * A learning bridge between two ports. As in IEEE 802.1Q it learns each VLAN apart, by the outer
 * tag alone, and passes tags on as they are. Addresses do not age.
 */
#include "common/headers.h"
#include "forwarder/mode.h"
#include "forwarder/table.h"

struct bridge {
    struct rte_hash *ports;
};

static bool l2bd_configure(void *tables, json_t *config, const struct ports *ports __rte_unused,
                           struct error *error)
{
    struct bridge *bridge = tables;
    unsigned macs;
    return unpack(config, error, "{s:i}", "macs", &macs) &&
           (bridge->ports = table_create("MACs", macs, sizeof(uint64_t), error)) != NULL;
}

static void l2bd_release(void *tables)
{
    rte_hash_free(((struct bridge *)tables)->ports);
}

/* The MAC, and the VLAN in place of the two bytes that follow it. */
static inline uint64_t make_key(const uint8_t *mac, uint16_t vlan)
{
    uint64_t bytes;
    memcpy(&bytes, mac, sizeof(bytes));
    return (rte_le_to_cpu_64(bytes) & 0xffffffffffff) | (uint64_t)vlan << 48;
}

static void l2bd_forward(void *tables, unsigned in_port, struct rte_mbuf **frames, unsigned count,
                         uint8_t *restrict verdicts)
{
    struct rte_hash *table = ((struct bridge *)tables)->ports;
    uint64_t sources[BURST];
    uint64_t destinations[BURST];
    uintptr_t ports[BURST];

    for (unsigned i = 0; i < count; i++) {
        const uint8_t *bytes = frame_bytes(frames[i]);
        bool tagged = is_vlan(load16(bytes + 12));
        uint16_t vlan = tagged ? rte_be_to_cpu_16(load16(bytes + 14)) & 0xfff : 0;
        destinations[i] = make_key(bytes, vlan);
        sources[i] = make_key(bytes + RTE_ETHER_ADDR_LEN, vlan);
        bool is_whole = frames[i]->data_len >= RTE_ETHER_HDR_LEN + tagged * RTE_VLAN_HLEN;
        verdicts[i] = is_whole && !(sources[i] & RTE_ETHER_GROUP_ADDR) ? !in_port : DROP_BAD_HEADER;
    }
    uint64_t known = table_find(table, sources, sizeof(*sources), count, ports);
    for (unsigned i = 0; i < count; i++) {
        /* A full table learns no more, and frames for the rest are flooded. */
        if (unlikely(!(known >> i & 1) || ports[i] != in_port) && verdicts[i] < MAX_PORTS)
            table_add(table, &sources[i], in_port);
    }
    known = table_find(table, destinations, sizeof(*destinations), count, ports);
    for (unsigned i = 0; i < count; i++) {
        if (unlikely(known >> i & 1 && ports[i] == in_port) && verdicts[i] < MAX_PORTS)
            verdicts[i] = DROP_SAME_PORT;
    }
}

static uint64_t l2bd_count_sessions(void *tables)
{
    return rte_hash_count(((struct bridge *)tables)->ports);
}

const struct mode l2bd_mode = {
    .name = "l2bd",
    .table_bytes = sizeof(struct bridge),
    .two_ports = true,
    .configure = l2bd_configure,
    .forward = l2bd_forward,
    .release = l2bd_release,
    .count_sessions = l2bd_count_sessions,
};
