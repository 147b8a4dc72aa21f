"""Accuracy, honesty and CPU time of PLRsearch, in 30-minute soaks of simulated SUTs."""

import argparse
import math
import time
from dataclasses import dataclass

import numpy as np
from _common import MAX_LOAD_PPS, MIN_LOAD_PPS, capacity_pps, verdict
from scipy.optimize import brentq
from scipy.special import log_ndtr

from nodrop_search import plrsearch, simulated

TARGET = 1e-7
EARLY, LATE, TIMED = 40, 145, 150
# Long enough for the timed trial; the first 146 trials are those of a 30-minute soak.
DURATION_S, SOAK_TRIALS = 1867, 146


def knee_rate(load, capacity):
    spread = simulated.KNEE_SPREAD * capacity
    return spread * np.logaddexp(0, (load - capacity) / spread)


def gaussian_rate(load, capacity):
    """The mean overload of a capacity that varies by 1% from moment to moment."""
    deviation = 0.01 * capacity
    z = (load - capacity) / deviation
    density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return max(0, deviation * (density + z * math.exp(log_ndtr(z))))


def stalls_rate(load, capacity):
    mean_frames = simulated.MEAN_STALL_FRAMES * load / capacity
    overflow = mean_frames * math.exp(-simulated.BUFFER_FRAMES / mean_frames)
    return max(0, load - capacity) + simulated.STALLS_PER_S * overflow


def gaussian_knee(load, duration, capacity, rng):
    return rng.poisson(duration * gaussian_rate(load, capacity))


SMOOTH = {"knee": ("knee", knee_rate), "gaussian knee": (gaussian_knee, gaussian_rate)}


@dataclass
class Soak:
    truth_pps: float
    steps: list
    """The result after each trial."""
    cpu_s: np.ndarray
    """What each estimate took."""

    def error(self, trials):
        return self.steps[trials - 1].estimate_pps / self.truth_pps - 1

    def covers(self, trials, margin=0.0):
        step = self.steps[trials - 1]
        return step.lower_pps * (1 - margin) <= self.truth_pps <= step.upper_pps * (1 + margin)

    def fits(self, trials):
        return self.steps[trials - 1].model_fits


def soak(model, rate, seed):
    capacity = capacity_pps(seed)
    steps, clock = [], [time.process_time()]

    def record(step):
        steps.append(step)
        clock.append(time.process_time())

    plrsearch(
        simulated.SimulatedSut(model, capacity, seed),
        target_loss_ratio=TARGET,
        duration_s=DURATION_S,
        min_load_pps=MIN_LOAD_PPS,
        max_load_pps=MAX_LOAD_PPS,
        on_progress=record,
    )
    truth_pps = brentq(lambda load: rate(load, capacity) / load - TARGET, capacity / 10, capacity)
    return Soak(truth_pps, steps, np.diff(clock))


def count(soaks, holds):
    return f"{sum(map(holds, soaks))} of {len(soaks)}"


def describe(soaks, trials):
    width = np.median(
        [s.steps[trials - 1].upper_pps / s.steps[trials - 1].lower_pps for s in soaks]
    )
    print(
        f"  after {trials} trials: covers the truth in {count(soaks, lambda s: s.covers(trials))}, "
        f"model fits in {count(soaks, lambda s: s.fits(trials))}, median width {width - 1:.2%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30, help="for each of the three SUTs")
    seeds = range(parser.parse_args().seeds)
    timed = []
    for name, (model, rate) in SMOOTH.items():
        timed += (soaks := [soak(model, rate, seed) for seed in seeds])
        print(name)
        for trials, target in ((EARLY, 0.1), (LATE, 0.03)):
            describe(soaks, trials)
            rms = 100 * math.sqrt(np.mean([s.error(trials) ** 2 for s in soaks]))
            print(f"    RMS error, % {verdict(rms, target)}", flush=True)

    timed += (soaks := [soak("stalls", stalls_rate, seed) for seed in seeds])
    print("stalls")
    for trials in (EARLY, LATE):
        describe(soaks, trials)
        print(f"    median error {np.median([s.error(trials) for s in soaks]):+.1%}")
    wrong = count(
        soaks, lambda s: any(s.fits(n) and not s.covers(n, 0.05) for n in range(EARLY, TIMED + 1))
    )
    print(f"  confidently wrong after any trial from the {EARLY}th: {wrong}")

    estimate_ms = 1000 * np.median([s.cpu_s[TIMED - 1] for s in timed])
    print(f"CPU ms of the estimate at {TIMED} trials, median {verdict(estimate_ms, 100)}")
    soaks_s = [s.cpu_s[:SOAK_TRIALS].sum() for s in timed]
    print(f"CPU s of a soak, median {np.median(soaks_s):.1f}, slowest {verdict(max(soaks_s), 10)}")


if __name__ == "__main__":
    main()
