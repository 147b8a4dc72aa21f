/* Starts DPDK for a test, with plain memory and no device. */
#pragma once

#include <rte_eal.h>
#include <rte_log.h>

#include "tests/check.h"

static inline void start_eal(void)
{
    static char *argv[] = {"test",           "--no-pci", "--no-huge", "--no-shconf",
                           "--no-telemetry", "-m",       "320"};
    CHECK(rte_eal_init(sizeof(argv) / sizeof(*argv), argv) >= 0);
    rte_log_set_global_level(RTE_LOG_EMERG);
}
