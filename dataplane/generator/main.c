/* nodrop-gen: the commands of the built-in tester. */
#include <stdlib.h>
#include <sys/eventfd.h>

#include <rte_malloc.h>

#include "generator/trial.h"

static json_t *status(void *argument, json_t *request __rte_unused,
                      struct error *error __rte_unused)
{
    return program_status(&((struct generator *)argument)->ports);
}

static json_t *configure(void *argument, json_t *request, struct error *error)
{
    struct generator *generator = argument;
    if (!ports_start(&generator->ports, request, generator->worker_count, 0, error))
        return NULL;
    return program_status(&generator->ports);
}

static json_t *load(void *generator, json_t *request, struct error *error)
{
    return generator_load(generator, request, error) ? json_object() : NULL;
}

static json_t *start(void *generator, json_t *request, struct error *error)
{
    return trial_start(generator, request, error) ? json_object() : NULL;
}

/* Ends the sending early. The trial still drains, and is reported. */
static json_t *stop(void *argument, json_t *request __rte_unused, struct error *error __rte_unused)
{
    atomic_store(&((struct generator *)argument)->trial.stopped, true);
    return json_object();
}

static json_t *report(void *generator)
{
    return trial_report(generator);
}

int main(int argc, char **argv)
{
    static const struct command commands[] = {{"configure", configure}, {"status", status},
                                              {"load", load},           {"start", start},
                                              {"stop", stop},           {NULL, NULL}};
    static struct generator generator;

    generator.worker_count = program_start(argc, argv);
    generator.workers =
        rte_calloc("workers", generator.worker_count, sizeof(struct worker), RTE_CACHE_LINE_SIZE);
    generator.done_fd = eventfd(0, 0);
    if (generator.workers == NULL || generator.done_fd < 0)
        rte_exit(EXIT_FAILURE, "cannot set up %u workers\n", generator.worker_count);

    control_serve(&(struct control){&generator, commands, generator.done_fd, report});
    atomic_store(&generator.trial.stopped, true);
    atomic_store(&generator.trial.drained, true);
    program_end(&generator.ports);
    return 0;
}
