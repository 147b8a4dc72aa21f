"""Where the frames lost at failing loads put a goal's bound, as a position on the grid.

Each function takes those loads in rising order. A forecast only steers trials: it proves nothing.
"""

import math
from collections.abc import Sequence

from nodrop_search.grid import Grid
from nodrop_search.leaning import Leaning

# Loss that grows this much faster than the overload is a collapse, and not noise.
_COLLAPSE_SLOPE = 1.2
# The tail of a knee: two small loss ratios, one clearly above the other.
_TAIL_NEAR_LOSS, _TAIL_FAR_LOSS, _TAIL_RISE = 0.02, 0.1, 1.3


def by_forwarding_rate(grid: Grid, at: Leaning) -> float:
    """Exact for a SUT that forwards its capacity under any overload."""
    return grid.position(at.bad[0].load_pps * (1 - at.loss_ratio) / (1 - at.goal.loss_ratio))


def by_overload(grid: Grid, failing: Sequence[Leaning]) -> float:
    """The same, or a secant where the SUT forwards less the more it is offered."""
    near, *others = failing
    forecast = by_forwarding_rate(grid, near)
    if others:
        far = others[0]
        start, end = (grid.position(at.bad[0].load_pps) for at in (near, far))
        slope = 1 + (forecast - by_forwarding_rate(grid, far)) / (end - start)
        if slope > _COLLAPSE_SLOPE:
            return start - (start - forecast) / slope
    return forecast


def by_tail(grid: Grid, failing: Sequence[Leaning]) -> float | None:
    """For a soft knee, whose loss falls exponentially. None if the trials do not look like one."""
    rates = [by_forwarding_rate(grid, at) for at in failing[:3]]
    if len(failing) < 2 or rates != sorted(rates):
        return None
    near, far = failing[:2]
    if near.loss_ratio > _TAIL_NEAR_LOSS or not (
        near.loss_ratio * _TAIL_RISE < far.loss_ratio < _TAIL_FAR_LOSS
    ):
        return None
    slope = math.log(far.loss_ratio / near.loss_ratio) / (far.point - near.point)
    # Half of the trials lose nothing where the mean loss is ln 2 frames.
    target = max(near.goal.loss_ratio, math.log(2) / near.bad[0].result.sent)
    return near.point - math.log(near.loss_ratio / target) / slope
