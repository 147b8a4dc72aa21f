/* Preloaded, this gives DPDK the version in $VERSION, and its ports rings of at most $MOST_RX and
 * $MOST_TX descriptors. DPDK's own checks then refuse larger ones, as they do on ENA. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

#include <rte_ethdev.h>

const char *rte_version(void)
{
    const char *(*real)(void) = dlsym(RTLD_NEXT, "rte_version");
    return getenv("VERSION") != NULL ? getenv("VERSION") : real();
}

int rte_eth_dev_info_get(uint16_t port, struct rte_eth_dev_info *info)
{
    int (*real)(uint16_t, struct rte_eth_dev_info *) = dlsym(RTLD_NEXT, "rte_eth_dev_info_get");
    int status = real(port, info);
    if (getenv("MOST_RX") != NULL)
        info->rx_desc_lim.nb_max = atoi(getenv("MOST_RX"));
    if (getenv("MOST_TX") != NULL)
        info->tx_desc_lim.nb_max = atoi(getenv("MOST_TX"));
    return status;
}
