"""False and missed verdicts of `nodrop compare`, beside jumpavg 0.4.2 as CSIT's gate uses it."""

import jumpavg
import numpy as np
from _made_up import noisy, result, run, verdict

from nodrop_results import compare

SEEDS = range(1000)
STARTS = 5
TRIALS = 10
TRIAL_NOISE = 0.002


def ours(baseline, candidate):
    sides = (
        run(
            [result(test, np.median(start)) for test, starts in enumerate(side) for start in starts]
        )
        for side in (baseline, candidate)
    )
    return compare(*([side] for side in sides)).fails()


def theirs(baseline, candidate):
    """Each side's trials are one indivisible group, and two groups mean a change."""
    for before, after in zip(baseline, candidate, strict=True):
        groups = jumpavg.classify([before.ravel().tolist(), after.ravel().tolist()])
        if groups[-1].comment == "regression":
            return True
    return False


def share_failing(gate, tests, drop):
    failed = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        trials = noisy(rng, (2, tests, STARTS, 1)) * rng.normal(
            1, TRIAL_NOISE, (2, tests, STARTS, TRIALS)
        )
        trials[1, 0] *= 1 - drop
        failed += gate(*trials)
    return failed / len(SEEDS)


def main():
    print(f"Seeds that exit 1, with {STARTS} starts a side and 1% noise between starts")
    for name, tests, drop, target, met in (
        ("a build with itself, 20 tests", 20, 0, "at most 5%", lambda share: share <= 0.05),
        ("a build with itself, 1 test", 1, 0, "", None),
        ("a 3% drop, 1 test", 1, 0.03, "at least 90%", lambda share: share >= 0.9),
        ("a 3% drop in 1 of 20 tests", 20, 0.03, "", None),
    ):
        our, their = (share_failing(gate, tests, drop) for gate in (ours, theirs))
        note = f"{target}: {verdict(met(our))}" if met else ""
        print(f"  {name:32} ours {our:6.1%}  jumpavg {their:6.1%}  {note}", flush=True)


if __name__ == "__main__":
    main()
