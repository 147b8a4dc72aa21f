"""What holds for any measure function, however hostile."""

import math
import random
from dataclasses import replace
from fractions import Fraction

import pytest

from nodrop_search import Goal, Irregular, TrialResult, binary_search, mlrsearch

SEEDS = range(60)
MAX_TRIALS = 5000


def coin(rng, load, duration, visits, limit):
    return 1, rng.choice([0, 0, rng.random(), 10 ** rng.uniform(-9, 0), 1])


def inverted(rng, load, duration, visits, limit):
    return 1, 0.5 * (load < limit)


def lure(rng, load, duration, visits, limit):
    """Every load passes once, and never again."""
    return 1, 1e-3 * (visits > 0)


def tease(rng, load, duration, visits, limit):
    """Every load fails once, and never again."""
    return 1, 0.02 * (visits == 0)


def alternating(rng, load, duration, visits, limit):
    return 1, 0.01 * (visits % 2)


def long_trials_fail(rng, load, duration, visits, limit):
    return 1, 1e-3 * (duration > 1)


def wild_tester(rng, load, duration, visits, limit):
    return rng.choice([0, 0.5, 0.94, 0.96, 1, 1, 1.02]), 0.1 * (load > limit)


def unsteady_tester(rng, load, duration, visits, limit):
    share = rng.uniform(0.955, 1.02)
    return share, max(0, 1 - limit * rng.gauss(1, 0.02) / (load * share))


def weak_tester(rng, load, duration, visits, limit):
    return min(1, limit / load), 0.01 * (rng.random() < 0.1)


SUTS = [
    coin,
    inverted,
    lure,
    tease,
    alternating,
    long_trials_fail,
    wild_tester,
    unsteady_tester,
    weak_tester,
]


class Case:
    """Random goals and limits, and a measure function that keeps its own record."""

    def __init__(self, sut, seed):
        rng = self.rng = random.Random(f"{sut.__name__} {seed}")
        self.sut, self.calls, self.visits = sut, [], {}
        low = 10 ** rng.uniform(1, 6)
        high = low * rng.choice([1, 1.001, 1.5, 100, 1e4])
        self.limits = {"min_load_pps": low, "max_load_pps": high}
        self.limit = low * (high / low) ** rng.uniform(-0.1, 1.1)
        self.overhead = rng.choice([0, 0, 1])
        first = self.random_goal()
        others = [replace(first, loss_ratio=first.loss_ratio + 0.005), self.random_goal(), first]
        self.goals = [first, *others[: rng.randrange(4)]]
        rng.shuffle(self.goals)
        self.hint_pps = rng.choice([None, None, self.limit, 10 ** rng.uniform(-3, 12)])
        self.time_limit_s = rng.choice([None, None, None, 10 ** rng.uniform(-1, 3)])

    def random_goal(self):
        final_s = self.rng.choice([0.2, 1, 30])
        return Goal(
            loss_ratio=self.rng.choice([0, 0, 0.005, 0.1]),
            exceed_ratio=self.rng.choice([0, 0.2, 0.5, 0.7]),
            final_trial_s=final_s,
            duration_sum_s=final_s * self.rng.choice([0.5, 1, 2, 5]),
            width=self.rng.choice([1e-9, 0.005, 0.005, 0.02, 0.6]),
        )

    def __call__(self, load, duration):
        assert self.limits["min_load_pps"] <= load <= self.limits["max_load_pps"]
        assert len(self.calls) < MAX_TRIALS
        visits = self.visits[load] = self.visits.get(load, -1) + 1
        share, loss = self.sut(self.rng, load, duration, visits, self.limit)
        sent = math.ceil(load * duration * share)
        effective_s = round(duration * (1 + self.overhead * self.rng.uniform(-0.5, 2)), 3)
        result = TrialResult(sent, math.ceil(sent * loss), load * share, effective_s)
        self.calls.append((load, duration, result))
        return result

    def search(self):
        options = {"hint_pps": self.hint_pps, "time_limit_s": self.time_limit_s, **self.limits}
        return mlrsearch(self, self.goals, **options)


