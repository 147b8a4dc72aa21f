import csv

import numpy as np
import pytest
from scipy import stats

from nodrop_results import RunError, compare
from nodrop_results import run as doc

WOBBLE = (1, 1.002, 0.998, 1.001, 0.999)


@pytest.fixture
def starts(make):
    return lambda pps, **fields: [make.result(pps * each, **fields) for each in WOBBLE]


@pytest.fixture
def judge(make):
    return lambda old, new, **options: compare([make.run(old)], [make.run(new)], **options)


def verdicts(comparison):
    return {row.metric.name: row.verdict for row in comparison.rows}


@pytest.mark.parametrize(
    ("factor", "tolerance", "verdict"),
    [
        (0.95, 0.01, "worse"),
        (1.05, 0.01, "better"),
        (1, 0.01, "same"),
        (0.995, 0.01, "same"),
        (0.991, 0.01, "inconclusive"),
        (0.95, 0.1, "same"),
    ],
)
def test_verdicts(starts, judge, factor, tolerance, verdict):
    comparison = judge(starts(1e7), starts(1e7 * factor), tolerance=tolerance)
    assert verdicts(comparison) == {"mrr": verdict}
    assert comparison.rows[0].judgement.change == pytest.approx(factor - 1)
    assert comparison.fails() == (verdict == "worse")
    assert comparison.fails(strict=True) == (verdict in ("worse", "inconclusive"))


def test_the_interval_is_welchs(make, judge):
    old, new = [10.0, 10.3, 9.9, 10.1], [9.0, 9.9, 9.4, 9.1, 9.6]
    [row] = judge(map_results(make, old), map_results(make, new)).rows
    expected = stats.ttest_ind(np.log(new), np.log(old), equal_var=False).confidence_interval()
    assert row.judgement.interval == pytest.approx(np.expm1(expected))


def map_results(make, values, **fields):
    return [make.result(value, **fields) for value in values]


def test_the_trials_of_one_start_are_one_sample(make, judge):
    old, new = (
        [make.result(mrr=doc.Mrr(pps=pps, limited_by="dut", samples_pps=[pps * w for w in WOBBLE]))]
        for pps in (1e7, 0.97e7)
    )
    [row] = judge(old, new).rows
    assert row.verdict == "inconclusive"
    assert "--repeat" in row.judgement.note


@pytest.mark.slow
def test_false_and_missed_verdicts_are_rare(make, judge):
    def side(rng, tests, pps):
        names = [f"test-{test}" for test in range(tests)] * 5
        return [make.result(pps * rng.normal(1, 0.01), name=name) for name in names]

    seeds = [np.random.default_rng(seed) for seed in range(100)]
    assert sum(judge(side(rng, 20, 1e7), side(rng, 20, 1e7)).fails() for rng in seeds) <= 5
    assert sum(judge(side(rng, 1, 1e7), side(rng, 1, 0.97e7)).fails() for rng in seeds) >= 90


def test_more_latency_is_worse(make, judge):
    old, new = ([make.result(latency=[make.latency(us * w)]) for w in WOBBLE] for us in (20, 40))
    assert verdicts(judge(old, new))["latency p50 at 50% of PDR"] == "worse"
    assert verdicts(judge(old, new, metrics=["mrr"])) == {"mrr": "same"}
    with pytest.raises(RunError, match="unknown metric 'latncy'"):
        judge(old, new, metrics=["mrr", "latncy"])


@pytest.mark.parametrize(
    ("old", "new", "verdict", "strict_fails"),
    [
        ((10e6, "dut"), (8e6, "tester"), "inconclusive", True),
        ((8e6, "tester"), (8e6, "tester"), "inconclusive", True),
        ((8e6, "tester"), (10e6, "dut"), "inconclusive", True),
        ((10e6, "tester"), (8e6, "dut"), "worse", True),
        ((8e6, "dut"), (10e6, "tester"), "better", True),
        ((10e6, "line_rate"), (10e6, "line_rate"), "same", False),
        ((10e6, "line_rate"), (9e6, "dut"), "worse", True),
    ],
)
def test_an_at_least_proves_only_what_it_can(starts, judge, old, new, verdict, strict_fails):
    comparison = judge(*(starts(pps, limited_by=limit) for pps, limit in (old, new)))
    assert verdicts(comparison) == {"mrr": verdict}
    assert comparison.fails(strict=True) == strict_fails


def test_a_candidate_that_passes_no_load_is_worse(make, starts, judge):
    dead = [make.result(mrr=doc.Mrr(pps=None, limited_by="dut"))] * 5
    assert verdicts(judge(starts(1e7), dead)) == {"mrr": "worse"}


