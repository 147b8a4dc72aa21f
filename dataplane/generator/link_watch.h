/* Notices a NIC's link going down, even if it is back by the time that the harness asks. */
#pragma once

#include <pthread.h>

#include "common/ports.h"

struct link_watch {
    const struct ports *ports; /* NULL unless the thread runs */
    pthread_t thread;
    pthread_mutex_t lock; /* drivers expect one control call at a time */
    atomic_bool stopping;
    bool is_up[MAX_PORTS];
    unsigned drops[MAX_PORTS];
};

/* Starts a thread on the main core's CPUs, if there is a NIC. The kernel watches its own links. */
void link_watch_start(struct link_watch *watch, const struct ports *ports);
void link_watch_stop(struct link_watch *watch);

/* ports_status(), with each port's "link_drops". */
json_t *link_watch_status(struct link_watch *watch, const struct ports *ports);
