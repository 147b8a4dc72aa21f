"""Spins on one CPU for some seconds, and prints how often it was held up, as JSON."""

from __future__ import annotations

import json
import os
import sys
from time import perf_counter

STALL_S = 100e-6


def measure(cpu: int, duration_s: float) -> dict[str, float]:
    os.sched_setaffinity(0, {cpu})
    stalls_s = []
    start = then = perf_counter()
    while then - start < duration_s:
        now = perf_counter()
        if now - then > STALL_S:
            stalls_s.append(now - then)
        then = now
    return {
        "stalls_per_s": len(stalls_s) / (then - start),
        "longest_stall_s": max(stalls_s, default=0.0),
        "stalled_share": sum(stalls_s) / (then - start),
    }


def main() -> None:
    print(json.dumps(measure(int(sys.argv[1]), float(sys.argv[2]))))
