"""Stateful DUTs, with real frames: every trial meets the same sessions."""

import pytest

import nodrop
from nodrop.duts.features import conntrack
from nodrop.duts.forwarder import Forwarder

ONE_WAY = "directions: west-east\nflows: 64\nvary: src_ip\nports_per_host: 7\nwest_ip: 10.0.0.0\n"


@pytest.fixture
def profile(tmp_path):
    def write(text=ONE_WAY + "outside_ip: 198.18.0.0\n"):
        (tmp_path / "nat.yaml").write_text(text)
        return tmp_path / "nat.yaml"

    return write


def test_a_ramp_up_is_verified_and_then_both_directions_pass(forwards):
    result, _ = forwards("forwarder", profile="nat44-258k", ramp_up_load="50kpps")
    assert (result.trials[0].purpose, result.trials[0].sessions) == ("ramp-up", 258_048)
    assert (result.sessions.count, result.sessions.ramp_ups) == (258_048, 1)


@pytest.mark.parametrize(
    "dut", ["linux:nat=yes,east=linux,east.mode=ip4", "linux:mode=ip4,east=linux,east.nat=yes"]
)
def test_either_of_two_suts_may_keep_the_sessions(measure, profile, dut):
    result, _ = measure(dut, "local-3-node", profile=profile(), share_cores=True)
    assert result.fault is None
    assert (result.trials[0].purpose, result.trials[0].sessions) == ("ramp-up", 448)


def test_a_table_that_stays_short_is_a_fault(measure, profile):
    dut = "chain:functions=2,function1=reference,function1.mode=l2xc,function1.loss=10%"
    result, _ = measure(dut, profile=profile(), ramp_up_load="5kpps", share_cores=True)
    assert "sessions, and not 448" in result.fault.message and not result.rates


def test_a_reset_comes_before_every_trial(forwards, profile, monkeypatch):
    held, clear = [], Forwarder.clear_sessions
    monkeypatch.setattr(
        Forwarder, "clear_sessions", lambda dut: (held.append(dut.count_sessions()), clear(dut))
    )
    result, _ = forwards("forwarder", profile=profile(), state="reset")
    # Eight frames go ahead of the probe.
    assert held == [8, *(min(448, trial.sent) for trial in result.trials[:-1])]
    assert result.sessions.ramp_ups == 0


@pytest.mark.long
def test_the_kernels_sessions_are_renewed_before_they_time_out(measure, profile, monkeypatch):
    # No trial reaches all 120 flows, so only a ramp-up renews them.
    monkeypatch.setattr(conntrack, "TIMEOUT_S", 4)
    flags = {"max_load": "110pps", "duration": "1s", "trials": 4}
    few = profile(ONE_WAY.replace("64", "2").replace("7", "60"))
    result, _ = measure("linux:nat=yes", "local-veth", "mrr", profile=few, **flags)
    assert result.fault is None and result.sessions.ramp_ups > 1
    assert {trial.sessions for trial in result.trials if trial.purpose == "ramp-up"} == {120}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"state": "reset"}, "keeps no sessions"),
        ({"profile": "nat44-64k", "state": "reset"}, "before their sessions"),
        ({"profile": "nat44-64k", "dut": "linux:nat=yes", "topology": "local-veth"}, "picks its"),
        ({"profile": "nat44-64k", "dut": "forwarder:mode=ip4"}, "is for the mode nat44"),
        ({"dut": "forwarder:mode=nat44"}, "needs a profile with an outside_ip"),
    ],
)
def test_what_cannot_work_is_refused_at_once(flags, message):
    with pytest.raises(nodrop.InputError, match=message):
        nodrop.estimate_s("mrr", **flags)
