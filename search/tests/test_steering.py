"""How MLRsearch picks its loads: on SUTs that are no sharp bend, with hints, and in a replay."""

import math
from dataclasses import replace

import pytest

from nodrop_search import GOAL_SETS, TrialResult, mlrsearch
from nodrop_search.simulated import SimulatedSut

CSIT, STRICT = GOAL_SETS["csit-2026"], GOAL_SETS["csit-2022"]


def gains(load, duration, capacity, rng):
    """It forwards up to 30% more under overload than it does without loss."""
    excess = max(0, load / capacity - 1)
    return (excess + 0.3 * math.expm1(-excess * 0.8 / 0.3)) * capacity * duration


def buffer_of(buffer_s):
    return lambda load, duration, capacity, rng: max(
        0, (load - capacity) * duration - buffer_s * capacity
    )


buffers = buffer_of(0.05)


def throttles(load, duration, capacity, rng):
    """Its clock drops by a fifth, eight seconds into each trial."""
    fast_s = min(duration, 8)
    return max(0, load - capacity) * fast_s + max(0, load - 0.8 * capacity) * (duration - fast_s)


def wide_knee(load, duration, capacity, rng):
    spread = 0.03 * capacity
    return rng.poisson(duration * spread * math.log1p(math.exp((load - capacity) / spread)))


def asked(found):
    return [(trial.load_pps, trial.duration_s) for trial in found.trials]


def seconds(found):
    return sum(trial.duration_s for trial in found.trials)


def test_a_sut_that_gains_under_overload_is_found_in_few_trials(limits):
    ndr, pdr = mlrsearch(SimulatedSut(gains, 8e6, 0), CSIT, **limits)
    assert ndr.lower_pps <= 8e6 < ndr.upper_pps < pdr.lower_pps
    assert seconds(ndr) <= 4 * 11 + 7


@pytest.mark.parametrize("buffer_s", [0.01, 0.05, 0.065, 0.076, 0.096])
def test_a_deep_buffer_wastes_no_full_trial_below_the_bounds(limits, buffer_s):
    ndr, _ = mlrsearch(SimulatedSut(buffer_of(buffer_s), 8e6, 0), STRICT, **limits)
    assert ndr.lower_pps <= 8e6 * (1 + buffer_s / 30) < ndr.upper_pps
    assert sum(duration_s == 30 for _, duration_s in asked(ndr)) <= 3


def test_a_sut_that_slows_in_a_long_trial_is_found_from_its_full_trials(limits):
    ndr, pdr = mlrsearch(SimulatedSut(throttles, 8e6, 0), STRICT, **limits)
    assert ndr.lower_pps <= 0.8 * 8e6 < ndr.upper_pps and pdr.regular
    assert seconds(ndr) < 8 * 30


def test_a_wide_knee_is_found_in_a_few_full_trials_time(limits):
    found = [mlrsearch(SimulatedSut(wide_knee, 8e6, n), STRICT, **limits)[0] for n in range(8)]
    # A trial of 30 s loses a frame as often as not at 51.5% of the capacity.
    assert all(each.regular and 0.45 < each.lower_pps / 8e6 < 0.58 for each in found)
    assert sum(map(seconds, found)) / len(found) < 220


@pytest.mark.parametrize("goals", [CSIT, STRICT])
@pytest.mark.parametrize("model", ["hard", "collapse", gains, buffers])
def test_no_hint_changes_the_bounds_of_a_steady_sut_at_all(limits, goals, model):
    plain = mlrsearch(SimulatedSut(model, 8e6, 0), goals, **limits)
    for hint_pps in (1e5, 7.85e6, 8.01e6, 9e6):
        hinted = mlrsearch(SimulatedSut(model, 8e6, 0), goals, hint_pps=hint_pps, **limits)
        assert [replace(each, trials=()) for each in hinted] == [
            replace(each, trials=()) for each in plain
        ]
        assert seconds(hinted[0]) <= seconds(plain[0]) + 4


def test_a_hint_is_scaled_by_the_rate_at_the_maximum_load(limits):
    earlier = mlrsearch(SimulatedSut("cliff", 4e6, 0), CSIT, **limits)
    hints = {"hint_pps": [each.lower_pps for each in earlier]}
    stale, _ = mlrsearch(SimulatedSut("cliff", 8e6, 0), CSIT, **hints, **limits)
    hints["hint_flat_out_pps"] = earlier[0].trials[0].forwarded_pps
    scaled, _ = mlrsearch(SimulatedSut("cliff", 8e6, 0), CSIT, **hints, **limits)
    assert seconds(scaled) <= 2 * 11 + 2 < seconds(stale)


@pytest.mark.parametrize("goals", [CSIT, STRICT])
def test_replaying_its_own_trials_changes_nothing(limits, goals):
    whole = mlrsearch(SimulatedSut("jitter-2", 8e6, 3), goals, **limits)
    for count in (1, 2, 7, None):
        replay = asked(whole[0])[:count]
        assert mlrsearch(SimulatedSut("jitter-2", 8e6, 3), goals, replay=replay, **limits) == whole


def test_it_carries_on_from_trials_that_another_release_chose(limits):
    step = -math.log1p(-0.005) - 1e-12
    replay = [(7e6 * math.exp(point * step), 1.0) for point in (0, 1, 1, 40, -3)]
    ndr, pdr = mlrsearch(SimulatedSut("hard", 8e6, 0), CSIT, replay=replay, **limits)
    assert asked(ndr)[:5] == replay
    assert ndr.regular and pdr.regular and ndr.lower_pps <= 8e6 < ndr.upper_pps


def test_a_replayed_load_beyond_the_limits_is_not_asked_for():
    (found,) = mlrsearch(
        lambda load, duration: TrialResult(round(load * duration), 0),
        CSIT[:1],
        replay=[(2e6, 1)],
        min_load_pps=1e3,
        max_load_pps=1e6,
    )
    assert set(asked(found)) == {(1e6, 1)}
