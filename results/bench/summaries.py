"""How often a summary's 95% interval covers the truth, on a machine whose speed wanders.

A frame costs between 160 and 300 cycles. The cost holds for a random time and is then drawn anew,
and each start has 2% of luck of its own. A start's figure is the median over its time.
"""

import argparse

import numpy as np
from _made_up import verdict

from nodrop_results import Summary
from nodrop_results.metrics import Sample

HZ = 2e9
CYCLES = (160, 300)
TRUTH_PPS = HZ / np.sqrt(np.prod(CYCLES))
LUCK = 0.02
STARTS = (3, 5, 10, 20)
# The seconds of a start, the mean life of a level, and the tester's ceiling.
CASES = {
    "no level outlasts a second": (12, 0.001, np.inf),
    "ndrpdr, levels last 60 s": (150, 60, np.inf),
    "the same, a fifth of the starts capped": (150, 60, 10.3e6),
    "mrr, levels last 3 s": (12, 3, np.inf),
    "mrr, levels last 15 s": (12, 15, np.inf),
    "mrr, levels last 60 s": (12, 60, np.inf),
}


def rates_pps(rng, starts, start_s, level_s):
    seconds = starts * start_s
    levels = HZ / np.exp(rng.uniform(*np.log(CYCLES), seconds))
    changes = rng.random(seconds) < -np.expm1(-1 / level_s)
    speeds = levels[np.cumsum(changes) - changes[0]].reshape(starts, start_s)
    return np.median(speeds, axis=1) * rng.lognormal(0, LUCK, starts)


def coverage(seeds, starts, start_s, level_s, ceiling_pps):
    covered = 0
    for seed in seeds:
        rates = rates_pps(np.random.default_rng([seed, starts]), starts, start_s, level_s)
        samples = [
            Sample(pps, "dut") if pps < ceiling_pps else Sample(ceiling_pps, "tester")
            for pps in rates
        ]
        low, high = Summary(samples).interval
        covered += (low or 0) <= TRUTH_PPS <= (high or np.inf)
    return covered / len(seeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument(
        "--first-seed", type=int, default=10_000, help="those below were for tuning"
    )
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    print(f"Intervals that cover the truth, with {STARTS} starts (target: 93 to 98%)")
    for name, case in CASES.items():
        shares = [coverage(seeds, starts, *case) for starts in STARTS]
        cells = "".join(f"{share:8.1%}" for share in shares)
        print(f"  {name:40}{cells}  {verdict(0.93 <= min(shares) <= max(shares) <= 0.98)}")


if __name__ == "__main__":
    main()
