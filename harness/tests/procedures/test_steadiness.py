"""One start says how steady it was, and --precision takes as many starts as it needs."""

import json
import shutil
from dataclasses import replace
from itertools import count

import pytest

import nodrop
from nodrop.cli.table import print_run
from nodrop.procedures import ndrpdr
from nodrop.procedures.ndrpdr import NdrPdr
from nodrop_results.run import Throughput
from nodrop_results.wording import UNSTEADY, format_pps

WANDERING = "simulated:model=hard,wander=45%"


@pytest.fixture
def set_speed(tamper):
    """A DUT whose capacity is `speed_pps(plan)`, in place of the model."""

    def install(speed_pps):
        def cap(counts, plan):
            most = round(speed_pps(plan) * plan.duration_s / 2)
            each = (replace(d, received=min(d.sent, most)) for d in counts.directions)
            return replace(counts, directions=tuple(each))

        tamper(cap)

    return install


def slower_after_the_search(before_pps, after_pps):
    def speed_pps(plan):
        nonlocal before_pps
        if plan.latency and plan.duration_s > 1:
            before_pps = after_pps
        return before_pps

    return speed_pps


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_a_dut_that_slows_down_late_says_so_first(simulate_run, set_speed, capsys):
    set_speed(slower_after_the_search(10.2e6, 6.12e6))
    run = simulate_run("ndrpdr")
    (result,) = run.results
    assert result.drift == pytest.approx(0.4)
    assert len(result.mrr.samples_pps) == 10
    assert result.trials[-1].purpose == "mrr"
    print_run(run)
    _, first, *rest = capsys.readouterr().out.strip().splitlines()
    assert first.startswith(f"{UNSTEADY}: it moved by 40%")
    assert "--precision" in result.warnings[0] and "nodrop gate" in result.warnings[0]
    assert ["PDR", "10", "5.1", "6.9", "DUT"] in [line.split() for line in rest]
    assert warned(result, "An untimed trial at that load then lost")


@pytest.mark.parametrize("test", ["ndrpdr", "mrr", "latency", "soak"])
@pytest.mark.slow
def test_drift_is_of_levels_and_not_of_single_trials(simulate, set_speed, test):
    def with_flat_out_speeds(speed_pps):
        flat_out = count()
        is_watch = lambda plan: plan.load_pps > 29e6 and plan.duration_s == 0.2  # noqa: E731
        set_speed(lambda plan: speed_pps(next(flat_out)) if is_watch(plan) else 8e6)
        return simulate(test, quick=True)

    assert with_flat_out_speeds(lambda n: 4e6 if n == 3 else 8e6).drift == 0
    assert with_flat_out_speeds(lambda n: 6e6 if n < 2 else 8e6).drift == pytest.approx(0.25)


def test_noise_from_trial_to_trial_is_little_drift(simulate_run):
    run = simulate_run("mrr", dut="simulated:model=jitter-2", repeat=20)
    spreads = [1 - min(r.mrr.samples_pps) / max(r.mrr.samples_pps) for r in run.results]
    assert sum(result.drift for result in run.results) < 0.1 * sum(spreads)


def test_an_unsteady_tester_is_no_drift_of_the_dut(simulate, tamper, topology):
    def slow_later(counts, plan):
        most = round((6e6 if plan.number < 25 else 3e6) * plan.duration_s / 2)
        each = (
            replace(d, sent=min(d.sent, most), received=min(d.sent, most))
            for d in counts.directions
        )
        return replace(counts, directions=tuple(each))

    tamper(slow_later)
    assert simulate("ndrpdr", "50Mpps", topology=topology(port="")).drift is None


def test_rfc_2544_keeps_its_own_sequence(simulate):
    result = simulate("rfc2544", dut=WANDERING, quick=True, frame_size=64)
    assert not {"mrr", "watch"} & {trial.purpose for trial in result.trials}
    assert result.drift is None and not result.ndr.estimated


@pytest.mark.parametrize(
    ("pps", "uncertainty", "text"),
    [
        (8_153_200, 0.005, "8.15 Mpps"),
        (8_153_200, 0.2, "8.2 Mpps"),
        (10_204_000, 0.2, "10 Mpps"),
        (417_300, 0.1, "420 kpps"),
        (8_153_200, None, "8.153 Mpps"),
    ],
)
def test_digits_follow_the_evidence(pps, uncertainty, text):
    assert format_pps(pps, uncertainty) == text


def test_an_mrr_below_pdr_has_its_reason(simulate, set_speed):
    assert not warned(simulate("ndrpdr"), "MRR is")
    collapsing = simulate("ndrpdr", dut="simulated:model=cliff")
    assert warned(collapsing, "MRR is 70% below") and warned(collapsing, "trial that overloaded it")
    assert not warned(collapsing, UNSTEADY)

    set_speed(slower_after_the_search(10e6, 6e6))
    result = simulate("ndrpdr", duration_sum="3s", trials=20)
    assert result.mrr.pps < result.pdr.pps
    assert warned(result, "the DUT's speed moved between their trials")


@pytest.mark.parametrize(
    ("is_slow", "why"),
    [
        (lambda plan: plan.latency, "Timing the frames lowers what the DUT forwards"),
        (lambda plan: plan.duration_s == 5, "slower only for a while"),
    ],
)
def test_a_latency_trial_that_loses_frames_says_why(simulate, set_speed, is_slow, why):
    set_speed(lambda plan: 6e6 if is_slow(plan) else 8e6)
    assert warned(simulate("ndrpdr"), why)


