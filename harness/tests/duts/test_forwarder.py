"""The forwarder's scales and workers, through the harness. Its frames are in dataplane/tests."""

import re
import time
from contextlib import suppress
from pathlib import Path

import pytest

from nodrop.config.bundled import find_file
from nodrop.config.settings import parse_settings
from nodrop.procedures.batch import plan_batch
from nodrop.testbed.bed import Action
from nodrop.testbed.lab import reserve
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


def test_memif_ports_are_not_polled_before_they_connect(write_topology):
    """DPDK's driver can crash in a poll that the handshake interrupts. A poller never sleeps."""
    batch = plan_batch(parse_settings({"test": "mrr", "topology": write_topology()}))
    (case,) = batch.cases
    dut = case.dut.make(case.profile)
    with reserve(batch.topology) as lab, lab.place(case, lab.plan_cores(case, False)) as (_, sut):
        try:
            dut.start(sut, tuple(port.peer_mac for port in sut.ports))
            time.sleep(0.5)
            (process,) = (p for p in Path("/proc").glob("[0-9]*") if runs_in(p, sut.scratch))
            statuses = "".join(task.read_text() for task in process.glob("task/*/status"))
        finally:
            dut.stop()
    assert max(map(int, re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", statuses))) > 30


def runs_in(process, scratch):
    with suppress(OSError):
        return f"socket={scratch}/" in (process / "cmdline").read_text()
