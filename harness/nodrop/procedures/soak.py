"""A soak: PLRsearch's estimate of the load that gives a very small loss ratio."""

from typing import Self

from pydantic import model_validator

from nodrop.config.model import ErrorAt
from nodrop.config.settings import Duration, LossRatio, MaxLoad, MinLoad
from nodrop.procedures.backlog import leave_out_backlog
from nodrop.procedures.bench import Bench
from nodrop.procedures.drift import watching
from nodrop.procedures.limits import Blame, blame_dut_in_sum, blame_most, limit_of_load
from nodrop.procedures.procedure import BedProcedure
from nodrop.procedures.streams import need_shares
from nodrop.procedures.throughput import REASONS
from nodrop.scenario import Scenario
from nodrop_results.run import Soak, SoakStep
from nodrop_results.wording import format_bounds, format_time
from nodrop_search import Bursts, Irregular, Misfit, SoakResult, plrsearch

SOAK_LOSS_RATIO = 1e-7
# A short soak needs short trials, or it would end before it has learnt anything.
_MIN_TRIALS = 30
_HIGHEST_TRIALS = 3
_MISFITS = {
    Misfit.few_trials: "The soak had too few trials to test a loss model: do not trust its "
    "estimate or its interval. Raise --duration.",
    Misfit.few_bursts: "The soak's loss fits no knee, and came in too few bursts to test a model "
    "of those: do not trust its estimate or its interval. A longer --duration may see more.",
    Misfit.contradicted: "No loss model fits the soak's trials: do not trust its estimate or its "
    "interval.",
}


class SoakTest(BedProcedure):
    summary = "the load that loses one frame in ten million, by PLRsearch"
    figures = ("soak",)

    min_load: MinLoad = None
    max_load: MaxLoad = None
    duration_s: Duration = None
    loss_ratio: LossRatio = None

    @model_validator(mode="after")
    def _allows_some_loss(self) -> Self:
        if self.loss_ratio == 0:
            raise ErrorAt("a soak needs a loss ratio above 0, such as 1e-7", ("loss_ratio",))
        return self

    def check(self, scenario: Scenario) -> None:
        need_shares(scenario, self.test)

    def estimate_s(self, scenario: Scenario) -> float:
        return self.duration_s or (20 if self.quick else 1800)

    def measure(self, bench: Bench) -> None:
        duration_s = self.estimate_s(bench.bed.scenario)
        with watching(bench, duration_s):
            _soak(bench, duration_s, self.loss_ratio or SOAK_LOSS_RATIO)


def _soak(bench: Bench, duration_s: float, target: float) -> None:
    first_trial_s = max(0.1, min(5, duration_s / (1.3 * _MIN_TRIALS)))
    steps = []

    def show(soak: SoakResult) -> None:
        elapsed_s = sum(trial.duration_s for trial in soak.trials)
        bounds = {"lower_pps": soak.lower_pps, "upper_pps": soak.upper_pps}
        steps.append(SoakStep(elapsed_s=elapsed_s, estimate_pps=soak.estimate_pps, **bounds))
        interval = format_bounds(soak.lower_pps, soak.upper_pps)
        bench.progress.estimate(f"{bench.loads.format(soak.estimate_pps)} ({interval})")

    soak = plrsearch(
        bench.measure,
        target_loss_ratio=target,
        duration_s=duration_s,
        min_load_pps=bench.loads.min_pps,
        max_load_pps=bench.loads.max_pps,
        first_trial_s=first_trial_s,
        trial_step_s=first_trial_s / 50,
        shortfall_tolerance=bench.loads.shortfall_tolerance,
        on_progress=show,
        earlier_loads_pps=[trial.load_pps for trial in bench.log.left_to_replay("search")],
    )
    bench.result.soak = Soak(
        pps=None if soak.reason is Irregular.min_load_fails else soak.estimate_pps,
        reason=_reason(soak),
        target_loss_ratio=target,
        lower_pps=soak.lower_pps,
        upper_pps=soak.upper_pps,
        probability=soak.probability,
        model_fits=soak.model_fits,
        loss_model=soak.loss_model,
        steps=steps,
        **vars(_limit(bench, soak, target)),
    )
    highest = sorted(bench.trials("search"), key=lambda trial: trial.forwarded_pps)
    leave_out_backlog(bench, bench.result.soak, highest[-_HIGHEST_TRIALS:])
    bench.record_streams("Soak", bench.trials("search")[-_HIGHEST_TRIALS:], bench.result.soak)
    if soak.bursts and soak.model_fits:
        bench.result.soak.evidence += " " + _describe(bench, soak.bursts)
    if soak.misfit:
        bench.result.warnings.append(_MISFITS[soak.misfit])


def _reason(soak: SoakResult) -> str | None:
    if soak.bursts and soak.reason is Irregular.min_load_fails:
        # This is foreseen from bursts at higher loads: the minimum load may never have been tried.
        return "bursts would probably lose too much even at the minimum load"
    return soak.reason and REASONS[soak.reason]


def _describe(bench: Bench, bursts: Bursts) -> str:
    frames = float(f"{bursts.mean_frames:.2g}")
    return (
        f"At {bench.loads.format(bursts.load_pps)}, a burst of about {frames:,.0f} "
        f"{bench.result.unit} is lost every {format_time(1 / bursts.per_s, digits=2)}. The "
        "interval is extrapolated from such bursts."
    )


def _limit(bench: Bench, soak: SoakResult, target: float) -> Blame:
    trials = bench.trials("search")
    lossy = sorted((t for t in trials if t.loss_ratio > target), key=lambda trial: trial.load_pps)
    if soak.reason in (Irregular.max_load_passes, Irregular.tester_ceiling) or not lossy:
        return limit_of_load(bench.loads, max(trial.sent_pps for trial in trials), 0)
    # The estimate rests on the lowest loads that lost frames.
    return blame_most(bench.loads, lossy[: max(1, len(lossy) // 2)], target, blame_dut_in_sum)
