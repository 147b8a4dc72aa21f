"""The next trial for one goal of an MLRsearch.

Deciding a load is dear, and a single short trial is cheap. So short trials scout for two
neighbouring loads that lean opposite ways, and only those two are measured until they are decided.
Once the trials disagree with each other, chances take the place of forecasts.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

from nodrop_search.belief import FEW_FRAMES, Belief, Evidence
from nodrop_search.classification import is_bad
from nodrop_search.forecast import Buffer, Loss, allowed_steps, by_curve, by_line, rises
from nodrop_search.goal import Goal
from nodrop_search.grid import Grid
from nodrop_search.leaning import Leaning, split
from nodrop_search.logbook import Bounds, Logbook
from nodrop_search.race import Race
from nodrop_search.scouting import Scout
from nodrop_search.trial import Trial

# On a steady SUT a loss is not much less than that at a lower load, and the forecast lies within
# this many strides of the bounds.
_STEADY_RISE, _FORECAST_STRIDES = 0.9, 1.5
# A loss that is less than this many times another shows no way down to the bound.
_ALIKE = 1.5
# The two ends of a bracket take turns until each has had this many trials.
_TURNS = 3
# A buffer is small if it moves the bound of a short trial by fewer steps than this.
_SMALL_BUFFER = 0.3
# A pair with this chance of being the bounds is measured without further thought.
_LIKELY = 0.7
# A burst may well be this many times the worst so far.
_BURST_MARGIN = 5
# Among loads closer than this, chance alone decides which pass, and bisection is as good as any.
_FINEST_RACE = 1e-4
# A SUT on which this many loads have been tried fits no hypothesis, and is bisected too.
_MOST_LOADS = 64
# Past this many times the cost of plain bisection, forecasts have failed and bisection takes over.
_PATIENCE = 3


class Pursuit:
    def __init__(self, goal: Goal, logbook: Logbook, grid: Grid, hint_pps: float | None) -> None:
        self.goal = goal
        self._logbook = logbook
        self._grid = grid
        self._stride = max(1, grid.steps(goal.width))
        self._allowed = allowed_steps(grid, goal)
        self._hint = grid.position(hint_pps) if hint_pps else None
        self._scout = Scout(grid, self._stride, self._hint)
        self._leanings: dict[int, Leaning] = {}
        self._evidence: Evidence | None = None
        evidence = partial(Evidence, goal, grid, self._stride, hint=self._hint)
        self._evidence_around = lru_cache(maxsize=4)(evidence)
        self._is_noisy = False
        self._pair: tuple[int, int] | None = None
        """The likely bounds, for as long as every trial bears them out."""
        short_s, final_s = goal.shortest_trial_s, goal.final_trial_s
        middle = [s for s in (final_s / 10, final_s * 3 / 10) if s >= 2 * short_s]
        self._durations_s = sorted({short_s, *middle, final_s})
        bisections = math.log2(2 + (grid.last - grid.first) / self._stride)
        self._budget_s = _PATIENCE * bisections * max(final_s, goal.duration_sum_s)

    def add(self, trial: Trial) -> None:
        point = self._grid.point(trial.load_pps)
        self._leanings.setdefault(point, Leaning(self.goal, self._grid, point)).add(trial)
        if self._pair and point != self._pair[is_bad(self.goal, trial.result)]:
            self._pair = None

    def next_trial(self, bounds: Bounds) -> tuple[float, float]:
        grid, top_pps = self._grid, bounds.ceiling or bounds.upper
        floor = grid.point(bounds.lower) if bounds.lower else grid.first - 1
        roof = grid.point(top_pps) if top_pps else grid.last + 1
        if self._budget_s > 0:
            point, duration_s = self._choose(floor, roof, bool(bounds.ceiling))
        else:
            point, duration_s = (floor + roof) // 2, self.goal.final_trial_s
        self._budget_s -= duration_s
        return grid.load_pps(min(max(point, floor + 1), roof - 1)), float(duration_s)

    def _choose(self, floor: int, roof: int, roof_is_ceiling: bool) -> tuple[int, float]:
        """A point between the decided loads `floor` and `roof`, and a duration."""
        grid, short_s = self._grid, self._durations_s[0]
        tried = [self._leanings[point] for point in sorted(self._leanings)]
        undecided = [at for at in tried if floor < at.point < roof]
        cut = split(undecided)
        high = undecided[cut].point if cut < len(undecided) else roof
        low = max((at.point for at in undecided[:cut] if at.good), default=floor)

        if roof_is_ceiling and high == roof:
            narrow = self._stride + grid.steps(self._logbook.limits.shortfall_tolerance)
            if high - low <= (narrow if low >= grid.first else 1):
                return low, self.goal.final_trial_s
            return max(self._below_ceiling(low, high, narrow), low + 1), short_s

        if self._pair and (ends := [point for point in self._pair if floor < point < roof]):
            lower = self._pair[0]
            return max(ends, key=lambda end: self._needs(end)[end > lower]), self.goal.final_trial_s
        if not self._is_noisy and (trial := self._past_buffer(tried, floor, roof)):
            return trial
        if self._is_noisy and (point := self._along_full_trials(floor, roof)) is not None:
            return point, self.goal.final_trial_s

        is_narrow = high - low <= (self._stride if grid.first <= low and high <= grid.last else 1)
        if self._disagree(tried) or (is_narrow and self._is_erratic(low, high)):
            self._is_noisy = True
        if self._is_noisy and (self.goal.width < _FINEST_RACE or len(tried) > _MOST_LOADS):
            return (floor + roof) // 2, self.goal.final_trial_s
        if self._is_noisy and (is_narrow or high <= max(low, self._wall(tried)) + self._stride):
            return self._race(tried, floor, high, roof)
        if is_narrow:
            return self._confirm([at for at in undecided if at.point in (low, high)], high)
        point = high - 1
        if (forecast := self._forecast(high)) is not None:
            above = [at.losses[0].steps for at in tried if at.point >= high and at.losses]
            alike = sum(steps < _ALIKE * above[0] for steps in above)
            point = self._scout.between(low, high, forecast, alike, self._is_noisy)
            if high - self._stride <= point <= forecast and not self._is_noisy:
                # It is expected to pass, and to be the lower bound.
                return min(point, high - 1), self._screening_s or short_s
        return min(max(point, low + 1), high - 1), short_s

    def _forecast(self, high: int) -> float | None:
        """From the typical loss at each load where most trials lose, the nearest first."""
        typical = [
            at.losses[(len(at.losses) - 1) // 2]
            for at in self._leanings.values()
            if 2 * len(at.losses) > len(at.trials)
        ]
        typical.sort(key=lambda loss: (abs(round(loss.position) - high), loss.position))
        return by_curve(typical, self._allowed) if typical else None

    @property
    def _losses(self) -> list[Loss]:
        return [loss for at in self._leanings.values() for loss in at.losses]

    def _disagree(self, tried: Sequence[Leaning]) -> bool:
        """Whether chance has a part in which trials are bad."""
        passed = max((at.point for at in tried if at.good), default=-math.inf)
        failed = next((at for at in tried if at.bad), None)
        if not failed or passed == -math.inf:
            return False
        return failed.point <= passed or (
            not self.goal.loss_ratio and failed.bad[0].result.lost < FEW_FRAMES
        )

    def _is_erratic(self, low: int, high: int) -> bool:
        """Whether the losses just above a narrow bracket are not those of one steady curve."""
        near = [loss for loss in self._losses if loss.position > high - 0.5 and loss.is_slight]
        if self.goal.exceed_ratio or not near or (forecast := self._forecast(high)) is None:
            return False
        slack = _FORECAST_STRIDES * self._stride
        return not (rises(near, _STEADY_RISE) and low - slack < forecast < high + slack)

    def _past_buffer(
        self, tried: Sequence[Leaning], floor: int, roof: int
    ) -> tuple[int, float] | None:
        """If a buffer explains why longer trials fail where short ones pass, the trial to run."""
        lossless = max(
            (at.point for at in tried if len(at.losses) < len(at.trials)), default=-math.inf
        )
        if not (buffer := Buffer.fit(self._losses, lossless, self._stride, self._grid.step)):
            return None

        def fails(point: int, duration_s: float) -> bool:
            return point > buffer.forwarded(duration_s) + self._allowed

        if any(fails(at.point, t.duration_s) for at in tried for t in at.good):
            return None
        if not all(fails(at.point, t.duration_s) for at in tried for t in at.bad):
            return None
        final_s = self.goal.final_trial_s
        low = min(math.floor(buffer.forwarded(final_s) + self._allowed), roof - self._stride)
        if low > floor or floor < self._grid.first:
            # The tail of a knee looks like a small buffer, until a lower load loses too.
            screening_s = self._durations_s[min(1, len(self._durations_s) - 1)]
            is_small = buffer.forwarded(screening_s) - buffer.forwarded(final_s) < _SMALL_BUFFER
            is_new = low not in self._leanings and not self.goal.loss_ratio
            return low, screening_s if is_small and is_new else final_s
        high = min(floor + self._stride, roof - 1)
        return high, self._to_fail_s(high, [s for s in self._durations_s if fails(high, s)])

    def _along_full_trials(self, floor: int, roof: int) -> int | None:
        """The point to try on a SUT that tires in a long trial, as when its clock is throttled.

        Short trials pass far above its bound, but the losses of the full ones lead straight there.
        """
        if self.goal.exceed_ratio:
            return None
        losses = [loss for loss in self._losses if loss.duration_s >= self.goal.final_trial_s]
        if (bound := by_line(losses, self._allowed)) is None:
            return None
        if not floor < bound + self._stride or roof <= math.floor(bound):
            return None
        low = min(math.floor(bound), roof - self._stride)
        return low if low > floor else floor + self._stride

    def _race(
        self, tried: Sequence[Leaning], floor: int, high: int, roof: int
    ) -> tuple[int, float]:
        if not (self._evidence and self._evidence.covers(high)):
            self._evidence = self._evidence_around(high)
        belief = self._evidence.belief(tried, self._wall(tried))
        undecided = [at.point for at in tried if floor < at.point < roof]
        race = Race(belief, floor, roof, undecided, self._needs)
        durations_s = self._safe_durations_s(belief)
        if not self.goal.exceed_ratio:
            point, duration_s = race.without_excuses(durations_s, floor >= self._grid.first)
            if duration_s == self.goal.final_trial_s:
                point = self._scout.without_creeping(point, floor, roof)
            return point, duration_s
        if not (pair := race.best_pair()):
            return race.most_telling(durations_s)
        if pair.success > _LIKELY:
            self._pair = pair.low, pair.high
        return pair.doubtful, self.goal.final_trial_s

    def _safe_durations_s(self, belief: Belief) -> list[float]:
        """One burst in a short trial may lose enough to fail a laxer goal, far below its bound."""
        if not belief.expects_bursts:
            return self._durations_s
        passed = max((at.point for at in self._leanings.values() if at.good), default=-math.inf)
        bursts = (loss for loss in self._losses if loss.position < passed + 0.5)
        worst = max((loss.steps * loss.duration_s for loss in bursts), default=0)
        laxest = max(allowed_steps(self._grid, goal) for goal in self._logbook.tallies)
        safe_s = [s for s in self._durations_s[:-2] if not 0 < laxest * s < _BURST_MARGIN * worst]
        return safe_s + self._durations_s[-2:]

    def _wall(self, tried: Sequence[Leaning]) -> int:
        """The lowest point at which even the SUT's best forwarding rate so far would be bad."""
        reached = [loss.forwarded + self._allowed for loss in self._losses if loss.is_slight]
        reached += [at.point for at in tried if at.good]
        return math.floor(max(reached, default=self._grid.first - 1)) + 1

    def _needs(self, point: int) -> tuple[int, int]:
        goal = self.goal
        tally = self._logbook.tallies[goal].get(self._grid.load_pps(point))
        good_s, bad_s = (float(tally.good_full_s), float(tally.against_s)) if tally else (0, 0)
        excused_s = goal.exceed_ratio * goal.duration_sum_s
        good = math.ceil((goal.duration_sum_s - excused_s - good_s) / goal.final_trial_s)
        bad = math.floor((excused_s - bad_s) / goal.final_trial_s) + 1
        return max(1, good), max(1, bad)

    def _below_ceiling(self, low: int, high: int, narrow: int) -> int:
        """First what got through when the tester fell short, then a load that should fall short."""
        load_pps = self._grid.load_pps(high)
        best_pps = max(t.forwarded_pps for t in self._logbook.trials if t.load_pps == load_pps)
        point = min(math.floor(self._grid.position(best_pps)), high - narrow)
        if low < max(point, self._grid.first):
            return point
        return low + narrow if low <= point + self._stride else (low + high) // 2

    def _confirm(self, ends: Sequence[Leaning], high: int) -> tuple[int, float]:
        """Measures the ends of a narrow bracket in turn, so that a surprise comes early."""
        end = min(ends, key=lambda at: (min(len(at.trials), _TURNS), at.point == high))
        if end.point == high:
            return high, self._to_fail_s(high, self._durations_s)
        return end.point, self._screening_s or self.goal.final_trial_s

    @property
    def _screening_s(self) -> float | None:
        """A buffer, a knee or a stall may well show in a trial far shorter than a full one."""
        longest_s = max(at.longest_good_s for at in self._leanings.values())
        is_due = len(self._durations_s) > 2 and longest_s < self._durations_s[1]
        return self._durations_s[1] if is_due else None

    def _to_fail_s(self, point: int, durations_s: Sequence[float]) -> float:
        """The shortest of these trials that would make the point an upper bound."""
        goal = self.goal
        tally = self._logbook.tallies[goal].get(self._grid.load_pps(point))
        missing_s = goal.exceed_ratio * goal.duration_sum_s - (tally.against_s if tally else 0)
        return next((s for s in durations_s if s > missing_s), goal.final_trial_s)
