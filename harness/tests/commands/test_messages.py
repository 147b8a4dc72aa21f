"""What the commands say to someone who is new to them."""

import re
from pathlib import Path

import pytest

import nodrop
from nodrop.cli.table import print_run
from nodrop.config.yamlfile import Document
from nodrop.errors import DutCrashed, LabFault
from nodrop.testbed.bed import TestBed

MRR = ("measure", "mrr", "--topology", "simulated", "--quick")


@pytest.mark.parametrize(
    ("fault", "blamed"), [(DutCrashed, "the DUT failed"), (LabFault, "lab fault")]
)
def test_a_failed_start_has_one_culprit_and_nothing_to_resume(cli, monkeypatch, fault, blamed):
    def fail(*_):
        raise fault("it ended with status 127")

    monkeypatch.setattr(TestBed, "start_duts", fail)
    done = cli(*MRR, status=3)
    said = (done.stdout + done.stderr).lower()
    assert re.findall(r"(\w[\w ]*): it ended", said) == [blamed.lower()] * 2
    assert "nodrop resume" not in said


def test_several_starts_are_numbered_alike_and_warn_once(tmp_path, capsys):
    run = nodrop.measure("mrr", topology="simulated", repeat=3, quick=True, out=tmp_path)
    rates = ((22.04e6, 0.3), (16.13e6, 0.01), (9.5e6, None))
    for result, (pps, uncertainty) in zip(run.results, rates, strict=True):
        result.mrr.pps, result.mrr.uncertainty = pps, uncertainty
        result.warnings = ["The same.", f"Only in start {result.repeat}."]
    print_run(run)
    printed = capsys.readouterr().out
    rows = re.findall(r"simulated +(\d) +(\S+) Mpps$", printed, re.M)
    assert rows == [("1", "22.0"), ("2", "16.1"), ("3", "9.5")]
    assert (printed.count("The same."), printed.count("Only in start")) == (1, 3)
    assert printed.count("Also 1 warning of an earlier start.") == 2


def test_a_run_ends_with_commands_that_work(cli):
    commands = re.findall(r"^  nodrop (.*)", cli(*MRR).stderr, re.M)
    assert [command.split()[0] for command in commands] == ["report", "show"]
    for command in commands:
        cli(*command.split())
    assert Path("report.html").exists()


def test_the_doctor_indents_every_line_and_wraps_no_command(cli, monkeypatch):
    commands = [f"ssh -p 2222 -i ~/.ssh/lab -l bench {host}.example.net" for host in ("tg", "sut")]

    def unreachable(*_):
        raise LabFault(
            "\n".join(f"cannot connect to the host: refused. Try `{c}`" for c in commands)
        )

    monkeypatch.setattr("nodrop.doctor.lock_machines", unreachable)
    monkeypatch.setenv("COLUMNS", "80")
    printed = cli("doctor", status=3).stdout
    _, _, *further = printed.partition("\n\n")[0].splitlines()
    assert len(further) == 3 and all(line.startswith(" " * 11) for line in further)
    assert all(command in printed for command in commands)


@pytest.mark.parametrize("command", ["doctor", "hold", "selftest"])
def test_a_topology_without_its_flag_gets_a_hint(cli, command):
    assert "write --topology lab.yaml" in cli(command, "lab.yaml", status=2).stderr


@pytest.mark.parametrize("line", ["start: {{ var.program }} {{ eal }}", "start: {{ eal }}"])
def test_a_template_without_quotes_gets_a_hint(tmp_path, line):
    (tmp_path / "dut.yaml").write_text(f"name: mine\n{line}\n")
    with pytest.raises(nodrop.InputError, match=r"dut.yaml:2: .*starts with {{ needs quotes"):
        Document(tmp_path / "dut.yaml")


def test_the_list_of_runs_tells_a_gate_from_a_measurement(cli, cli_json):
    cli(*MRR)
    assert "gate" not in cli("runs").stdout
    cli("gate", "--topology", "simulated", "--baseline", "simulated", "--candidate", "simulated")
    assert "gate, mrr" in cli("runs").stdout
    assert sorted(run["gate"] for run in cli_json("runs")) == [False, True]


def test_the_idle_row_of_latency_states_its_load(cli):
    printed = cli("measure", "latency", "--topology", "simulated", "--quick").stdout
    assert "0% of PDR stands for the lightest load: 18 kpps." in printed
