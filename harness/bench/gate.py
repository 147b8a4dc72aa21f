"""`nodrop gate` on real frames: a build against itself, and against a slower one.

The slower build is the forwarder with more cycles to burn on each frame. How many makes a given
drop is worked out for each gate from what a frame cost in the last, since that cost wanders. The
mean change that the gates measured shows what the drop really was.
"""

import argparse
import math
import statistics
import tempfile
from collections import Counter

from _common import verdict

import nodrop


def cycles_per_frame(run):
    """Of the run's first DUT."""
    first = run.results[0].dut
    return statistics.median(each.cycles_per_frame for each in run.results if each.dut == first)


def run_gates(args, drop, count, out):
    """How many gates had each outcome."""
    baseline = f"forwarder:burn={args.burn}"
    run = nodrop.measure("mrr", dut=baseline, repeat=3, quick=True, out=out)
    print(f"A drop of {drop:g}% from {baseline}", flush=True)
    outcomes, times_s, changes, weights = Counter(), [], [], []
    for number in range(1, count + 1):
        flags = {"tolerance": args.tolerance, "time_limit": args.time_limit}
        burn = args.burn + round(cycles_per_frame(run) * drop / (100 - drop))
        found = nodrop.gate(baseline, f"forwarder:burn={burn}", out=out, **flags)
        run, judgement = found.run, found.rows[0].judgement
        outcomes[found.outcome] += 1
        times_s.append(found.elapsed_s)
        if judgement.change is not None:
            changes.append(judgement.change)
            weights.append(found.rows[0].candidate.starts)
        print(
            f"  {number:2} burn={burn:<5} {found.outcome:9} {judgement.change_text:>6} "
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
        help="in percent, and 0 for a build against itself. Default: 0 and 6",
    )
    parser.add_argument("--burn", type=int, default=100, help="the baseline's cycles a frame")
    parser.add_argument("--tolerance", default="3%")
    parser.add_argument("--time-limit", default="2min")
    args = parser.parse_args()
    count = args.gates

    with tempfile.TemporaryDirectory() as out:
        for drop in args.drop or (0, 6):
            outcomes = run_gates(args, drop, count, out)
            found = f"{outcomes['pass']} of {count} pass and {outcomes['worse']} are worse"
            if drop == 0:
                is_met = outcomes["worse"] <= 0.05 * count and outcomes["pass"] >= 0.85 * count
                print(f"With no drop, {found}; target 85% pass, 5% worse: {verdict(is_met)}")
            elif drop == 6:
                is_met = outcomes["worse"] >= 0.95 * count
                print(f"With a drop of 6%, {found}; target 95% worse: {verdict(is_met)}")


if __name__ == "__main__":
    main()
