"""`nodrop measure` and `nodrop resume`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import nodrop
from nodrop.cli.options import (
    Cores,
    Drain,
    FrameSizes,
    Json,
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
from nodrop.errors import LabFault

if TYPE_CHECKING:
    from nodrop.progress import Progress
    from nodrop_results import Run

commands = typer.Typer()


@commands.command(epilog=example("measure ndrpdr --frame-size 64,imix,1518 --quick"))
def measure(
    context: typer.Context,
    test: Annotated[str, typer.Argument(metavar="TEST")],
    topology: Topology = "local",
    dut: Annotated[
        Texts,
        option(
            "NAME[:key=value,...]",
            "Default: forwarder. Give several to measure them in turns, side by side.",
        ),
    ] = None,
    profile: Profile = None,
    frame_size: FrameSizes = None,
    cores: Cores = None,
    share_cores: ShareCores = False,
    repeat: Annotated[Text, option("N", "Start the DUT and measure N times.")] = None,
    precision: Annotated[
        Text, option("RATIO", "Repeat until each 95% interval is within this, such as 3%.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Short trials, for a first look.")] = False,
    speed: Annotated[
        Text, option("SPEED", "A nominal line rate to keep to, such as 1Gbps.")
    ] = None,
    min_load: Annotated[Text, option("RATE", "The lowest load to try.")] = None,
    max_load: Annotated[
        Text, option("RATE", "Default: the line rate, or else the tester's ceiling.")
    ] = None,
    load: Annotated[Text, option("RATE", "One load to hold: 2Mpps, 10Gbps or 50%.")] = None,
    duration: Annotated[Text, option("TIME", "Of a soak, or of each trial elsewhere.")] = None,
    trials: Annotated[Text, option("N", "How many trials MRR, or a repeated test, takes.")] = None,
    drain: Drain = None,
    search: Annotated[Text, option("mlr|binary", "Default: mlr.")] = None,
    goals: Annotated[
        Text, option("NAME", "csit-2026 (default), csit-2022, rfc2544 or tst009.")
    ] = None,
    loss_ratio: Annotated[Text, option("RATIO", "Of PDR (0.5%), or of a soak (1e-7).")] = None,
    exceed_ratio: Annotated[Text, option("RATIO", "The share of trials that may fail.")] = None,
    final_trial: Annotated[Text, option("TIME", "Only trials this long can pass a load.")] = None,
    initial_trial: Annotated[Text, option("TIME", "The shortest trial of a search.")] = None,
    duration_sum: Annotated[Text, option("TIME", "The trial time that decides a load.")] = None,
    width: Annotated[Text, option("RATIO", "How close the two bounds must be.")] = None,
    loss_verification: Annotated[
        Text, option("N", "Binary search: retry a lossy trial N times.")
    ] = None,
    hint: Annotated[Text, option("RATE", "The expected result, to shorten the search.")] = None,
    time_limit: Annotated[
        Text, option("TIME", "End a search with the bounds so far, and --precision (10min).")
    ] = None,
    tests: Annotated[
        Texts,
        option("NAMES", "Of rfc2544: throughput, latency, loss, back-to-back, recovery, reset."),
    ] = None,
    max_burst: Annotated[Text, option("TIME", "The longest back-to-back burst, up to 30s.")] = None,
    window: Annotated[Text, option("TIME", "How long a DUT has to recover in a trial.")] = None,
    reset_command: Annotated[Text, option("COMMAND", "Resets the DUT. Runs here, in sh.")] = None,
    reconf_command: Annotated[Text, option("COMMAND", "Reconfigures the DUT, likewise.")] = None,
    state: Annotated[
        Text, option("ramp-up|reset", "How a stateful DUT gets the same sessions for every trial.")
    ] = None,
    ramp_up_load: RampUpLoad = None,
    label: Labels = None,
    wait: Wait = None,
    out: Out = Path("nodrop-runs"),
    json: Json = False,
) -> Status:
    """Measure a DUT. Rates are totals over both directions.

    \b
    TEST is one of:
      ndrpdr   NDR and PDR, with MRR and latency
      mrr      the forwarding rate at the maximum load
      latency  at 0, 10, 50 and 90% of PDR, or at --load
      soak     the load that loses one frame in ten million, by PLRsearch
      rfc2544  the six tests of RFC 2544, at its seven frame sizes
      reconf   how long a reconfiguration blocks the DUT, at NDR or at --load
      trial    one --load for one --duration, with where each frame went
    """
    flags = {key: value for key, value in context.params.items() if value not in (None, (), [])}
    del flags["json"]
    return _show(lambda progress: nodrop.measure(**flags, progress=progress), json)


@commands.command(epilog=example("resume nodrop-runs/20261225-181500-ndrpdr-3f2a"))
def resume(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    wait: Wait = None,
    json: Json = False,
) -> Status:
    """Carry on with a run after Ctrl-C, a crash or a fault of the lab."""
    from nodrop.config.units import parse_time_s

    wait_s = parse_time_s(wait or 0)
    return _show(lambda progress: nodrop.resume(run, wait_s=wait_s, progress=progress), json)


def _show(work: Callable[["Progress"], "Run"], as_json: bool) -> Status:
    from nodrop.cli.live import LiveProgress
    from nodrop.cli.table import print_run
    from nodrop_results import load_run

    afterwards = []
    with LiveProgress() as progress:
        try:
            run = work(progress)
        except KeyboardInterrupt:
            progress.note(
                f"Interrupted. {_how_to_resume(progress.folder)}"
                if progress.folder
                else "Interrupted."
            )
            return Status.INTERRUPTED
        except LabFault as fault:
            # What was measured stands, even if a machine could not be put back as it was.
            if not progress.folder:
                raise
            run, afterwards = load_run(progress.folder), [str(fault)]
    if as_json:
        print(run.model_dump_json(indent=1))
    else:
        print_run(run)
    faults = [result.fault.message for result in run.results if result.fault]
    for message in dict.fromkeys(faults + afterwards):
        typer.echo(f"nodrop: lab fault: {message}", err=True)
    if progress.folder:
        typer.echo(f"Kept in {progress.folder}", err=True)
        if not run.ended or any(result.resumable for result in run.results):
            typer.echo(_how_to_resume(progress.folder), err=True)
    return Status.LAB_FAULT if faults or afterwards else Status.DONE


def _how_to_resume(folder: Path) -> str:
    return f"Carry on with: nodrop resume {shlex.quote(str(folder))}"
