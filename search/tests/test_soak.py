"""PLRsearch on simulated SUTs. `make bench` has its errors and coverage over many seeds."""

import math

import pytest

from nodrop_search import Irregular, Misfit, TrialResult, plrsearch
from nodrop_search.simulated import KNEE_SPREAD, SimulatedSut

CAPACITY_PPS = 10e6


@pytest.fixture
def soak(limits):
    def run(measure, duration_s=280):
        return plrsearch(measure, target_loss_ratio=1e-7, duration_s=duration_s, **limits)

    return run


def knee_truth_pps():
    """Far below the capacity, the knee loses spread * exp((load - capacity) / spread) a second."""
    spread, load = KNEE_SPREAD * CAPACITY_PPS, CAPACITY_PPS
    for _ in range(9):
        load = CAPACITY_PPS + spread * math.log(1e-7 * load / spread)
    return load


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_knee_is_found_and_fits(soak, seed):
    found = soak(SimulatedSut("knee", CAPACITY_PPS, seed))
    assert found.estimate_pps == pytest.approx(knee_truth_pps(), rel=0.002)
    assert found.lower_pps < knee_truth_pps() < found.upper_pps < 1.01 * found.lower_pps
    assert (found.model_fits, found.probability, found.reason) == (True, 0.95, None)
    assert (found.loss_model, found.bursts) == ("knee", None)
    assert len(found.estimates_pps) == len(found.trials) >= 40


def stalls_truth_pps():
    """Two stalls a second, of 100 us on average, each lose what outlasts a buffer of 4096."""
    return 4096 / (1e-4 * math.log(2 * 1e-4 / 1e-7))


@pytest.mark.parametrize("seed", range(3))
def test_rare_bursts_are_not_taken_for_a_knee(soak, seed):
    found = soak(SimulatedSut("stalls", CAPACITY_PPS, seed))
    assert found.loss_model == "bursts"
    assert found.lower_pps < stalls_truth_pps() < found.upper_pps


@pytest.mark.slow
def test_a_long_soak_explains_bursts(soak):
    found = soak(SimulatedSut("stalls", CAPACITY_PPS, 0), 1800)
    assert (found.loss_model, found.model_fits, found.reason) == ("bursts", True, None)
    assert found.lower_pps < stalls_truth_pps() < found.upper_pps < 0.9 * CAPACITY_PPS
    mean_frames = 1e-4 * found.bursts.load_pps
    assert found.bursts.mean_frames == pytest.approx(mean_frames, rel=0.5)
    assert found.bursts.per_s == pytest.approx(2 * math.exp(-4096 / mean_frames), rel=0.5)


@pytest.mark.slow
def test_a_steady_leak_is_not_taken_for_bursts(soak):
    def leaks(load_pps, duration_s, capacity_pps, rng):
        leak_pps = 0.001 * load_pps if load_pps > 0.6 * capacity_pps else 0
        return (max(0, load_pps - capacity_pps) + leak_pps) * duration_s

    found = soak(SimulatedSut(leaks, CAPACITY_PPS, 0), 900)
    assert not found.model_fits or found.lower_pps <= 0.6 * CAPACITY_PPS <= found.upper_pps


def test_too_few_trials_cannot_show_a_fit(soak):
    found = soak(SimulatedSut("knee", CAPACITY_PPS, 0), 60)
    assert (found.model_fits, found.misfit) == (False, Misfit.few_trials)


@pytest.mark.parametrize(("model", "loss_model"), [("knee", "knee"), ("cliff", "bursts")])
def test_it_is_deterministic(soak, model, loss_model):
    first, second = (soak(SimulatedSut(model, CAPACITY_PPS, 1), 90) for _ in range(2))
    assert first == second and first.loss_model == loss_model


def test_earlier_loads_replace_those_that_a_model_would_choose(limits):
    earlier_pps = [9e6 + 1e3 * number for number in range(7)]
    found = plrsearch(
        SimulatedSut("knee", CAPACITY_PPS, 0),
        target_loss_ratio=1e-7,
        duration_s=45,
        earlier_loads_pps=earlier_pps,
        **limits,
    )
    loads_pps = [trial.load_pps for trial in found.trials]
    assert loads_pps[1] == limits["max_load_pps"]
    assert loads_pps[4:7] == earlier_pps[4:] and len(loads_pps) == 9


def test_a_limit_outside_the_loads_is_named(soak, limits, through_tester):
    def loses_all(load_pps, duration_s):
        return TrialResult(sent=round(load_pps * duration_s), lost=round(load_pps * duration_s))

    above = soak(SimulatedSut("above", CAPACITY_PPS, 0), 90)
    assert (above.reason, above.estimate_pps) == (Irregular.max_load_passes, limits["max_load_pps"])
    assert soak(loses_all, 90).reason is Irregular.min_load_fails
    capped = soak(through_tester(lambda load, _: min(load, 6e6), CAPACITY_PPS), 90)
    assert (capped.reason, capped.upper_pps) == (Irregular.tester_ceiling, 6e6)
