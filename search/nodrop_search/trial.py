"""One load for one duration, and the limits that bind every trial."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from nodrop_search.numeric import exact, require_not_negative, require_positive, require_ratio

# A tester sends whole frames, and rounds once in each direction.
_ROUNDING_FRAMES = 2
# A search waits for effective durations to add up, so vanishing ones would never let it end.
_MIN_EFFECTIVE_SHARE = 0.01


@dataclass(frozen=True)
class TrialResult:
    """What a measure function returns. Counts are totals over all directions."""

    sent: int
    lost: int
    """Frames that were sent and did not return. Unsent frames are not lost."""
    offered_pps: float | None = None
    """The rate really sent; by default, sent / duration."""
    effective_duration_s: float | None = None
    """The time that the trial counts for, say with overheads; by default, its duration."""

    def __post_init__(self) -> None:
        require_not_negative(sent=self.sent, lost=self.lost)
        if self.lost > self.sent:
            raise ValueError(f"lost ({self.lost}) must not be above sent ({self.sent})")
        if self.offered_pps is not None:
            require_not_negative(offered_pps=self.offered_pps)
        if self.effective_duration_s is not None:
            require_positive(effective_duration_s=self.effective_duration_s)

    @cached_property
    def loss_ratio(self) -> Fraction:
        """Exact. A trial that sent nothing forwarded nothing, so its ratio is 1."""
        return exact(self.lost) / exact(self.sent) if self.sent else Fraction(1)


Measure = Callable[[float, float], TrialResult]
"""Runs one trial: `measure(load_pps, duration_s)`."""


@dataclass(frozen=True)
class Trial:
    """A trial as a search recorded it."""

    load_pps: float
    duration_s: float
    result: TrialResult
    counted: bool = True
    """False where the tester fell short of the load, or a retry took the trial's place."""

    @property
    def offered_pps(self) -> float:
        sent = self.result.sent
        if not sent:
            return 0.0
        if self.result.offered_pps is not None:
            return float(self.result.offered_pps)
        if abs(sent - self.load_pps * self.duration_s) < _ROUNDING_FRAMES:
            return self.load_pps
        return float(sent / self.duration_s)

    @property
    def forwarded_pps(self) -> float:
        return self.offered_pps * float(1 - self.result.loss_ratio)

    @property
    def effective_s(self) -> Fraction:
        return exact(self.result.effective_duration_s or self.duration_s)


@dataclass(frozen=True)
class Limits:
    min_load_pps: float
    max_load_pps: float
    shortfall_tolerance: float

    def __post_init__(self) -> None:
        require_positive(min_load_pps=self.min_load_pps, max_load_pps=self.max_load_pps)
        require_ratio(shortfall_tolerance=self.shortfall_tolerance)
        if self.min_load_pps > self.max_load_pps:
            raise ValueError(
                f"min_load_pps ({self.min_load_pps}) must not be above "
                f"max_load_pps ({self.max_load_pps})"
            )

    def clamp(self, load_pps: float) -> float:
        return float(min(max(load_pps, self.min_load_pps), self.max_load_pps))

    def reaches(self, trial: Trial, load_pps: float) -> bool:
        """Whether the tester, in this trial, came within the tolerance of a load."""
        return trial.offered_pps >= load_pps * (1 - self.shortfall_tolerance)

    def run(self, measure: Measure, load_pps: float, duration_s: float) -> Trial:
        result = measure(load_pps, duration_s)
        if not isinstance(result, TrialResult):
            raise TypeError(f"the measure function must return a TrialResult, not {result!r}")
        trial = Trial(load_pps, duration_s, result)
        if trial.effective_s < duration_s * _MIN_EFFECTIVE_SHARE:
            raise ValueError(
                f"effective_duration_s ({result.effective_duration_s}) is below "
                f"{_MIN_EFFECTIVE_SHARE:.0%} of the trial's {duration_s} s; is it in seconds?"
            )
        return Trial(load_pps, duration_s, result, counted=self.reaches(trial, load_pps))
