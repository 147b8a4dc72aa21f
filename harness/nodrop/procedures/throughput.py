"""Searches for the highest load that meets a goal."""

import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from statistics import median
from typing import Any

from nodrop.procedures.backlog import leave_out_backlog
from nodrop.procedures.bench import Bench
from nodrop.procedures.ceiling import MIN_SHARE
from nodrop.procedures.goals import SearchSettings
from nodrop.procedures.limits import Blame, limit_of_load, limit_of_upper_bound
from nodrop.procedures.loads import SHORTFALL_TOLERANCE
from nodrop.procedures.streams import goal_streams
from nodrop.procedures.wandering import EarlyStop
from nodrop_results import Trial
from nodrop_results.run import SearchGoal, Throughput
from nodrop_results.wording import format_bounds, format_ratio
from nodrop_search import Goal, GoalResult, Irregular, binary_search, mlrsearch

# A search that the tester ends below this share of its known ceiling has met no real ceiling.
_FALSE_CEILING = 0.85

REASONS = {
    Irregular.max_load_passes: "the maximum load passed",
    Irregular.min_load_fails: "even the minimum load lost too much",
    Irregular.tester_ceiling: "the tester could not offer a load that fails",
    Irregular.time_limit: "the time limit ended the search",
}


def search(bench: Bench, settings: SearchSettings, goals: dict[str, Goal]) -> list[Throughput]:
    """The goals are keyed by what the progress and the warnings call them."""
    if settings.search == "binary" and len(goals) > 1:
        return [search(bench, settings, {name: goal})[0] for name, goal in goals.items()]
    bench.goal_streams = goal_streams(bench.loads.workload, settings.goal_stream_names)
    limit_s, early_stop = settings.time_limit_s, EarlyStop(bench, settings, list(goals.values()))
    run = partial(_run_search, bench, settings, goals, early_stop)
    results = run(bench.loads.max_pps, limit_s)
    spent_s = early_stop.spent_s
    if spent_s < (limit_s or math.inf) / 2 and any(_met_false_ceiling(bench, r) for r in results):
        # Ask the tester for all that it has, and count each trial at whatever it then offers.
        bench.loads = replace(bench.loads, offered_share=MIN_SHARE)
        results = run(bench.loads.top_pps, limit_s and limit_s - spent_s)
    bench.progress.estimate("")
    found = []
    for name, result in zip(goals, results, strict=True):
        gave_up = early_stop.has_ended and result.reason is Irregular.time_limit
        seen = early_stop.seen(result.goal) if gave_up else None
        found.append(seen or _throughput(bench, name, result))
        found[-1].goal = SearchGoal(**asdict(result.goal), streams=bench.goal_streams)
        found[-1].search = settings.search
        if bench.goal_streams:
            found[-1].evidence += (
                f" Only the loss of {' and '.join(settings.goal_stream_names)} counts: the rate is "
                "the load offered, of which other streams may lose much."
            )
    return found


def _met_false_ceiling(bench: Bench, found: GoalResult) -> bool:
    """Whether the tester ended a search well below what it is known to offer."""
    loads = bench.loads
    at_ceiling = found.reason is Irregular.max_load_passes and loads.limit == "tester"
    if not (at_ceiling or found.reason is Irregular.tester_ceiling):
        return False
    flat_out_pps = [t.sent_pps for t in bench.log.answered if t.purpose in ("mrr", "watch")]
    known_pps = max(median(flat_out_pps or [0]), loads.max_pps * loads.offered_share)
    return (found.lower_pps or 0) < _FALSE_CEILING * known_pps


def _run_search(
    bench: Bench,
    settings: SearchSettings,
    goals: dict[str, Goal],
    early_stop: EarlyStop,
    max_load_pps: float,
    time_limit_s: float | None,
) -> list[GoalResult]:
    limits: dict[str, Any] = {
        "min_load_pps": bench.loads.min_pps,
        "max_load_pps": max_load_pps,
        "time_limit_s": time_limit_s,
        "should_stop": early_stop.should_stop,
        "shortfall_tolerance": bench.loads.shortfall_tolerance,
    }

    def show(results: list[GoalResult]) -> None:
        bounds = (format_bounds(result.lower_pps, result.upper_pps) for result in results)
        parts = [f"{name} {text}" for name, text in zip(goals, bounds, strict=True)]
        # Such a trial may move no bound, and the search would seem to be stuck for no reason.
        if not _came_close(bench, bench.log.answered[-1]):
            parts.append("tester fell short")
        bench.progress.estimate(", ".join(parts))

    if settings.search == "mlr":
        # The release that began a resumed run may have chosen other loads than this one would.
        begun = [(t.load_pps, t.duration_s) for t in bench.log.left_to_replay("search")]
        hints = _hints(bench, goals.values())
        return mlrsearch(
            bench.measure, goals.values(), replay=begun, on_progress=show, **hints, **limits
        )
    (goal,) = goals.values()
    found = binary_search(
        bench.measure,
        goal,
        loss_verification=settings.loss_verification,
        on_progress=lambda result: show([result]),
        **limits,
    )
    return [found]


