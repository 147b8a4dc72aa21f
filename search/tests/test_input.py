"""Bad input gets an error that names it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from nodrop_search import GOAL_SETS, TrialResult, binary_search, mlrsearch, plrsearch
from nodrop_search.simulated import SimulatedSut

GOAL = GOAL_SETS["csit-2026"][0]
SEARCHES = [
    lambda measure, **options: mlrsearch(measure, [GOAL], **options),
    lambda measure, **options: binary_search(measure, GOAL, **options),
    lambda measure, **options: plrsearch(measure, target_loss_ratio=1e-7, duration_s=9, **options),
]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sent": math.nan}, "sent must be a finite number"),
        ({"sent": -1}, "sent must be a finite number"),
        ({"sent": "10"}, "sent must be a finite number"),
        ({"lost": math.nan}, "lost must be a finite number"),
        ({"lost": -1}, "lost must be a finite number"),
        ({"lost": 11}, r"lost \(11\) must not be above sent \(10\)"),
        ({"offered_pps": math.inf}, "offered_pps must be"),
        ({"effective_duration_s": 0}, "effective_duration_s must be"),
    ],
)
def test_an_impossible_trial_result(fields, message):
    with pytest.raises(ValueError, match=message):
        TrialResult(**{"sent": 10, "lost": 0, **fields})


@pytest.mark.parametrize(
    "fields",
    [
        {"loss_ratio": 1},
        {"exceed_ratio": 50},
        {"final_trial_s": 0},
        {"duration_sum_s": math.nan},
        {"width": 0},
        {"initial_trial_s": 2},
    ],
)
def test_an_impossible_goal(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        replace(GOAL, **fields)


@pytest.mark.parametrize("search", SEARCHES)
def test_bad_limits_and_bad_measure_functions(search, limits):
    with pytest.raises(ValueError, match=r"min_load_pps \(2\) must not be above max_load_pps"):
        search(None, min_load_pps=2, max_load_pps=1)
    with pytest.raises(TypeError, match="must return a TrialResult"):
        search(lambda load, duration: (10, 0), **limits)
    with pytest.raises(ValueError, match="is it in seconds"):
        search(lambda load, duration: TrialResult(10, 0, effective_duration_s=1e-9), **limits)


@pytest.mark.parametrize("search", SEARCHES)
def test_numpy_counts_are_as_good_as_ints(search, limits):
    def measure(kind):
        return lambda load, duration: TrialResult(
            kind(load * duration), kind(max(0, load - 5e6) * duration)
        )

    assert search(measure(np.int64), **limits) == search(measure(int), **limits)


def test_bad_goals_hints_and_models(limits):
    with pytest.raises(ValueError, match="at least one goal"):
        mlrsearch(None, [], **limits)
    with pytest.raises(ValueError, match="one for each of the 1 goals"):
        mlrsearch(None, [GOAL], hint_pps=[1e6, 2e6], **limits)
    with pytest.raises(ValueError, match="hint_pps must be a finite number"):
        mlrsearch(None, [GOAL], hint_pps=math.nan, **limits)
    with pytest.raises(ValueError, match="target_loss_ratio must be a finite number above 0"):
        plrsearch(None, target_loss_ratio=0, duration_s=1, **limits)
    with pytest.raises(ValueError, match="there are hard, knee"):
        SimulatedSut("soft", 1e6, 0)
