"""Latency at the throughput rate: RFC 2544 section 26.2."""

from statistics import fmean, median

from nodrop.procedures.bench import Bench
from nodrop.procedures.limits import NO_THROUGHPUT, at_throughput
from nodrop.procedures.rfc2544.plan import Plan
from nodrop_results import Trial
from nodrop_results.run import Throughput, Timing


def measure_latency(bench: Bench, plan: Plan, throughput: Throughput) -> Timing:
    if not throughput.pps:
        return Timing(reason=NO_THROUGHPUT)
    trials = [
        bench.trial(throughput.pps, plan.latency_s, "latency", latency=True)
        for _ in range(plan.latency_repeats)
    ]
    timed = [(mean_s, trial) for trial in trials if (mean_s := _mean_s(trial)) is not None]
    if not timed:
        return Timing(reason="no timed frame returned", load_pps=throughput.pps)
    samples_s = [mean_s for mean_s, _ in timed]
    _, typical = min(timed, key=lambda t: abs(t[0] - median(samples_s)))
    bench.result.latency = typical.latency
    bench.record_streams("Latency", [typical])
    return Timing(
        mean_s=fmean(samples_s),
        samples_s=samples_s,
        mean_lost=fmean(trial.lost for trial in trials),
        method="the mean of the timed frames of each trial",
        **at_throughput(throughput),
    )


def _mean_s(trial: Trial) -> float | None:
    """Returns None unless every direction has data, since one alone would pass for both."""
    means_us = [latency.mean_us for latency in trial.latency if latency.mean_us is not None]
    if not means_us or len(means_us) < len(trial.latency):
        return None
    return fmean(means_us, [latency.count for latency in trial.latency]) / 1e6
