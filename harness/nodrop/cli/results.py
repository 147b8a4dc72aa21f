"""`nodrop report`, `compare`, `trend` and `export`."""

import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodrop.cli.options import Text, Texts, example, option
from nodrop.cli.status import Status
from nodrop.errors import InputError

if TYPE_CHECKING:
    from nodrop_results import Comparison
    from nodrop_results.trend import Trend

commands = typer.Typer()

_Runs = Annotated[
    list[Path], typer.Argument(metavar="RUN...", help="Runs, or folders that hold runs.")
]
_Tolerance = Annotated[Text, option("RATIO", "The least change that matters. Default: 1%.")]
_Json = Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")]


class _Format(StrEnum):
    CSV = "csv"
    TRIALS = "trials"
    CSIT = "csit"


class _Skipped(list[str]):
    """The runs that could not be read. Each is named as it is met."""

    def __call__(self, message: str) -> None:
        self.append(message)
        typer.echo(f"nodrop: skipped: {message}", err=True)


@commands.command(epilog=example("report nodrop-runs -o report.html"))
def report(
    runs: _Runs,
    output: Annotated[
        Path, option("FILE", "Ends in .html, .md or .csv. Default: report.html.", "-o", "--output")
    ] = Path("report.html"),
) -> None:
    """Write a report on runs: one HTML file that works offline, Markdown or CSV."""
    from nodrop_results import load_runs
    from nodrop_results.report import write_report

    skipped = _Skipped()
    write_report(load_runs(runs, skipped), output, skipped)
    typer.echo(f"Wrote {output}", err=True)


@commands.command(epilog=example("compare runs/before runs/after --tolerance 2%"))
def compare(
    baseline: Annotated[Path, typer.Argument(metavar="A", help="The baseline's run or runs.")],
    candidate: Annotated[
        Path | None, typer.Argument(metavar="[B]", help="The candidate's.", show_default=False)
    ] = None,
    tolerance: _Tolerance = None,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Also fail a missing, inconclusive or tester-limited test."),
    ] = False,
    metric: Annotated[Texts, option("NAMES", "Compare only these, such as pdr,latency.")] = None,
    output: Annotated[
        Path | None, option("FILE", "Also write .html, .md or .csv.", "-o", "--output")
    ] = None,
    as_json: _Json = False,
) -> Status:
    """Say for each test whether B is better than A, worse, the same, or too noisy to tell.

    With A alone, compare the first DUT of that run with each of its others. A sample is one start
    of a DUT, so measure with --repeat 5. Exit status: 1 if a test is worse, and 3 if faults of the
    lab left nothing to compare.
    """
    import nodrop_results
    from nodrop_results.report.comparison import comparison_records, write_comparison

    skipped = _Skipped()
    comparison = nodrop_results.compare(
        nodrop_results.load_runs([baseline], skipped),
        nodrop_results.load_runs([candidate], skipped) if candidate else None,
        _parse_tolerance(tolerance),
        [name for names in metric or () for name in names.lower().replace(",", " ").split()],
    )
    if output:
        write_comparison(comparison, output, skipped)
    if as_json:
        document = {
            "tolerance": comparison.tolerance,
            "tests": comparison_records(comparison),
            "differences": [each._asdict() for each in comparison.differences],
            "skipped": skipped,
        }
        print(json.dumps(document, indent=1))
    else:
        _print_comparison(comparison)
    if comparison.lab_failed:
        typer.echo("nodrop: lab fault: the faults in the runs left nothing to compare", err=True)
        return Status.LAB_FAULT
    return Status.CHECK_FAILED if comparison.fails(strict) else Status.DONE


@commands.command(epilog=example("trend nodrop-runs"))
def trend(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of runs.")],
    output: Annotated[
        Path | None,
        option("DIR", "For the dashboard and history. Default: DIR/trend.", "-o", "--output"),
    ] = None,
    tolerance: _Tolerance = None,
    as_json: _Json = False,
) -> Status:
    """Add new runs to the history, look for lasting changes, and redraw the dashboard.

    Exit status: 1 only for a regression that was not reported before.
    """
    from nodrop_results.trend import update_trend

    skipped = _Skipped()
    found = update_trend(folder, output, _parse_tolerance(tolerance), skipped)
    if as_json:
        document = {
            "dashboard": str(found.dashboard),
            "runs": found.run_count,
            "series": found.series_count,
            "regressions": [each.record() for each in found.regressions],
            "failing": found.failing,
            "skipped": skipped,
        }
        print(json.dumps(document, indent=1))
    else:
        _print_trend(found)
    return Status.CHECK_FAILED if found.new_regressions else Status.DONE


