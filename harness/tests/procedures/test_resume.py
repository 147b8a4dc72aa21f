"""A run survives a crash and a full disk, and carries on without repeating a trial."""

import errno
import os
import random
import resource
import signal
import sys
from contextlib import contextmanager

import pytest

import nodrop
from nodrop import CannotRun, InputError, LabFault, Progress
from nodrop.procedures.trial_log import TrialLog
from nodrop.testbed import lab
from nodrop.testers.simulated import SimulatedTester
from nodrop_results import compare, load_run

FLAGS = {"topology": "simulated", "dut": "simulated:model=stalls", "frame_size": "64,imix"}


def in_child(work):
    """Returns how the child ended. A fork spares each of many children the imports."""
    if (pid := os.fork()) == 0:
        status = 1
        try:
            status = work() or 0
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class Watcher(Progress):
    """Notes each trial that it is told of, outside the run, and dies a given way further on."""

    def __init__(self, log, trials=None, calls=0):
        self.log, self.trials, self.calls = log, trials, calls

    def trial(self, result, trial):
        with self.log.open("a") as file:
            file.write(".")
        if self.trials == self.log.stat().st_size:
            sys.setprofile(self.count_call)

    def count_call(self, *_):
        self.calls -= 1
        if self.calls < 0:
            os.kill(os.getpid(), signal.SIGKILL)


def count_trials(run):
    return sum(len(result.trials) for result in run.results)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return nodrop.measure("ndrpdr", out=tmp_path_factory.mktemp("unbroken"), **FLAGS)


@pytest.fixture
def interrupt(tmp_path):
    def run(test="ndrpdr", after=25, **flags):
        watcher = Watcher(tmp_path / "log", after)
        out = tmp_path / "runs"
        ended = in_child(lambda: nodrop.measure(test, out=out, progress=watcher, **FLAGS | flags))
        assert ended == -signal.SIGKILL
        (folder,) = out.iterdir()
        return folder

    return run


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_kill_and_resume_gives_the_unbroken_result(unbroken, tmp_path, seed):
    chance, log, out = random.Random(seed), tmp_path / "log", tmp_path / "runs"
    watcher = Watcher(log, chance.randrange(1, count_trials(unbroken) - 8), chance.randrange(3000))
    ended = in_child(lambda: nodrop.measure("ndrpdr", out=out, progress=watcher, **FLAGS))
    assert ended == -signal.SIGKILL

    (folder,) = out.iterdir()
    stored, finished = count_trials(load_run(folder)), log.stat().st_size
    assert stored >= finished
    resumed = nodrop.resume(folder, progress=Watcher(log))
    assert log.stat().st_size - finished == count_trials(unbroken) - stored
    assert resumed.results == unbroken.results == load_run(folder).results


@pytest.mark.parametrize(
    ("test", "flags"),
    [("rfc2544", {"trials": 2}), ("reconf", {}), ("soak", {"duration": "2min"})],
)
@pytest.mark.slow
def test_every_procedure_resumes(interrupt, tmp_path, test, flags):
    whole = nodrop.measure(test, out=tmp_path / "whole", **FLAGS | flags)
    folder = interrupt(test, len(whole.results[0].trials) - 2, **flags)
    assert nodrop.resume(folder).results == whole.results


