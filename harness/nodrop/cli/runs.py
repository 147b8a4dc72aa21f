"""`nodrop runs`, `nodrop show` and `nodrop tag`: finding a run again."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodrop.cli.defaults import runs_folder
from nodrop.cli.options import Json, Text, Texts, example, option, switch
from nodrop.cli.require import Require, judge_requirements
from nodrop.cli.status import Status
from nodrop.cli.stored import (
    OneRun,
    Since,
    Skipped,
    Until,
    WithLabels,
    parse_label,
    parse_selection,
)
from nodrop.errors import InputError, known_name

if TYPE_CHECKING:
    from nodrop_results import Run

commands = typer.Typer()


@commands.command(epilog=example("runs", "runs --since 7d --label build=1a2b3c"))
def runs(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Default: nodrop-runs.", show_default=False),
    ] = None,
    label: WithLabels = None,
    since: Since = None,
    until: Until = None,
    test: Annotated[Text, option("TEXT", "Only runs with this in a result's name.")] = None,
    dut: Annotated[Text, option("TEXT", "Only runs with this in a DUT's name.")] = None,
    as_json: Annotated[bool, switch("--json", "Print the list as JSON.")] = False,
) -> None:
    """List runs, oldest first. A run's name begins with its start, in UTC."""
    from nodrop.cli.printing import print_table
    from nodrop_results.collect import locate_runs
    from nodrop_results.selection import start_time

    selects = parse_selection(label, since, until)

    def keep(run: "Run") -> bool:
        names = " ".join(f"{result.name} {result.test}" for result in run.results).lower()
        duts = " ".join(run.environment.duts).lower()
        return selects(run) and (test or "").lower() in names and (dut or "").lower() in duts

    folder = folder or runs_folder(context)
    located = locate_runs([folder], Skipped(), keep)
    found = sorted(located.items(), key=lambda pair: start_time(pair[1]))
    if as_json:
        print(json.dumps([_record(_place(document), run) for document, run in found], indent=1))
    elif found:
        rows = (_row(_place(document), folder, run) for document, run in found)
        print_table(("!run", "DUT", "result", "labels"), rows)
    else:
        typer.echo(f"No run in {folder} passes the filters.", err=True)


def _place(document: Path) -> Path:
    """The run's folder, or the file if that stands alone."""
    from nodrop_results.store import DOCUMENT

    return document.parent if document.name == DOCUMENT else document


def _state(run: "Run") -> str:
    if run.started and not run.ended:
        return "not ended"
    return "fault" if any(result.fault for result in run.results) else "ended"


def _record(place: Path, run: "Run") -> dict[str, object]:
    from nodrop_results.summary import summarise_run

    own = run.model_dump(mode="json", include={"id", "started", "ended", "labels"})
    return {
        "path": str(place),
        **own,
        "state": _state(run),
        "gate": "gate" in run.settings,
        "test_bed": run.environment.test_bed,
        "summaries": [summary.model_dump(mode="json") for summary in summarise_run(run)],
    }


def _row(place: Path, folder: Path, run: "Run") -> tuple[str, str, str, str]:
    from nodrop_results.facts import test_bed_title
    from nodrop_results.run.document import DEFAULTS_LABEL

    duts = list(run.environment.duts)
    dut = duts[0] if len(duts) == 1 else f"{len(duts)} DUTs"
    result = _state(run)
    if "gate" in run.settings:
        result = f"gate, {run.settings['test'] if result == 'ended' else result}"
    elif result == "ended":
        result = _headline(run)
    labels = (f"{key}={value}" for key, value in run.labels.items() if key != DEFAULTS_LABEL)
    name = place.name if folder in (place, place.parent) else str(place)
    return name, f"{dut} on {test_bed_title(run.environment)}", result, "\n".join(labels)


def _headline(run: "Run") -> str:
    """The first figure of a run of one test."""
    from nodrop_results.summary import starts_of, summarise

    tests = list(starts_of(run).values())
    if len(tests) != 1:
        return f"{len(tests)} tests"
    figures = (f"{m.title} {summary.format(m)}" for m, summary in summarise(tests[0]).items())
    return next(figures, "") + (" (quick)" if tests[0][0].quick else "")


@commands.command(epilog=example("show last", "show 3f2a --json"))
def show(run: OneRun, require: Require = None, as_json: Json = False) -> Status:
    """Print a run again."""
    from nodrop.cli.printing import print_wrapped
    from nodrop.cli.table import print_run
    from nodrop_results import load_run

    stored = load_run(run, Skipped())
    if as_json:
        print(stored.model_dump_json(indent=1))
        return judge_requirements(require, stored)
    started = f", started {stored.started:%Y-%m-%d %H:%M %Z}" if stored.started else ""
    print_wrapped(f"{_place(run)}{started}")
    for key, value in stored.labels.items():
        print_wrapped(f"{key}: {value}")
    if _state(stored) == "not ended":
        print("It has not ended: it was interrupted, or is still under way.")
    print_run(stored)
    return judge_requirements(require, stored)


@commands.command(epilog=example("tag last build=1a2b3c", "tag 3f2a --note 'new optics'"))
def tag(
    run: OneRun,
    labels: Annotated[
        Texts, typer.Argument(metavar="[KEY=VALUE...]", help="Labels to set.", show_default=False)
    ] = None,
    note: Annotated[
        Texts, option("TEXT", "Add a note. Unlike a label, it splits no series.")
    ] = None,
    remove: Annotated[
        Texts, option("KEY", "Take this label off, or with `note` the notes.")
    ] = None,
) -> None:
    """Add labels and notes to a run."""
    from nodrop_results.run.document import NOTE_LABEL
    from nodrop_results.store import DOCUMENT, relabel

    pairs = list(dict.fromkeys(map(parse_label, labels or [])))
    if not (pairs or note or remove):
        raise InputError("give a label such as build=1a2b3c, a --note, or a label to --remove")
    if len(dict(pairs)) < len(pairs):
        raise InputError("a label is given two values")

    def change(old: dict[str, str]) -> dict[str, str]:
        removed = [known_name("label", key, old) for key in remove or []]
        new = {key: value for key, value in old.items() if key not in removed} | dict(pairs)
        if note:
            new[NOTE_LABEL] = "; ".join(filter(None, (new.get(NOTE_LABEL), *note)))
        return new

    kept = relabel(run / DOCUMENT if run.is_dir() else run, change)
    print(_place(run), *(f"  {key}={value}" for key, value in kept.items()), sep="\n")
