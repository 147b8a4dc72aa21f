"""PLRsearch on simulated SUTs. `make bench` has its errors and coverage over many seeds."""

import math

import pytest

from nodrop_search import Irregular, TrialResult, plrsearch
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
    assert len(found.estimates_pps) == len(found.trials) >= 40


@pytest.mark.parametrize("seed", range(3))
def test_rare_bursts_are_not_taken_for_a_knee(soak, seed):
    assert not soak(SimulatedSut("stalls", CAPACITY_PPS, seed)).model_fits


def test_too_few_trials_cannot_show_a_fit(soak):
    assert not soak(SimulatedSut("knee", CAPACITY_PPS, 0), 60).model_fits


def test_it_is_deterministic(soak):
    assert soak(SimulatedSut("knee", CAPACITY_PPS, 1), 50) == soak(
        SimulatedSut("knee", CAPACITY_PPS, 1), 50
    )


def test_a_limit_outside_the_loads_is_named(soak, limits, through_tester):
    def loses_all(load_pps, duration_s):
        return TrialResult(sent=round(load_pps * duration_s), lost=round(load_pps * duration_s))

    above = soak(SimulatedSut("above", CAPACITY_PPS, 0), 90)
    assert (above.reason, above.estimate_pps) == (Irregular.max_load_passes, limits["max_load_pps"])
    assert soak(loses_all, 90).reason is Irregular.min_load_fails
    capped = soak(through_tester(lambda load, _: min(load, 6e6), CAPACITY_PPS), 90)
    assert (capped.reason, capped.upper_pps) == (Irregular.tester_ceiling, 6e6)
