"""Which way the loads tried so far lean for one goal, long before they are decided."""

from dataclasses import dataclass, field
from statistics import median_low

from nodrop_search.classification import is_bad
from nodrop_search.goal import Goal
from nodrop_search.trial import Trial


@dataclass
class Leaning:
    """The counted trials at one load."""

    goal: Goal
    point: int
    good: list[Trial] = field(default_factory=list)
    bad: list[Trial] = field(default_factory=list)
    margin_s: float = 0.0
    """Below 0 while the share of bad time is above the exceed ratio."""
    longest_good_s: float = 0.0
    longest_bad_s: float = 0.0
    loss_ratio: float = 0.0
    """That of a typical bad trial, if there is one."""

    def add(self, trial: Trial) -> None:
        if is_bad(self.goal, trial.result):
            self.bad.append(trial)
            self.margin_s -= (1 - self.goal.exceed_ratio) * trial.duration_s
            self.longest_bad_s = max(self.longest_bad_s, trial.duration_s)
            self.loss_ratio = median_low(t.result.lost / t.result.sent for t in self.bad)
        else:
            self.good.append(trial)
            self.margin_s += self.goal.exceed_ratio * trial.duration_s
            self.longest_good_s = max(self.longest_good_s, trial.duration_s)
        # A tie must stay a tie, whatever the rounding.
        self.margin_s = round(self.margin_s, 9)

    @property
    def lead(self) -> int:
        """By how many trials one outcome is ahead of the other."""
        return abs(len(self.good) - len(self.bad))

    @property
    def mixed(self) -> bool:
        return bool(self.good and self.bad)


def split(leanings: list[Leaning]) -> int:
    """How many of these loads, in rising order, pass: the cut that contradicts the least time."""
    best, best_s, total_s = 0, 0.0, 0.0
    for count, leaning in enumerate(leanings, 1):
        total_s = round(total_s + leaning.margin_s, 9)
        if total_s >= best_s:
            best, best_s = count, total_s
    return best
