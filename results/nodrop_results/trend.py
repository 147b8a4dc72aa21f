"""The nightly job: bring the history up to date, redraw the dashboard, and say what is new."""

import fcntl
import sqlite3
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nodrop_results.collect import find_documents
from nodrop_results.dashboard import Dashboard
from nodrop_results.history import open_history
from nodrop_results.metrics import TOLERANCE
from nodrop_results.reported import Reported
from nodrop_results.series import Regression, days_unmeasured, read_series
from nodrop_results.store import RunError


@dataclass(frozen=True)
class Trend:
    dashboard: Path
    run_count: int
    series_count: int
    regressions: list[Regression]
    """Those not reported before, and then the latest, come first."""
    failing: list[str]
    """The series whose last run gave no number."""
    stale: list[tuple[str, int]]
    """The series that the newest runs no longer measure, each with its days without a run."""
    idle_days: int
    """How old the newest run is, if runs seem to have stopped, and otherwise 0."""

    @property
    def new_regressions(self) -> list[Regression]:
        return [regression for regression in self.regressions if regression.new]


def update_trend(
    folder: str | Path,
    out: str | Path | None = None,
    tolerance: float = TOLERANCE,
    on_skip: Callable[[str], None] = warnings.warn,
) -> Trend:
    """Trend the runs below `folder`. The history and the dashboard go to `out`: `folder`/trend."""
    folder = Path(folder).resolve()
    out = Path(out).resolve() if out else folder / "trend"
    if not folder.is_dir():
        raise RunError(f"{folder} is not a folder of runs")
    if folder.is_relative_to(out):
        raise RunError(f"{out} holds the runs: give the dashboard a folder of its own")
    if not any(find_documents(str(folder))):
        raise RunError(f"there is no run in {folder}")
    try:
        out.mkdir(parents=True, exist_ok=True)
        with (out / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # two jobs at once would both report a regression
            return _update(folder, out, on_skip, tolerance)
    except (OSError, sqlite3.Error) as error:
        raise RunError(f"cannot keep the history in {out}: {error}") from error


def _update(folder: Path, out: Path, on_skip: Callable[[str], None], tolerance: float) -> Trend:
    reported = Reported(out / "reported.state")  # not .json, or it would be taken for a run
    skipped: list[str] = []
    regressions = []
    failing = []
    stale = []
    with open_history(out / "history.sqlite") as history:
        history.update(folder, skipped.append)
        runs = history.runs()
        if not runs:
            raise RunError("\n".join(skipped) or f"there is no run in {folder}")
        ordered = list(runs.values())
        dashboard = Dashboard(folder, out / "index.html", ordered)
        for series in read_series(history, runs, tolerance):
            new = reported.note(series)
            found = [Regression.of(series, change, change in new) for change in series.regressions]
            dashboard.add(series, found)
            regressions += found
            if days := days_unmeasured(series.runs, ordered[-1].started):
                stale.append((series.key.title, days))
            if series.values[-1] is None:
                failing.append(series.key.title)
    regressions.sort(key=lambda each: (each.new, each.first_bad.started), reverse=True)
    for message in skipped:
        on_skip(message)
    idle_days = days_unmeasured(ordered, time.time())
    dashboard.write(regressions, skipped, idle_days)
    reported.save()  # last: a regression that nobody was shown is still new
    return Trend(
        dashboard.file, len(runs), dashboard.series_count, regressions, failing, stale, idle_days
    )
