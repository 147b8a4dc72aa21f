"""Finds the most that the tester can offer: where asking for more brings no more.

Falling short is no proof of that. A busy machine takes a share of every load, and TRex's short
trials seem to last longer than they do.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from nodrop.procedures.bench import Bench
from nodrop.procedures.loads import Loads, falls_short
from nodrop_results import Trial

_TRIAL_S = 0.1
_TRIES = 3
_GROWTH = 4
# Four times the load must bring this much more, or the tester is at its ceiling.
_MORE = 1.1
MIN_SHARE = 0.001


def find_ceiling(bench: Bench, load_pps: float) -> Loads:
    """Returns the bench's loads, capped at the tester's ceiling. It tries from `load_pps` up."""
    loads = bench.loads
    most_pps = flat_out_pps = 0.0
    while True:
        load_pps = min(load_pps * _GROWTH, loads.max_pps)
        offered_pps = max(trial.sent_pps for trial in _try(bench, load_pps))
        if not falls_short(offered_pps, loads.max_pps):
            return loads
        # Some testers send less when they are asked for far too much.
        if offered_pps * _MORE > most_pps:
            flat_out_pps = load_pps
        rose, most_pps = offered_pps > most_pps * _MORE, max(most_pps, offered_pps)
        if not rose or load_pps == loads.max_pps:
            break

    below = _try(bench, most_pps / 2)
    share = 1.0
    if falls_short(below[-1].sent_pps, most_pps / 2):
        shares = [trial.sent_pps / trial.load_pps for trial in below]
        share = max(MIN_SHARE, median(shares))
        loads = replace(loads, offered_share=max(MIN_SHARE, min(shares)))
    if not falls_short(most_pps / share, loads.max_pps):
        return loads
    flat_out_pps = max(flat_out_pps, most_pps / share)
    return replace(loads.capped(most_pps / share, "tester"), flat_out_pps=flat_out_pps)


def raise_ceiling(loads: Loads, flat_out: Sequence[Trial]) -> Loads:
    """Later trials may get more out of the tester, on a machine that is no longer as busy."""
    offered_pps = median(trial.sent_pps for trial in flat_out)
    if not loads.flat_out_pps or not falls_short(loads.max_pps, offered_pps):
        return loads
    return replace(loads, max_pps=min(offered_pps, loads.flat_out_pps))


def _try(bench: Bench, load_pps: float) -> list[Trial]:
    """Repeats a trial until the tester offers the load, since one may have met a stall."""
    trials = []
    for _ in range(_TRIES):
        trials.append(bench.trial(load_pps, _TRIAL_S, "ceiling"))
        if not falls_short(trials[-1].sent_pps, load_pps):
            break
    return trials
