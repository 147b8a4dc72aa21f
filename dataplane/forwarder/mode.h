/* A forwarding mode: it rewrites frames and says where each one goes. */
#pragma once

#include <rte_mbuf.h>

#include "common/ports.h"

/* A verdict below MAX_PORTS is the port to send on. */
enum drop {
    DROP_NOT_IP = MAX_PORTS,
    DROP_BAD_HEADER,
    DROP_BAD_CHECKSUM,
    DROP_TTL_EXPIRED,
    DROP_NO_ROUTE,
    DROP_BUFFER_FULL,
    DROP_RANDOM_LOSS,
    DROP_OUTAGE,
    VERDICTS,
};

struct mode {
    const char *name;
    /* Returns the mode's tables, or NULL after setting the error. */
    void *(*create)(json_t *config, const struct ports *ports, struct error *error);
    void (*forward)(void *tables, unsigned in_port, struct rte_mbuf **frames, unsigned count,
                    uint8_t *verdicts);
    /* Optional. Runs on the main lcore while the workers forward. */
    bool (*add_routes)(void *tables, json_t *list, const struct ports *ports, struct error *error);
};

extern const struct mode l2xc_mode;
extern const struct mode ip4_mode;
