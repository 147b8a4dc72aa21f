"""Results by stream: goals, fixed rates, expected drops, broadcasts and delay variation."""

from collections import Counter

import pytest

import nodrop
from nodrop import CannotRun, InputError
from nodrop.duts.counters import DutCounters
from nodrop.procedures.batch import plan_batch
from nodrop.testbed.judge import judge
from nodrop.testbed.latency import summarise_latency
from nodrop.testers.builtin_messages import read_report
from nodrop.testers.trial import Arrivals, Counts, LoadStep, TrialPlan, sum_directions
from nodrop.traffic.binding import bind
from nodrop_results import RunError, compare
from nodrop_results.directions import direction_shares
from nodrop_results.paired import compare_pairs
from nodrop_results.run import layer1_bps

PLAN = TrialPlan((LoadStep(1000, 1),))
FAST = "100Mpps"


def rows(result, at):
    return {each.name: each for each in result.streams if each.at == at}


@pytest.fixture
def judged(profile):
    """Each stream is given as (entry, sent, received)."""

    def run(*streams, dut=None, topology="simulated", elsewhere=None):
        flags = {"test": "mrr", "topology": topology, "profile": profile(*(s[0] for s in streams))}
        workload = plan_batch(flags).scenarios[0].workload
        arrivals = {
            stream.name: Arrivals(stream.direction, *given[1:], elsewhere=elsewhere or {})
            for stream, given in zip(workload.streams, streams, strict=True)
        }
        counts = Counts(sum_directions(arrivals.values()), 1, streams=arrivals)
        return judge(PLAN, "mrr", counts, {"sut": dut}, workload)

    return run


@pytest.fixture
def policers(tamper_streams):
    """Voice passes up to 0.5 Mpps, and bulk up to 1 Mpps."""

    def police(streams, plan):
        most = {"voice": 0.5e6 * plan.duration_s, "bulk": 1e6 * plan.duration_s}
        return {name: {"received": min(s.sent, round(most[name]))} for name, s in streams.items()}

    tamper_streams(police)


def test_a_goal_holds_for_the_chosen_streams_only(simulate_run, profile, policers):
    file = profile("name: voice, share: 10%, size: 200", "name: bulk, share: 90%")
    whole = simulate_run("ndrpdr", FAST, profile=file)
    chosen = simulate_run("ndrpdr", FAST, profile=file, goal_streams="voice")
    [of_all], [of_voice] = whole.results, chosen.results
    assert of_all.ndr.pps == pytest.approx(1e6 / 0.9, rel=0.006)
    assert of_voice.ndr.pps == pytest.approx(5e6, rel=0.006)
    assert (of_voice.ndr.limited_by, of_voice.ndr.goal.streams) == ("dut", ["voice"])
    assert "Only the loss of voice counts" in of_voice.ndr.evidence
    assert not [text for text in of_voice.warnings if "MRR is" in text or "latency trial" in text]
    at_ndr = rows(of_voice, "NDR")
    assert at_ndr["voice"].lost == 0
    assert at_ndr["bulk"].received_pps == pytest.approx(1e6)
    assert rows(of_voice, "50% of PDR")["voice"].latency.percent_of_pdr == 50
    # A third of what came through at the highest load was voice.
    assert of_voice.mrr.mean_frame_size == pytest.approx((200 + 2 * 64) / 3)
    with pytest.raises(RunError, match="--goal-streams"):
        compare([whole], [chosen])


def test_a_requirement_in_bits_counts_the_mix_that_came_through(cli, profile, policers):
    """1.5 Mpps come through, a third of them voice: 1.55 Gb/s, where the offered mix gives 1.17."""
    file = profile("name: voice, share: 10%, size: 200", "name: bulk, share: 90%")
    flags = ["--topology", "simulated", "--dut", f"simulated:capacity={FAST}", "--profile", file]
    cli("measure", "mrr", *flags, "--require", "mrr>=1.5Gbps")
    cli("measure", "mrr", *flags, "--require", "mrr>=1.6Gbps", status=1)


def test_a_goals_load_is_shared_between_directions_as_it_was_offered(simulate, profile, policers):
    file = profile("name: voice, share: 10%", "name: bulk, share: 90%, from: east")
    result = simulate("ndrpdr", FAST, profile=file, goal_streams="voice")
    shares = direction_shares(result, "ndr")
    assert shares == pytest.approx({"west-east": 0.1, "east-west": 0.9}, rel=1e-4)


