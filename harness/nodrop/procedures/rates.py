"""Forwarding rates at a fixed load: MRR, and a single trial."""

from statistics import median

from nodrop.config.settings import Duration, Load, MaxLoad, Trials
from nodrop.errors import InputError
from nodrop.procedures.backlog import leave_out_backlog
from nodrop.procedures.bench import Bench
from nodrop.procedures.ceiling import raise_ceiling
from nodrop.procedures.drift import flat_out_trial
from nodrop.procedures.hops import record_hops
from nodrop.procedures.limits import limit_of_forwarding_rate
from nodrop.procedures.procedure import TRIAL_OVERHEAD_S, BedProcedure
from nodrop.scenario import Scenario
from nodrop_results import Result, Trial
from nodrop_results.run import Mrr, Rate


def mrr_trials(given: int | None, quick: bool) -> int:
    return given or (5 if quick else 10)


class MrrTest(BedProcedure):
    summary = "the forwarding rate at the maximum load"
    figures = ("mrr",)
    headlines = ("mrr",)

    max_load: MaxLoad = None
    duration_s: Duration = None
    trials: Trials = None

    @property
    def flat_out_trial_s(self) -> float:
        return self.duration_s or super().flat_out_trial_s

    def estimate_s(self, scenario: Scenario) -> float:
        return mrr_trials(self.trials, self.quick) * (self.flat_out_trial_s + TRIAL_OVERHEAD_S)

    def measure(self, bench: Bench) -> None:
        count = mrr_trials(self.trials, self.quick)
        record_mrr(bench, [flat_out_trial(bench, "mrr") for _ in range(count)])


class OneTrial(BedProcedure):
    summary = "one --load for one --duration, with where each frame went"
    figures = ("forwarded", "loss", "latency")
    headlines = ("forwarded",)

    load: Load = None
    duration_s: Duration = None

    def check(self, scenario: Scenario) -> None:
        """A profile whose streams all have fixed rates needs no --load."""
        if not self.load and any(stream.weight for stream in scenario.workload.streams):
            raise InputError("--load: a trial needs a load, such as 1Mpps")

    def estimate_s(self, scenario: Scenario) -> float:
        return self.duration_s or self.flat_out_trial_s

    def measure(self, bench: Bench) -> None:
        result = bench.result
        load_pps = bench.loads.given_pps.get("load", bench.loads.workload.fixed_pps)
        duration_s = self.duration_s or self.flat_out_trial_s
        trial = bench.trial(load_pps, duration_s, "trial", latency=bench.can_time)
        _record_work(result, [trial])
        limit = limit_of_forwarding_rate(bench.loads.capped(load_pps, "max_load"), [trial])
        result.forwarded = Rate(pps=trial.forwarded_pps, **vars(limit))
        leave_out_backlog(bench, result.forwarded, [trial])
        result.latency = trial.latency
        bench.record_streams("Forwarded", [trial], result.forwarded)


def record_mrr(bench: Bench, trials: list[Trial]) -> None:
    result = bench.result
    _record_work(result, trials)
    bench.loads = raise_ceiling(bench.loads, trials)
    result.max_load_pps = bench.loads.max_pps
    samples_pps = [trial.forwarded_pps for trial in trials]
    searched = any(rate and rate.limited_by == "dut" for rate in (result.ndr, result.pdr))
    limit = limit_of_forwarding_rate(bench.loads, trials, dut_limited_search=searched)
    result.mrr = Mrr(pps=median(samples_pps), samples_pps=samples_pps, **vars(limit))
    leave_out_backlog(bench, result.mrr, trials)
    bench.record_streams("MRR", trials, result.mrr)


def _record_work(result: Result, trials: list[Trial]) -> None:
    if cycles := [trial.cycles_per_frame for trial in trials if trial.cycles_per_frame]:
        result.cycles_per_frame = median(cycles)
    if shares := [trial.busy_share for trial in trials if trial.busy_share is not None]:
        result.busy_share = median(shares)
    if result.chains:
        record_hops(result.chains, trials)
