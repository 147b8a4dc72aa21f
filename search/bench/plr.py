"""Accuracy, honesty and CPU time of PLRsearch, in 30-minute soaks of simulated SUTs."""

import argparse
import math
import time
from dataclasses import dataclass

import _stalling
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

    def misleads(self, trials):
        """The model is said to fit, and the truth is over 5% outside the interval."""
        return self.fits(trials) and not self.covers(trials, 0.05)

    def bounds_pps(self, trials):
        step = self.steps[trials - 1]
        return step.lower_pps, step.estimate_pps, step.upper_pps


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
    truth_pps = brentq(lambda load: rate(load, capacity) / load - TARGET, capacity / 20, capacity)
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


def describe_stalls(name, soaks):
    shares = [np.array(s.bounds_pps(LATE)) / s.truth_pps for s in soaks]
    lower, estimate, upper = np.median(shares, axis=0)
    print(
        f"  {name}: covers {count(soaks, lambda s: s.covers(LATE))}, "
        f"fits {sum(s.fits(LATE) for s in soaks)}, "
        f"misleads {sum(s.misleads(LATE) for s in soaks)} "
        f"(too high: {sum(s.misleads(LATE) and s.error(LATE) > 0 for s in soaks)}); "
        f"median estimate / truth {estimate:.2f}, bounds {lower:.2f} to {upper:.2f}",
        flush=True,
    )


def judge_stalls(name, soaks):
    missed = 100 * np.mean([not s.covers(LATE) for s in soaks])
    print(f"    {name}: % of intervals that miss the truth {verdict(missed, 15)}")
    print(f"    {name}: soaks that mislead {verdict(sum(s.misleads(LATE) for s in soaks), 0)}")
    print(f"    covers after {EARLY} trials in {count(soaks, lambda s: s.covers(EARLY))}")
    ever = count(soaks, lambda s: any(s.misleads(n) for n in range(EARLY, TIMED + 1)))
    print(f"    misleads after any trial from the {EARLY}th in {ever}", flush=True)


def knees(seeds):
    for name, (model, rate) in SMOOTH.items():
        yield from (soaks := [soak(model, rate, seed) for seed in seeds])
        print(name)
        for trials, target in ((EARLY, 0.1), (LATE, 0.03)):
            describe(soaks, trials)
            rms = 100 * math.sqrt(np.mean([s.error(trials) ** 2 for s in soaks]))
            print(f"    {name}: RMS error in % after {trials} trials {verdict(rms, target)}")
        for fault, holds in (("miss the truth", Soak.covers), ("do not fit", Soak.fits)):
            share = 100 * np.mean([not holds(s, LATE) for s in soaks])
            print(f"    {name}: % of soaks that {fault} {verdict(share, 10)}", flush=True)


def stalls(seeds):
    yield from (soaks := [soak("stalls", stalls_rate, seed) for seed in seeds])
    print("the simulated SUT that stalls")
    describe_stalls("stalls", soaks)
    judge_stalls("stalls", soaks)


def drawn(title, kinds, seeds):
    print(title)
    soaks = []
    for name, kind in kinds.items():
        # Each kind has seeds of its own, so that no two share their luck.
        own = [seed + 100 * list(_stalling.KINDS).index(name) for seed in seeds]
        suts = {seed: _stalling.draw(kind, seed, capacity_pps(seed), TARGET) for seed in own}
        soaks += [soak(sut, sut.rate, seed) for seed, sut in suts.items()]
        describe_stalls(name, soaks[-len(seeds) :])
    judge_stalls(title, soaks)
    return soaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30, help="a drawn kind gets a third as many")
    parser.add_argument("--only", choices=["knees", "stalls", "tuned", "unseen"])
    options = parser.parse_args()
    seeds, fewer = range(options.seeds), range(math.ceil(options.seeds / 3))
    parts = {
        "knees": lambda: knees(seeds),
        "stalls": lambda: stalls(seeds),
        "tuned": lambda: drawn("drawn, of the kinds tuned on", _stalling.TUNED_ON, fewer),
        "unseen": lambda: drawn("drawn, of other kinds", _stalling.UNSEEN, fewer),
    }
    timed = [s for name, part in parts.items() if options.only in (None, name) for s in part()]

    estimate_ms = 1000 * np.median([s.cpu_s[TIMED - 1] for s in timed])
    print(f"CPU ms of the estimate at {TIMED} trials, median {verdict(estimate_ms, 100)}")
    soaks_s = [s.cpu_s[:SOAK_TRIALS].sum() for s in timed]
    print(f"CPU s of a soak, median {np.median(soaks_s):.1f}, slowest {verdict(max(soaks_s), 10)}")


if __name__ == "__main__":
    main()
