"""`nodrop selftest`."""

import json as json_module
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodrop.cli.options import Text, Topology, Wait, example, option
from nodrop.cli.status import Status

if TYPE_CHECKING:
    from nodrop.procedures.selftest import Reading

commands = typer.Typer()


@commands.command(epilog=example("selftest", "selftest --only loss,delay --repeat 5"))
def selftest(
    topology: Topology = "local",
    only: Annotated[
        Text, option("NAMES", "Of 200kpps, 1Mpps, loss, delay, rfc2544, outage.")
    ] = None,
    repeat: Annotated[Text, option("N", "Measure N times, and give the spread.")] = None,
    wait: Wait = None,
    out: Annotated[Path, option("DIR", "Default: nodrop-runs/selftest.")] = Path(
        "nodrop-runs/selftest"
    ),
    json: Annotated[bool, typer.Option("--json", help="Print the readings alone.")] = False,
) -> Status:
    """Check the test bed against a DUT whose values are known."""
    from nodrop.cli.live import LiveProgress
    from nodrop.cli.printing import print_table, print_wrapped
    from nodrop.config.units import split_list
    from nodrop.procedures.selftest import selftest

    checks = [str(name).lower() for name in split_list(only or [])]
    with LiveProgress() as progress:
        readings = selftest(checks, out, progress, topology=topology, repeat=repeat, wait=wait)
    if json:
        print(json_module.dumps([asdict(r) | {"passed": r.passed} for r in readings], indent=1))
    else:
        repeats = defaultdict(list)
        for reading in readings:
            repeats[reading.name].append(reading)
        headings = ("", ">set", ">expected", ">measured", ">error", ">allowed", "")
        print_table(headings, map(_row, repeats.values()))
        print_wrapped("\nA trial of 1 s also fills the buffer, so rates are above the capacity.")
    return Status.DONE if all(reading.passed for reading in readings) else Status.CHECK_FAILED


def _row(repeats: "list[Reading]") -> tuple[str, ...]:
    from statistics import median

    from nodrop_results.wording import format_pps, format_ratio, format_time

    first = repeats[0]
    formats: dict[str, Callable[[float], str]] = {
        "pps": format_pps,
        "ratio": format_ratio,
        "s": format_time,
        "frames": lambda frames: f"{frames:,.0f}",
    }
    show = formats[first.unit]
    start = (first.name, show(first.set_to), show(first.expected))
    values = [reading.measured for reading in repeats if reading.measured is not None]
    if len(values) < len(repeats):
        return (*start, "none", "", "", "FAIL")
    scale = first.expected or 1
    errors = (f"{(value - first.expected) / scale:+.2%}" for value in (min(values), max(values)))
    verdict = "ok" if all(reading.passed for reading in repeats) else "FAIL"
    spread = "\n".join(dict.fromkeys(errors))
    return (*start, show(median(values)), spread, f"{first.allowed / scale:.0%}", verdict)
