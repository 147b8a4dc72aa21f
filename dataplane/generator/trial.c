#include "generator/trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_ethdev.h>

/* Lets the harness read the reply and go to sleep: it may share a core with us or the DUT. */
#define LEAD_S 0.003
#define SLACK_S 100e-6
#define MAX_TIME_S 1e6
#define MAX_STEP_FRAMES (1LL << 50)
/* Receiving comes first, so that the tester's own ring does not fill. */
#define RX_BURSTS_PER_TURN 4

static uint64_t to_cycles(double seconds)
{
    return (uint64_t)(seconds * (double)rte_get_tsc_hz());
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
    worker->generator = generator;
    worker->queue = index;
    for (unsigned d = 0; d < generator->direction_count; d++) {
        const struct direction *direction = &generator->directions[d];
        struct sender *sender = &worker->senders[d];
        sender->frames = &direction->frames;
        sender->port = &generator->ports.port[direction->tx_port];
        sender->pool = generator->ports.pool;
        sender->queue = index;
        sender->stream = stream_number(index, d);
        sender->cursor = frames_cursor(sender->frames, seed * 1024 + (uint64_t)d * MAX_WORKERS,
                                       index, generator->worker_count);
        sender->shared.stamps = allocate_touched(WINDOW_FRAMES * sizeof(uint32_t));
        if (sender->shared.stamps == NULL)
            return false;

        /* RSS may bring any worker's stream to any queue. */
        for (unsigned from = 0; from < generator->worker_count; from++) {
            struct incoming *stream = &worker->receiver.streams[stream_number(from, d)];
            stream->sent = &generator->workers[from].senders[d].shared;
            stream->port = direction->rx_port;
            stream->window = allocate_touched(sizeof(struct window));
            if (stream->window == NULL)
                return false;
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
            !frames_parse(&direction->frames, config, generator->ports.max_frame_bytes, error))
            return false;
        if (RTE_MAX(direction->tx_port, direction->rx_port) >= generator->ports.count)
            return fail(error, "a direction names a port that is not there");
    }
    return true;
}

