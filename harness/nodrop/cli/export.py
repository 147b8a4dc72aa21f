"""`nodrop export`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from nodrop.cli.options import example, option
from nodrop.cli.stored import Runs, Since, Skipped, Until, WithLabels, parse_selection
from nodrop.errors import InputError

commands = typer.Typer()

# A file with one of these endings would be opened as what it is not.
_OTHER_FORMATS = ".xlsx .xls .ods .tsv .html .htm .md .pdf .xml .yaml .parquet .gz .xz .zip"


@commands.command(
    epilog=example("export nodrop-runs -o results.csv", "export nodrop-runs --format csit -o csit")
)
def export(
    runs: Runs,
    form: Annotated[
        Literal["csv", "trials", "csit"] | None,
        typer.Option("--format", case_sensitive=False, help="Default: csv, or csit for -o X.json."),
    ] = None,
    output: Annotated[
        Path | None,
        option("PATH", "A file, or for csit a folder. Default: stdout.", "-o", "--output"),
    ] = None,
    label: WithLabels = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Export runs for other tools.

    \b
    csv     one row a number
    trials  CSV, one row a trial
    csit    FD.io CSIT's result JSON, one document a result
    """
    from nodrop_results import csit, load_runs, spreadsheet
    from nodrop_results.files import write_text

    form = form or ("csit" if output and output.suffix.lower() == ".json" else "csv")
    if output:
        _check_output(output, form, runs)
    loaded = load_runs(runs, Skipped(), parse_selection(label, since, until))
    if form == "csit":
        if output:
            csit.write_documents(loaded, output)
            return
        text = "".join(f"{json.dumps(each)}\n" for run in loaded for each in csit.documents(run))
    elif form == "trials":
        text = spreadsheet.trials_csv(loaded)
    else:
        text = spreadsheet.results_csv(loaded)
    if output:
        write_text(output, [text])
    else:
        sys.stdout.write(text)


def _check_output(output: Path, form: str, runs: list[Path]) -> None:
    from nodrop_results.journals import TRIALS, UPDATES
    from nodrop_results.store import DOCUMENT

    given = [run.resolve() for run in runs if run.is_file()]
    if output.name in (DOCUMENT, TRIALS, UPDATES) or output.resolve() in given:
        raise InputError(f"{output} is a run, or a part of one: give the export another name")
    ending = output.suffix.lower()
    if ending in (*_OTHER_FORMATS.split(), ".csv" if form == "csit" else ".json"):
        advice = "give a folder, or end it in .json" if form == "csit" else "end it in .csv"
        raise InputError(f"cannot write {output}: --format {form} is not {ending}; {advice}")
