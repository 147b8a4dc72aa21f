"""Finds the earlier result that steers a search. It changes which loads are tried, and no more."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from nodrop.procedures.goals import SearchSettings
from nodrop.procedures.procedure import Procedure
from nodrop_results import Result, Run, load_run
from nodrop_results.run import Hint, HintedBound
from nodrop_results.store import DOCUMENT, RunError

# A folder may hold years of runs. Only the newest of this test are looked at, and of those that
# name this DUT and profile, only the newest are parsed.
_MOST_READ, _MOST_PARSED = 500, 30


def find_hint(settings: Procedure, run: Run, index: int, folder: Path) -> Hint | None:
    """Finds a hint for the result at `index` of the run, which is kept in `folder`.

    The newest result of the same test is best. Failing that, another frame size will do.
    """
    if not (isinstance(settings, SearchSettings) and settings.is_steered_by_results):
        return None
    wanted, other_size = run.results[index], None
    for run_id, result in _earlier_results(run, index, folder):
        if _traffic(result) == _traffic(wanted) and (hint := _hint(settings, run_id, result)):
            if result.name == wanted.name:
                return hint
            other_size = other_size or hint
    return other_size


def _traffic(result: Result) -> tuple[object, ...]:
    return result.test, result.dut, result.profile, result.cores, result.sweep


def _earlier_results(run: Run, index: int, folder: Path) -> Iterator[tuple[str | None, Result]]:
    """Yields the newest first, each with the id of its run unless that is the present one."""
    yield from ((None, result) for result in reversed(run.results[:index]))
    for document in islice(_documents_beside(folder, run.results[index]), _MOST_PARSED):
        with suppress(RunError):
            stored = load_run(document, lambda _: None)
            if _test_bed(stored) == _test_bed(run):
                yield from ((stored.id, result) for result in reversed(stored.results))


def _test_bed(run: Run) -> tuple[str, bool]:
    return run.environment.test_bed, run.environment.simulated


def _documents_beside(folder: Path, wanted: Result) -> Iterator[Path]:
    """A run's folder is named after the time at which it began, and its test."""
    words = [json.dumps(word, ensure_ascii=False).encode() for word in (wanted.dut, wanted.profile)]
    others = (path for path in folder.parent.glob(f"*-{wanted.test}-*") if path != folder)
    for other in sorted(others, reverse=True)[:_MOST_READ]:
        with suppress(OSError):
            content = (other / DOCUMENT).read_bytes()
            if all(word in content for word in words):
                yield other / DOCUMENT


def _hint(settings: SearchSettings, run_id: str | None, result: Result) -> Hint | None:
    """Only a limit of the DUT itself, found by the same rule, says where to look."""
    goal = settings.ndr_goal
    rule = (goal.exceed_ratio, goal.final_trial_s, goal.duration_sum_s)
    found = [
        HintedBound(loss_ratio=rate.goal.loss_ratio, lower_pps=rate.lower_pps)
        for rate in (result.ndr, result.pdr)
        if rate and rate.goal and rate.lower_pps and rate.regular and rate.limited_by == "dut"
        if (rate.goal.exceed_ratio, rate.goal.final_trial_s, rate.goal.duration_sum_s) == rule
    ]
    searched = [trial for trial in result.trials if trial.purpose == "search" and not trial.void]
    if result.fault or not (found and searched):
        return None
    top = max(searched, key=lambda trial: trial.load_pps)
    return Hint(
        run=run_id,
        name=result.name,
        repeat=result.repeat,
        bounds=found,
        flat_out_pps=top.forwarded_pps,
    )