bool generator_load(struct generator *generator, json_t *request, struct error *error)
{
    json_t *directions;
    json_int_t seed;
    if (generator->direction_count > 0)
        return fail(error, "the traffic is loaded already");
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

static unsigned receive_burst(struct worker *worker, unsigned port)
{
    struct rte_mbuf *frames[BURST];
    uint16_t id = worker->generator->ports.port[port].id;
    unsigned count = rte_eth_rx_burst(id, worker->queue, frames, BURST);
    if (count == 0)
        return 0;
    uint32_t stamp = worker->receiver.timed ? rte_rdtsc() >> STAMP_SHIFT : 0;
    for (unsigned i = 0; i < count; i++)
        rte_prefetch0(rte_pktmbuf_mtod_offset(frames[i], void *, frames[i]->data_len - 1));
    for (unsigned i = 0; i < count; i++) {
        receiver_count(&worker->receiver, port, rte_pktmbuf_mtod(frames[i], uint8_t *),
                       frames[i]->data_len, stamp);
    }
    rte_pktmbuf_free_bulk(frames, count);
    return count;
}

/* Returns whether any frame of this trial was new. */
static bool receive(struct worker *worker)
{
    for (unsigned port = 0; port < worker->generator->ports.count; port++) {
        for (unsigned n = 0; n < RX_BURSTS_PER_TURN && receive_burst(worker, port) == BURST; n++)
            continue;
    }
    const struct arrivals *arrivals = worker->receiver.counts.directions;
    uint64_t received = arrivals[0].received + arrivals[1].received;
    bool any = received != counter_get(&worker->received);
    counter_set(&worker->received, received);
    return any;
}

static void send_all(struct worker *worker)
{
    struct trial *trial = &worker->generator->trial;
    unsigned directions = worker->generator->direction_count;
    bool more = true;
    while (more && !atomic_load_explicit(&trial->stopped, memory_order_relaxed)) {
        receive(worker);
        uint64_t elapsed = rte_rdtsc() - trial->starts;
        if (elapsed > trial->send_cycles)
            break;
        more = false;
        for (unsigned d = 0; d < directions; d++)
            more |= sender_send(&worker->senders[d], elapsed);
    }
    for (unsigned d = 0; d < directions; d++)
        sender_finish(&worker->senders[d]);
    worker->sending_ended = rte_rdtsc();
    counter_set(&worker->last_active, worker->sending_ended);
    atomic_fetch_sub(&trial->sending, 1);
}

/* `now` is from before a poll that found nothing, so a stall here does not pass for quiet. */
static bool is_drained(const struct generator *generator, uint64_t now)
{
    const struct trial *trial = &generator->trial;
    if (atomic_load(&trial->sending) > 0)
        return false;
    uint64_t in_flight = 0;
    bool quiet = true;
    for (unsigned i = 0; i < generator->worker_count; i++) {
        const struct worker *worker = &generator->workers[i];
        for (unsigned d = 0; d < generator->direction_count; d++)
            in_flight += counter_get(&worker->senders[d].in_flight);
        in_flight -= counter_get(&worker->received);
        quiet &= now > counter_get(&worker->last_active) + trial->quiet_cycles;
    }
    return in_flight == 0 || quiet;
}

static void drain(struct worker *worker)
{
    struct trial *trial = &worker->generator->trial;
    while (!atomic_load_explicit(&trial->drained, memory_order_relaxed)) {
        uint64_t now = rte_rdtsc();
        bool any = receive(worker);
        if (any)
            counter_set(&worker->last_active, rte_rdtsc());
        if (now > worker->sending_ended + trial->drain_cycles ||
            (!any && is_drained(worker->generator, now)))
            atomic_store(&trial->drained, true);
    }
}

static int run(void *argument)
{
    struct worker *worker = argument;
    struct trial *trial = &worker->generator->trial;
    usleep((useconds_t)(LEAD_S / 2 * 1e6));
    while (rte_rdtsc() < trial->starts)
        receive(worker);
    send_all(worker);
    drain(worker);
    worker->ended = rte_rdtsc();
    if (atomic_fetch_sub(&trial->running, 1) == 1)
        eventfd_write(worker->generator->done_fd, 1);
    return 0;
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
    unsigned streams = generator->worker_count * generator->direction_count;
    for (unsigned d = 0; d < generator->direction_count; d++) {
        /* The shares add up to the exact count. */
        unsigned rank = worker->queue * generator->direction_count + d;
        struct schedule share = *total;
        share.max_frames_per_cycle /= streams;
        for (unsigned i = 0; i < share.step_count; i++)
            share.steps[i].frames = (share.steps[i].frames + streams - 1 - rank) / streams;

        struct sender *sender = &worker->senders[d];
        pacer_start(&sender->pacer, &share);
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
    memset(&worker->receiver.counts, 0, sizeof(worker->receiver.counts));
    counter_set(&worker->received, 0);
}

bool trial_start(struct generator *generator, json_t *request, struct error *error)
{
    struct trial *trial = &generator->trial;
    struct schedule schedule = {.slack_cycles = to_cycles(SLACK_S)};
    json_t *steps;
    double send_s;
    double quiet_s;
    double drain_s;
    double max_pps;
    int timed;
    if (generator->direction_count == 0 || atomic_load(&trial->running) > 0)
        return fail(error, "no traffic is loaded, or a trial is running");
    if (!unpack(request, error, "{s:o, s:F, s:F, s:F, s:F, s:F, s:b}", "steps", &steps, "send_s",
                &send_s, "quiet_s", &quiet_s, "drain_s", &drain_s, "catch_up_factor",
                &schedule.catch_up_factor, "max_pps", &max_pps, "latency", &timed) ||
        !parse_steps(&schedule, steps, error))
        return false;
    if (send_s < 0 || quiet_s < 0 || drain_s < 0 || send_s + quiet_s + drain_s > 4 * MAX_TIME_S)
        return fail(error, "a time is out of range");

    schedule.max_frames_per_cycle = max_pps / (double)rte_get_tsc_hz();
    trial->number++;
    trial->send_cycles = to_cycles(send_s + SLACK_S);
    trial->quiet_cycles = to_cycles(quiet_s);
    trial->drain_cycles = to_cycles(drain_s);
    trial->stopped = trial->drained = false;
    trial->sending = trial->running = generator->worker_count;
    for (unsigned i = 0; i < generator->worker_count; i++)
        prepare_worker(&generator->workers[i], &schedule, timed);
    trial->starts = rte_rdtsc() + to_cycles(LEAD_S);
    for (unsigned i = 0; i < generator->worker_count; i++)
        program_launch(i, run, &generator->workers[i]);
    return true;
}
