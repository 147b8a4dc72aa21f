/* Cross-connect: what one port receives, the other sends. Frames are not touched. */
#include <string.h>

#include "forwarder/mode.h"

static bool l2xc_configure(void *tables __rte_unused, json_t *config __rte_unused,
                           const struct ports *ports __rte_unused, struct error *error __rte_unused)
{
    return true;
}

static void l2xc_forward(void *tables __rte_unused, unsigned in_port,
                         struct rte_mbuf **frames __rte_unused, unsigned count __rte_unused,
                         uint8_t *verdicts)
{
    memset(verdicts, !in_port, BURST);
}

const struct mode l2xc_mode = {
    .name = "l2xc",
    .table_bytes = 1,
    .two_ports = true,
    .configure = l2xc_configure,
    .forward = l2xc_forward,
};