def test_a_crash_is_worse_only_where_the_baseline_ran(make, starts, judge):
    crashing = [*starts(1e7), make.failure(crashed=True)]
    [row] = judge(starts(1e7), crashing).rows
    assert (row.verdict, row.judgement.note[:37]) == (
        "worse",
        "the candidate crashed in 1 of 6 start",
    )
    assert not judge(crashing, crashing).fails()
    assert not judge(crashing, starts(1e7)).fails()


def test_a_missing_test_fails_only_a_strict_gate(starts, judge):
    comparison = judge(starts(1e7) + starts(1e6, frame_size=1518), starts(1e7))
    assert [row.verdict for row in comparison.rows] == ["same", "missing"]
    assert (comparison.fails(), comparison.fails(strict=True)) == (False, True)


@pytest.mark.parametrize("other", [{"quick": True}, {"frame_size": 128}, {"profile": "ip6"}])
def test_a_gate_that_compares_nothing_does_not_pass(starts, judge, other):
    with pytest.raises(RunError, match="no test in common"):
        judge(starts(1e7), starts(1e7, **other))


def test_two_duts_may_name_one_test_differently(make, starts):
    run = make.run(starts(1e7, dut="a") + starts(9e6, dut="b", name="64b-1c-ethip4-testpmd-mrr"))
    assert [(row.dut, row.verdict) for row in compare([run]).rows] == [("b", "worse")]


def test_one_dut_alone_and_mixed_test_beds_are_refused(make, starts):
    run = make.run(starts(1e7))
    with pytest.raises(RunError, match="--dut A --dut B"):
        compare([run])
    with pytest.raises(RunError, match="lab-a and lab-b"):
        compare([run, make.run(starts(1e7), test_bed="lab-b")], [run])


def test_the_figures_of_rfc2544_are_compared(make, judge):
    old = [make.rfc2544(5e6 * w, reset_s=0.2 * w, recovery_s=0) for w in WOBBLE]
    new = [make.rfc2544(5e6 * w, reset_s=0.1 * w, recovery_s=0.05 * w, burst=2000) for w in WOBBLE]
    assert verdicts(judge(old, new)) == {
        "throughput": "same",
        "latency at throughput": "same",
        "back-to-back": "worse",
        "recovery time": "worse",
        "reset time": "better",
        "forwarded": "same",
    }


def test_a_few_frames_more_of_an_interruption_are_no_change(make, judge):
    old, new = ([make.rfc2544(recovery_s=time_s)] * 5 for time_s in (0, 3e-6))
    assert not judge(old, new).fails()


def test_the_command(cli, cli_json, make, starts, tmp_path):
    old = make.store(make.run(starts(1e7)), tmp_path / "old")
    new = make.store(make.run(starts(9.7e6), kernel="6.6.0"), tmp_path / "new")
    printed = cli("compare", old, new, "-o", "gate.csv", status=1).stdout
    assert all(text in printed for text in ("-3.0%", "worse", "sut kernel", "6.1.0", "6.6.0"))
    [row] = csv.DictReader((tmp_path / "gate.csv").open())
    assert float(row["change"]) == pytest.approx(-0.03)
    found = cli_json("compare", old, new, "--tolerance", "5%", "--strict", "-o", "gate.md")
    assert found["tests"][0]["verdict"] == "same"
    written = (tmp_path / "gate.md").read_text()
    assert "| same |" in written and "A change for the worse of over 5% is ruled out." in written
    assert "5%" in cli("compare", old, new, "--tolerance", "5", status=2).stderr


def test_a_lab_fault_is_neither_good_nor_bad(cli, make, starts, tmp_path):
    run = make.run([*starts(1e7, dut="a"), make.failure(dut="b")])
    assert "the DUT exited" in cli("compare", make.store(run, tmp_path), status=3).stdout


def test_a_gate_on_one_interleaved_run(cli, cli_json):
    duts = ["--dut", "simulated:capacity=10Mpps", "--dut", "simulated:capacity=9.5Mpps"]
    cli("measure", "mrr", "--topology", "simulated", *duts, "--repeat", "5")
    [test] = cli_json("compare", "nodrop-runs", status=1)["tests"]
    assert (test["verdict"], test["candidate_starts"]) == ("worse", 5)
    assert test["change"] == pytest.approx(-0.05, abs=0.002)


def test_the_spelling_of_a_number_and_the_order_of_runs_are_no_differences(make):
    def side(*delays_s):
        runs = [make.run([make.result()]) for _ in delays_s]
        for run, delay_s in zip(runs, delays_s, strict=True):
            for program in run.environment.duts.values():
                program.config = {"delay_s": delay_s}
        return runs

    assert compare(side(0, 2), side(2.0, 0.0)).differences == []
    assert compare(side(0), side(0.5)).differences == [("DUT delay_s", "0", "0.5")]
