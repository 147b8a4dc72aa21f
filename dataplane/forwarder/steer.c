/* The switch of service chains: fixed rules, by port or by port and destination MAC. */
#include <string.h>

#include "forwarder/mode.h"

#define MAX_PATCHES 64

struct rules {
    uint8_t otherwise;
    unsigned count;
    struct rte_ether_addr macs[MAX_PATCHES];
    uint8_t out_ports[MAX_PATCHES];
};

static bool steer_configure(void *tables, json_t *config, const struct ports *ports,
                            struct error *error)
{
    struct rules *of_port = tables;
    json_t *list = json_object_get(config, "patches");
    for (unsigned port = 0; port < ports->count; port++)
        of_port[port].otherwise = DROP_NO_ROUTE;
    for (size_t i = 0; i < json_array_size(list); i++) {
        unsigned in_port;
        unsigned out_port;
        json_t *mac;
        if (!unpack(json_array_get(list, i), error, "{s:i, s:i, s:o}", "in_port", &in_port,
                    "out_port", &out_port, "dst_mac", &mac))
            return false;
        if (RTE_MAX(in_port, out_port) >= ports->count || of_port[in_port].count == MAX_PATCHES)
            return fail(error, "a patch's port is not there, or has over %d rules", MAX_PATCHES);
        struct rules *rules = &of_port[in_port];
        if (json_is_null(mac))
            rules->otherwise = out_port;
        else if (unpack_hex(mac, rules->macs[rules->count].addr_bytes, RTE_ETHER_ADDR_LEN, error))
            rules->out_ports[rules->count++] = out_port;
        else
            return false;
    }
    return true;
}

static void steer_forward(void *tables, unsigned in_port, struct rte_mbuf **frames, unsigned count,
                          uint8_t *verdicts)
{
    const struct rules *rules = (struct rules *)tables + in_port;
    memset(verdicts, rules->otherwise, BURST);
    for (unsigned r = 0; r < rules->count; r++) {
        for (unsigned i = 0; i < count; i++) {
            if (memcmp(frame_bytes(frames[i]), &rules->macs[r], RTE_ETHER_ADDR_LEN) == 0)
                verdicts[i] = rules->out_ports[r];
        }
    }
}

const struct mode steer_mode = {
    .name = "steer",
    .table_bytes = MAX_PORTS * sizeof(struct rules),
    .configure = steer_configure,
    .forward = steer_forward,
};
