import math

import numpy as np
import pytest

from nodrop_results import find_changes
from nodrop_results.changes import analyse


def noisy(levels, seed=0, noise=0.01):
    return np.asarray(levels) * np.random.default_rng(seed).normal(1, noise, len(levels))


def places(values, **options):
    return [change.index for change in find_changes(values, **options)]


@pytest.mark.parametrize("values", [[], [5.0], [5, 1], [None] * 9, [0.0] * 9, [7e6] * 50])
def test_nothing_to_find(values):
    assert find_changes(values) == []


@pytest.mark.parametrize("factor", [0.9, 1.1, 2, 0.01])
def test_a_step_is_placed_and_sized(factor):
    [change] = find_changes(noisy([1e7] * 40 + [1e7 * factor] * 20))
    assert change.index == 40
    assert change.relative == pytest.approx(factor - 1, abs=0.01 * factor)


def test_several_steps_and_a_dip_that_recovers():
    assert places(noisy([10] * 60 + [9] * 6 + [10] * 50 + [11] * 30 + [10.5] * 40)) == [
        60,
        66,
        116,
        146,
    ]


@pytest.mark.parametrize("gap", [None, math.nan, 0.0, math.inf])
def test_gaps_are_no_level_and_keep_their_place(gap):
    values = [*noisy([10] * 20), gap, gap, gap, gap, *noisy([10] * 5 + [8] * 5, seed=1)]
    assert places(values) == [29]


def test_a_large_drop_shows_on_a_short_history():
    assert places(noisy([10] * 4 + [7] * 3)) == [4]


@pytest.mark.parametrize("noise", [0, 0.0005, 0.002])
def test_a_change_under_one_percent_is_none(noise):
    values = noisy([1e7] * 100 + [0.991e7] * 100, noise=noise)
    assert not any(places(values[:nights]) for nights in range(100, 201, 3))
    assert places(values, min_change=0.005) == [100]


@pytest.mark.parametrize("nights", [[20], [39], [38, 39], [0], [10, 11, 30]])
def test_a_low_night_or_two_are_outliers(nights):
    values = noisy([1e7] * 40)
    values[nights] *= 0.7
    found = analyse(values)
    assert (found.changes, found.outliers) == ([], nights)
    assert found.levels[0].value == pytest.approx(1e7, rel=0.005)


def test_two_bands_are_told_from_changes():
    found = analyse(noisy(np.random.default_rng(1).choice([9e6, 10e6], 200)))
    assert (found.changes, found.outliers) == ([], [])
    assert found.levels[0].bands == pytest.approx((9e6, 10e6), rel=0.005)


def test_a_drop_shows_through_two_bands():
    values = noisy(np.random.default_rng(1).choice([9e6, 10e6], 90))
    values[70:] *= 0.96
    [change] = find_changes(values)
    assert change.index == 70
    assert change.relative == pytest.approx(-0.04, abs=0.01)


def test_losing_the_upper_band_is_a_drop():
    bands = [*np.random.default_rng(1).choice([9e6, 10e6], 59), 10e6]
    [change] = find_changes(noisy(bands + [9e6] * 40))
    assert change.index == pytest.approx(60, abs=3)
    assert change.relative < -0.03


def test_a_slow_drift_does_not_go_unseen():
    changes = find_changes(noisy(np.linspace(10, 9, 200)))
    assert math.prod(1 + change.relative for change in changes) < 0.94


def test_three_percent_is_caught_within_four_nights():
    caught = 0
    for seed in range(300):
        values = noisy([1e7] * 30 + [0.97e7] * 4, seed)
        first = places(values[:33]) or places(values)
        caught += any(abs(index - 30) <= 1 for index in first)
    assert caught >= 270


@pytest.mark.parametrize(("low", "share"), [(1, 0), (0.7, 0.02), (0.9, 0.5)])
@pytest.mark.slow
def test_steady_series_seldom_raise_an_alarm(low, share):
    """2,000 nights, each judged as it comes."""
    alarmed = 0
    for seed in range(40):
        values = noisy(np.where(np.random.default_rng([seed, 1]).random(80) < share, low, 1), seed)
        changes = (each for nights in range(31, 81) for each in find_changes(values[:nights]))
        alarmed += any(change.relative < 0 for change in changes)
    assert alarmed <= 2


@pytest.mark.slow
def test_under_noise_a_drop_below_one_percent_seldom_raises_an_alarm():
    """4,000 nights: the first 20 after the drop, when most such alarms come."""
    alarmed = 0
    for seed in range(200):
        values = noisy([1e7] * 30 + [0.991e7] * 20, seed)
        changes = [each for nights in range(33, 51) for each in find_changes(values[:nights])]
        assert all(abs(change.relative) >= 0.01 for change in changes)
        alarmed += any(change.relative < 0 for change in changes)
    assert alarmed <= 10
