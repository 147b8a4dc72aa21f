import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

import nodrop
from nodrop.errors import DutCrashed
from nodrop.testbed.bed import TestBed
from nodrop_results import load_run

NOISY = "simulated:model=jitter-1"


@pytest.fixture
def gate(cli_json):
    def run(candidate, *flags, baseline=NOISY, status=0):
        duts = ["--baseline", baseline, "--candidate", candidate]
        return cli_json("gate", "--topology", "simulated", *duts, *flags, status=status)

    return run


def test_the_three_outcomes(gate):
    assert gate(f"{NOISY},seed=2")["outcome"] == "pass"
    found = gate(f"{NOISY},seed=2,capacity=9.4Mpps", "-o", "gate.md", status=1)
    [test] = found["tests"]
    assert (found["outcome"], test["verdict"]) == ("worse", "worse")
    assert test["change_low"] < -0.06 < test["change_high"] < 0
    assert found["elapsed_s"] < 60
    assert "worse" in Path("gate.md").read_text()
    found = gate(f"{NOISY},seed=2", "--tolerance", "0.01%", "--time-limit", "30s", status=4)
    assert (found["outcome"], found["tests"][0]["undecided"]) == ("undecided", True)
    assert 20 < found["elapsed_s"] <= 30


def test_starts_alternate_in_balanced_order(gate, cli):
    folder = gate("simulated:name=b", baseline="simulated:name=a")["run"]
    assert "".join(result.dut for result in load_run(folder).results) == "abbaabba"
    assert "cannot be resumed" in cli("resume", folder, status=2).stderr


def test_a_candidate_that_ends_during_a_turn_has_crashed(gate, monkeypatch):
    def trial(bed, plan, purpose, action=None):
        if bed.scenario.dut.label == "b" and purpose == "mrr":
            raise DutCrashed("b ended\n  one\n  two\n  three\n  four")
        return real(bed, plan, purpose, action)

    real = TestBed.trial
    monkeypatch.setattr(TestBed, "trial", trial)
    [test] = gate("simulated:name=b", status=1)["tests"]
    assert test["note"] == "the candidate crashed: b ended (two / three / four)"


def test_a_test_that_has_passed_is_left_alone(gate):
    flags = ["--frame-size", "64,1518", "--tolerance", "0.01%", "--time-limit", "90s"]
    small, large = gate(f"{NOISY},seed=2", *flags, status=4)["tests"]
    assert (large["verdict"], large["candidate_limited_by"]) == ("same", "line_rate")
    assert large["candidate_starts"] < small["candidate_starts"]


def test_latency_at_a_load(gate):
    slow = "simulated:delay=11us"
    assert gate(slow, baseline="simulated")["outcome"] == "pass"
    tests = gate(slow, "--load", "1Mpps", baseline="simulated", status=1)["tests"]
    assert [test["verdict"] for test in tests] == ["same", "worse"]
    assert tests[1]["change"] == pytest.approx(0.1, abs=0.001)
    [test] = gate(slow, "--load", "1Mpps", "--metric", "latency", "--percentile", 99, status=1)[
        "tests"
    ]
    assert test["metric"] == "latency p99 at 1.000 Mpps"


def test_latency_that_cannot_be_told_does_not_pass(gate):
    flags = ["--load", "100pps", "--percentile", 99, "--time-limit", "40s"]
    tests = gate(NOISY, *flags, status=4)["tests"]
    assert [test["verdict"] for test in tests] == ["same", "missing"]


def test_a_deep_buffer_does_not_hide_a_drop(gate):
    duts = [f"reference:capacity={kpps}kpps,buffer=100k" for kpps in (500, 470)]
    [test] = gate(duts[1], baseline=duts[0], status=1)["tests"]
    assert [test["baseline"], test["change"]] == pytest.approx([500e3, -0.06], rel=0.01)


def test_a_slow_tester_decides_nothing_unless_the_candidate_falls_behind(cli, write_topology):
    ports = {side: {"virtual": "simulated"} for side in ("west", "east")}
    tester = ports | {"driver": "simulated", "simulation": {"ceiling": "2Mpps"}}
    duts = ["--baseline", "simulated", "--candidate", "simulated:capacity=3Mpps"]
    flags = ["--topology", write_topology(tester, ports), "--time-limit", "40s"]
    assert "limited by the tester" in cli("gate", *duts, *flags, status=4).stdout
    duts[-1] = "reference:capacity=1.8Mpps,buffer=1M"
    assert "-10.0%" in cli("gate", *duts, *flags, status=1).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metric", "latency"], "--load: latency needs a load"),
        (["--metric", "mrr", "--load", "1Mpps"], "--load: it has no effect"),
        (["--metric", "ndr"], "unknown metric 'ndr'"),
        (["--tolerance", "0"], "--tolerance"),
        (["--load", "100Mpps"], "above the line rate"),
        (["-o", "gate.txt"], "cannot tell the format"),
    ],
)
def test_bad_input_is_refused_before_any_trial(cli, flags, message):
    duts = ["--baseline", "simulated", "--candidate", "simulated"]
    assert message in cli("gate", "--topology", "simulated", *duts, *flags, status=2).stderr
    assert not Path("nodrop-runs").exists()


