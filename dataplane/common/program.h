/* What both programs do at their start and end. The main lcore only serves the control channel. */
#pragma once

#include "common/ports.h"

#define MAX_WORKERS 64

/* Starts DPDK with the command line, which holds its arguments alone. Returns the worker count. */
unsigned program_start(int argc, char **argv);

/* Runs `work` on worker `index`, once that has ended its last job. */
void program_launch(unsigned index, int (*work)(void *), void *argument);

/* The reply to "configure" and "status". */
json_t *program_status(json_t *ports);

/* Waits for the workers, which must have been told to stop, and releases the ports. */
void program_end(struct ports *ports);
