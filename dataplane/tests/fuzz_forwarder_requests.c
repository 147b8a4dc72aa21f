/* The forwarder's commands, with no port to start; and "tables", which makes those of a mode. */
#include <string.h>

#include "forwarder/commands.h"
#include "tests/eal.h"

static struct program program = {.worker_count = 1};

static json_t *make_tables(void *unused __rte_unused, json_t *request, struct error *error)
{
    static const struct ports ports = {.count = 2};
    const struct mode *mode = mode_find(request, error);
    void *tables = mode == NULL ? NULL : mode_create(mode, request, &ports, error);
    if (tables == NULL)
        return NULL;
    mode_destroy(mode, tables);
    return json_object();
}

int LLVMFuzzerInitialize(void)
{
    start_eal();
    program.workers[0].forwarder = &program.forwarder;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct command own[] = {{"tables", make_tables}, {NULL, NULL}};
    const struct control controls[] = {{&program, forwarder_commands, -1, NULL},
                                       {NULL, own, -1, NULL}};
    for (unsigned i = 0; i < RTE_DIM(controls); i++) {
        json_t *reply = control_dispatch(&controls[i], (const char *)data, size);
        CHECK(json_is_object(reply) || memmem(data, size, "cmd", 3) != NULL);
        json_decref(reply);
    }
    return 0;
}