def verdict(goal, trials):
    """RFC 9971's rule once more, from the trials alone."""
    sums = dict.fromkeys([(bad, full) for bad in (0, 1) for full in (0, 1)], 0)
    for duration, result in trials:
        bad = Fraction(result.lost, result.sent) > Fraction(str(goal.loss_ratio))
        sums[bad, duration >= goal.final_trial_s] += Fraction(str(result.effective_duration_s))
    exceed = Fraction(str(goal.exceed_ratio))
    bad_s = sums[1, 1] + max(0, sums[1, 0] - sums[0, 0] * exceed / (1 - exceed))
    whole_s = max(Fraction(str(goal.duration_sum_s)), sums[0, 1] + bad_s)
    if bad_s > exceed * whole_s:
        return "upper"
    return "lower" if whole_s - sums[0, 1] <= exceed * whole_s else None


def check(case, found):
    assert [(t.load_pps, t.duration_s, t.result) for t in found.trials] == case.calls
    by_load = {}
    for load, duration, result in case.calls:
        if result.offered_pps >= 0.95 * load:
            by_load.setdefault(load, []).append((duration, result))
    verdicts = {load: verdict(found.goal, trials) for load, trials in by_load.items()}
    upper = min((load for load in verdicts if verdicts[load] == "upper"), default=None)
    passed = [load for load in verdicts if verdicts[load] == "lower"]
    lower = max((load for load in passed if load < (upper or math.inf)), default=None)
    assert (found.lower_load_pps, found.upper_load_pps) == (lower, upper)

    assert found.regular == bool(lower and upper and (upper - lower) / upper <= found.goal.width)
    match found.reason:
        case Irregular.max_load_passes:
            assert lower == case.limits["max_load_pps"]
        case Irregular.min_load_fails:
            assert upper == case.limits["min_load_pps"]
        case Irregular.tester_ceiling:
            assert any(not t.counted and t.load_pps > (lower or 0) for t in found.trials)
        case Irregular.time_limit:
            assert case.time_limit_s
    if lower:
        offered = [r.offered_pps for load in by_load if load <= lower for _, r in by_load[load]]
        assert 0.9 * lower <= found.lower_pps <= min(max(offered), found.upper_pps or math.inf)
        least_pps = found.lower_pps * (1 - found.goal.loss_ratio) * (1 - 1e-15)
        assert least_pps <= found.throughput_pps <= found.lower_pps
    else:
        assert found.lower_pps is found.throughput_pps is None
    if case.time_limit_s and case.calls:
        *earlier, (_, last_s, _) = case.calls
        spent_s = sum(result.effective_duration_s for *_, result in earlier)
        assert spent_s + last_s <= case.time_limit_s + 1e-6


@pytest.mark.parametrize("sut", SUTS)
@pytest.mark.slow
def test_mlrsearch_ends_within_the_limits_with_bounds_that_follow_from_its_trials(sut):
    for seed in SEEDS:
        case = Case(sut, seed)
        results = case.search()
        assert [found.goal for found in results] == case.goals
        for found in results:
            check(case, found)


@pytest.mark.parametrize("sut", SUTS)
def test_binary_search_ends_within_the_limits_with_bounds_that_follow_from_its_trials(sut):
    for seed in SEEDS:
        case = Case(sut, seed)
        found = binary_search(case, case.goals[0], time_limit_s=case.time_limit_s, **case.limits)
        check(case, found)


@pytest.mark.parametrize("sut", [coin, unsteady_tester, weak_tester])
def test_a_laxer_goal_never_has_a_lower_bound_below_a_stricter_one(sut):
    compared = 0
    for seed in range(80):
        case = Case(sut, seed)
        case.goals = [Goal(loss_ratio, 0.5, 0.2, 1, 0.02) for loss_ratio in (0, 0.005)]
        ndr, pdr = case.search()
        if ndr.lower_pps:
            compared += 1
            assert pdr.lower_pps >= ndr.lower_pps
            assert pdr.throughput_pps >= ndr.throughput_pps * 0.995 * (1 - 1e-15)
    assert compared > 15


@pytest.mark.parametrize("sut", [coin, wild_tester])
def test_the_same_results_bring_the_same_trials(sut):
    for seed in range(10):
        first, second = Case(sut, seed), Case(sut, seed)
        assert first.search() == second.search()
