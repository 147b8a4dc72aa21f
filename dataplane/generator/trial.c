#include "generator/trial.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"

#define SLACK_S 100e-6
#define BATCH_S 15e-6
#define MAX_TIME_S 1e6
#define MAX_STEP_FRAMES (1LL << 50)

static uint64_t to_cycles(double seconds)
{
    return (uint64_t)(seconds * clock_hz());
}

/* Touched now, so that no page fault falls in a trial. */
static void *allocate_touched(size_t bytes)
{
    void *memory = malloc(bytes);
    return memory == NULL ? NULL : memset(memory, 0xff, bytes);
}

static bool load_worker(struct generator *generator, unsigned index, uint64_t seed)
{
    struct worker *worker = &generator->workers[index];
    for (unsigned i = 0; i < MAX_STREAMS; i++)
        worker->receiver.streams[i].sent = NULL;
    worker->receiver.gaps = NULL;
    for (unsigned d = 0; d < generator->direction_count; d++) {
        const struct direction *direction = &generator->directions[d];
        struct sender *sender = &worker->senders[d];
        sender->frames = &direction->frames;
        sender->wire = &worker->wires[direction->tx_port];
        sender->stream = stream_number(index, d);
        sender->cursor = (struct cursor){.seed = seed * MAX_STREAMS + sender->stream};
        if (sender->shared.stamps == NULL)
            sender->shared.stamps = allocate_touched(WINDOW_FRAMES * sizeof(uint32_t));
        if (sender->shared.stamps == NULL)
            return false;

        /* RSS may bring any worker's stream to any queue. */
        for (unsigned from = 0; from < generator->worker_count; from++) {
            struct incoming *stream = &worker->receiver.streams[stream_number(from, d)];
            stream->sent = &generator->workers[from].senders[d].shared;
            stream->port = direction->rx_port;
            if (stream->window == NULL)
                stream->window = allocate_touched(sizeof(struct window));
            if (stream->window == NULL)
                return false;
            stream->window->next = 0;
        }
    }
    return true;
}

static bool parse_directions(struct generator *generator, json_t *list, struct error *error)
{
    if (json_array_size(list) < 1 || json_array_size(list) > MAX_DIRECTIONS)
        return fail(error, "give 1 to %d directions", MAX_DIRECTIONS);
    for (size_t d = 0; d < json_array_size(list); d++) {
        struct direction *direction = &generator->directions[d];
        json_t *config = json_array_get(list, d);
        if (!unpack(config, error, "{s:i, s:i}", "tx_port", &direction->tx_port, "rx_port",
                    &direction->rx_port) ||
            !frames_parse(&direction->frames, config, generator->wires.max_frame_bytes, error))
            return false;
        if (RTE_MAX(direction->tx_port, direction->rx_port) >= generator->wires.count)
            return fail(error, "a direction names a port that is not there");
    }
    return true;
}

bool generator_load(struct generator *generator, json_t *request, struct error *error)
{
    json_t *directions;
    json_int_t seed;
    if (generator->trial.unreported)
        return fail(error, "a trial is running");
    generator->direction_count = 0;
    if (!unpack(request, error, "{s:o, s:I}", "directions", &directions, "seed", &seed) ||
        !parse_directions(generator, directions, error))
        return false;
    generator->direction_count = json_array_size(directions);
    for (unsigned i = 0; i < generator->worker_count; i++) {
        if (!load_worker(generator, i, seed))
            rte_exit(EXIT_FAILURE, "no memory for %u workers\n", generator->worker_count);
    }
    return true;
}

static bool parse_steps(struct schedule *schedule, json_t *list, struct error *error)
{
    if (json_array_size(list) < 1 || json_array_size(list) > MAX_STEPS)
        return fail(error, "give 1 to %d steps", MAX_STEPS);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_int_t frames;
        double duration_s;
        if (!unpack(json_array_get(list, i), error, "{s:I, s:F}", "frames", &frames, "duration_s",
                    &duration_s))
            return false;
        if (frames < 0 || frames > MAX_STEP_FRAMES || duration_s < 1e-8 || duration_s > MAX_TIME_S)
            return fail(error, "a step's frames or duration is out of range");
        schedule->steps[schedule->step_count++] = (struct step){frames, to_cycles(duration_s)};
    }
    return true;
}

static void prepare_worker(struct worker *worker, const struct schedule *total, bool timed)
{
    const struct generator *generator = worker->generator;
    const struct trace *trace = &generator->trial.trace;
    unsigned streams = generator->worker_count * generator->direction_count;
    for (unsigned d = 0; d < generator->direction_count; d++) {
        /* The shares add up to the exact count. */
        unsigned rank = worker->queue * generator->direction_count + d;
        struct schedule share = *total;
        share.max_frames_per_cycle /= streams;
        for (unsigned i = 0; i < share.step_count; i++)
            share.steps[i].frames = (share.steps[i].frames + streams - 1 - rank) / streams;

        struct sender *sender = &worker->senders[d];
        sender->trace = trace->count > 0 ? trace : NULL;
        if (sender->trace != NULL) {
            /* One stream sends it all, so that a sequence number is a place in the trace. */
            share = *total;
            share.step_count = 1;
            share.steps[0].frames = worker->queue == 0 && d == trace->direction ? trace->count : 0;
        }
        pacer_start(&sender->pacer, &share);
        /* The flows go on from the last trial, so that short trials reach all of them too. */
        sender->cursor.position =
            generator->workers[0].senders[d].cursor.position +
            frames_lead(sender->frames, worker->queue, generator->worker_count);
        sender->shared.frames = sender->frames;
        sender->shared.first = sender->cursor;
        sender->trial = generator->trial.number;
        sender->timed = timed;
        sender->refused = sender->sent_in_catch_up = sender->last_sent = 0;
        counter_set(&sender->in_flight, 0);
        counter_set(&sender->shared.built, 0);
        for (unsigned from = 0; from < generator->worker_count; from++) {
            struct incoming *stream = &worker->receiver.streams[stream_number(from, d)];
            stream->window->next = stream->known_built = 0;
        }
    }
    worker->receiver.trial = generator->trial.number;
    worker->receiver.timed = timed;
    worker->receiver.wary = trace->count > 0;
    worker->sampling = (struct sampling){0};
    memset(&worker->receiver.counts, 0, sizeof(worker->receiver.counts));
    counter_set(&worker->received, 0);
}

