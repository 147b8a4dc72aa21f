"""What is done to a DUT is done on each SUT, and what is stored is true of each."""

import itertools
from pathlib import Path

import pytest
import yaml

from nodrop.duts.forwarder import Forwarder
from nodrop.testbed.bed import Action
from nodrop.testers.trial import LoadStep, TrialPlan


@pytest.fixture
def ring(tmp_path):
    links = {"tester": "ac", "left": "ab", "right": "bc"}
    nodes = {
        name: {
            "role": "tester" if name == "tester" else "sut",
            "ports": {
                side: {"virtual": "memif", "link": link}
                for side, link in zip(("west", "east"), ends, strict=True)
            },
        }
        for name, ends in links.items()
    }
    (tmp_path / "ring.yaml").write_text(yaml.safe_dump({"nodes": nodes}, sort_keys=False))
    return str(tmp_path / "ring.yaml")


def test_each_version_is_stored(forwards, ring, monkeypatch):
    start, builds = Forwarder.launch, itertools.count(1)
    monkeypatch.setattr(
        Forwarder,
        "launch",
        lambda *arguments: start(*arguments).model_copy(update={"version": f"v{next(builds)}"}),
    )
    _, program = forwards("forwarder", ring, share_cores=True)
    assert program.version == "v1 on left; v2 on right"


def test_a_reset_removes_the_sockets_of_a_forwarder_that_ended_abruptly(started, ring, light):
    with started("forwarder", ring, share_cores=True) as bed:
        dut = next(dut for dut in bed.duts if dut.placement.own_sockets)
        stop = dut.stop

        def leave_sockets():
            stop()
            for path in dut.placement.own_sockets:
                Path(path).touch()

        dut.stop = leave_sockets
        bed.reset_dut()
        dut.stop = stop
        assert bed.trial(light, "trial").lost == 0


def test_both_are_reset_and_forward_again(started, ring, light):
    with started("forwarder", ring, share_cores=True) as bed:
        assert bed.trial(light, "trial").lost == 0
        before = [dut._process for dut in bed.duts]
        plan = TrialPlan((LoadStep(2000, 0.5),), drain_s=0.1)
        bed.trial(plan, "reset", Action(0.1, bed.reset_dut, is_reset=True))
        assert all(dut._process not in before for dut in bed.duts)
        assert bed.trial(light, "trial").lost == 0
