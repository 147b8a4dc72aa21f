/* What the harness can ask of the forwarder. */
#pragma once

#include "common/program.h"
#include "forwarder/reference.h"

struct program {
    struct forwarder forwarder;
    struct reference reference;
    unsigned worker_count;
    struct worker workers[MAX_WORKERS];
};

extern const struct command forwarder_commands[];
