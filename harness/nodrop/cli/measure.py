"""`nodrop measure` and `nodrop resume`."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import nodrop
from nodrop.cli.flags import Fields, ModelCommand
from nodrop.cli.options import Json, Out, Texts, Wait, example, option
from nodrop.cli.require import Require, check_requirements, judge_requirements
from nodrop.cli.status import Status
from nodrop.cli.stored import OneRun
from nodrop.errors import LabFault

if TYPE_CHECKING:
    from nodrop_results import Run
    from nodrop_results.run import Fault

commands = typer.Typer()

_NEXT = """\
For a report with charts, or to print this again:
  nodrop report {run} -o report.html
  nodrop show {run}"""


class _Measure(ModelCommand):
    def fields(self, args: list[str]) -> Fields:
        from pydantic.fields import FieldInfo

        from nodrop.procedures.table import BUNDLED, PROCEDURES, fields_of

        # Another package's test is imported only if it is named, so a broken one stops no other.
        named = {name: PROCEDURES[name] for name in args if name in PROCEDURES}
        kinds = BUNDLED | named
        tests = (
            f"{n:8} {kinds[n].summary if n in kinds else 'of another package'}" for n in PROCEDURES
        )
        self.help = "\n  ".join([f"{self.help}\n\n\b\nTEST is one of:", *tests])
        fields = fields_of(BUNDLED.values())
        # A procedure has one profile. The command takes several, which make a sweep.
        one = fields["profile"]
        help = f"{one.description} Give several to measure each."
        many = FieldInfo(annotation=list[str], default=None, title=one.title, description=help)
        return fields | fields_of(named.values()) | {"profile": many}


@commands.command(cls=_Measure, epilog=example("measure ndrpdr --frame-size 64,imix,1518 --quick"))
def measure(
    context: typer.Context,
    test: Annotated[str, typer.Argument(metavar="TEST")],
    sweep: Annotated[
        Texts, option("KEY=VALUES", "Vary dut.OPTION, profile.KEY or a flag: dut.acl=1,10,100.")
    ] = None,
    require: Require = None,
    out: Out = Path("nodrop-runs"),
    json: Json = False,
) -> Status:
    """Measure a DUT. Rates are totals over both directions."""
    flags = context.obj | {"test": test, "sweep": sweep}
    check_requirements(require, flags)
    return _show(partial(nodrop.measure, out=out, **flags), require, json)


@commands.command(epilog=example("resume nodrop-runs/20261225-181500-ndrpdr-3f2a"))
def resume(run: OneRun, wait: Wait = None, require: Require = None, json: Json = False) -> Status:
    """Carry on with a run after Ctrl-C, a crash or a fault of the lab."""
    from nodrop.config.units import parse_time_s

    check_requirements(require)
    wait_s = parse_time_s(wait or 0)
    return _show(partial(nodrop.resume, run, wait_s=wait_s), require, json)


def _show(work: Callable[..., "Run"], require: Texts, as_json: bool) -> Status:
    from nodrop.cli.live import LiveProgress
    from nodrop.cli.table import print_run
    from nodrop_results import load_run

    afterwards = []
    with LiveProgress() as progress:
        try:
            run = work(progress=progress)
        except KeyboardInterrupt:
            advice = f" {_how_to_resume(progress.folder, require)}" if progress.folder else ""
            progress.note(f"Interrupted.{advice}")
            return Status.INTERRUPTED
        except LabFault as fault:
            # What was measured stands, even if a machine could not be put back as it was.
            if not progress.folder:
                raise
            run, afterwards = load_run(progress.folder, progress.note), [str(fault)]
    if as_json:
        print(run.model_dump_json(indent=1))
    else:
        print_run(run)
    faults = [result.fault for result in run.results if result.fault]
    messages = [*map(_blame, faults), *(f"lab fault: {text}" for text in afterwards)]
    for message in dict.fromkeys(messages):
        typer.echo(f"nodrop: {message}", err=True)
    if progress.folder:
        typer.echo(f"Kept in {progress.folder}", err=True)
        is_unfinished = not run.ended or any(result.resumable for result in run.results)
        if is_unfinished and any(result.trials or not result.fault for result in run.results):
            typer.echo(_how_to_resume(progress.folder, require), err=True)
        elif not (messages or as_json):
            typer.echo(_NEXT.format(run=shlex.quote(str(progress.folder))), err=True)
    if afterwards or any(not fault.refused for fault in faults):
        status = Status.LAB_FAULT
    elif faults:
        status = Status.BAD_INPUT
    else:
        status = Status.CHECK_FAILED if any(r.failed_checks for r in run.results) else Status.DONE
    return judge_requirements(require, run, status)


def _blame(fault: "Fault") -> str:
    if fault.refused:
        return fault.message
    return f"{'the DUT failed' if fault.dut_crashed else 'lab fault'}: {fault.message}"


def _how_to_resume(folder: Path, require: Texts) -> str:
    arguments = [str(folder), *(part for text in require or [] for part in ("--require", text))]
    return f"Carry on with: nodrop resume {shlex.join(arguments)}"
