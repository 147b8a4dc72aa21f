"""The error rates of the gate's sequential test, on seeded ratios with 2.8% noise between pairs."""

import argparse
from collections import Counter

import numpy as np
from _made_up import verdict

from nodrop_results.paired import Ratio, judge_ratios

TOLERANCE = 0.03
NOISE = 0.028
NOISES = {
    "bell curve": lambda rng, pairs: rng.normal(0, NOISE, pairs),
    "heavy tails": lambda rng, pairs: rng.standard_t(3, pairs) * NOISE / np.sqrt(3),
}


def gate(logs):
    """The verdict, and how many pairs it took."""
    ratios = []
    for log in logs:
        ratios.append(Ratio(log))
        if (found := judge_ratios(ratios, 1, TOLERANCE, 1).verdict) != "inconclusive":
            return "worse" if found == "worse" else "pass", len(ratios)
    return "undecided", len(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument(
        "--first-seed", type=int, default=10_000, help="those below were for tuning"
    )
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    print('At a tolerance of 3%. Target: "worse" with no drop, and a pass at 3%, in at most 5%')
    for name, pairs in (("bell curve", 20), ("heavy tails", 20), ("bell curve", 100)):
        print(f"{name}, at most {pairs} pairs")
        for drop in (0, 0.015, 0.03, 0.045, 0.06):
            noises = (NOISES[name](np.random.default_rng(seed), pairs) for seed in seeds)
            found = [gate((np.log1p(-drop) + noise).tolist()) for noise in noises]
            counts = Counter(outcome for outcome, _ in found)
            cells = (
                f"{key} {counts[key] / len(seeds):6.1%}" for key in ("pass", "worse", "undecided")
            )
            wrong = {0: "worse", TOLERANCE: "pass"}.get(drop)
            note = verdict(counts[wrong] <= 0.05 * len(seeds)) if wrong else ""
            taken = np.median([count for _, count in found])
            print(f"  drop {drop:4.1%}:", *cells, f"median pairs {taken:3.0f}", note, sep="  ")


if __name__ == "__main__":
    main()
