"""System recovery: RFC 2544 section 26.5."""

from statistics import fmean

from nodrop.procedures.bench import Bench
from nodrop.procedures.limits import NO_THROUGHPUT, lost_by_dut
from nodrop.procedures.rfc2544.plan import Plan
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop_results.run import Throughput, Timing
from nodrop_results.wording import format_pps

OVERLOAD = 1.1
# A loss this close to the end does not show that the losing has stopped.
_LAST_SHARE = 0.9


def measure_recovery(
    bench: Bench, plan: Plan, throughput: Throughput, window_s: float | None
) -> Timing:
    if not throughput.pps:
        return Timing(reason=NO_THROUGHPUT)
    if throughput.limited_by != "dut":
        reason = "the DUT did not limit the throughput, so it cannot be overloaded"
        return Timing(limited_by=throughput.limited_by, reason=reason)
    overload = LoadStep(min(OVERLOAD * throughput.pps, bench.loads.max_pps), plan.overload_s)
    fixed_pps = bench.loads.workload.fixed_pps
    relief = LoadStep((overload.load_pps + fixed_pps) / 2, window_s or plan.overload_s / 2)
    trials = [
        bench.run(TrialPlan((overload, relief), timeline=True), "recovery")
        for _ in range(plan.recovery_repeats)
    ]
    timing = Timing(
        load_pps=overload.load_pps,
        action="halving the load",
        mean_lost=fmean(trial.lost for trial in trials),
    )
    # A trial without loss had nothing to recover from.
    lossy = [trial for trial in trials if lost_by_dut(trial)]
    if not lossy:
        timing.reason = f"the DUT lost nothing at {format_pps(overload.load_pps)}"
        return timing

    if moments_s := [trial.timeline.last_loss_s or 0 for trial in lossy if trial.timeline]:
        samples_s = [max(0, moment_s - overload.duration_s) for moment_s in moments_s]
        timing.method = "sequence numbers: from the halving to the last lost frame"
        timing.resolution_s = bench.loads.directions / relief.load_pps
    else:
        alone = [bench.run(TrialPlan((overload,)), "control").lost for _ in range(2)]
        samples_s = [max(0, trial.lost - fmean(alone)) / relief.load_pps for trial in lossy]
        timing.method = "frames lost, less what the overload alone loses, over the halved load"
        timing.resolution_s = max(1, max(alone) - min(alone)) / relief.load_pps
    if max(samples_s) > _LAST_SHARE * relief.duration_s:
        timing.reason = f"it still lost frames {relief.duration_s:g} s later: try a longer --window"
        return timing
    timing.samples_s, timing.mean_s = samples_s, fmean(samples_s)
    timing.evidence = (
        f"Offered {format_pps(overload.load_pps)}, the DUT lost frames in {len(lossy)} of "
        f"{len(trials)} trials."
    )
    return timing
