"""`nodrop measure wakeup` against cyclictest run by hand on the same CPU, in turns.

The hand's figures are read from cyclictest's text, and share no code with nodrop's.
"""

import os
import re
import signal
import subprocess
import sys
import time
from collections import defaultdict
from tempfile import TemporaryDirectory

import numpy as np
from _common import verdict

import nodrop
from nodrop.hosts.local import LocalHost

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 30
DURATION_S = 1
TARGET = 0.03
FIGURES = ("p50", "p99", "mean", "max")

Figures = dict[tuple[str, str], float]


def cyclictest(cpu: int, state: str) -> Figures:
    argv = f"cyclictest -q -m -p 80 -i 1000 -t 1 -a {cpu} -h 100000 -D {DURATION_S}".split()
    argv.append(f"--mainaffinity={min(os.sched_getaffinity(0) - {cpu})}")
    text = subprocess.check_output(LocalHost().as_root(argv), text=True)
    us, counts = np.array(re.findall(r"^(\d+) (\d+)", text, re.MULTILINE), dtype=int).T
    samples = np.repeat(us, counts)
    p50, p99 = np.percentile(samples, [50, 99], method="inverted_cdf")
    most = int(re.findall(r"Max Latencies: (\d+)", text)[0])
    values = (p50, p99, samples.mean(), most)
    return {(state, name): value for name, value in zip(FIGURES, values, strict=True)}


def by_hand(cpu: int) -> Figures:
    figures = cyclictest(cpu, "idle")
    argv = f"taskset -c {cpu} hackbench -g 1 -f 5 -l 1000000".split()
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, start_new_session=True) as load:
        try:
            time.sleep(0.2)
            return figures | cyclictest(cpu, "loaded")
        finally:
            os.killpg(load.pid, signal.SIGKILL)


def by_nodrop() -> tuple[Figures, int]:
    """With the CPU that it chose."""
    with TemporaryDirectory() as out:
        (result,) = nodrop.measure("wakeup", duration=DURATION_S, out=out, wait="2min").results
    if result.fault:
        sys.exit(result.fault.message)
    found = {(m.subject.split("-")[1], m.name.split()[1]): m.value for m in result.measurements}
    return found, int(re.findall(r"on CPU (\d+)", result.measurements[0].evidence)[0])


if __name__ == "__main__":
    _, cpu = by_nodrop()
    ours, theirs = defaultdict(list), defaultdict(list)
    for number in range(ROUNDS):
        turns = [(ours, lambda: by_nodrop()[0]), (theirs, lambda: by_hand(cpu))]
        for samples, measure in turns if number % 2 else turns[::-1]:
            for key, value in measure().items():
                samples[key].append(value)
    print(f"{ROUNDS} rounds of {DURATION_S} s on CPU {cpu}. Medians, and the ratio's 95% interval:")
    drawn = np.random.default_rng(1).integers(ROUNDS, size=(2000, ROUNDS))
    for key in theirs:
        own, hand = np.array(ours[key]), np.array(theirs[key])
        ratio = np.median(own) / np.median(hand)
        ratios = np.median(own[drawn], axis=1) / np.median(hand[drawn], axis=1)
        low, high = np.percentile(ratios, [2.5, 97.5])
        judged = f"target {TARGET:.0%} off: {verdict(abs(ratio - 1) <= TARGET)}"
        times = f"nodrop {np.median(own):7.1f} us, by hand {np.median(hand):7.1f} us"
        print(f"{' '.join(key):12} {times}: {ratio:.3f} ({low:.2f} to {high:.2f}); {judged}")
