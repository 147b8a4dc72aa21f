"""Where the frames lost so far put a goal's bound, as a position on the grid.

A forecast only steers trials: it proves nothing.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from nodrop_search.goal import Goal
from nodrop_search.grid import Grid
from nodrop_search.trial import Trial

# A trial that loses more than this may be in a collapse, and says little of the capacity.
_SLIGHT = 0.1
# A loss that grows more slowly than this share of the overload gives no usable slope.
_MIN_SLOPE = 0.02
# The power of the loss that is linear in the load is 1 above a sharp bend, and nears 0 in a tail.
_POWERS = (1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.06)
# These are in steps: a smaller loss is no overload, and a buffer or a line must explain each loss
# this well.
_STRAY_LOSS, _TOLERANCE = 0.01, 0.1
# Small bursts lie on a flat line by chance. A SUT that is overloaded for long loses more steeply.
_LEAST_LINE_SLOPE = 0.3


class Loss(NamedTuple):
    """A trial that lost frames, in steps of the grid."""

    position: float
    steps: float
    """How far its forwarding rate lies below its load."""
    duration_s: float
    is_slight: bool

    @classmethod
    def of(cls, grid: Grid, trial: Trial) -> "Loss":
        position, ratio = grid.position(trial.load_pps), trial.result.lost / trial.result.sent
        steps = position - grid.position(trial.load_pps * (1 - ratio))
        return cls(position, steps, trial.duration_s, ratio < _SLIGHT)

    @property
    def forwarded(self) -> float:
        return self.position - self.steps


def allowed_steps(grid: Grid, goal: Goal) -> float:
    return -math.log1p(-goal.loss_ratio) / grid.step


def by_curve(losses: Sequence[Loss], allowed: float) -> float:
    """Extends the losses at up to three loads, the nearest to the bound first, to what is allowed.

    One load is exact for a SUT that forwards its capacity under any overload, and two for one
    that forwards steadily less or more. The third shows the bend of a knee.
    """
    near = losses[0]
    if len(losses) < 2 or _slope(near, losses[1], 1) <= _MIN_SLOPE * min(1, near.steps):
        return near.forwarded + allowed
    power = 1.0
    if len(losses) > 2 and rises(losses[:3], 1.001):
        low, middle, high = sorted(losses[:3])
        power = min(
            _POWERS, key=lambda p: abs(math.log(_slope(low, middle, p) / _slope(middle, high, p)))
        )
    rise = math.pow(allowed, power) - math.pow(near.steps, power)
    return near.position + rise / _slope(near, losses[1], power)


def rises(losses: Sequence[Loss], least_factor: float) -> bool:
    """Whether each loss is more than that many times the one at the load below."""
    return all(low.steps * least_factor < high.steps for low, high in pairwise(sorted(losses)))


def _slope(one: Loss, other: Loss, power: float) -> float:
    rise = math.pow(other.steps, power) - math.pow(one.steps, power)
    return rise / (other.position - one.position)


class Buffer(NamedTuple):
    """A SUT whose forwarding rate is its capacity + its buffer / the trial's duration."""

    capacity: float
    buffer_s: float
    """Both are shares of the rate at the grid's anchor: they add up as rates, and not as steps."""
    step: float

    @classmethod
    def fit(
        cls, losses: Sequence[Loss], lossless: float, stride: int, step: float
    ) -> "Buffer | None":
        """None unless a buffer explains the losses. `lossless` is the highest load with none."""
        ranked = sorted(losses)
        overloads = [loss for loss in ranked if loss.steps >= _STRAY_LOSS]
        if len({loss.duration_s for loss in overloads}) < 2:
            return None
        short = min(overloads, key=lambda loss: loss.duration_s)
        long = max(overloads, key=lambda loss: loss.duration_s)
        longer = (loss for loss in ranked if loss.duration_s > short.duration_s)
        gains = ranked[-1].forwarded > short.forwarded + stride
        if gains and all(x.steps < short.steps and round(x.position) > lossless for x in longer):
            return None  # a lower load forwards less in a trial of any length
        short_rate, long_rate = (math.exp(step * loss.forwarded) for loss in (short, long))
        buffer_s = (short_rate - long_rate) / (1 / short.duration_s - 1 / long.duration_s)
        buffer = cls(long_rate - buffer_s / long.duration_s, buffer_s, step)
        if buffer_s < 0 or buffer.capacity <= 0:
            return None
        explains_all = all(
            abs(buffer.forwarded(loss.duration_s) - loss.forwarded)
            <= _TOLERANCE * min(1, loss.steps)
            for loss in ranked
            if loss.position <= short.position + 2 * stride
        )
        return buffer if explains_all else None

    def forwarded(self, duration_s: float) -> float:
        return math.log(self.capacity + self.buffer_s / duration_s) / self.step


def by_line(losses: Sequence[Loss], allowed: float) -> float | None:
    """The forecast of losses at three loads or more, if they are too much in line to be chance."""
    if len({round(loss.position) for loss in losses}) < 3:
        return None
    low, *others, high = sorted(losses)
    slope = _slope(low, high, 1)
    if slope < _LEAST_LINE_SLOPE or any(
        abs(low.steps + slope * (loss.position - low.position) - loss.steps) > _TOLERANCE
        for loss in others
    ):
        return None
    return by_curve([low, high], allowed)
