"""Ends a search whose DUT will not hold still, and says what its trials saw."""

from collections.abc import Sequence

from nodrop.procedures.bench import Bench
from nodrop.procedures.drift import speeds_so_far
from nodrop.procedures.goals import SearchSettings
from nodrop.procedures.limits import limit_of_upper_bound
from nodrop_results import Trial
from nodrop_results.run import Throughput
from nodrop_search import Goal

# These are multiples of a search's usual time. A speed that changes with every trial shows no
# drift, and gets the longer time.
_MOST_TIME_IF_DRIFTING = 1.5
_MOST_TIME = 3


class EarlyStop:
    """Decides when one search has gone on for long enough, unless `--time-limit` does."""

    def __init__(self, bench: Bench, settings: SearchSettings, goals: Sequence[Goal]) -> None:
        self.has_ended = False
        self._bench, self._goals = bench, goals
        self._first = len(bench.log.answered)
        self._usual_s = len(goals) * settings.usual_search_s()
        has_own_limit = settings.time_limit_s and not settings.precision
        self._may_give_up = settings.may_give_up and not has_own_limit

    @property
    def _trials(self) -> list[Trial]:
        answered, names = self._bench.log.answered[self._first :], self._bench.goal_streams
        return [trial.of_streams(names) for trial in answered if trial.purpose == "search"]

    @property
    def spent_s(self) -> float:
        return sum(trial.duration_s for trial in self._trials)

    def should_stop(self) -> bool:
        spent = self.spent_s / self._usual_s
        if not self._may_give_up or spent < _MOST_TIME_IF_DRIFTING:
            return False
        speeds = speeds_so_far(self._bench)
        drifts = speeds and speeds.is_unsteady(self._goals[0].width)
        # A search that is long but has seen no contradiction is only working its way down.
        self.has_ended = bool(drifts or spent >= _MOST_TIME) and any(
            _contradict(goal, self._trials) for goal in self._goals
        )
        return self.has_ended

    def seen(self, goal: Goal) -> Throughput | None:
        """Finds the load that best parts the good trials from the bad. The bounds span both."""
        good, bad = _sort(goal, self._trials)
        if not (good and bad):
            return None

        def misplaced_s(cut: Trial) -> float:
            """Weighted as the goal does: with no exceed ratio, no bad trial may lie below."""
            bad_s = sum(t.duration_s for t in bad if t.sent_pps <= cut.sent_pps)
            good_s = sum(t.duration_s for t in good if t.sent_pps > cut.sent_pps)
            return (1 - goal.exceed_ratio) * bad_s + goal.exceed_ratio * good_s

        best = min(reversed(good), key=misplaced_s)
        above = [trial for trial in bad if trial.sent_pps >= best.sent_pps] or bad[-1:]
        nearest = [trial for trial in above if trial.load_pps == above[0].load_pps]
        return Throughput(
            pps=best.forwarded_pps,
            lower_pps=min(best.sent_pps, bad[0].sent_pps),
            upper_pps=max(good[-1].sent_pps, above[0].sent_pps),
            regular=False,
            estimated=True,
            reason="the same loads both passed and failed, so the search ended with that range",
            **vars(limit_of_upper_bound(self._bench.loads, goal, nearest)),
        )


def _sort(goal: Goal, trials: Sequence[Trial]) -> tuple[list[Trial], list[Trial]]:
    """Returns the good trials and the bad, by rising load. A short trial is never a good one."""
    ranked = sorted(trials, key=lambda trial: trial.sent_pps)
    passed = [trial for trial in ranked if trial.loss_ratio <= goal.loss_ratio]
    return (
        [trial for trial in passed if trial.duration_s >= goal.final_trial_s],
        [trial for trial in ranked if trial.loss_ratio > goal.loss_ratio],
    )


def _contradict(goal: Goal, trials: Sequence[Trial]) -> bool:
    good, bad = _sort(goal, trials)
    return bool(good and bad) and bad[0].sent_pps <= good[-1].sent_pps
