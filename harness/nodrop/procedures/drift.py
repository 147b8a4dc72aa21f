"""Watches the DUT's speed through a result, with pairs of trials at the maximum load.

Two trials in a row tell a level that lasts from the luck of one trial. MRR's own trials serve for
most of the pairs, so watching costs little time.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from nodrop.procedures.bench import Bench
from nodrop.procedures.ceiling import raise_ceiling
from nodrop.procedures.limits import saturates
from nodrop_results import Trial

_PAIRS = 5
_MIN_TRIALS = 4
# The median distance between two normal samples, in deviations.
_PAIR_DISTANCE = 0.954
# Luck alone puts the slowest and the fastest level up to about this many deviations apart.
_LUCKY_SPREAD = 2
# A drift of this many widths of the search is worth a warning.
_UNSTEADY_WIDTHS = 3


@dataclass(frozen=True)
class Speeds:
    slowest_pps: float
    fastest_pps: float
    """A speed counts as the slowest or the fastest only if it lasted for two trials."""
    noise: float
    """The relative deviation of single trials."""

    @property
    def drift(self) -> float:
        spread = max(0, 1 - self.slowest_pps / self.fastest_pps)
        return math.sqrt(max(0, spread**2 - (_LUCKY_SPREAD * self.noise) ** 2))

    def is_unsteady(self, width: float) -> bool:
        return self.drift > _UNSTEADY_WIDTHS * width


def flat_out_trial(bench: Bench, purpose: str) -> Trial:
    return bench.trial(bench.loads.top_pps, bench.settings.flat_out_trial_s, purpose)


def seen_speeds(trials: Sequence[Trial]) -> Speeds | None:
    """Reads trials at the maximum load, in order. Returns None if they hide the DUT's speed."""
    saturated_pps = [trial.forwarded_pps for trial in trials if saturates(trial)]
    if len(trials) < _MIN_TRIALS or len(saturated_pps) < 2 or not median(saturated_pps):
        return None
    # Where the DUT kept up, a low rate is the tester's: the DUT may have been as fast as usual.
    rates_pps = [
        trial.forwarded_pps if saturates(trial) else max(trial.forwarded_pps, median(saturated_pps))
        for trial in trials
    ]
    pairs = list(pairwise(rates_pps))
    if not (fastest_pps := max(map(min, pairs))):
        return None
    # Only the trials of every other pair are sure to have run one after the other.
    distances = [1 - min(pair) / (max(pair) or 1) for pair in pairs[::2]]
    return Speeds(min(map(max, pairs)), fastest_pps, median(distances) / _PAIR_DISTANCE)


@contextmanager
def watching(bench: Bench, expected_s: float, mrr_trials: int = 0) -> Iterator[None]:
    """`expected_s` is how much trial time the enclosed work usually takes."""
    interval_s = expected_s / (max(_PAIRS, mrr_trials // 2) - 1)
    mrr_left, since_s = mrr_trials, 0.0

    def flat_out(kept_for_end: int = 0) -> Trial:
        nonlocal mrr_left
        if mrr_left <= kept_for_end:
            return flat_out_trial(bench, "watch")
        mrr_left -= 1
        return flat_out_trial(bench, "mrr")

    def before_measuring(duration_s: float) -> None:
        """A result that takes longer than expected gets more pairs, which are not MRR's."""
        nonlocal since_s
        if since_s >= interval_s:
            for _ in range(2):
                flat_out(kept_for_end=2)
            since_s = 0
        since_s += duration_s

    first_pair = [flat_out(), flat_out()]
    bench.loads = raise_ceiling(bench.loads, first_pair)
    bench.before_measuring = before_measuring
    yield
    bench.before_measuring = lambda _: None
    for _ in range(max(2, mrr_left)):
        flat_out()


def speeds_so_far(bench: Bench) -> Speeds | None:
    # On resume, `result.trials` would also have the trials that are still to be replayed.
    return seen_speeds([trial for trial in bench.log.answered if trial.purpose in ("mrr", "watch")])
