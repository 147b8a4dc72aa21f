/* Cross-connect: port 0 with port 1, port 2 with port 3, and so on. Frames are not touched. */
#include <string.h>

#include <rte_malloc.h>

#include "forwarder/mode.h"

static void *create(json_t *config __rte_unused, const struct ports *ports, struct error *error)
{
    uint8_t *peers = rte_zmalloc("l2xc", MAX_PORTS, 0);
    if (peers == NULL) {
        fail(error, "no memory for the cross-connect");
        return NULL;
    }
    /* An odd port out sends back what it receives. */
    for (unsigned port = 0; port < ports->count; port++)
        peers[port] = (port ^ 1) < ports->count ? port ^ 1 : port;
    return peers;
}

static void forward(void *tables, unsigned in_port, struct rte_mbuf **frames __rte_unused,
                    unsigned count, uint8_t *verdicts)
{
    const uint8_t *peers = tables;
    memset(verdicts, peers[in_port], count);
}

const struct mode l2xc_mode = {"l2xc", create, forward, NULL};
