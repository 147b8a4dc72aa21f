import pytest

from nodrop_search import TrialResult
from nodrop_search.simulated import SimulatedSut


@pytest.fixture
def limits():
    return {"min_load_pps": 18_002, "max_load_pps": 29.76e6}


@pytest.fixture
def through_tester():
    """A simulated SUT behind a tester that offers `offer(load_pps, trial_index)`."""

    def connect(offer, capacity_pps, model="hard"):
        sut = SimulatedSut(model, capacity_pps, seed=1)

        def measure(load_pps, duration_s):
            offered_pps = offer(load_pps, sut.trials_run)
            result = sut(offered_pps, duration_s)
            return TrialResult(result.sent, result.lost, offered_pps)

        return measure

    return connect
