"""Trial time and spread of our MLRsearch beside PyPI's MLRsearch 1.2.1, on simulated SUTs."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from _common import capacity_pps, verdict
from _family import KINDS, draw
from _floor import floor
from _further_models import FURTHER_MODELS
from _searching import FIRST_SEED, LEAST_SPREAD, ours, theirs

from nodrop_search import GOAL_SETS
from nodrop_search.simulated import MODELS

TIME_TARGETS = {"csit-2022": 0.80, "csit-2026": 0.88}
SUTS = 100
FIRST_SEEDS = {"csit-2022": 2 * FIRST_SEED, "csit-2026": FIRST_SEED}
SLOWEST_TARGET, SPREAD_TARGET = 1.05, 1.2
NAMED = MODELS | FURTHER_MODELS
RUNS = 3
"""Of each search on each SUT. The spread is between them."""


@dataclass
class Named:
    """A model whose only parameter is its capacity."""

    name: str
    capacity_pps: float

    def lost(self, load_pps, duration_s, rng, clock_s=0.0):
        return NAMED[self.name](load_pps, duration_s, self.capacity_pps, rng)


def run(search, suts, goals):
    """The mean seconds, and for each goal the mean and the spread as shares of the capacity."""
    found = [[search(sut, goals, [seed, n]) for n in range(RUNS)] for seed, sut in suts.items()]
    pps = np.array([[each.pps for each in runs] for runs in found])
    shares = pps / np.array([sut.capacity_pps for sut in suts.values()])[:, None, None]
    seconds = np.mean([[each.seconds for each in runs] for runs in found])
    return seconds, shares.mean(axis=(0, 1)), np.sqrt(shares.var(axis=1, ddof=1).mean(axis=0))


def compare_kind(kind, suts, goals):
    """A line of the table, and the floor, our time, theirs and the ratio of the spreads."""
    our_s, our_mean, our_spread = run(ours, suts, goals)
    their_s, their_mean, their_spread = run(theirs, suts, goals)
    floor_s = np.mean([floor(sut, goals).mean_s for sut in suts.values()])
    spread = max(our_spread / np.maximum(their_spread, LEAST_SPREAD))
    line = f"{kind:12}{floor_s:6.1f}{our_s:8.1f} /{their_s:6.1f}{our_s / their_s:6.2f}{spread:7.2f}"
    for level in zip(our_mean, our_spread, their_mean, their_spread, strict=True):
        line += "  {:6.1%} ±{:6.2%} /{:7.1%} ±{:6.2%}".format(*level)
    return line, (floor_s, our_s, their_s, spread)


def compare(kinds, goals):
    """Prints a row for each kind. Returns the total time, and the worst kinds' time and spread."""
    print(f"{'kind':12}{'floor':>6}{'seconds':>16}{'ratio':>6}{'spread':>7}  NDR{'':30}PDR")
    rows = []
    # The trials' time is simulated, so the kinds can run side by side.
    with ProcessPoolExecutor() as pool:
        for line, row in pool.map(compare_kind, kinds, kinds.values(), repeat(goals)):
            print(line, flush=True)
            rows.append(row)
    floor_s, our_s, their_s, spreads = np.array(rows).T
    over_floor = our_s.sum() / floor_s.sum(), their_s.sum() / floor_s.sum()
    print("times the floor: {:.2f} / {:.2f}".format(*over_floor))
    return our_s.sum() / their_s.sum(), max(our_s / their_s), max(spreads)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suts", type=int, default=SUTS, help="of each kind")
    parser.add_argument("--first-seed", type=int)
    parser.add_argument("--goals", choices=TIME_TARGETS, nargs="+", default=list(TIME_TARGETS))
    parser.add_argument("--named", action="store_true", help="the fixed models, not the family")
    args = parser.parse_args()
    for name in args.goals:
        first = FIRST_SEEDS[name] if args.first_seed is None else args.first_seed
        seeds = range(first, first + args.suts)
        kinds = {kind: {seed: draw(kind, seed) for seed in seeds} for kind in KINDS}
        if args.named:
            kinds = {
                kind: {seed: Named(kind, capacity_pps(seed)) for seed in seeds} for kind in NAMED
            }
        print(f"\n{name}, {len(seeds)} SUTs of each kind; each pair is ours / MLRsearch 1.2.1")
        time, slowest, spread = compare(kinds, GOAL_SETS[name])
        print(f"{name}, total time   {verdict(time, TIME_TARGETS[name])}")
        print(f"{name}, slowest kind {verdict(slowest, SLOWEST_TARGET)}")
        print(f"{name}, worst spread {verdict(spread, SPREAD_TARGET)}")


if __name__ == "__main__":
    main()
