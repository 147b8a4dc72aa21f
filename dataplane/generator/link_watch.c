#include "generator/link_watch.h"

#include <unistd.h>

#include <rte_ethdev.h>

#include "generator/packet_socket.h"

/* A link that has dropped takes longer than this to negotiate again. */
#define LINK_WATCH_US 50000

static void read_links(struct link_watch *watch)
{
    for (unsigned i = 0; i < watch->ports->count; i++) {
        struct rte_eth_link link;
        bool is_up = rte_eth_link_get_nowait(watch->ports->port[i].id, &link) == 0 &&
                     link.link_status == RTE_ETH_LINK_UP;
        watch->drops[i] += watch->is_up[i] && !is_up;
        watch->is_up[i] = is_up;
    }
}

static void *watch_links(void *argument)
{
    struct link_watch *watch = argument;
    while (!atomic_load(&watch->stopping)) {
        pthread_mutex_lock(&watch->lock);
        read_links(watch);
        pthread_mutex_unlock(&watch->lock);
        usleep(LINK_WATCH_US);
    }
    return NULL;
}

void link_watch_start(struct link_watch *watch, const struct ports *ports)
{
    bool has_nic = false;
    for (unsigned i = 0; i < ports->count; i++)
        has_nic |= !ports->port[i].shares_ring && kernel_interface_index(ports->port[i].id) == 0;
    if (!has_nic)
        return;
    watch->ports = ports;
    pthread_mutex_init(&watch->lock, NULL);
    if (pthread_create(&watch->thread, NULL, watch_links, watch) != 0)
        rte_exit(EXIT_FAILURE, "cannot start the thread that watches the links\n");
}

void link_watch_stop(struct link_watch *watch)
{
    atomic_store(&watch->stopping, true);
    if (watch->ports != NULL)
        pthread_join(watch->thread, NULL);
}

json_t *link_watch_status(struct link_watch *watch, const struct ports *ports)
{
    if (watch->ports == NULL)
        return ports_status(ports);
    pthread_mutex_lock(&watch->lock);
    read_links(watch);
    json_t *list = ports_status(ports);
    for (unsigned i = 0; i < ports->count; i++)
        json_object_set_new(json_array_get(list, i), "link_drops", json_integer(watch->drops[i]));
    pthread_mutex_unlock(&watch->lock);
    return list;
}
