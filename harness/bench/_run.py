"""Runs the benchmarks for `make bench`, one at a time, and then sums up their targets.

A benchmark says "met" or "MISSED" on each line that holds a figure to a target, and "not measured"
where it lacks a peer or a clean reading. A miss is a result: only a script that breaks fails.
"""

import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

MET, MISSED, NOT_MEASURED = "met", "MISSED", "not measured"


@dataclass(frozen=True)
class Outcome:
    name: str
    lines: list[str]
    took_s: float
    status: int

    def count(self, verdict):
        return len(re.findall(rf"\b{verdict}\b", "".join(self.lines)))


def run(script):
    """Shows the script's output as it comes, and keeps it."""
    print(f"\n== {script}", flush=True)
    began_s, lines = time.monotonic(), []
    with subprocess.Popen([sys.executable, "-u", script], stdout=subprocess.PIPE, text=True) as it:
        for line in it.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    return Outcome(script.stem, lines, time.monotonic() - began_s, it.returncode)


def sum_up(outcomes):
    print(f"\n== Targets\n{'':18}{MET:>4}{'missed':>8}{NOT_MEASURED:>14}{'minutes':>9}")
    for each in outcomes:
        broke = f"  FAILED, with status {each.status}" if each.status else ""
        print(
            f"{each.name:18}{each.count(MET):4}{each.count(MISSED):8}"
            f"{each.count(NOT_MEASURED):14}{each.took_s / 60:9.1f}{broke}"
        )
    for verdict in (MISSED, NOT_MEASURED):
        found = [(each.name, line) for each in outcomes for line in each.lines if verdict in line]
        if found:
            print(f"\n== {verdict.capitalize()}")
        for name, line in found:
            print(f"{name}: {' '.join(line.split())}")


def main(words):
    """Runs the scripts whose names hold any of the words, or all of them."""
    scripts = sorted(Path().glob("*/bench/[!_]*.py"))
    for word in words:
        if not any(word in script.stem for script in scripts):
            names = ", ".join(sorted(script.stem for script in scripts))
            sys.exit(f"No benchmark has {word!r} in its name. There are: {names}")
    chosen = [each for each in scripts if not words or any(word in each.stem for word in words)]
    outcomes = [run(script) for script in chosen]
    sum_up(outcomes)
    return int(any(each.status for each in outcomes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
