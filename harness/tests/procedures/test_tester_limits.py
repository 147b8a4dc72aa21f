"""A number that describes the tester is never given as the DUT's."""

import csv
import random
from collections import defaultdict
from dataclasses import replace
from itertools import product

import pytest

from nodrop import Progress
from nodrop.testbed.judge import judge
from nodrop.testers.trial import Arrivals, Counts, LoadStep, TrialPlan
from nodrop_results.wording import format_pps, format_rate, format_ratio


def test_a_tester_that_stretches_its_trials_is_the_limit(simulate, tamper):
    def stretch(counts, plan):
        lossless = tuple(replace(d, received=d.sent) for d in counts.directions)
        sending_s = max(plan.duration_s, plan.frames / 6e6)
        return replace(counts, directions=lossless, sending_s=sending_s)

    tamper(stretch)
    result = simulate("ndrpdr", max_load="10Mpps")
    for rate in (result.ndr, result.pdr, result.mrr):
        assert format_rate(rate) == "at least 6.000 Mpps"
        assert rate.limited_by == "tester"
        assert "tester" in rate.evidence


@pytest.mark.parametrize("search", ["mlr", "binary"])
@pytest.mark.parametrize("shortfall", [0.006, 0.04, 0.06, 0.3])
def test_a_steady_shortfall_is_neither_loss_nor_offered(simulate, topology, shortfall, search):
    bench = topology(f"shortfall: {shortfall}")
    result = simulate("ndrpdr", "50Mpps", topology=bench, max_load="10Mpps", search=search)
    assert all(trial.lost == 0 < trial.unsent for trial in result.trials if trial.purpose == "mrr")
    for rate in (result.ndr, result.pdr, result.mrr):
        assert rate.pps == pytest.approx(10e6 * (1 - shortfall), rel=1e-6)
        assert rate.limited_by == "tester"

    result = simulate("ndrpdr", "8Mpps", topology=bench, search=search)
    assert 8e6 * 0.995 <= result.ndr.pps <= 8e6
    assert (result.ndr.limited_by, result.ndr.regular) == ("dut", True)


@pytest.mark.parametrize(
    ("test", "shortfall", "ceiling_pps"),
    [*product(["ndrpdr"], ["0%", "6%", "40%"], [350e3, 6e6]), ("soak", "40%", 6e6)],
)
def test_a_ceiling_is_where_asking_for_more_brings_no_more(
    simulate, topology, test, shortfall, ceiling_pps
):
    bench = topology(f"shortfall: {shortfall}, ceiling: {ceiling_pps}", port="")
    for rate in simulate(test, topology=bench, quick=True).rates.values():
        assert (rate.pps, rate.limited_by) == (pytest.approx(ceiling_pps, rel=0.001), "tester")
    slower = simulate(test, ceiling_pps * 0.9, topology=bench, quick=True)
    for rate in slower.rates.values():
        assert (rate.pps, rate.limited_by) == (pytest.approx(ceiling_pps * 0.9, rel=0.021), "dut")


def keep_share(counts, share):
    """The tester sends only this share of the frames, and the DUT forwards as many as it did."""
    each = (
        replace(d, sent=(sent := round(d.sent * share)), received=min(sent, d.received))
        for d in counts.directions
    )
    return replace(counts, directions=tuple(each))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("busy_from", [0, 12])
def test_a_busy_host_does_not_hide_a_slow_dut(simulate, tamper, seed, busy_from):
    chance = random.Random(seed)
    tamper(
        lambda c, plan: keep_share(c, chance.uniform(0.3, 0.7)) if plan.number > busy_from else c
    )
    result = simulate("ndrpdr", "3Mpps", quick=True)
    assert (result.mrr.pps, result.mrr.limited_by) == (pytest.approx(3e6), "dut")
    assert result.ndr.pps <= 3e6 <= result.ndr.upper_pps
    if result.ndr.limited_by == "dut":
        assert result.ndr.pps > 3e6 * 0.93
    else:
        assert "The tester was too unsteady" in result.ndr.evidence


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_quotes_one_trial_which_fits_the_rate(simulate, tamper, seed):
    chance = random.Random(seed)
    tamper(lambda counts, _: keep_share(counts, chance.uniform(0.96, 1)))
    result = simulate("ndrpdr", dut=f"simulated:wander=10%,seed={seed}", quick=True)
    quotes = {
        f"Offered {format_pps(t.sent_pps)}, the DUT lost {format_ratio(t.loss_ratio)}": t
        for t in result.trials
    }
    quoted = {name: quotes[r.evidence.partition(", by")[0]] for name, r in result.rates.items()}
    assert quoted["mrr"].forwarded_pps == result.mrr.pps
    assert quoted["ndr"].purpose == quoted["pdr"].purpose == "search"