def stopped_programs(parent):
    """The stopped processes below that one."""
    states, parents = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent_pid = stat.read_text().rpartition(")")[2].split()[:2]
            states[int(stat.parent.name)], parents[int(stat.parent.name)] = state, int(parent_pid)
    family = {parent}
    while more := {pid for pid in parents if parents[pid] in family} - family:
        family |= more
    return {pid for pid in family if states[pid] == "T"}


@pytest.mark.slow
def test_real_duts_take_turns_while_the_other_is_stopped(tmp_path):
    turns = []

    class Watch(nodrop.Progress):
        def trial(self, result, trial):
            if trial.purpose == "mrr":
                turns.append((result.dut, frozenset(stopped_programs(os.getpid()))))

    duts = ("forwarder:name=a,burn=2000", "forwarder:name=b,burn=40000")
    flags = {"time_limit": "1s", "trials": 4, "quick": True, "max_load": "2Mpps"}
    found = nodrop.gate(*duts, out=tmp_path, progress=Watch(), **flags)
    assert "".join(dut for dut, _ in turns) == "abbaabba"
    (_, during_a), (_, during_b) = sorted(set(turns))
    assert during_a and during_b and not during_a & during_b
    assert (found.together, found.outcome) == (True, "undecided")
    assert found.rows[0].judgement.change < -0.5
    assert not stopped_programs(os.getpid())


@pytest.mark.slow
def test_a_killed_gate_leaves_nothing_stopped(nodrop_program, tmp_path, wait_until, write_topology):
    flags = ["--baseline", "testpmd", "--candidate", "testpmd", "--topology", write_topology()]
    with subprocess.Popen(
        [nodrop_program, "gate", *flags, "--quick", "--out", tmp_path]
    ) as process:
        try:
            stopped = wait_until(lambda: stopped_programs(process.pid), 120)
        finally:
            process.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(Path(f"/proc/{pid}/fd/0").exists() for pid in stopped))


@pytest.fixture
def macswap(pytestconfig, tmp_path):
    """The example DUT, with a command in front of its own."""

    def write(name, prefix):
        text = (pytestconfig.rootpath / "examples/duts/macswap.yaml").read_text()
        description = yaml.safe_load(text)
        description |= {"name": name, "start": f"{prefix} {description['start']}"}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(description))
        return f"command:name={name},file={tmp_path / name}.yaml"

    return write


@pytest.mark.slow
def test_duts_that_cannot_be_up_together_alternate(macswap, tmp_path):
    progress, notes = nodrop.Progress(), []
    progress.note = notes.append
    duts = [macswap(name, f"flock --nonblock {tmp_path}/lock") for name in "ab"]
    flags = {"time_limit": "1s", "trials": 1, "quick": True, "max_load": "100kpps"}
    found = nodrop.gate(*duts, out=tmp_path, progress=progress, **flags)
    assert (found.together, found.outcome) == (False, "undecided")
    assert sum("cannot be up together" in note for note in notes) == 1
    stored = load_run(tmp_path / found.run.id)
    assert [(each.dut, each.fault) for each in stored.results] == [("a", None), ("b", None)]
    journal = (tmp_path / found.run.id / "trials.jsonl").read_text().splitlines()
    assert len(journal) == sum(len(each.trials) for each in stored.results)


@pytest.mark.slow
def test_a_crash_is_worse_in_the_candidate_and_a_fault_in_the_baseline(cli, macswap):
    broken = macswap("broken", "echo no such program; exit 7;")
    flags = ["--trials", 1, "--quick", "--max-load", "100kpps", "-o", "gate.md"]
    done = cli("gate", "--baseline", "forwarder", "--candidate", broken, *flags, status=1)
    for text in (done.stdout, Path("gate.md").read_text()):
        said = "the candidate did not start: broken ended with status 7 (no such program)"
        assert said in " ".join(text.split()).replace(" on this machine", "")
        assert "differ" not in text.lower()
    assert "cannot be up together" not in done.stderr
    done = cli("gate", "--baseline", broken, "--candidate", "forwarder", *flags, status=3)
    assert "with the baseline" in done.stderr
