"""`nodrop gate` on real frames: a build against itself, against a slower one, and ever less slow.

The slower build is the forwarder with more cycles to burn on each frame. How many makes a given
drop is worked out from what a frame costs just before, and the gates then show what the drop was.
"""

import argparse
import math
import statistics
import tempfile
from collections import Counter

import nodrop

SMALLER_DROPS = (5, 4, 3, 2, 1)
SEEN = 0.95


def cycles_per_frame(burn, out):
    run = nodrop.measure("mrr", dut=f"forwarder:burn={burn}", repeat=5, quick=True, out=out)
    return statistics.median(result.cycles_per_frame for result in run.results)


def run_gates(args, drop, count, out):
    """How many gates had each outcome."""
    extra = round(cycles_per_frame(args.burn, out) * drop / (100 - drop)) if drop else 0
    duts = [f"forwarder:burn={args.burn + cycles}" for cycles in (0, extra)]
    print(f"A drop of {drop:g}%: {duts[0]} against {duts[1]}", flush=True)
    outcomes, times_s, changes, weights = Counter(), [], [], []
    for number in range(1, count + 1):
        flags = {"tolerance": args.tolerance, "time_limit": args.time_limit}
        found = nodrop.gate(*duts, out=out, **flags)
        judgement = found.rows[0].judgement
        outcomes[found.outcome] += 1
        times_s.append(found.elapsed_s)
        if judgement.change is not None:
            changes.append(judgement.change)
            weights.append(found.rows[0].candidate.starts)
        print(
            f"  {number:2} {found.outcome:9} {judgement.change_text:>6} "
            f"{judgement.interval_text:16} {found.elapsed_s:4.0f} s  {judgement.note}",
            flush=True,
        )
    mean = statistics.fmean(changes, weights) if changes else math.nan
    print(
        f"  {outcomes['pass']} pass, {outcomes['worse']} worse, {outcomes['undecided']} undecided. "
        f"Mean change {mean:+.1%}. Median {statistics.median(times_s):.0f} s, "
        f"longest {max(times_s):.0f} s",
        flush=True,
    )
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, default=20, help="for each drop")
    parser.add_argument(
        "--drop",
        type=float,
        action="append",
        help="in percent, and 0 for a build against itself. Default: 0, 6, and then smaller ones",
    )
    parser.add_argument("--burn", type=int, default=100, help="the baseline's cycles a frame")
    parser.add_argument("--tolerance", default="3%")
    parser.add_argument("--time-limit", default="2min")
    args = parser.parse_args()
    count = args.gates

    with tempfile.TemporaryDirectory() as out:
        smallest = None
        for drop in args.drop or (0, 6, *SMALLER_DROPS):
            outcomes = run_gates(args, drop, count, out)
            seen = outcomes["worse"] >= SEEN * count
            if drop == 0:
                met = outcomes["worse"] <= 0.05 * count and outcomes["pass"] >= 0.85 * count
                print(f"  Target, at most 5% worse and 85% pass: {'met' if met else 'MISSED'}")
            elif drop == 6:
                print(f"  Target, 95% worse: {'met' if seen else 'MISSED'}")
            if drop and seen:
                smallest = min(drop, smallest or drop)
            elif drop and not args.drop:
                break
    print(
        f"The smallest drop that 95% of the gates saw: {f'{smallest:g}%' if smallest else 'none'}"
    )


if __name__ == "__main__":
    main()
