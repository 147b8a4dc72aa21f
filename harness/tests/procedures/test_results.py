"""Rates, limits and frame sizes, on the simulated test bed."""

from dataclasses import replace

import pytest

from nodrop import InputError
from nodrop.cli.table import print_run


@pytest.mark.parametrize("search", ["mlr", "binary"])
def test_ndr_pdr_mrr_and_latency_of_a_known_dut(simulate, search):
    result = simulate("ndrpdr", search=search)
    assert 8e6 * 0.995 <= result.ndr.pps <= result.pdr.pps <= 8e6 == result.mrr.pps
    assert {rate.limited_by for rate in result.rates.values()} == {"dut"}
    assert (result.pdr.goal.loss_ratio, result.pdr.goal.duration_sum_s) == (0.005, 21)
    loads = {latency.percent_of_pdr: latency.load_pps for latency in result.latency}
    shares = {percent: result.pdr.pps * percent / 100 for percent in (10, 50, 90)}
    assert loads == pytest.approx({0: 18000} | shares)


def test_every_goal_attribute_has_a_flag(simulate):
    flags = {"loss_ratio": "1%", "exceed_ratio": "10%", "final_trial": "2s", "width": "1%"}
    goal = simulate("ndrpdr", duration_sum="8s", initial_trial="500ms", **flags).pdr.goal
    assert list(goal.model_dump().values()) == [0.01, 0.1, 2, 8, 0.01, 0.5, []]


def test_a_perfect_dut_reaches_the_line_rate_exactly(simulate):
    result = simulate("ndrpdr", "50Mpps", profile="ip4-one-way")
    assert {(r.pps, r.limited_by) for r in result.rates.values()} == {(14_880_952, "line_rate")}


def test_the_maximum_load_is_named_as_the_limit(simulate):
    result = simulate("ndrpdr", max_load="10%")
    assert {rate.limited_by for rate in result.rates.values()} == {"max_load"}


def test_imix_has_its_mean_size_and_line_rate(simulate_run, capsys):
    run = simulate_run("mrr", frame_size="IMIX", profile="ip4-one-way")
    assert run.results[0].mean_frame_size == pytest.approx(353.83, abs=0.005)
    assert run.results[0].line_rate_pps == 3_343_736
    print_run(run)
    assert "64/570/1518 B at 7:4:1" in " ".join(capsys.readouterr().out.split())


def test_a_size_that_cannot_be_sent_is_refused_before_any_traffic(simulate, topology, tmp_path):
    with pytest.raises(InputError, match="need 74 B"):
        simulate("mrr", profile="ip6", frame_size=64)
    with pytest.raises(InputError, match="MTU of 1500 allows 1518 B"):
        simulate("mrr", topology=topology(port="mtu: 1500"), frame_size="64,1519")
    assert not (tmp_path / "runs").exists()


def test_loss_at_the_minimum_load_is_irregular(simulate):
    result = simulate("ndrpdr", dut="reference:capacity=5Mpps,loss=2%")
    for rate in (result.ndr, result.pdr):
        assert (rate.pps, rate.regular) == (None, False)
        assert "minimum load" in rate.reason
    assert result.latency == []


def test_a_dead_direction_is_a_fault_and_the_batch_goes_on(simulate_run, tamper):
    seen = []

    def first_dut_is_deaf(counts, plan):
        seen.append(plan)
        west, east = counts.directions
        return replace(
            counts, directions=(west, replace(east, received=east.sent * bool(seen[1:])))
        )

    tamper(first_dut_is_deaf)
    dead, alive = simulate_run("mrr", "50Mpps", repeat=2).results
    assert (dead.mrr, alive.fault) == (None, None)
    assert "no frame returned east-west" in dead.fault.message


