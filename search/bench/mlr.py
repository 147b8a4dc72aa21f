"""Trial time and spread of our MLRsearch beside PyPI's MLRsearch 1.2.1, on simulated SUTs."""

import argparse
import statistics
from dataclasses import dataclass

import MLRsearch as peer
import numpy as np
from _common import MAX_LOAD_PPS, MIN_LOAD_PPS, capacity_pps, verdict
from _further_models import FURTHER_MODELS

from nodrop_search import GOAL_SETS, mlrsearch
from nodrop_search.simulated import MODELS, SimulatedSut

# The goal set, the peer's expansion factor in CSIT, and our target and stretch time ratios.
CASES = [("csit-2022", 4, 0.80, 0.70), ("csit-2026", 2, 0.90, 0.80)]
MAX_SPREAD_RATIO = 1.1


class Timed:
    """A simulated SUT that adds up its trials, with a measure method for the peer."""

    def __init__(self, model, seed):
        self.capacity_pps = capacity_pps(seed)
        self.sut = SimulatedSut(model, self.capacity_pps, seed)
        self.seconds = 0.0

    def __call__(self, load_pps, duration_s):
        self.seconds += duration_s
        return self.sut(load_pps, duration_s)

    def measure(self, intended_duration, intended_load):
        result = self(float(intended_load), intended_duration)
        return peer.MeasurementResult(
            intended_duration, intended_load, offered_count=result.sent, loss_count=result.lost
        )


def ours(sut, goals, hint_pps=None):
    results = mlrsearch(
        sut, goals, min_load_pps=MIN_LOAD_PPS, max_load_pps=MAX_LOAD_PPS, hint_pps=hint_pps
    )
    return [result.throughput_pps or 0.0 for result in results]


def theirs(sut, goals, expansion):
    config = peer.Config()
    config.goals = [
        peer.SearchGoal(
            loss_ratio=goal.loss_ratio,
            exceed_ratio=goal.exceed_ratio,
            relative_width=goal.width,
            final_trial_duration=goal.final_trial_s,
            duration_sum=goal.duration_sum_s,
            expansion_coefficient=expansion,
            initial_trial_duration=goal.shortest_trial_s,
            fail_fast=False,
        )
        for goal in goals
    ]
    config.min_load, config.max_load = MIN_LOAD_PPS, MAX_LOAD_PPS
    config.warmup_duration, config.search_duration_max = 0.0, 1e9
    results = peer.MultipleLossRatioSearch(config).search(sut, debug=lambda _: None)
    return [float(results[goal].conditional_throughput or 0) for goal in config.goals]


@dataclass
class Figures:
    seconds: float
    trials: float
    shares: np.ndarray
    """Throughput as a share of the capacity, or of the maximum load, by seed and goal."""

    @property
    def spread(self):
        return self.shares.std(axis=0)


def run(model, seeds, search):
    suts = [Timed(model, seed) for seed in seeds]
    scale = [[MAX_LOAD_PPS if model == "above" else sut.capacity_pps] for sut in suts]
    shares = np.array([search(sut) for sut in suts]) / scale
    return Figures(
        statistics.mean(sut.seconds for sut in suts),
        statistics.mean(sut.sut.trials_run for sut in suts),
        shares,
    )


def compare(name, model, seeds, goals, expansion):
    """Print one model's row, and return our figures, the peer's, and ours with a hint."""
    our = run(model, seeds, lambda sut: ours(sut, goals))
    their = run(model, seeds, lambda sut: theirs(sut, goals, expansion))

    def with_hint(sut):
        scale = MAX_LOAD_PPS if model == "above" else sut.capacity_pps
        error = np.random.default_rng([1, sut.sut.seed, 0, 1]).uniform(0.99, 1.01)
        return ours(sut, goals, list(np.median(our.shares, axis=0) * scale * error))

    hinted = run(model, seeds, with_hint)
    levels = "".join(
        f"  {a.mean():6.1%} ±{a.std():6.2%} /{b.mean():7.1%} ±{b.std():6.2%}"
        for a, b in zip(our.shares.T, their.shares.T, strict=True)
    )
    print(
        f"{name:12}{our.seconds:6.1f} /{their.seconds:6.1f}{our.seconds / their.seconds:6.2f}"
        f"{hinted.seconds:8.1f}{our.trials:5.0f} /{their.trials:4.0f}{levels}",
        flush=True,
    )
    return our, their, hinted


def summarise(rows):
    """Our time, our spread and our time with a hint, each as a ratio."""
    our_s, their_s, hinted_s = (
        sum(f.seconds for f in column) for column in zip(*rows, strict=True)
    )
    # Below what the width alone causes, a spread only shows where the grid happens to lie.
    floor = 0.005 / 12**0.5
    spread = max((our.spread / np.maximum(their.spread, floor)).max() for our, their, _ in rows)
    slowest = max(our.seconds / their.seconds for our, their, _ in rows)
    return our_s / their_s, slowest, spread, 1 - hinted_s / our_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    # A ratio of two spreads is uncertain by 1 / sqrt(seeds), and the target leaves it 10%.
    parser.add_argument("--seeds", type=int, default=1000, help="a tenth on the further models")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    for name, expansion, target, stretch in CASES:
        goals = GOAL_SETS[name]
        print(f"\n{name}, {len(seeds)} seeds; each pair is ours / MLRsearch 1.2.1")
        print(f"{'model':12}{'seconds':>14}{'ratio':>6}{'hinted':>8}{'trials':>11}  NDR{'':31}PDR")
        time, slowest, spread, saved = summarise(
            [compare(model, model, seeds, goals, expansion) for model in MODELS]
        )
        print(f"total time    {verdict(time, target)}, stretch {verdict(time, stretch)}")
        print(f"slowest model {verdict(slowest, 1)}")
        print(f"worst spread  {verdict(spread, MAX_SPREAD_RATIO)}")
        print(f"a hint within 1% saves a further {saved:.1%}")
        time, slowest, spread, saved = summarise(
            [compare(*item, seeds[::10], goals, expansion) for item in FURTHER_MODELS.items()]
        )
        print(
            f"further models: total time {time:.3f}, slowest {slowest:.3f}, "
            f"worst spread {spread:.3f}, a hint saves {saved:.1%}"
        )


if __name__ == "__main__":
    main()
