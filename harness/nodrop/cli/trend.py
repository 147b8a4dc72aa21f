"""`nodrop trend`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodrop.cli.options import FindingsJson, example, option
from nodrop.cli.status import Status
from nodrop.cli.stored import Skipped, Tolerance, parse_tolerance

if TYPE_CHECKING:
    from nodrop_results.trend import Trend

commands = typer.Typer()


@commands.command(epilog=example("trend nodrop-runs"))
def trend(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of runs.")],
    output: Annotated[
        Path | None,
        option("DIR", "For the dashboard and history. Default: DIR/trend.", "-o", "--output"),
    ] = None,
    tolerance: Tolerance = None,
    as_json: FindingsJson = False,
) -> Status:
    """Look for lasting changes in runs, and redraw the dashboard.

    New runs are added to the history. Exit status: 1 only for a regression that was not reported
    before.
    """
    from nodrop_results.trend import update_trend

    skipped = Skipped()
    found = update_trend(folder, output, parse_tolerance(tolerance), skipped)
    if as_json:
        document = {
            "dashboard": str(found.dashboard),
            "runs": found.run_count,
            "series": found.series_count,
            "regressions": [each.record() for each in found.regressions],
            "failing": found.failing,
            "stale": [{"series": title, "days": days} for title, days in found.stale],
            "idle_days": found.idle_days,
            "skipped": skipped,
        }
        print(json.dumps(document, indent=1))
    else:
        _print_trend(found)
    return Status.CHECK_FAILED if found.new_regressions else Status.DONE


def _print_trend(found: "Trend") -> None:
    from nodrop.cli.printing import print_wrapped

    for each in found.new_regressions:
        print_wrapped(f"New regression: {each.describe()}")
    for title in found.failing:
        print_wrapped(f"No result in the last run: {title}")
    for title, days in found.stale:
        print_wrapped(f"Not measured for {days} days: {title}")
    if found.idle_days:
        print(f"Nothing has been measured for {found.idle_days} days.")
    new = len(found.new_regressions)
    print(
        f"Runs: {found.run_count}. Series: {found.series_count}. "
        f"Regressions: {new} new, {len(found.regressions) - new} reported before."
    )
    print(f"Dashboard: {found.dashboard}")