static bool prepare_timeline(struct generator *generator, bool wanted, struct error *error)
{
    memset(generator->trial.gaps, 0, sizeof(generator->trial.gaps));
    for (unsigned i = 0; i < generator->worker_count; i++) {
        struct receiver *receiver = &generator->workers[i].receiver;
        receiver->gaps = wanted ? generator->trial.gaps : NULL;
        for (unsigned from = 0; wanted && from < generator->worker_count; from++) {
            for (unsigned d = 0; d < generator->direction_count; d++) {
                uint64_t frames = generator->workers[from].senders[d].pacer.total_frames;
                if (!tally_start(&receiver->streams[stream_number(from, d)].tally, frames))
                    return fail(error, "no memory for a timeline");
            }
        }
    }
    return true;
}

static bool prepare_trace(struct generator *generator, json_t *config, struct error *error)
{
    struct trace *trace = &generator->trial.trace;
    trace->count = 0;
    if (config == NULL)
        return true;
    if (!trace_parse(trace, config, generator->direction_count, error))
        return false;
    trace->frames = generator->directions[trace->direction].frames;
    for (unsigned f = 0; f < trace->frames.field_count; f++)
        trace->frames.fields[f].random = false;
    return true;
}

void trial_launch(struct generator *generator, double starts_in_s)
{
    struct trial *trial = &generator->trial;
    trial->stopped = trial->drained = false;
    trial->sending = trial->running = generator->worker_count;
    trial->unreported = true;
    trial->starts = rte_rdtsc() + to_cycles(starts_in_s);
    for (unsigned i = 0; i < generator->worker_count; i++) {
        generator->workers[i].parked = false;
        program_launch(i, worker_run, &generator->workers[i]);
    }
}

bool trial_prepare(struct generator *generator, json_t *request, struct error *error)
{
    struct trial *trial = &generator->trial;
    struct schedule schedule = {.slack_cycles = to_cycles(SLACK_S)};
    json_t *steps;
    double send_s;
    double quiet_s;
    double drain_s;
    double max_pps;
    int timed;
    int timeline;
    int answering;
    if (generator->direction_count == 0 || trial->unreported)
        return fail(error, "no traffic is loaded, or a trial is running");
    if (!unpack(request, error, "{s:o, s:F, s:F, s:F, s:F, s:F, s:b, s:b, s:b}", "steps", &steps,
                "send_s", &send_s, "quiet_s", &quiet_s, "drain_s", &drain_s, "catch_up_factor",
                &schedule.catch_up_factor, "max_pps", &max_pps, "latency", &timed, "timeline",
                &timeline, "answer", &answering) ||
        !parse_steps(&schedule, steps, error))
        return false;
    if (send_s < 0 || quiet_s < 0 || drain_s < 0 || send_s + quiet_s + drain_s > 4 * MAX_TIME_S)
        return fail(error, "a time is out of range");
    if (!prepare_trace(generator, json_object_get(request, "trace"), error))
        return false;

    schedule.max_frames_per_cycle = max_pps / clock_hz();
    trial->batch_cycles = schedule.batch_cycles = timed ? 0 : to_cycles(BATCH_S);
    trial->number++;
    trial->listen_only = false;
    trial->answering = answering;
    trial->send_cycles = to_cycles(send_s + SLACK_S);
    trial->quiet_cycles = to_cycles(quiet_s);
    trial->drain_cycles = to_cycles(drain_s);
    for (unsigned i = 0; i < generator->worker_count; i++)
        prepare_worker(&generator->workers[i], &schedule, timed);
    return prepare_timeline(generator, timeline, error);
}

bool trial_listen(struct generator *generator, json_t *request, struct error *error)
{
    double duration_s;
    if (generator->wires.count == 0 || generator->trial.unreported)
        return fail(error, "no port is started, or a trial is running");
    if (!unpack(request, error, "{s:F}", "duration_s", &duration_s))
        return false;
    if (duration_s < 0 || duration_s > MAX_TIME_S)
        return fail(error, "a time is out of range");
    generator->trial.listen_only = generator->trial.answering = true;
    generator->trial.trace.count = 0;
    trial_launch(generator, LEAD_S + duration_s);
    return true;
}

bool generator_reconnect(struct generator *generator, struct error *error)
{
    if (!generator->wires.are_memifs)
        return true;
    /* A worker that has ended its trial stays parked. */
    atomic_store(&generator->unplugged, true);
    for (unsigned i = 0; generator->trial.unreported && i < generator->worker_count; i++) {
        while (!generator->workers[i].parked)
            usleep(50);
    }
    bool connected = wires_reconnect(&generator->wires, error);
    atomic_store(&generator->unplugged, false);
    for (unsigned i = 0; i < generator->worker_count; i++) {
        while (generator->workers[i].parked && generator->trial.running == generator->worker_count)
            usleep(50);
    }
    return connected;
}
