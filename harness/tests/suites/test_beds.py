"""Several test beds, with pabot."""

import socket
from itertools import pairwise

from nodrop_results import load_runs

TEMPLATE = """
*** Keywords ***
Measure
    [Arguments]    ${size}
    Given The Traffic Is    own.yaml    ${size}
    When MRR Is Measured    quick=True
"""


def spread(run_suite, suite_file, tmp_path, sizes, beds, status):
    (tmp_path / "own.yaml").write_text("flows: 7")
    rows = "".join(f"Size {size}    {size}\n" for size in sizes)
    file = suite_file(rows + TEMPLATE, "Test Template    Measure")
    return run_suite(file, *(f"--topology={bed.name}" for bed in beds), status=status)


def test_a_test_bed_has_one_case_at_a_time_and_gets_those_that_only_it_can_run(
    run_suite, suite_file, topology, cases_in, tmp_path
):
    real_time = {"simulation": {"real_time": True}}
    beds = [topology("small", port={"mtu": 1500}, **real_time), topology("jumbo", **real_time)]
    spread(run_suite, suite_file, tmp_path, (9000, 8000, 64), beds, status=0)

    runs = sorted(load_runs([tmp_path / "nodrop-runs"]), key=lambda run: run.started)
    jumbo = [run for run in runs if run.environment.test_bed == "jumbo"]
    assert {run.results[0].frame_size for run in jumbo} >= {9000, 8000}
    assert all(earlier.ended <= later.started for earlier, later in pairwise(jumbo))
    merged = cases_in(tmp_path / "nodrop-runs/robot/output.xml")
    assert [case.status for case in merged.values()] == ["PASS"] * 3
    assert (tmp_path / "nodrop-runs/robot/xunit.xml").exists()
    assert not list(tmp_path.glob(".pabot*"))


def test_a_dead_test_bed_costs_only_the_case_that_it_was_running(
    run_suite, suite_file, topology, cases_in, tmp_path
):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        beds = [
            topology(
                "unreachable", "local", ssh={"host": "127.0.0.1", "port": deaf.getsockname()[1]}
            ),
            topology("dead", simulation={"shortfall": "99.9999%"}),
            topology("sound"),
        ]
        printed = spread(run_suite, suite_file, tmp_path, (64, 65, 66, 67), beds, status=3)
    assert printed.endswith("3 passed, 1 lab fault\n")
    assert "Lab fault: on dead" in printed
    assert "unreachable.yaml gets no more cases" in printed
