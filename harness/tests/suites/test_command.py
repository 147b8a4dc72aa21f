"""`nodrop suite` on one test bed."""

import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

from nodrop_results import load_runs

SIMULATED = ("--topology", "simulated")
CASES = """
    64b-1c-fast-mrr
        When MRR Is Measured
        Then MRR Should Be At Least    ${LEAST}
    64b-2c-fast-mrr
        Given The DUT Is    reference    cores=2
        When MRR Is Measured
    1518b-1c-fast-mrr
        Given The Traffic Is    ip4    1518
        When MRR Is Measured
        Then MRR Should Be At Least    5Mpps
"""


def test_it_writes_robots_outputs_xunit_and_ordinary_runs(cli, suite_file, tmp_path):
    flags = ("--variable", "LEAST:9Mpps", "--label", "build=${a}: b\\", "--out", "my runs")
    done = cli("suite", suite_file(CASES), *SIMULATED, *flags)
    assert done.stdout.endswith("1 passed, 1 cannot run, 1 inconclusive\n")
    outputs = tmp_path / "my runs" / "robot"
    assert {f.name for f in outputs.iterdir()} == {
        "output.xml",
        "log.html",
        "report.html",
        "xunit.xml",
    }
    xunit = ElementTree.parse(outputs / "xunit.xml").getroot()
    assert [xunit.get(key) for key in ("tests", "failures", "skipped")] == ["3", "0", "2"]
    runs = load_runs([tmp_path / "my runs"])
    assert [run.labels for run in runs] == [{"build": "${a}: b\\"}] * 2


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["--include", "64bAND1c"], 1, "1 failed"),
        (["--test", "1518b*", "--strict"], 1, "1 inconclusive"),
        (["--include", "2c"], 2, "no test bed can run any"),
        (["--include", "absent"], 2, "no tests matching tag 'absent'"),
        (["--repeat", "often"], 2, "--repeat: "),
        (["--dut", "simulated:colour=red"], 2, "unknown key 'colour'"),
        (SIMULATED, 2, "two test beds are called 'simulated'"),
        (["smok"], 2, "did you mean 'smoke'"),
    ],
)
def test_exit_statuses(run_suite, suite_file, flags, status, said):
    printed = run_suite(
        suite_file(CASES), *SIMULATED, "--variable", "LEAST:11Mpps", *flags, status=status
    )
    assert said in printed


def test_a_lab_fault_is_status_3_and_hides_no_failed_check(run_suite, suite_file, topology):
    dead = topology("dead", simulation={"shortfall": "99.9999%"})
    file = suite_file(CASES + "    Failing\n        Fail\n")
    flags = ("--topology", dead, "--variable", "LEAST:1")
    assert "1 lab fault" in run_suite(file, *flags, "--include", "64b", status=3)
    run_suite(file, *flags, status=1)


@pytest.mark.parametrize(
    ("last_step", "settings", "cause"),
    [
        ("MRR Should Be At Least    1 Mpp", "", "Second: '1 Mpp' needs a unit"),
        ("MRR Is Mesured", "", "No keyword with name 'MRR Is Mesured'"),
        ("MRR Is Measured    profile=absent.yaml", "", "absent.yaml"),
        ("MRR Is Measured", "Resource    absent.resource", "'absent.resource' does not exist"),
    ],
)
def test_a_slip_in_the_last_case_is_found_before_the_first_is_measured(
    run_suite, suite_file, tmp_path, last_step, settings, cause
):
    file = suite_file(f"First\n    MRR Is Measured\nSecond\n    {last_step}", settings)
    assert cause in run_suite(file, *SIMULATED, status=2)
    assert not (tmp_path / "nodrop-runs").exists()


def test_listing_estimates_through_loops_and_runs_no_other_keyword(run_suite, suite_file, tmp_path):
    file = suite_file(
        """
        Three soaks
            Create File    flashed
            Evaluate    open("evaluated", "w")
            FOR    ${size}    IN    64    imix    1518
                The DUT Is Soaked    frame_size=${size}    duration=1h
            END
        """,
        "Library    OperatingSystem",
    )
    assert "Three soaks   3 h" in run_suite(file, "--list")
    assert list(tmp_path.iterdir()) == [file]


def test_a_file_that_an_earlier_step_makes_is_no_bad_input(run_suite, suite_file):
    steps = "Create File    made.yaml    flows: 7\n    MRR Is Measured    profile=made.yaml"
    run_suite(suite_file(f"One\n    {steps}", "Library    OperatingSystem"), *SIMULATED)


@pytest.mark.parametrize("beds", [1, 2])
def test_ctrl_c_is_status_130_and_ends_the_cases(nodrop_program, topology, tmp_path, beds):
    command = [nodrop_program, "suite", "soak"]
    for number in range(beds):
        command += ["--topology", topology(f"bed{number}", simulation={"real_time": True})]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while len(list(tmp_path.glob("nodrop-runs/*/trials.jsonl"))) < beds:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 130
    assert [run.ended for run in load_runs([tmp_path / "nodrop-runs"])] == [None] * beds
