"""What a search looks for (RFC 9971, Search Goal)."""

from dataclasses import dataclass

from nodrop_search.numeric import require_positive, require_ratio

# Closer loads than this differ by less than one frame of any real trial.
_MIN_WIDTH = 1e-9


@dataclass(frozen=True)
class Goal:
    loss_ratio: float
    """A trial that loses more than this share of its frames is bad."""
    exceed_ratio: float
    """The share of trial time that may be bad at a load that passes."""
    final_trial_s: float
    """Only trials at least this long can make a load pass."""
    duration_sum_s: float
    """The trial time to which the exceed ratio applies."""
    width: float
    """The largest (upper - lower) / upper of a regular result."""
    initial_trial_s: float | None = None
    """The shortest trial to use; by default 1 s, or the final duration if that is less."""

    def __post_init__(self) -> None:
        require_ratio(loss_ratio=self.loss_ratio, exceed_ratio=self.exceed_ratio, width=self.width)
        require_positive(final_trial_s=self.final_trial_s, duration_sum_s=self.duration_sum_s)
        if self.width < _MIN_WIDTH:
            raise ValueError(f"width must be at least {_MIN_WIDTH}, not {self.width!r}")
        if self.initial_trial_s is not None:
            require_positive(initial_trial_s=self.initial_trial_s)
            if self.initial_trial_s > self.final_trial_s:
                raise ValueError(
                    f"initial_trial_s ({self.initial_trial_s}) must not be above "
                    f"final_trial_s ({self.final_trial_s})"
                )

    @property
    def shortest_trial_s(self) -> float:
        return self.initial_trial_s or min(1.0, self.final_trial_s)


GOAL_SETS: dict[str, tuple[Goal, ...]] = {
    "rfc2544": (Goal(0.0, 0.0, final_trial_s=60.0, duration_sum_s=60.0, width=0.005),),
    "tst009": (Goal(0.0, 0.5, final_trial_s=60.0, duration_sum_s=120.0, width=0.005),),
    "csit-2022": tuple(
        Goal(loss_ratio, 0.0, final_trial_s=30.0, duration_sum_s=30.0, width=0.005)
        for loss_ratio in (0.0, 0.005)
    ),
    "csit-2026": tuple(
        Goal(loss_ratio, 0.5, final_trial_s=1.0, duration_sum_s=21.0, width=0.005)
        for loss_ratio in (0.0, 0.005)
    ),
}
