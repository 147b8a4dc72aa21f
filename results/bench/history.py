"""What one more night costs `nodrop trend`, with 200 tests and up to 1,000 nights."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jumpavg
import numpy as np
from _made_up import noisy, result, run, search_result, verdict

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


def store(folder, values, nights, args):
    make = search_result if args.ndrpdr else result
    for night in nights:
        results = [make(test, pps) for test, pps in enumerate(values[night].tolist())]
        for number, batch in enumerate(zip(results) if args.run_per_test else [results]):
            place = folder / f"{night}-{number}"
            place.mkdir()
            (place / "run.json").write_text(run(batch, night).model_dump_json(exclude_none=True))


def trend(folder):
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    began = time.monotonic()
    command = [Path(sys.executable).with_name("nodrop"), "trend", folder]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ndrpdr", action="store_true", help="five series a test, not one")
    parser.add_argument("--run-per-test", action="store_true", help="as suites store them")
    args = parser.parse_args()
    values = made_up_history()
    series = TESTS * (5 if args.ndrpdr else 1)
    costs = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stored, nights in zip((0, *NIGHTS), NIGHTS, strict=False):
            store(folder, values, range(stored, nights - 1), args)
            trend(folder)
            store(folder, values, [nights - 1], args)
            seconds, cpu_s, megabytes = trend(folder)
            costs.append(cpu_s)
            began = time.process_time()
            jumpavg.classify(values[:nights, 1].tolist())
            their_s = (time.process_time() - began) * series
            print(
                f"night {nights:5,}: {seconds:4.1f} s ({cpu_s:4.1f} s of CPU), {megabytes:3.0f} MB;"
                f" jumpavg, from one series x {series}: {their_s:,.0f} s of CPU",
                flush=True,
            )
    growth, data = costs[-1] / costs[0], NIGHTS[-1] / NIGHTS[0]
    print(f"at most {MAX_S} s and {MAX_MB} MB: {verdict(seconds <= MAX_S and megabytes <= MAX_MB)}")
    print(f"{data:g} times the data costs {growth:.1f} times as much: {verdict(growth <= data)}")


if __name__ == "__main__":
    main()
