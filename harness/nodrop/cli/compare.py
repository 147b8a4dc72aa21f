"""`nodrop compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodrop.cli.options import AlsoWrite, FindingsJson, Texts, example, option, switch
from nodrop.cli.status import Status
from nodrop.cli.stored import (
    Since,
    Skipped,
    Tolerance,
    Until,
    WithLabels,
    parse_selection,
    parse_tolerance,
    run_argument,
)
from nodrop.errors import InputError

if TYPE_CHECKING:
    from nodrop_results import Comparison

commands = typer.Typer()


@commands.command(
    epilog=example(
        "compare runs/before runs/after --tolerance 2%",
        "compare nodrop-runs --baseline-label build=1a2b --candidate-label build=3c4d",
    )
)
def compare(
    baseline: Annotated[Path, run_argument("A", "The baseline's run or runs.")],
    candidate: Annotated[Path | None, run_argument("[B]", "The candidate's.")] = None,
    tolerance: Tolerance = None,
    strict: Annotated[
        bool, switch("--strict", "Also fail a missing, inconclusive or tester-limited test.")
    ] = False,
    metric: Annotated[Texts, option("NAMES", "Compare only these, such as pdr,latency.")] = None,
    output: AlsoWrite = None,
    label: WithLabels = None,
    since: Since = None,
    until: Until = None,
    baseline_label: Annotated[Texts, option("KEY=VALUE", "As --label, for the baseline.")] = None,
    candidate_label: Annotated[Texts, option("KEY=VALUE", "As --label, for the candidate.")] = None,
    as_json: FindingsJson = False,
) -> Status:
    """Say for each test whether B is better or worse than A.

    It may also be the same, or too noisy to tell. With A alone, compare the first DUT of that run
    with each of its others. A sample is one start of a DUT, so measure with --repeat 5. Exit
    status: 1 if a test is worse, and 3 if faults of the lab left nothing to compare.
    """
    from nodrop.config.units import split_names
    from nodrop_results import Run, compare, load_runs
    from nodrop_results.report.comparison import comparison_document, write_comparison

    skipped = Skipped()
    if not candidate and (baseline_label or candidate_label):
        if not (baseline_label and candidate_label):
            raise InputError("with one folder, give both --baseline-label and --candidate-label")
        candidate = baseline
    shared = parse_selection(label, since, until)

    def load(side: Path, labels: Texts) -> list[Run]:
        own = parse_selection(labels, None, None)
        return load_runs([side], skipped, lambda run: shared(run) and own(run))

    before = load(baseline, baseline_label)
    after = load(candidate, candidate_label) if candidate else None
    comparison = compare(before, after, parse_tolerance(tolerance), split_names(metric or []))
    if output:
        write_comparison(comparison, output, skipped)
    if as_json:
        print(json.dumps(comparison_document(comparison, skipped), indent=1))
    else:
        print_comparison(comparison)
    if comparison.lab_failed:
        typer.echo("nodrop: lab fault: the faults in the runs left nothing to compare", err=True)
        return Status.LAB_FAULT
    return Status.CHECK_FAILED if comparison.fails(strict) else Status.DONE


def print_comparison(comparison: "Comparison", interval: str = "95% interval") -> None:
    from nodrop.cli.printing import print_table, print_wrapped
    from nodrop_results.collect import gather
    from nodrop_results.report.comparison import count_verdicts
    from nodrop_results.wording import shorten

    for (test, dut), rows in gather(comparison.rows, lambda row: (row.test, row.dut)).items():
        print_wrapped(f"{test.caption}: {dut}")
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
        print_table(("", ">baseline", ">candidate", ">change", f">{interval}", "verdict"), cells)
        for name in ("baseline", "candidate"):
            sides = (getattr(row, name) for row in rows)
            if (worst := max(sides, key=lambda side: side.failed_starts)).failed_starts:
                print_wrapped(f"The {name}: {worst.format_starts()}.")
        notes = gather((row for row in rows if row.judgement.note), lambda row: row.judgement.note)
        for note, same in notes.items():
            titles = ", ".join(row.metric.title for row in same)
            print_wrapped(f"{titles if len(same) < len(rows) else 'Note'}: {note}.")
        print()
    if comparison.differences:
        print_table(("differs", "baseline", "candidate"), comparison.differences)
        print()
    print(f"{count_verdicts(comparison)}; tolerance {comparison.tolerance * 100:g}%.")