def test_a_soak_resumes_although_another_release_chose_its_loads(interrupt, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("nodrop_search.estimator.Estimator.quantile_pps", lambda *_: 7e6)
        folder = interrupt("soak", 20, duration="2min", frame_size=64)
    kept = load_run(folder).results[0].trials
    assert any(trial.load_pps == pytest.approx(7e6) for trial in kept)
    (result,) = nodrop.resume(folder).results
    assert result.finished and result.trials[: len(kept)] == kept


def test_a_resumed_trial_is_not_judged_by_its_new_warm_up(interrupt, cli, monkeypatch, tmp_path):
    flags = {"dut": "simulated:model=hard,capacity=8Mpps", "frame_size": 64, "load": "10Mpps"}
    whole = nodrop.measure("trial", out=tmp_path / "whole", **FLAGS | flags)
    folder = interrupt("trial", count_trials(whole), **flags)
    # A real DUT is probed and warmed up again, and a model is not.
    monkeypatch.setattr("nodrop.procedures.task.TrialLog", lambda *given, **_: TrialLog(*given))
    resumed = nodrop.resume(folder)
    assert resumed.results[0].trials[-1].purpose == "warm-up"
    shown = cli("show", folder, "--require", "loss<=0", status=1)
    assert "lost 20% of 10.000 Mpps" in shown.stderr
    assert "10,000,000 offered" in shown.stdout
    goals = {row.metric.goal for row in compare([whole], [resumed]).rows}
    assert {goal for goal in goals if goal.startswith("load")} == {"load 10.000 Mpps"}


def test_a_half_written_line_is_left_out(interrupt, unbroken):
    folder = interrupt()
    with (folder / "trials.jsonl").open("a") as journal:
        journal.write('{"result": 0, "trial": {"load_p')
    assert count_trials(load_run(folder)) == 25
    assert nodrop.resume(folder).results == unbroken.results


@pytest.mark.parametrize("more_bytes", [0, 700, 30_000])
def test_a_full_disk_leaves_the_run_readable(interrupt, unbroken, more_bytes):
    folder = interrupt()
    room = (folder / "trials.jsonl").stat().st_size + more_bytes

    def resume_without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(LabFault, match="What was stored is safe"):
            nodrop.resume(folder)

    assert in_child(resume_without_room) == 0
    assert count_trials(load_run(folder)) >= 25
    assert nodrop.resume(folder).results == unbroken.results


def test_a_changed_topology_is_refused(interrupt, topology):
    folder = interrupt(topology=topology())
    topology("shortfall: 1%")
    with pytest.raises(InputError, match=r"topology .* has changed"):
        nodrop.resume(folder)


def test_a_changed_description_is_no_change(interrupt, topology, tmp_path):
    files = {"topology": topology(), "profile": tmp_path / "mine.yaml"}
    files["profile"].write_text("flows: 10\ndescription: old\n")
    folder = interrupt(**files)
    files["profile"].write_text("flows: 10\n")
    files["topology"].write_text(files["topology"].read_text() + "description: new\n")
    assert nodrop.resume(folder).ended


@pytest.fixture
def fail_at_128(monkeypatch):
    """The tester raises an error once it is up, and only for frames of 128 B."""

    def install(error):
        def set_traffic(tester, traffic):
            if traffic.workload.frame_size == 128:
                raise error
            real(tester, traffic)

        real = SimulatedTester.set_traffic
        monkeypatch.setattr(SimulatedTester, "set_traffic", set_traffic)

    return install


def test_a_late_refusal_ends_only_its_own_result(cli, fail_at_128, tmp_path):
    fail_at_128(CannotRun("this NIC cannot send them"))
    done = cli("measure", "mrr", "--topology", "simulated", "--frame-size", "128,256", status=2)
    assert "nodrop: this NIC cannot send them" in done.stderr
    assert "lab fault" not in (done.stdout + done.stderr).lower()
    refused, measured = load_run(next((tmp_path / "nodrop-runs").iterdir())).results
    assert refused.fault.refused and measured.mrr.pps
    with pytest.raises(CannotRun, match="this NIC"):
        nodrop.measure("mrr", topology="simulated", frame_size=128, out=tmp_path)


def test_another_error_of_the_system_is_not_called_a_full_disk(fail_at_128, tmp_path):
    fail_at_128(OSError(errno.EMFILE, "Too many open files", "/dev/example"))
    run = nodrop.measure("mrr", topology="simulated", frame_size="128,256", out=tmp_path)
    failed, measured = run.results
    assert "Too many open files: '/dev/example'" in failed.fault.message
    assert "store" not in failed.fault.message and measured.mrr.pps


def test_a_changed_dut_is_refused_and_nothing_is_lost(interrupt):
    document = interrupt() / "run.json"
    before = document.read_text().replace('"version": ""', '"version": "0.9"')
    document.write_text(before)
    with pytest.raises(InputError, match="the DUT has changed"):
        nodrop.resume(document.parent)
    assert document.read_text() == before


def test_a_run_is_printed_even_if_the_lab_cannot_be_put_back(cli, monkeypatch):
    @contextmanager
    def unrestorable(*arguments):
        with reserve(*arguments) as held:
            yield held
        raise LabFault("could not restore eth1")

    reserve = lab.reserve
    monkeypatch.setattr(lab, "reserve", unrestorable)
    done = cli("measure", "mrr", "--topology", "simulated", status=3)
    assert "MRR" in done.stdout
    assert "lab fault: could not restore eth1" in done.stderr
    assert "Kept in" in done.stderr and "resume" not in done.stderr
