import math
import statistics

import numpy as np
import pytest
from scipy import stats

from nodrop_results.paired import Ratio, judge_ratios
from nodrop_results.sequential import margin

WOBBLE = (0, 0.002, -0.002, 0.001, -0.001, 0, 0.001, -0.001, 0.002, -0.002)


def first_verdict(logs, figures=1):
    ratios = [Ratio(log) for log in logs]
    verdicts = (judge_ratios(ratios[:n], 1, 0.03, figures).verdict for n in range(1, len(logs) + 1))
    return next((each for each in verdicts if each != "inconclusive"), "inconclusive")


def share(verdict, drop, seeds=200, pairs=20):
    noises = (np.random.default_rng(seed).normal(0, 0.028, pairs) for seed in range(seeds))
    return statistics.fmean(
        first_verdict((math.log1p(-drop) + noise).tolist()) == verdict for noise in noises
    )


def test_the_error_rates_hold_and_a_drop_is_seen():
    assert share("worse", 0) <= 0.05
    assert share("same", 0.03) <= 0.05
    assert share("same", 0) >= 0.85
    assert share("worse", 0.06) >= 0.95


def test_the_bounds_hold_at_every_look_where_students_do_not():
    values = np.random.default_rng(1).normal(0, 1, (4000, 60))
    ours = theirs = np.zeros(len(values), bool)
    for count in range(4, 61):
        seen = values[:, :count]
        deviations = seen.mean(axis=1) / seen.std(axis=1, ddof=1)
        unit = seen[0].tolist()
        ours = ours | (deviations > margin(unit, 0.05) / statistics.stdev(unit))
        theirs = theirs | (deviations > stats.t.ppf(0.95, count - 1) / math.sqrt(count))
    assert 0.01 < ours.mean() <= 0.05 < 0.15 < theirs.mean()


@pytest.mark.parametrize(
    ("change", "sign", "capped", "verdict"),
    [
        (0, 1, (False, False), "same"),
        (0.1, 1, (False, False), "better"),
        (0.1, -1, (False, False), "worse"),
        (-0.02, 1, (False, False), "same"),
        (0, 1, (True, True), "inconclusive"),
        (0, 1, (True, False), "inconclusive"),
        (0, 1, (False, True), "same"),
        (-0.1, 1, (True, False), "worse"),
        (-0.1, 1, (False, True), "inconclusive"),
    ],
)
def test_a_capped_side_proves_only_what_it_can(change, sign, capped, verdict):
    ratios = [Ratio(math.log1p(change) + wobble, *capped) for wobble in WOBBLE]
    assert judge_ratios(ratios, sign, 0.03, 1).verdict == verdict


def test_pairs_that_the_tester_limited_do_not_water_down_a_drop():
    ratios = [Ratio(-0.06 + wobble) for wobble in WOBBLE] + [Ratio(0, True, True)] * 30
    assert judge_ratios(ratios, 1, 0.03, 1).verdict == "worse"
