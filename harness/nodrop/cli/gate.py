"""`nodrop gate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import nodrop
from nodrop.cli.options import (
    Cores,
    Drain,
    FrameSizes,
    Labels,
    Out,
    Profile,
    RampUpLoad,
    ShareCores,
    Text,
    Texts,
    Topology,
    Wait,
    example,
    option,
)
from nodrop.cli.status import Status
from nodrop.cli.stored import FindingsJson
from nodrop.errors import InputError

if TYPE_CHECKING:
    from nodrop.procedures.gate import Gate

commands = typer.Typer()

_STATUSES = {"pass": Status.DONE, "worse": Status.CHECK_FAILED, "undecided": Status.UNDECIDED}


@commands.command(epilog=example("gate --baseline forwarder --candidate forwarder:burn=30"))
def gate(
    context: typer.Context,
    baseline: Annotated[str, option("DUT", "As --dut of `nodrop measure`.")],
    candidate: Annotated[str, option("DUT", "The DUT that must not be worse.")],
    tolerance: Annotated[Text, option("RATIO", "The drop to rule out. Default: 3%.")] = None,
    time_limit: Annotated[Text, option("TIME", "Then it is undecided. Default: 2min.")] = None,
    load: Annotated[Text, option("RATE", "Also judge latency, at this load.")] = None,
    metric: Annotated[Texts, option("NAMES", "Judge only mrr, or only latency.")] = None,
    percentile: Annotated[Text, option("50|99", "Of latency. Default: 50.")] = None,
    alternate: Annotated[
        bool, typer.Option("--alternate", help="Never have both DUTs up at once.")
    ] = False,
    topology: Topology = "local",
    profile: Profile = None,
    frame_size: FrameSizes = None,
    cores: Cores = None,
    share_cores: ShareCores = False,
    speed: Annotated[Text, option("SPEED", "A nominal line rate to keep to.")] = None,
    max_load: Annotated[Text, option("RATE", "The load of MRR.")] = None,
    duration: Annotated[Text, option("TIME", "Of a turn. Default: 0.05s, or 0.2s apart.")] = None,
    trials: Annotated[Text, option("N", "Turns in a start. Default: 20, or 8 apart.")] = None,
    drain: Drain = None,
    quick: Annotated[bool, typer.Option("--quick", help="Warm up more briefly.")] = False,
    state: Annotated[Text, option("ramp-up|reset", "As for `nodrop measure`.")] = None,
    ramp_up_load: RampUpLoad = None,
    label: Labels = None,
    wait: Wait = None,
    out: Out = Path("nodrop-runs"),
    output: Annotated[
        Path | None, option("FILE", "Also write .html, .md or .csv.", "-o", "--output")
    ] = None,
    as_json: FindingsJson = False,
) -> Status:
    """Measure two DUTs in turns, until it is sure whether the candidate is worse.

    Exit status: 0 if a drop beyond the tolerance is ruled out, 1 if the candidate is worse or
    crashed, and 4 if the time ran out first.
    """
    from nodrop.cli.compare import print_comparison
    from nodrop.cli.live import LiveProgress
    from nodrop_results.report.comparison import comparison_document, write_comparison

    class Notes(LiveProgress):
        def trial(self, result: object, trial: object) -> None:
            """Drawing between the turns would take the cores from them."""

    if output and output.suffix.lower() not in (".html", ".md", ".csv"):
        raise InputError(f"cannot tell the format of {output}: end it in .html, .md or .csv")
    flags = {key: value for key, value in context.params.items() if value not in (None, (), [])}
    flags = {key: value for key, value in flags.items() if key not in ("output", "as_json")}
    with Notes() as progress:
        try:
            found = nodrop.gate(**flags, progress=progress)
        finally:
            if progress.folder:
                progress.note(f"Kept in {progress.folder}")
    if as_json:
        more = {"run": str(progress.folder), "together": found.together}
        more |= {"elapsed_s": found.elapsed_s, "warnings": found.warnings}
        print(json.dumps(comparison_document(found) | more, indent=1))
    else:
        print_comparison(found, "bounds")
        _print_outcome(found)
    if output:
        write_comparison(found, output)
    return _STATUSES[found.outcome]


def _print_outcome(found: "Gate") -> None:
    from nodrop.cli.printing import print_wrapped

    for warning in found.warnings:
        print_wrapped(f"Warning: {warning}")
    print_wrapped(found.conclusion)