@pytest.mark.parametrize("seed", range(4))
def test_a_search_does_not_chase_a_wandering_dut(simulate, seed):
    result = simulate("ndrpdr", dut=f"{WANDERING},seed={seed}")
    searched = [trial for trial in result.trials if trial.purpose == "search"]
    usual_s = 2 * NdrPdr(test="ndrpdr").usual_search_s()
    assert sum(trial.duration_s for trial in searched) <= 1.5 * usual_s + 1
    for rate in (result.ndr, result.pdr):
        assert rate.limited_by == "dut" and (rate.regular or rate.estimated)
        assert 5.4e6 < rate.pps <= rate.upper_pps and rate.lower_pps * 0.995 <= rate.pps < 10e6


@pytest.mark.parametrize(("estimated", "both_pps"), [("NDR", 7.5e6), ("PDR", 7.7e6)])
def test_an_estimate_gives_way_to_the_other_rate(simulate, monkeypatch, estimated, both_pps):
    """These crossed so on real frames. The models seldom do it."""
    found = [
        Throughput(pps=pps, limited_by="dut", estimated=name == estimated)
        for name, pps in (("NDR", 7.7e6), ("PDR", 7.5e6))
    ]
    monkeypatch.setattr(ndrpdr, "search", lambda *_: found)
    result = simulate("ndrpdr")
    assert result.ndr.pps == result.pdr.pps == both_pps


@pytest.mark.slow
def test_a_time_limit_takes_the_place_of_that_bound(simulate):
    bounded = simulate("ndrpdr", dut="simulated:wander=45%")
    patient = simulate("ndrpdr", dut="simulated:wander=45%", time_limit="1h")
    assert bounded.pdr.estimated and bounded.pdr.upper_pps > 1.02 * bounded.pdr.lower_pps
    assert patient.pdr.regular and len(patient.trials) > len(bounded.trials)


@pytest.mark.slow
def test_a_search_that_was_ended_resumes_alike(simulate_run, tmp_path):
    class Impatient(nodrop.Progress):
        def run(self, folder):
            self.folder = folder

        def trial(self, result, trial):
            if (result.repeat, trial.purpose) == (2, "latency"):
                raise KeyboardInterrupt

    flags = {"dut": WANDERING, "precision": "1%", "time_limit": "8min"}
    whole = simulate_run("ndrpdr", **flags)
    shutil.rmtree(next(tmp_path.rglob(whole.id)))  # or it would steer the next run
    with pytest.raises(KeyboardInterrupt):
        simulate_run("ndrpdr", progress=(impatient := Impatient()), **flags)
    resumed = nodrop.resume(impatient.folder)
    assert len(whole.results) == 4
    assert (resumed.results, resumed.precision) == (whole.results, whole.precision)


def measure_mrr(cli, tmp_path, dut, *flags, status=0):
    done = cli("measure", "mrr", "--topology", "simulated", "--dut", dut, *flags, status=status)
    (document,) = tmp_path.glob("nodrop-runs/*/run.json")
    return json.loads(document.read_text()), " ".join(done.stdout.split())


def test_precision_repeats_until_the_interval_is_narrow(cli, tmp_path):
    run, text = measure_mrr(cli, tmp_path, "simulated:wander=20%", "--precision", "3%")
    (summary,) = run["summaries"]
    assert summary["starts"] == len(run["results"]) > 5
    assert 0.025 < summary["high"] / summary["value"] - 1 == run["precision"]["reached"] <= 0.03
    assert "95% interval" in text
    assert text.endswith(f"The precision of 3% was reached after {summary['starts']} starts.")


def test_precision_says_when_the_time_limit_came_first(cli, tmp_path):
    flags = ["--precision", "0.5%", "--time-limit", "1min", "--frame-size", "64,65"]
    run, text = measure_mrr(cli, tmp_path, WANDERING, *flags)
    assert run["precision"]["ended_by"] == "time_limit"
    assert "was not reached: the time limit ended the run" in text
    assert sum(t["duration_s"] for result in run["results"] for t in result["trials"]) <= 60


def test_a_steady_dut_still_gets_five_starts(simulate_run):
    run = simulate_run("mrr", "50Mpps", precision="3%", quick=True)
    assert (len(run.results), run.precision.ended_by) == (5, "precision")


def test_precision_gives_up_on_a_figure_with_no_value(simulate_run):
    run = simulate_run("ndrpdr", dut="reference:loss=2%", precision="3%", quick=True)
    assert (len(run.results), run.precision.ended_by) == (3, "no_value")


def test_precision_stops_at_a_lab_fault(simulate_run, tamper):
    tamper(lambda counts, plan: replace(counts, pause_frames=1))
    run = simulate_run("mrr", precision="3%")
    assert (len(run.results), run.precision.ended_by) == (1, "fault")


@pytest.mark.parametrize(("starts", "is_warned"), [(4, True), (5, False)])
def test_an_interval_of_few_starts_is_doubted(cli, starts, is_warned):
    printed = cli("measure", "mrr", "--topology", "simulated", "--repeat", starts).stdout
    assert ("may be too narrow" in " ".join(printed.split())) == is_warned