@pytest.mark.parametrize(("arrived_size", "size"), [(100, 100), (None, 550)])
def test_bandwidth_counts_the_bytes_that_arrived(
    simulate, profile, tamper_streams, arrived_size, size
):
    tamper_streams(
        lambda streams, _: {
            "mix": {"received": streams["mix"].sent // 2, "mean_frame_size": arrived_size}
        }
    )
    result = simulate("trial", load="1Mpps", profile=profile("name: mix, size: [100, 1000]"))
    assert result.forwarded.mean_frame_size == size
    assert result.streams[0].mean_frame_size == arrived_size
    assert ("could not count bytes" in " ".join(result.warnings)) == (arrived_size is None)


def test_the_mix_beside_fixed_rates_depends_on_the_load(simulate, profile):
    file = profile("name: voice, rate: 500kpps, size: 100", "name: bulk, size: 1480")
    result = simulate("rfc2544", "600kpps", profile=file, quick=True, tests="loss")
    size = result.mean_frame_size_at(result.line_rate_pps)
    assert layer1_bps(result.line_rate_pps, size) == pytest.approx(10e9, rel=1e-5)
    slow = simulate("rfc2544", "400kpps", profile=file, quick=True, tests="loss")
    assert min(point.offered_pps for point in slow.rfc2544.loss) >= 500e3


def test_a_required_loss_is_of_the_frames_that_should_return(cli):
    flags = ["--topology", "simulated", "--dut", "simulated:model=hard,capacity=900kpps"]
    flags += ["--profile", "firewall", "--load", "1Mpps"]
    cli("measure", "trial", *flags, "--require", "loss<=10.1%")
    cli("measure", "trial", *flags, "--require", "loss<=9%", status=1)


def test_a_candidate_that_begins_to_leak_is_worse_however_fast(simulate_run, tamper_streams):
    tight = simulate_run("mrr", profile="firewall", repeat=2)
    tamper_streams(lambda streams, _: {"telnet": {"received": 1}})
    leaky = simulate_run("mrr", "9Mpps", profile="firewall", repeat=2)
    (row,) = (row for row in compare([tight], [leaky]).rows if row.verdict == "worse")
    assert "leaked frames of telnet" in row.judgement.note
    assert compare([leaky], [leaky]).outcome == "pass"
    both = leaky.model_copy(update={"results": tight.results + leaky.results})
    both.environment.duts = tight.environment.duts | leaky.environment.duts
    assert compare_pairs(both, 0.03).outcome == "worse"


def test_a_fixed_rate_is_kept_in_every_trial_that_counts(simulate, profile):
    file = profile("name: voice, rate: 1Mpps, size: 230", "name: bulk")
    result = simulate("ndrpdr", "5Mpps", profile=file)
    # Voice takes 2 Gb/s of the link, and frames of 64 B get the other 8.
    assert result.line_rate_pps == pytest.approx(1e6 + 8e9 / 672, abs=1)
    assert result.ndr.pps == pytest.approx(5e6, rel=0.006)
    counted = [t for t in result.trials if t.purpose in ("search", "mrr", "latency")]
    assert {round(t.streams[0].sent / t.duration_s, -2) for t in counted} == {1e6}
    assert all(t.streams[1].sent for t in counted)
    [trial] = simulate("trial", profile=file, load="2.672Gbps").trials[-1:]
    assert [stream.sent for stream in trial.streams] == [10**6, 10**6]
    assert simulate("trial", profile=profile("name: a, rate: 3kpps")).forwarded.pps == 3000


@pytest.mark.parametrize(
    ("test", "streams", "flags", "cause"),
    [
        ("ndrpdr", ["name: voice"], {"goal_streams": "vioce"}, "did you mean 'voice'"),
        ("ndrpdr", ["name: a", "name: b, expect: drop"], {"goal_streams": "b"}, "has no loss"),
        ("mrr", ["name: a"], {"goal_streams": "a"}, "no effect"),
        ("trial", ["name: a, rate: 1Mpps", "name: b"], {"load": "1kpps"}, "below the fixed rates"),
        ("trial", ["name: a, rate: 1Mpps"], {"load": "2Mpps"}, "no stream has a share"),
        ("ndrpdr", ["name: a, rate: 1Mpps"], {}, "varies the load"),
        ("soak", ["name: a, rate: 1Mpps"], {}, "varies the load"),
        ("mrr", ["name: a, rate: 20Mpps", "name: b"], {}, "cannot carry the fixed rates"),
        ("latency", ["name: a, expect: drop"], {}, "needs frames that return"),
        ("rfc2544", ["name: a"], {"management_ip": "10.0.0.1"}, "does not route"),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(profile, test, streams, flags, cause):
    with pytest.raises(InputError, match=cause):
        nodrop.estimate_s(test, topology="simulated", profile=profile(*streams), **flags)


def test_a_dut_without_counters_cannot_count_what_never_returns(profile):
    flags = {"topology": "example-loopback", "profile": profile("name: a, expect: drop")}
    with pytest.raises(CannotRun, match="has no counters"):
        nodrop.estimate_s("mrr", **flags)


def test_expected_drops_are_no_loss_and_a_leak_is_stated(simulate, tamper_streams):
    result = simulate("ndrpdr", profile="firewall")
    assert result.ndr.pps == pytest.approx(8e6, rel=0.006)
    assert result.mrr.pps == pytest.approx(8e6, rel=0.001)
    assert not [text for text in result.warnings if "Leak" in text or "no data" in text]
    tamper_streams(lambda streams, plan: {"telnet": {"received": 3}})
    result = simulate("trial", profile="firewall", load="1kpps")
    assert result.trials[-1].lost == 0
    assert rows(result, "Forwarded")["telnet"].leaked == 3
    assert "Leak: 3 of 200 frames of telnet arrived. None was meant to." in result.warnings


def test_the_duts_count_of_meant_drops_does_not_explain_real_loss(judged):
    dut = DutCounters(dropped=Counter(denied=495, ttl=4))
    trial = judged(("name: a", 500, 490), ("name: b, expect: drop", 500, 5), dut=dut)
    assert (trial.lost, trial.loss_ratio) == (10, 0.02)
    assert trial.ledger.model_dump(exclude_defaults=True) == {
        "received": 490,
        "dropped": {"ttl": 4},
        "unexplained": 6,
        "meant_to_drop": 495,
        "leaked": 5,
    }


def test_where_nothing_returns_the_duts_counters_give_the_rate(judged):
    stream = ("name: a, expect: drop", 1000, 0)
    trial = judged(stream, dut=DutCounters(refused=300, received=700))
    assert (trial.counted_by_dut, trial.lost, trial.forwarded_pps) == (True, 300, 700)
    assert (trial.ledger.refused, trial.ledger.meant_to_drop) == (300, 700)
    assert "counters saw no frame" in judged(stream, dut=DutCounters()).void


def test_a_search_finds_how_fast_a_dut_drops(simulate, profile):
    result = simulate("ndrpdr", profile=profile("name: attack, expect: drop"))
    assert (result.ndr.pps, result.ndr.limited_by) == (pytest.approx(8e6, rel=0.006), "dut")
    assert not result.latency and "by its own counters" in result.warnings[0]


def test_one_streams_surplus_hides_no_loss_and_a_tiny_share_voids_nothing(judged):
    assert judged(("name: a", 500, 510), ("name: b", 500, 490)).void
    tiny = ("name: b, from: east, to: west, share: 1", 0, 0)
    assert not judged(("name: a, share: 9999", 1000, 1000), tiny).void
    assert "could send nothing east-west" in judged(("name: a, share: 1", 1000, 1000), tiny).void


def test_a_broadcast_must_reach_every_other_port(judged):
    everyone = 'name: a, from: 1, to: 4, headers: [{eth: {dst: "ff:ff:ff:ff:ff:ff"}}]'
    trial = judged((everyone, 1000, 1000), topology="simulated-4-port", elsewhere={1: 1000, 2: 960})
    assert (trial.lost, trial.streams[0].flooded) == (40, 0)


def test_delay_variation_has_both_forms():
    latency_ns = ((10_000, 1000), (12_000, 999), (90_000, 1))
    arrivals = Arrivals("a-b", 2000, 2000, latency_ns, delay_variation_ns=((0, 3), (4000, 1)))
    latency = summarise_latency(arrivals, 1000)
    assert (latency.pdv_us, latency.ipdv_mean_us, latency.ipdv_max_us) == (2, 1, 4)


def test_a_direction_has_no_latency_if_its_slowest_stream_could_not_be_timed(profile):
    entries = ("name: voice, from: 1", "name: bulk, from: 1", "name: back, from: 2")
    flags = {"test": "mrr", "topology": "simulated", "profile": profile(*entries)}
    workload = plan_batch(flags).scenarios[0].workload
    of_trial = "late stray damaged fragments refused drain_s tail_s last_sent_s max_lag_s"
    of_stream = "received_bytes sent_in_catch_up received_from_catch_up duplicate reordered"
    stream = dict.fromkeys([*of_stream.split(), "misdelivered"], 0)
    stream |= {"sent": 100, "timeline": None, "latency_ns": [[10_000, 100]]}
    forth, back = stream | {"arrived": [0, 100]}, stream | {"arrived": [100, 0]}
    report = dict.fromkeys(of_trial.split(), 0)
    report |= {"ports": [], "streams": [forth, forth | {"untimed": 60}, back]}

    counts = read_report(report, bind(workload, ["02:00:00:00:00:01"] * 2).streams, [])
    plan = TrialPlan((LoadStep(300, 1),), latency=True)
    trial = judge(plan, "latency", counts, {}, workload)
    assert [each.latency.max_us for each in trial.streams] == [10, None, 10]
    assert [each.max_us for each in trial.latency] == [None, 10]
    assert "keeps send times" in trial.latency[0].reason


def test_one_frame_in_a_hundred_is_a_broadcast(simulate):
    result = simulate("rfc2544", tests="throughput", frame_size=64, quick=True, broadcasts=True)
    trial = result.trials[-1]
    shares = {each.name: each.sent / trial.sent for each in trial.streams}
    assert shares["broadcast.west"] == shares["broadcast.east"] == pytest.approx(0.005, rel=0.01)
    assert result.rfc2544.statements["Modifiers"] == "broadcast frames"
    assert "broadcast" not in result.rfc2544.statements["Modifiers not tested"]


def test_cabled_ports_that_carry_nothing_are_named(simulate):
    result = simulate("mrr", topology="simulated-4-port", quick=True)
    assert "No stream uses these cabled ports of the tester: north, south." in result.warnings