def test_a_soak_says_that_its_loss_is_of_several_trials(simulate):
    soak = simulate("soak", dut="simulated:wander=10%", quick=True, duration="3s").soak
    assert " trials together, the DUT lost " in soak.evidence


def test_a_ceiling_that_wanders_is_named_with_its_range(simulate, tamper, topology):
    progress, estimates, chance = Progress(), [], random.Random(1)
    progress.estimate = estimates.append
    tamper(lambda c, plan: keep_share(c, min(1, chance.uniform(6e5, 1.1e6) / plan.load_pps)))
    result = simulate("ndrpdr", topology=topology(port=""), quick=True, progress=progress)
    [warning] = (each for each in result.warnings if "ceiling was not steady" in each)
    flat_out_pps = [t.sent_pps for t in result.trials if t.purpose in ("mrr", "watch")]
    least_pps = min(flat_out_pps)
    assert f"between {format_pps(least_pps)} and" in warning
    for rate in result.rates.values():
        assert rate.limited_by == "tester" and "no more than" not in rate.evidence
        assert rate.pps <= max(trial.sent_pps for trial in result.trials)
    assert any(text.endswith("tester fell short") for text in estimates)


def test_a_load_that_was_given_is_not_called_a_maximum(simulate, profile):
    fixed = profile("name: a, rate: 1kpps, headers: [{ip4: {}}, {udp: {}}]")
    assert "40 pps, the load that was asked for" in simulate("trial", load=40).forwarded.evidence
    assert "the profile's fixed rates" in simulate("trial", profile=fixed).forwarded.evidence


def test_a_steady_ceiling_gets_no_warning(simulate, topology):
    result = simulate("ndrpdr", topology=topology("ceiling: 6Mpps", port=""), quick=True)
    assert not any("ceiling" in each for each in result.warnings)


def test_a_ceiling_found_on_a_busy_host_is_raised_once_it_is_idle(simulate, tamper, topology):
    def slow_at_first(counts, plan):
        return keep_share(counts, min(1, 1e6 / plan.load_pps)) if plan.duration_s <= 0.1 else counts

    tamper(slow_at_first)
    result = simulate("ndrpdr", "3Mpps", topology=topology(port=""))
    for rate in result.rates.values():
        assert (rate.pps, rate.limited_by) == (pytest.approx(3e6, rel=0.005), "dut")


@pytest.mark.parametrize(("capacity_pps", "limit"), [(1.8e6, "dut"), (50e6, "tester")])
def test_a_tester_with_diminishing_returns_is_asked_for_all_it_has(
    simulate, tamper, topology, capacity_pps, limit
):
    """As TRex does on memif: 0.8 Mpps when asked for that, but 2.5 only when asked for 8."""
    tamper(
        lambda c, plan: keep_share(c, min(1, (8e5 / plan.load_pps) ** 0.5, 2.5e6 / plan.load_pps))
    )
    result = simulate("ndrpdr", capacity_pps, topology=topology(port=""))
    for rate in result.rates.values():
        assert rate.pps == pytest.approx(min(capacity_pps, 2.5e6), rel=0.005)
        assert rate.limited_by == limit


def test_a_dut_that_loses_frames_at_the_ceiling_has_not_kept_up(simulate, topology):
    bench = topology("ceiling: 6Mpps", port="")
    result = simulate("ndrpdr", "5.9Mpps", topology=bench)
    assert {rate.limited_by for rate in result.rates.values()} == {"dut"}
    alone = simulate("mrr", "5.9Mpps", topology=bench).mrr
    assert alone.evidence.startswith("The DUT lost only 1.67%, and the tester")
    result = simulate("ndrpdr", "5.99Mpps", topology=bench)
    assert (result.ndr.limited_by, result.pdr.limited_by) == ("dut", "tester")
    assert not any("kept up" in rate.evidence for rate in result.rates.values())


def test_corrupt_frames_are_not_the_duts_loss(simulate, tamper, shift):
    tamper(lambda c, plan: shift(c, received=-50, corrupt=50) if plan.load_pps > 5e6 else c)
    ndr = simulate("ndrpdr", "50Mpps").ndr
    assert ndr.limited_by == "tester"
    assert "arrived corrupt: check the cables" in ndr.evidence


