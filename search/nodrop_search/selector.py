"""Chooses the next trial of an MLRsearch."""

import math

from nodrop_search.goal import Goal
from nodrop_search.ledger import Ledger, is_narrow


class Selector:
    def __init__(self, ledger: Ledger, hints_pps: dict[Goal, float]) -> None:
        self._ledger = ledger
        self._hints_pps = hints_pps

    def next_trial(self) -> tuple[float, float] | None:
        limits = self._ledger.limits
        for goal in self._ledger.tallies:
            bounds = self._ledger.bounds(goal)
            if bounds.settled:
                continue
            low, high = bounds.lower or limits.min_load_pps, bounds.ceiling or bounds.upper
            hint = self._hints_pps.get(goal, 0.0)
            if low < hint < (high or limits.max_load_pps):
                load = hint
            elif high is None:
                load = limits.max_load_pps
            else:
                load = low if is_narrow(goal, low, high) else math.sqrt(low * high)
            return float(load), goal.final_trial_s
        return None
