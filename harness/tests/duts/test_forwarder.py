"""The forwarder's scales and workers, through the harness. Its frames are in dataplane/tests."""

import pytest

from nodrop.config.bundled import find_file
from nodrop.testbed.bed import Action
from nodrop.testers.base import Step, TrialPlan


def test_a_scale_that_does_not_fit_is_refused_before_it_is_loaded(measure, tmp_path):
    small = (
        find_file("topologies", "local")
        .read_text()
        .replace("role: sut", "role: sut\n    memory: 500MB")
    )
    (tmp_path / "small.yaml").write_text(small)
    result, _ = measure("forwarder", tmp_path / "small.yaml", profile="ip4-scale2m")
    assert "for this scale, and its node's memory is 500 MB" in result.fault.message


@pytest.mark.parametrize("profile", ["ip4", "ip6"])
def test_routes_are_added_while_frames_pass(started, profile):
    with started(f"forwarder:mode={profile}", "local", profile=profile) as bed:
        add = Action(0.05, lambda: [bed.duts[0].reconfigure() for _ in range(20)])
        trial = bed.trial(TrialPlan((Step(20e3, 0.5),), drain_s=0.5), "trial", add)
    assert (trial.sent > 0, trial.lost, trial.void) == (True, 0, None)


def test_two_workers_of_a_bridge_learn_every_mac(started):
    flags = {"profile": "l2-scale100k", "cores": 2, "share_cores": True}
    with started("forwarder:mode=l2bd", "local", **flags) as bed:
        trial = bed.trial(TrialPlan((Step(100e3, 1),), counted=True, drain_s=1), "trial")
        assert (trial.sent, trial.lost, bed.duts[0].count_sessions()) == (100_000, 0, 100_000)
    assert trial.cycles_per_frame > 0 and 0 < trial.busy_share <= 1