def test_rare_bursts_are_shown_and_not_passed_off_as_rfc_2544(simulate_run, tamper, shift, capsys):
    tamper(lambda c, plan: shift(c, received=-20) if plan.number % 7 == 0 else c)
    print_run(simulate_run("ndrpdr"))
    text = " ".join(capsys.readouterr().out.split())
    assert "trials at or below NDR lost frames" in text
    assert "This is not RFC 2544 throughput" in text


def test_a_soak_finds_the_knee(simulate):
    soak = simulate("soak", dut="simulated:model=knee,capacity=10Mpps", duration="5min").soak
    # Where 50,000 * ln(1 + exp((load - 10e6) / 50,000)) is 1e-7 of the load.
    assert soak.pps == pytest.approx(9.456e6, rel=0.005)
    assert soak.lower_pps < soak.pps < soak.upper_pps
    assert (soak.limited_by, soak.model_fits, soak.loss_model) == ("dut", True, "knee")


@pytest.mark.slow
def test_a_soak_of_a_dut_that_stalls_says_so(simulate):
    result = simulate("soak", dut="simulated:model=stalls,capacity=10Mpps")
    # Where 2 * 100 us * exp(-4096 / (100 us * load)) is 1e-7.
    assert result.soak.lower_pps < 5.39e6 < result.soak.upper_pps < 9e6
    assert (result.soak.model_fits, result.soak.loss_model) == (True, "bursts")
    assert "a burst of about" in result.soak.evidence and not result.warnings


@pytest.mark.slow
def test_one_huge_early_loss_gives_no_narrow_wrong_soak(simulate, tamper, shift):
    tamper(lambda c, plan: shift(c, received=-plan.frames // 3) if plan.number == 12 else c)
    result = simulate("soak", dut="simulated:model=knee,capacity=10Mpps", duration="5min")
    assert result.trials[11].purpose == "search"
    soak = result.soak
    recovered = soak.lower_pps * 0.99 < 9.456e6 < soak.upper_pps * 1.01
    assert recovered or (not soak.model_fits and "do not trust" in " ".join(result.warnings))


@pytest.mark.parametrize(
    ("test", "flags"),
    [
        ("ndrpdr", {"max_load": "250kpps"}),
        ("ndrpdr", {"max_load": "102kpps"}),
        ("ndrpdr", {"speed": "100Mbps", "search": "binary"}),
        ("soak", {"max_load": "250kpps"}),
        ("trial", {"load": "250kpps"}),
        ("rfc2544", {"max_load": "250kpps", "tests": "throughput", "frame_size": 64}),
    ],
)
def test_what_a_buffer_merely_held_is_no_lower_bound(simulate, test, flags):
    result = simulate(
        test, dut="reference:capacity=100kpps,buffer=1M,delay=1s", quick=True, **flags
    )
    assert result.rates and not any(trial.lost for trial in result.trials)
    for rate in result.rates.values():
        assert rate.pps == pytest.approx(100e3, rel=1e-3)
        assert "kept up" not in rate.evidence


def test_a_rate_with_loss_is_capacity_and_buffer_and_says_so(simulate):
    mrr = simulate("mrr", dut="reference:capacity=100kpps,buffer=50k").mrr
    assert (mrr.pps, mrr.limited_by) == (pytest.approx(150e3), "dut")
    assert mrr.evidence.endswith("Without its buffers it sustained 100 kpps.")


def test_one_stall_at_the_end_of_a_trial_is_no_backlog(simulate, tamper):
    tamper(lambda c, plan: replace(c, tail_s=0.3) if plan.number % 2 == 0 else c)
    mrr = simulate("mrr", max_load="1Mpps").mrr
    assert (mrr.pps, mrr.limited_by) == (1e6, "max_load")


def test_directions_that_differ_are_shown_apart(simulate_run, tamper, shift, capsys):
    tamper(lambda c, plan: shift(c, received=-plan.frames // 4) if plan.duration_s == 1 else c)
    print_run(simulate_run("mrr", max_load="4Mpps"))
    text = capsys.readouterr().out
    assert "west-east 1.000" in text and "east-west 2.000" in text
