"""Conformance: RFC 9971's classification and quantile, and PLRsearch's fitting functions."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from nodrop_search import Goal, Trial, TrialResult, classify
from nodrop_search.classification import quantile_loss_ratio
from nodrop_search.fitting import critical_load, ln_erf, ln_stretch

DATA = Path(__file__).parent / "data"
MLR = json.loads((DATA / "mlr_vectors.json").read_text())
PLR = json.loads((DATA / "plr_vectors.json").read_text())
CASES = MLR["worked"] + MLR["spec_example"] + MLR["random"]


def goal_and_trials(case):
    given = case["goal"]
    goal = Goal(
        given["loss_ratio"],
        given["exceed_ratio"],
        given["final_trial_duration"],
        given["duration_sum"],
        width=0.005,
    )
    trials = []
    for entry in case["trials"]:
        loss = Fraction(str(entry["loss_ratio"]))
        result = TrialResult(loss.denominator, loss.numerator, None, entry["effective_duration"])
        trials += [Trial(case["load"], entry["duration"], result)] * entry["count"]
    return goal, trials


def test_no_vector_is_missing():
    assert (len(CASES), len(MLR["float_ties"]), len(PLR["points"])) == (97, 3, 42)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_classification_and_conditional_throughput(case):
    goal, trials = goal_and_trials(case)
    loss_ratio = float(quantile_loss_ratio(goal, trials))
    assert classify(goal, trials) == case["classification"]
    assert loss_ratio == case["quantile_loss_ratio"]
    if case["classification"] == "lower":
        assert case["load"] * (1 - loss_ratio) == pytest.approx(case["conditional_throughput"])


@pytest.mark.parametrize("case", MLR["float_ties"], ids=lambda case: case["name"])
def test_rounding_ties_follow_exact_arithmetic(case):
    goal, trials = goal_and_trials(case)
    assert classify(goal, trials) == case["exact_classification"]
    assert quantile_loss_ratio(goal, trials) == case["exact_quantile_loss_ratio"]


@pytest.mark.parametrize("function", [ln_stretch, ln_erf])
def test_fitting_functions(function):
    load, capacity, spread, expected = (
        np.array([point[key] for point in PLR["points"]])
        for key in ("load", "mrr", "spread", function.__name__)
    )
    assert function(load, capacity, spread) == pytest.approx(expected, abs=1e-8, rel=0)


@pytest.mark.parametrize("case", PLR["critical_loads"])
@pytest.mark.parametrize(("name", "function"), [("stretch", ln_stretch), ("erf", ln_erf)])
def test_critical_loads(case, name, function):
    found = critical_load(
        function,
        np.array(case["mrr"]),
        np.array(case["spread"]),
        case["target_loss_ratio"],
        case["min_load"],
        case["max_load"],
    )
    assert found == pytest.approx(case[name], rel=1e-8)
