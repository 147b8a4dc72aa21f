/* A link that drops is counted, even if it is back before anybody asks. */
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "generator/link_watch.h"
#include "tests/eal.h"

static struct ports ports = {.count = 1};
static struct link_watch watch;

static void wait_until_seen(bool is_up)
{
    for (bool seen = false; !seen; usleep(1000)) {
        pthread_mutex_lock(&watch.lock);
        seen = watch.is_up[0] == is_up;
        pthread_mutex_unlock(&watch.lock);
    }
}

static void set_link(int (*change)(uint16_t))
{
    pthread_mutex_lock(&watch.lock);
    CHECK(change(ports.port[0].id) == 0);
    pthread_mutex_unlock(&watch.lock);
}

int main(void)
{
    start_eal();
    CHECK(rte_dev_probe("net_ring0") == 0);
    CHECK(rte_eth_dev_get_port_by_name("net_ring0", &ports.port[0].id) == 0);
    link_watch_start(&watch, &ports);
    CHECK(watch.ports != NULL);

    set_link(rte_eth_dev_set_link_up);
    wait_until_seen(true);
    set_link(rte_eth_dev_set_link_down);
    wait_until_seen(false);
    set_link(rte_eth_dev_set_link_up);

    json_t *status = link_watch_status(&watch, &ports);
    const json_t *port = json_array_get(status, 0);
    CHECK(json_is_true(json_object_get(port, "link_up")));
    CHECK(json_integer_value(json_object_get(port, "link_drops")) == 1);
    json_decref(status);
    link_watch_stop(&watch);
    return 0;
}
