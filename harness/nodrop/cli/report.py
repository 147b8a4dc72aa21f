"""`nodrop report`."""

from pathlib import Path
from typing import Annotated

import typer

from nodrop.cli.options import Text, example, option
from nodrop.cli.stored import Runs, Since, Skipped, Until, WithLabels, parse_selection

commands = typer.Typer()


@commands.command(epilog=example("report nodrop-runs -o report.html"))
def report(
    runs: Runs,
    output: Annotated[
        Path, option("FILE", "Ends in .html, .md or .csv. Default: report.html.", "-o", "--output")
    ] = Path("report.html"),
    title: Annotated[Text, option("TEXT", "The heading. Default: the names of the DUTs.")] = None,
    label: WithLabels = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Write a report on runs, as offline HTML, Markdown or CSV."""
    from nodrop_results import load_runs
    from nodrop_results.report import write_report

    skipped = Skipped()
    loaded = load_runs(runs, skipped, parse_selection(label, since, until))
    write_report(loaded, output, skipped, title or "")
    typer.echo(f"Wrote {output}", err=True)
