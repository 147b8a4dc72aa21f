"""Seeded models of SUTs, for tests, benchmarks and demonstrations."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from nodrop_search.numeric import require_not_negative, require_positive, require_ratio
from nodrop_search.trial import TrialResult

Model = Callable[[float, float, float, Generator], float]
"""Frames lost, given the load, the duration, the capacity and the trial's randomness."""

KNEE_SPREAD = 0.005
STALLS_PER_S = 2.0
MEAN_STALL_FRAMES = 1000
BUFFER_FRAMES = 4096
MEAN_LEVEL_TRIALS = 15


def _hard(load: float, duration: float, capacity: float, rng: Generator) -> float:
    return max(0.0, load - capacity) * duration


def _knee(load: float, duration: float, capacity: float, rng: Generator) -> float:
    spread = KNEE_SPREAD * capacity
    return rng.poisson(duration * spread * float(np.logaddexp(0, (load - capacity) / spread)))


def _stalls(load: float, duration: float, capacity: float, rng: Generator) -> float:
    stalls_s = rng.exponential(MEAN_STALL_FRAMES / capacity, rng.poisson(STALLS_PER_S * duration))
    overflow = np.maximum(0, load * stalls_s - BUFFER_FRAMES).sum()
    return _hard(load, duration, capacity, rng) + float(overflow)


def _above(load: float, duration: float, capacity: float, rng: Generator) -> float:
    return 0.0


def _collapse(load: float, duration: float, capacity: float, rng: Generator) -> float:
    return (load - capacity * math.pow(capacity / load, 1.5)) * duration if load > capacity else 0.0


def _cliff(load: float, duration: float, capacity: float, rng: Generator) -> float:
    return (load - 0.3 * capacity) * duration if load > capacity else 0.0


def _jitter(deviation: float) -> Model:
    return lambda load, duration, capacity, rng: _hard(
        load, duration, capacity * rng.normal(1, deviation), rng
    )


MODELS: dict[str, Model] = {
    "hard": _hard,
    "knee": _knee,
    "stalls": _stalls,
    "above": _above,
    "collapse": _collapse,
    "cliff": _cliff,
    "jitter-1": _jitter(0.01),
    "jitter-2": _jitter(0.02),
}


@dataclass
class SimulatedSut:
    """A measure function that takes no time. `model` is a name in MODELS, or a Model."""

    model: str | Model
    capacity_pps: float
    seed: int
    wander: float = 0.0
    """Its capacity holds a level for some trials, up to this share below `capacity_pps`."""
    trials_run: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if isinstance(self.model, str) and self.model not in MODELS:
            raise ValueError(f"no simulated model {self.model!r}; there are {', '.join(MODELS)}")
        require_positive(capacity_pps=self.capacity_pps)
        require_not_negative(seed=self.seed)
        require_ratio(wander=self.wander)

    def __call__(self, load_pps: float, duration_s: float) -> TrialResult:
        lost = self.lost(load_pps, duration_s, self.trials_run)
        self.trials_run += 1
        return TrialResult(sent=self.sent(load_pps, duration_s), lost=lost)

    @staticmethod
    def sent(load_pps: float, duration_s: float) -> int:
        return round(load_pps * duration_s)

    def capacity_at(self, index: int) -> float:
        """In the trial at `index`."""
        if not self.wander:
            return self.capacity_pps
        rng = np.random.default_rng([self.seed, 0, 1])  # no trial's own randomness has this seed
        ends = 0
        while ends <= index:
            ends += int(rng.geometric(1 / MEAN_LEVEL_TRIALS))
            level = math.pow(1 - self.wander, rng.random())
        return self.capacity_pps * level

    def lost(self, load_pps: float, duration_s: float, index: int) -> int:
        """Frames lost by the trial at `index`, whatever trials came before it."""
        model = MODELS[self.model] if isinstance(self.model, str) else self.model
        rng = np.random.default_rng([self.seed, index])
        lost = model(load_pps, duration_s, self.capacity_at(index), rng)
        return min(math.ceil(lost), self.sent(load_pps, duration_s))
