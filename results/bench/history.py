"""What one more night costs `nodrop trend`, with 200 tests and up to 1,000 nights."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jumpavg
import numpy as np
from _made_up import noisy, result, run, verdict

TESTS = 200
NIGHTS = (250, 500, 1000)
MAX_S, MAX_MB = 15, 500


def made_up_history():
    """Each test has outliers and about three changes of level. One in ten is two-banded."""
    rng = np.random.default_rng(0)
    shape = (NIGHTS[-1], TESTS)
    steps = np.where(rng.random(shape) < 0.003, rng.choice([0.9, 0.95, 1.05, 1.1], shape), 1)
    values = noisy(rng, shape) * steps.cumprod(axis=0) * np.where(rng.random(shape) < 0.02, 0.7, 1)
    values[:, ::10] *= rng.choice([0.9, 1], values[:, ::10].shape)
    return values


def store(folder, values, nights):
    for night in nights:
        made = run([result(test, pps) for test, pps in enumerate(values[night])], night)
        (folder / made.id).mkdir()
        (folder / made.id / "run.json").write_text(made.model_dump_json())


def trend(folder):
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    began = time.monotonic()
    command = [Path(sys.executable).with_name("nodrop"), "trend", folder]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    values = made_up_history()
    costs = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stored, nights in zip((0, *NIGHTS), NIGHTS, strict=False):
            store(folder, values, range(stored, nights - 1))
            trend(folder)
            store(folder, values, [nights - 1])
            seconds, cpu_s, megabytes = trend(folder)
            costs.append(cpu_s)
            began = time.process_time()
            jumpavg.classify(values[:nights, 1].tolist())
            their_s = (time.process_time() - began) * TESTS
            print(
                f"night {nights:5,}: {seconds:4.1f} s ({cpu_s:4.1f} s of CPU), {megabytes:3.0f} MB;"
                f" jumpavg, from one series x {TESTS}: {their_s:,.0f} s of CPU",
                flush=True,
            )
    growth, data = costs[-1] / costs[0], NIGHTS[-1] / NIGHTS[0]
    print(f"at most {MAX_S} s and {MAX_MB} MB: {verdict(seconds <= MAX_S and megabytes <= MAX_MB)}")
    print(f"{data:g} times the data costs {growth:.1f} times as much: {verdict(growth <= data)}")


if __name__ == "__main__":
    main()
