"""What earlier results save a suite of 3 sizes and 5 starts, and what they do to its figures."""

import argparse
from dataclasses import replace

import numpy as np
from _common import verdict
from _family import KINDS, draw
from _floor import floor
from _searching import FIRST_SEED, ours

from nodrop_results import Summary
from nodrop_results.metrics import Sample
from nodrop_search import GOAL_SETS

FLOOR_TARGET = 1.25
GOALS = ("csit-2022", "csit-2026")
STARTS = 5
# The capacity at each frame size, as a share of that at the smallest.
SIZES = (1, 0.85, 0.4)
# The deviation of the capacity from one start of the DUT to the next.
RESTART_NOISE = 0.01
NOISY_KINDS = ("wide-knee", "jitter", "dips", "stalls", "mixed")
WRONG_BY = (-0.2, -0.02, 0.02, 0.2)


def scaled(sut, share):
    return replace(sut, capacity_pps=sut.capacity_pps * share)


def suite(sut, goals, seed, last_night):
    """Runs in the harness's order. Returns the seconds, and the hints left for each size.

    With None for `last_night`, nothing steers.
    """
    rng, known, newest, seconds = np.random.default_rng(seed), dict(last_night or {}), {}, 0
    for start in range(STARTS):
        for size, share in enumerate(SIZES):
            hints = {} if last_night is None else known.get(size, newest)
            started = scaled(sut, share * rng.normal(1, RESTART_NOISE))
            found = ours(started, goals, [*seed, start, size], **hints)
            known[size] = newest = found.hints
            seconds += found.seconds
    return seconds, known


def time_suites(name, seeds):
    goals = GOAL_SETS[name]
    print(
        f"{'seconds':12}{'bare':>7}{'floor':>7}{'unsteered':>10}{'1st night':>10}{'2nd night':>10}"
    )
    rows = []
    for kind in KINDS:
        row = []
        for seed in seeds:
            sut = draw(kind, seed)
            floors_s = STARTS * np.sum([floor(scaled(sut, x), goals) for x in SIZES], axis=0)
            plain_s, _ = suite(sut, goals, [seed, 0], None)
            first_s, hints = suite(sut, goals, [seed, 0], {})
            row.append([*floors_s, plain_s, first_s, suite(sut, goals, [seed, 1], hints)[0]])
        rows.append(np.mean(row, axis=0))
        cells = "{:7.0f}{:7.0f}{:10.0f}{:10.0f}{:10.0f}".format(*rows[-1])
        print(f"{kind:12}{cells}  {rows[-1][-1] / rows[-1][1]:.2f} times the floor", flush=True)
    bare_s, floor_s, plain_s, first_s, second_s = np.sum(rows, axis=0)
    print(f"{name} over the floor, unsteered    {plain_s / floor_s:.3f}")
    print(f"{name} over the floor, first night  {verdict(first_s / floor_s, FLOOR_TARGET)}")
    print(f"{name} over the floor, second night {verdict(second_s / floor_s, FLOOR_TARGET)}")
    print(f"{name} over the bare floor, second night {second_s / bare_s:.3f}")


def covers(starts, truth_pps, goal):
    samples = [Sample(found.pps[0], "dut", resolution=goal.width) for found in starts]
    low, high = Summary(samples).interval
    return low is None or low <= truth_pps <= (high or np.inf)


def check_figures(goals, seeds):
    """The DUT is the same at every start, so only the search's own noise is in the interval."""
    covered, wrong = [], []
    for kind, seed in ((kind, seed) for kind in NOISY_KINDS for seed in seeds):
        sut = draw(kind, seed)
        plain = [ours(sut, goals, [seed, 0, n]) for n in range(3 * STARTS)]
        steered = [plain[0]]
        for n in range(2 * STARTS):
            steered.append(ours(sut, goals, [seed, 1, n], **steered[-1].hints))
        ndr_pps = np.array([found.pps[0] for found in plain])
        for group in (slice(STARTS), slice(STARTS, 2 * STARTS)):
            truth_pps = np.exp(np.log(np.delete(ndr_pps, group).clip(1)).mean())
            covered.append([covers(x[group], truth_pps, goals[0]) for x in (plain, steered[1:])])

        # These hints are wrong by a share that no change of the flat-out rate gives away.
        usual_pps = np.median([found.pps for found in plain], axis=0).clip(1)
        for n, unhinted in enumerate(plain[:2]):
            hints = [list(usual_pps * (1 + error)) for error in WRONG_BY]
            hinted = [ours(sut, goals, [seed, 0, n], hint_pps=each) for each in hints]
            wrong.append([(x.seconds, x.pps[0] / sut.capacity_pps) for x in (unhinted, *hinted)])

    print(
        "NDR's 95% interval holds the mean of 10 other, unsteered starts: unsteered {:.0%}, "
        "steered {:.0%}, of {}".format(*np.mean(covered, axis=0), len(covered))
    )
    seconds, shares = np.array(wrong).T
    for error, hinted_s, hinted in zip(WRONG_BY, seconds[1:], shares[1:], strict=True):
        time, shifts = hinted_s.sum() / seconds[0].sum(), hinted - shares[0]
        print(
            f"a hint wrong by {error:+4.0%}: {time:.2f} of the time; NDR moves by "
            f"{shifts.mean():+.2%} ±{2 * shifts.std() / len(shifts) ** 0.5:.2%} of the capacity"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suts", type=int, default=1, help="of each kind; twice that of the noisy")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--goals", choices=GOALS, nargs="+", default=GOALS)
    args = parser.parse_args()
    for name in args.goals:
        print(f"\n{name}, {args.suts} SUTs of each kind")
        time_suites(name, range(args.first_seed, args.first_seed + args.suts))
    for name in args.goals:
        print(f"\n{name}, {2 * args.suts} SUTs of each noisy kind", flush=True)
        check_figures(GOAL_SETS[name], range(args.first_seed, args.first_seed + 2 * args.suts))


if __name__ == "__main__":
    main()
