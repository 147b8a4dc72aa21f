"""`nodrop gate`."""

import json
from itertools import pairwise
from pathlib import Path

import typer

import nodrop
from nodrop.cli.flags import Fields, ModelCommand
from nodrop.cli.options import AlsoWrite, FindingsJson, Out, example
from nodrop.cli.status import Status
from nodrop.errors import InputError

commands = typer.Typer()

_STATUSES = {"pass": Status.DONE, "worse": Status.CHECK_FAILED, "undecided": Status.UNDECIDED}


class _Gate(ModelCommand):
    def fields(self, args: list[str]) -> Fields:
        from nodrop.procedures.gate_flags import gate_fields, gate_test

        words = [part for word in args for part in word.split("=", 1)]
        named = next((name for flag, name in pairwise(words) if flag == "--test"), None)
        own, of_starts = gate_fields(gate_test(named))
        return own | of_starts


@commands.command(
    cls=_Gate, epilog=example("gate --baseline forwarder --candidate forwarder:burn=30")
)
def gate(
    context: typer.Context,
    out: Out = Path("nodrop-runs"),
    output: AlsoWrite = None,
    as_json: FindingsJson = False,
) -> Status:
    """Measure two DUTs in turns, until it is sure whether the candidate is worse.

    Exit status: 0 if a drop beyond the tolerance is ruled out, 1 if the candidate is worse or
    crashed, and 4 if the time ran out first.
    """
    from nodrop.cli.compare import print_comparison
    from nodrop.cli.live import LiveProgress
    from nodrop.cli.printing import print_wrapped
    from nodrop_results.report.comparison import comparison_document, write_comparison

    class Notes(LiveProgress):
        def trial(self, result: object, trial: object) -> None:
            """Drawing between the turns would take the cores from them."""

    if output and output.suffix.lower() not in (".html", ".md", ".csv"):
        raise InputError(f"cannot tell the format of {output}: end it in .html, .md or .csv")
    with Notes() as progress:
        try:
            found = nodrop.gate(**context.obj, out=out, progress=progress)
        finally:
            if progress.folder:
                progress.note(f"Kept in {progress.folder}")
    if as_json:
        more = {"run": str(progress.folder), "together": found.together}
        more |= {"elapsed_s": found.elapsed_s, "warnings": found.warnings}
        print(json.dumps(comparison_document(found) | more, indent=1))
    else:
        print_comparison(found, "bounds")
        for warning in found.warnings:
            print_wrapped(f"Warning: {warning}")
        print_wrapped(found.conclusion)
    if output:
        write_comparison(found, output)
    return _STATUSES[found.outcome]