@commands.command(
    epilog=example("export nodrop-runs -o results.csv", "export nodrop-runs --format csit -o csit")
)
def export(
    runs: _Runs,
    form: Annotated[
        _Format | None,
        typer.Option("--format", case_sensitive=False, help="Default: csv, or csit for -o X.json."),
    ] = None,
    output: Annotated[
        Path | None,
        option("PATH", "A file, or for csit a folder. Default: stdout.", "-o", "--output"),
    ] = None,
) -> None:
    """Export runs for other tools.

    \b
    csv     one row a number
    trials  CSV, one row a trial
    csit    FD.io CSIT's result JSON, one document a result
    """
    from nodrop_results import csit, load_runs, spreadsheet
    from nodrop_results.files import write_text
    from nodrop_results.store import DOCUMENT

    given = [run.resolve() for run in runs if run.is_file()]
    if output and (output.name == DOCUMENT or output.resolve() in given):
        raise InputError(f"{output} is a run: give the export another name")
    loaded = load_runs(runs, _Skipped())
    if form == _Format.CSIT or (not form and output and output.suffix.lower() == ".json"):
        if output:
            csit.write_documents(loaded, output)
            return
        text = "".join(f"{json.dumps(each)}\n" for run in loaded for each in csit.documents(run))
    else:
        text = (spreadsheet.trials_csv if form == _Format.TRIALS else spreadsheet.results_csv)(
            loaded
        )
    if output:
        write_text(output, [text])
    else:
        sys.stdout.write(text)


def _parse_tolerance(text: str | None) -> float:
    from nodrop.config.units import parse_ratio
    from nodrop_results.metrics import TOLERANCE

    try:
        return TOLERANCE if text is None else parse_ratio(text)
    except InputError as error:
        raise InputError(f"--tolerance: {error}") from error


def _print_lines(lines: Iterable[str]) -> None:
    from nodrop.cli.table import print_wrapped

    for line in lines:
        print_wrapped(line)


def _print_comparison(comparison: "Comparison") -> None:
    from nodrop.cli.table import print_table
    from nodrop_results.collect import gather
    from nodrop_results.metrics import shorten
    from nodrop_results.report.comparison import count_verdicts

    for (test, dut), rows in gather(comparison.rows, lambda row: (row.test, row.dut)).items():
        _print_lines([f"{test.title}: {dut}"])
        cells = (
            (
                row.metric.title.replace("latency p", "p"),
                *(shorten(side.format(row.metric)) for side in (row.baseline, row.candidate)),
                row.judgement.change_text,
                row.judgement.interval_text,
                row.verdict,
            )
            for row in rows
        )
        print_table(("", ">baseline", ">candidate", ">change", ">95% interval", "verdict"), cells)
        notes = gather((row for row in rows if row.judgement.note), lambda row: row.judgement.note)
        _print_lines(
            f"{', '.join(row.metric.title for row in same) if len(same) < len(rows) else 'Note'}"
            f": {note}."
            for note, same in notes.items()
        )
        print()
    if comparison.differences:
        print_table(("differs", "baseline", "candidate"), comparison.differences)
        print()
    print(f"{count_verdicts(comparison)}; tolerance {comparison.tolerance * 100:g}%.")


def _print_trend(found: "Trend") -> None:
    for each in found.new_regressions:
        _print_lines(["New regression: " + each.describe()])
    _print_lines(f"No result in the last run: {title}" for title in found.failing)
    new = len(found.new_regressions)
    print(
        f"Runs: {found.run_count}. Series: {found.series_count}. "
        f"Regressions: {new} new, {len(found.regressions) - new} reported before."
    )
    print(f"Dashboard: {found.dashboard}")