def _hints(bench: Bench, goals: Iterable[Goal]) -> dict[str, Any]:
    if not (hint := bench.result.hint):
        return {"hint_pps": bench.loads.given_pps.get("hint")}
    bounds_pps = {bound.loss_ratio: bound.lower_pps for bound in hint.bounds}
    return {
        "hint_pps": [bounds_pps.get(goal.loss_ratio) for goal in goals],
        "hint_flat_out_pps": hint.flat_out_pps or None,
    }


def _throughput(bench: Bench, name: str, found: GoalResult) -> Throughput:
    _warn_of_inconsistent_trials(bench, name, found)
    throughput = Throughput(
        pps=found.throughput_pps,
        lower_pps=found.lower_pps,
        upper_pps=found.upper_pps,
        regular=found.regular,
        reason=found.reason and REASONS[found.reason],
        **vars(_limit(bench, found)),
    )
    passed = [
        trial
        for trial in _trials_at(bench, found.lower_load_pps)
        if trial.of_streams(bench.goal_streams).loss_ratio <= found.goal.loss_ratio
        and trial.duration_s >= found.goal.final_trial_s
    ]
    bench.record_streams(name, passed, throughput)
    if not bench.goal_streams:  # a backlog may be that of the other streams
        leave_out_backlog(bench, throughput, passed)
    return throughput


def _trials_at(bench: Bench, load_pps: float | None) -> list[Trial]:
    """Returns the trials that counted at this load, because the tester came close enough to it."""
    return [t for t in bench.trials("search") if t.load_pps == load_pps and _came_close(bench, t)]


def _came_close(bench: Bench, trial: Trial) -> bool:
    return trial.sent_pps >= trial.load_pps * (1 - bench.loads.shortfall_tolerance)


def _limit(bench: Bench, found: GoalResult) -> Blame:
    if found.reason is Irregular.max_load_passes:
        assert found.lower_pps and found.throughput_pps
        lost = 1 - found.throughput_pps / found.lower_pps
        return limit_of_load(bench.loads, found.lower_pps, lost)
    if found.reason is Irregular.tester_ceiling:
        reached = bench.loads.format(found.lower_pps or bench.loads.min_pps)
        return Blame("tester", f"Above {reached} the tester fell short of the load asked of it.")
    if found.reason is Irregular.time_limit:
        return Blame("max_load", "The time limit ended the search before it found the DUT's limit.")
    lower_pps, upper_pps = found.lower_pps, found.upper_pps
    # The bounds are close in the loads that were asked for. What was offered may not be.
    widest = found.goal.width + SHORTFALL_TOLERANCE
    if lower_pps and upper_pps and 1 - lower_pps / upper_pps > widest:
        return Blame(
            "tester",
            "The tester was too unsteady to close in on the DUT's limit, which is between "
            f"{bench.loads.format(lower_pps)} and {bench.loads.format(upper_pps)}.",
        )
    above = [t.of_streams(bench.goal_streams) for t in _trials_at(bench, found.upper_load_pps)]
    return limit_of_upper_bound(bench.loads, found.goal, above)


def _warn_of_inconsistent_trials(bench: Bench, name: str, found: GoalResult) -> None:
    below = [t for t in bench.searched() if t.load_pps <= (found.lower_load_pps or 0)]
    if bad := [trial for trial in below if trial.loss_ratio > found.goal.loss_ratio]:
        allowed = found.goal.loss_ratio
        too_much = f"over {format_ratio(allowed)}" if allowed else bench.result.unit
        bench.result.warnings.append(
            f"{len(bad)} of {len(below)} trials at or below {name} lost {too_much}, down to a "
            f"load of {bench.loads.format(min(trial.load_pps for trial in bad))}."
        )
