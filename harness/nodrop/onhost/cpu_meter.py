"""Says how busy each CPU was in the last stretch of time, without its two edges."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import deque
from pathlib import Path

from .leash import Leash

_STEPS = 10


def _idle_s() -> dict[str, float]:
    """The kernel times idleness exactly, but only samples the kinds of work at its ticks."""
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    return {
        row[0][3:]: (int(row[4]) + int(row[5])) / os.sysconf("SC_CLK_TCK")
        for row in rows
        if row[0].startswith("cpu") and row[0] != "cpu"
    }


def main() -> None:
    leash, stretch_s = Leash(), float(sys.argv[1])
    samples = deque([(time.monotonic(), _idle_s())], maxlen=_STEPS)

    def sample() -> None:
        while True:
            time.sleep(stretch_s / _STEPS)
            samples.append((time.monotonic(), _idle_s()))

    def read() -> dict[str, float]:
        while len(samples) < 3:  # as after a stall of the machine
            time.sleep(stretch_s / _STEPS)
        kept = list(samples)
        (began, before), (ended, after) = kept[0], kept[-2]
        return {cpu: max(0, 1 - (after[cpu] - before[cpu]) / (ended - began)) for cpu in after}

    threading.Thread(target=sample, daemon=True).start()
    leash.serve({"ready": dict, "read": read})
