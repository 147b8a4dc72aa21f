"""Picks a load between one that seems to pass and one that seems to fail."""

import math
from collections.abc import Sequence

from nodrop_search.forecast import by_forwarding_rate, by_overload, by_tail
from nodrop_search.goal import Goal
from nodrop_search.grid import Grid
from nodrop_search.leaning import Leaning

# A hint is tried, then the loads around it, before it is given up.
_HINT_FACTORS = (1, 1.005, 0.995, 1.01, 0.99, 1.02, 0.98)
# How far a SUT's capacity commonly wanders between trials.
_WANDER = 0.03
_LEAP_GROWTH = 3
# A full trial that fails, by chance, beside one that passes ends the search at once; a leap must
# be bisected with many more. So full trials go down by single steps for a while.
_FULL_TRIAL_MISS, _FULL_TRIAL_PATIENCE = 0.6, 3


class Scout:
    """`low` and `high` are grid points, or just outside the grid where there is no such load."""

    def __init__(self, goal: Goal, grid: Grid, hint_pps: float | None) -> None:
        self._goal = goal
        self._grid = grid
        self.stride = max(1, grid.steps(goal.width))
        """How many points apart this goal's bounds may lie."""
        self._hinted = [round(grid.position(hint_pps * f)) for f in _HINT_FACTORS if hint_pps]

    def with_short_trials(self, low: int, high: int, failing: Sequence[Leaning]) -> int:
        hinted = [point for point in self._hinted if low < point < high]
        if not failing:
            return hinted[0] if hinted else high - 1
        point = math.floor(by_overload(self._grid, failing))
        if hinted and not min(self._hinted) <= point <= max(self._hinted):
            return hinted[0]

        # Loads that failed although a forwarding rate said that they would pass.
        promised = max(by_forwarding_rate(self._grid, at) for at in failing)
        misses = sum(at.point <= promised for at in failing)
        tail = by_tail(self._grid, failing) if misses else None
        if tail is not None and tail < point:
            point = min(math.floor(tail), high - self.stride)
            return point if point > low else low + (high - low) // 3
        if point >= high - (leap := self._leap(misses - 1)):
            return self._leap_down(low, high, leap)
        if point >= low or low < self._grid.first:
            # Just above the forecast first: a loss refines it, and a pass refutes it.
            return point + self.stride
        wander = max(self.stride, self._grid.steps(_WANDER))
        return min((low + high) // 2, low + wander if low - point <= wander else high)

    def with_longer_trials(
        self, low: int, high: int, failing: Sequence[Leaning], duration_s: float
    ) -> int:
        """For when a trial this long has failed where a shorter one passed."""
        final_s = self._goal.final_trial_s
        alike = [at for at in failing if at.longest_bad_s >= duration_s] or failing
        misses = sum(
            _FULL_TRIAL_MISS if at.longest_bad_s >= final_s else 1
            for at in failing
            if at.point <= alike[-1].point
        )
        leap = self._leap(misses - (_FULL_TRIAL_PATIENCE if duration_s >= final_s else 2))
        point = math.floor(by_overload(self._grid, alike))
        if point >= high - leap:
            return self._leap_down(low, high, leap)
        if point > low or low < self._grid.first:
            return point
        return min((low + high) // 2, low + max(self.stride, low - point))

    def _leap(self, misses: float) -> int:
        return self.stride * max(1, math.floor(math.pow(_LEAP_GROWTH, min(misses, 40))))

    def _leap_down(self, low: int, high: int, leap: int) -> int:
        return high - leap if low < self._grid.first else max(high - leap, (low + high) // 2)
