/* The TSC's frequency. DPDK may only estimate it, to 10 MHz, which would skew every rate by 0.2%.
 */
#pragma once

#include <rte_cycles.h>

/* Measured against the kernel's clock at the first call, which takes 20 ms. For the main lcore. */
double clock_hz(void);
