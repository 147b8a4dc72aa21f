/* Adds up the workers' counts when a trial has ended. */
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "generator/trial.h"

static double to_seconds(double cycles)
{
    return cycles / clock_hz();
}

static void add_count(json_t *object, const char *key, uint64_t count)
{
    json_int_t total = json_integer_value(json_object_get(object, key)) + (json_int_t)count;
    json_object_set_new(object, key, json_integer(total));
}

static void keep_longest(json_t *object, const char *key, double cycles)
{
    double longest_s = fmax(json_real_value(json_object_get(object, key)), to_seconds(cycles));
    json_object_set_new(object, key, json_real(longest_s));
}

static json_t *report_timeline(struct generator *generator, unsigned direction)
{
    const struct gaps *gaps = &generator->trial.gaps[direction];
    uint64_t last_arrival = counter_get(&gaps->last_arrival);
    if (last_arrival == 0)
        return json_null();
    json_t *report = json_object();
    keep_longest(report, "longest_gap_s", (double)counter_get(&gaps->longest));
    keep_longest(report, "last_arrival_s", (double)(last_arrival - generator->trial.starts));
    for (unsigned from = 0; from < generator->worker_count; from++) {
        unsigned stream = stream_number(from, direction);
        struct tally *total = &generator->workers[0].receiver.streams[stream].tally;
        for (unsigned i = 1; i < generator->worker_count; i++)
            tally_merge(total, &generator->workers[i].receiver.streams[stream].tally);
        const struct pacer *pacer = &generator->workers[from].senders[direction].pacer;
        int64_t lost = tally_last_loss(total, pacer->taken);
        if (lost >= 0)
            keep_longest(report, "last_loss_s", schedule_due(&pacer->schedule, lost));
    }
    return report;
}

static json_t *report_direction(struct generator *generator, unsigned direction)
{
    json_t *report = json_object();
    struct histogram latency = {0};
    for (unsigned i = 0; i < generator->worker_count; i++) {
        const struct worker *worker = &generator->workers[i];
        const struct sender *sender = &worker->senders[direction];
        const struct arrivals *arrivals = &worker->receiver.counts.directions[direction];
        add_count(report, "sent", sender->pacer.taken);
        add_count(report, "refused", sender->refused);
        add_count(report, "sent_in_catch_up", sender->sent_in_catch_up);
        add_count(report, "received", arrivals->received);
        add_count(report, "received_from_catch_up", arrivals->received_from_catch_up);
        add_count(report, "reordered", arrivals->reordered);
        add_count(report, "duplicate", arrivals->duplicate);
        add_count(report, "misdelivered", arrivals->misdelivered);
        add_count(report, "untimed", arrivals->untimed);
        keep_longest(report, "last_sent_s", (double)sender->last_sent);
        keep_longest(report, "max_lag_s", sender->pacer.max_lag_cycles);
        histogram_add(&latency, &arrivals->latency);
    }
    double ns_per_stamp = to_seconds(1 << STAMP_SHIFT) * 1e9;
    json_object_set_new(report, "latency_ns", histogram_json(&latency, ns_per_stamp));
    json_object_set_new(report, "timeline", report_timeline(generator, direction));
    return report;
}

/* A character for each frame of the trace: 1 if it returned, else 0. */
static json_t *report_trace(const struct generator *generator)
{
    const struct trace *trace = &generator->trial.trace;
    char *returned = malloc(trace->count);
    if (returned == NULL)
        rte_exit(EXIT_FAILURE, "no memory for the report of a trace\n");
    memset(returned, '0', trace->count);
    for (unsigned i = 0; i < generator->worker_count; i++) {
        const struct receiver *receiver = &generator->workers[i].receiver;
        const struct window *window = receiver->streams[stream_number(0, trace->direction)].window;
        for (unsigned sequence = 0; sequence < trace->count; sequence++) {
            if (window_has(window, sequence))
                returned[sequence] = '1';
        }
    }
    json_t *text = json_stringn(returned, trace->count);
    free(returned);
    return text;
}

json_t *trial_report(struct generator *generator)
{
    if (generator->trial.listen_only)
        return json_pack("{s:s}", "event", "trial");
    json_t *directions = json_array();
    for (unsigned d = 0; d < generator->direction_count; d++)
        json_array_append_new(directions, report_direction(generator, d));
    json_t *report = json_pack("{s:s, s:o, s:o}", "event", "trial", "directions", directions,
                               "ports", wires_status(&generator->wires));
    for (unsigned i = 0; i < generator->worker_count; i++) {
        const struct worker *worker = &generator->workers[i];
        add_count(report, "late", worker->receiver.counts.late);
        add_count(report, "damaged", worker->receiver.counts.damaged);
        add_count(report, "fragments", worker->receiver.counts.fragments);
        add_count(report, "stray", worker->receiver.counts.stray);
        keep_longest(report, "tail_s",
                     (double)(counter_get(&worker->last_active) - worker->sending_ended));
        keep_longest(report, "drain_s", (double)(worker->ended - worker->sending_ended));
    }
    if (generator->trial.trace.count > 0)
        json_object_set_new(report, "returned", report_trace(generator));
    return report;
}