@pytest.mark.parametrize("stalled", range(3, 40, 4))
def test_one_stall_of_the_tester_does_not_derail_a_search(simulate, tamper, stalled):
    def stall(counts, plan):
        if plan.number != stalled:
            return counts
        halves = (replace(d, sent=d.sent // 2, received=d.received // 2) for d in counts.directions)
        return replace(counts, directions=tuple(halves))

    tamper(stall)
    result = simulate("ndrpdr")
    assert any(trial.unsent for trial in result.trials)
    assert 8e6 * 0.995 <= result.ndr.pps <= 8e6
    assert result.ndr.limited_by == result.mrr.limited_by == "dut"


def test_frames_that_the_tester_missed_are_its_own_loss(simulate, tamper, shift):
    tamper(lambda c, plan: shift(c, received=-50, missed=50) if plan.load_pps > 5e6 else c)
    result = simulate("ndrpdr", "50Mpps")
    assert result.ndr.pps == pytest.approx(5e6, rel=0.005)
    assert result.ndr.limited_by == "tester"
    assert "missed" in result.ndr.evidence
    lossy = next(trial for trial in result.trials if trial.lost)
    assert (lossy.ledger.missed_by_tester, lossy.ledger.unexplained) == (50, 0)


def test_loss_while_catching_up_may_be_the_testers(simulate, tamper, shift):
    tamper(lambda c, plan: shift(c, received=-9, lost_in_catch_up=9) if plan.load_pps > 5e6 else c)
    ndr = simulate("ndrpdr", "50Mpps").ndr
    assert ndr.limited_by == "tester"
    assert "caught up" in ndr.evidence


def test_a_link_without_a_line_rate_gets_its_real_ceiling(simulate, topology):
    result = simulate("ndrpdr", topology=topology("ceiling: 350kpps", port=""))
    assert result.line_rate_pps is None
    assert result.max_load_pps == pytest.approx(350e3)
    assert (format_rate(result.ndr), result.ndr.limited_by) == ("at least 350 kpps", "tester")


def test_pause_frames_void_a_trial_and_are_not_the_testers_limit(simulate, tamper):
    tamper(lambda c, plan: replace(c, pause_frames=7) if plan.load_pps > 5e6 else c)
    result = simulate("ndrpdr")
    assert result.ndr is None
    assert "turn flow control off" in result.fault.message


def test_a_surplus_is_recorded_as_offered(simulate, tamper, shift):
    tamper(lambda c, plan: shift(c, sent=plan.frames // 50, received=plan.frames // 50))
    result = simulate("trial", load="1Mpps")
    assert result.trials[-1].load_pps == 1e6
    assert result.trials[-1].offered_pps == result.forwarded.pps == pytest.approx(1.02e6)


def test_recorded_nfvbench_searches_give_no_rate_above_what_was_sent(
    shared_file, simulate, tamper, topology
):
    searches = defaultdict(list)
    with shared_file("nfvbench_trials.csv").open() as file:
        for row in csv.DictReader(file):
            searches[row["search"]].append(
                {k: float(v) for k, v in row.items() if k != "frame_size"}
            )
    assert len(searches) == 60

    at_ceiling = {}
    for name, rows in searches.items():
        recorded = []
        for row in sorted(rows, key=lambda row: row["requested_pps"]):
            plan = TrialPlan((LoadStep(row["requested_pps"], row["duration_s"]),))
            arrivals = Arrivals("west-east", int(row["sent"]), int(row["received"]))
            counts = Counts((arrivals,), row["duration_s"], port_counters_only=True)
            trial = judge(plan, "search", counts, {})
            assert trial.void is None
            assert trial.offered_pps <= row["sent"] / row["duration_s"]
            recorded.append(trial)

        def replay(counts, plan, recorded=recorded):
            """Each load gets the answer of the next recorded one, and low loads lose nothing."""
            trial = next(t for t in recorded if t.load_pps >= plan.load_pps)
            sent = int(min(plan.load_pps, trial.offered_pps) * plan.duration_s / 2)
            lost = -(-sent * trial.lost // trial.sent) * (plan.load_pps > 1e4)
            each = (replace(d, sent=sent, received=sent - lost) for d in counts.directions)
            return replace(counts, directions=tuple(each))

        tamper(replay)
        top = recorded[-1]
        result = simulate("ndrpdr", topology=topology(port=""), max_load=top.load_pps, quick=True)
        most_pps = max(trial.offered_pps for trial in recorded)
        assert all((rate.pps or 0) <= most_pps for rate in result.rates.values()), name
        if top.offered_pps < 0.95 * top.load_pps and not top.lost:
            at_ceiling[name] = result.ndr
    assert {ndr.limited_by for ndr in at_ceiling.values()} == {"tester"}
    assert searches["0"][0]["reported_ndr_pps"] == pytest.approx(74.4e6, rel=1e-3)
    assert format_rate(at_ceiling["0"]) == "at least 16.701 Mpps"
