"""The worker and the real client against the stand-in: what each fault makes of a trial."""

import base64
import json
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pytest
from hdrh.histogram import HdrHistogram

from nodrop.config.profile import Profile
from nodrop.testers.trial import LoadStep, TrialPlan

HISTOGRAMS = json.loads((Path(__file__).parent / "data" / "trex_hdrh.json").read_text())


@pytest.fixture(scope="module")
def virtual(module_rig):
    """On memif, with flow statistics."""
    return module_rig()


@pytest.fixture(scope="module")
def nic(module_rig):
    """On PCI ports, with port counters."""
    rig = module_rig("pci", faults={"pause_frames": 0})
    trial = rig.trial
    rig.trial = lambda *plan, **faults: trial(*plan, **{"pause_frames": 0, **faults})
    return rig


@pytest.fixture(params=["virtual", "nic"])
def either(request):
    return request.getfixturevalue(request.param)


def test_a_clean_trial_sends_the_exact_count(either):
    for _ in range(3):  # each slot is used again
        trial = either.trial(100_020, 0.05)
        assert (trial.sent, trial.lost, trial.void) == (5001, 0, None)
        assert [d.received for d in trial.directions] == [2501, 2500]


def test_a_port_that_began_alone_adds_nothing(either):
    trial = either.trial(start_stall_s=0.13)
    assert (trial.sent, trial.lost, trial.void) == (5000, 0, None)


def test_a_stretched_trial_is_never_a_pass_at_its_load(either):
    trial = either.trial(10e6, 1, ceiling_pps=6e6)
    assert trial.lost == 0
    assert trial.unsent > 0
    assert 4e6 < trial.offered_pps < 6.6e6


@pytest.mark.parametrize("short", [0.006, 0.04])
def test_unsent_frames_are_not_loss(either, short):
    trial = either.trial(1e6, 0.1, sent_share=1 - short)
    assert (trial.unsent, trial.lost) == (round(1e5 * short), 0)
    assert trial.offered_pps <= 1e6 * (1 - short)


def test_frames_that_the_tester_missed_are_placed_there(either):
    trial = either.trial(missed=25)
    assert (trial.lost, trial.ledger.missed_by_tester, trial.ledger.unexplained) == (50, 50, 0)


def test_corrupt_frames_are_not_the_testers_misses(either):
    ledger = either.trial(missed=25, corrupt=4).ledger
    assert (ledger.missed_by_tester, ledger.corrupt, ledger.unexplained) == (50, 8, 0)


def test_what_a_congested_connectx_discards_is_the_testers_loss(nic):
    ledger = nic.trial(discarded=25).ledger
    assert (ledger.missed_by_tester, ledger.corrupt, ledger.unexplained) == (50, 0, 0)


def test_the_kernels_frames_on_a_connectx_are_not_lost_ones(nic):
    trial = nic.trial(1000, 0.1, foreign=2)
    assert (trial.sent, trial.lost, trial.unsent) == (100, 0, 0)


def test_a_full_ring_is_the_duts_loss_only_where_it_is_the_duts_ring(virtual, nic):
    trial = virtual.trial(refused=100)
    assert (trial.sent, trial.lost, trial.ledger.refused) == (5000, 200, 200)
    trial = nic.trial(refused=100)
    assert (trial.sent, trial.lost, trial.unsent) == (4800, 0, 200)


def test_a_full_ring_without_flow_statistics(new_rig):
    trial = new_rig(flow_stats=False).trial(refused=100)
    assert [(d.sent, d.received) for d in trial.directions] == [(2500, 2400)] * 2
    assert trial.ledger.refused == 200


def test_pause_frames_void_a_trial(nic):
    assert "4 pause frames" in nic.trial(pause_frames=2).void
    assert nic.trial().void is None


def test_stray_frames_hide_no_loss(virtual):
    trial = virtual.trial(stray=3, lost=3)
    assert (trial.lost, trial.stray, trial.port_counters_only) == (6, 6, False)


def test_port_counters_say_that_they_cannot_tell(nic):
    assert nic.trial(stray=3, lost=3).port_counters_only


def test_duplicates_of_timed_frames_hide_no_loss(either):
    trial = either.trial(10e3, plan={"latency": True}, lost=10, duplicate=10)
    assert (trial.lost, trial.duplicate) == (20, 20)


def test_counters_are_read_after_the_drain(either):
    assert either.trial(plan={"drain_s": 20}, delay_s=0.5).lost == 0


def test_a_full_drain_is_waited_for_with_no_frame_missing(virtual):
    """A bridge's flooded copies may come after their originals."""
    virtual.stand_in.set()
    virtual.tester.start(TrialPlan((LoadStep(10e3, 0.05),), drain_s=0.5, full_drain=True))
    assert virtual.tester.wait().drain_s >= 0.5


def test_late_frames_offset_nothing(virtual):
    assert virtual.trial(late=100).lost == 200
    trial = virtual.trial(lost=100)
    assert (trial.lost, trial.late, trial.stray) == (200, 200, 0)
    assert virtual.trial().late == 0


def test_frames_that_come_between_trials_hide_no_stray_one(virtual):
    assert virtual.trial(delay_s=2).lost == 5000
    time.sleep(2)
    trial = virtual.trial(stray=3)
    assert (trial.lost, trial.late, trial.stray) == (0, 5000, 6)


@pytest.mark.parametrize("stall_s", [0, 0.03])
def test_a_counter_that_is_reset_voids_the_trial(either, stall_s):
    either.trial(1e6)
    assert "ran backwards" in either.trial(resets_counters=True, start_stall_s=stall_s).void
    assert either.trial().void is None


def test_a_few_lost_of_billions_are_counted(either):
    trial = either.trial(100e9, 0.1, lost=150)
    assert (trial.sent, trial.lost) == (10**10, 300)
    streams = either.stand_in.requests("add_stream")
    assert max(s["stream"]["mode"]["total_pkts"] for s in streams) < 2**32


def test_frames_that_are_cut_short_void_the_trial(either, traffic):
    either.tester.set_traffic(traffic(size=1518))
    assert "5000 frames came back cut short" in either.trial(cut_bytes=1000).void
    assert either.trial(cut_bytes=4).void is None  # the DUT took off a VLAN tag
    either.tester.set_traffic(traffic())


def test_frames_that_leave_a_tunnel_are_counted_at_the_port(virtual, traffic):
    virtual.tester.set_traffic(traffic(Profile(name="x", tunnel={"kind": "gtpu", "side": "west"})))
    trial = virtual.trial(lost=3)
    assert (trial.lost, trial.port_counters_only) == (6, True)
    virtual.tester.set_traffic(traffic())


def test_so_are_frames_that_the_dut_wraps_or_translates(virtual, traffic):
    virtual.tester.set_traffic(replace(traffic(), growth_bytes=-20))
    trial = virtual.trial(lost=3)
    assert (trial.lost, trial.port_counters_only) == (6, True)
    virtual.tester.set_traffic(traffic())


def test_crossed_cables_deliver_nothing(virtual):
    trial = virtual.trial(crossed=True)
    assert (trial.lost, trial.misdelivered) == (5000, 5000)


@pytest.mark.parametrize("recorded", HISTOGRAMS)
def test_latency_comes_from_the_histogram(either, recorded):
    trial = either.trial(plan={"latency": True}, hdrh=recorded["hdrh"])
    expected = recorded["decoded"]
    assert trial.sent == 5000
    for latency in trial.latency:
        assert (latency.count, latency.min_us, latency.max_us) == tuple(
            expected[key] for key in ("count", "min", "max")
        )
        assert latency.percentiles_us["50"] == expected["p50"]
        assert latency.percentiles_us["99"] == expected["p99"]
        assert latency.mean_us == pytest.approx(expected["mean"], rel=1e-3)


def test_the_mean_is_not_trexs_running_average(virtual):
    histogram = HdrHistogram(1, 10**7, 3)
    histogram.record_value(100, 9000)
    histogram.record_value(10, 1000)
    trial = virtual.trial(plan={"latency": True}, hdrh=histogram.encode().decode())
    assert trial.latency[0].mean_us == 91


def test_no_timed_frame_returns(virtual):
    trial = virtual.trial(10e3, plan={"latency": True}, lost=250)
    assert [(latency.count, latency.mean_us) for latency in trial.latency] == [(0, None)] * 2


def test_a_server_without_histograms_is_named(virtual):
    trial = virtual.trial(plan={"latency": True}, hdrh=None)
    assert trial.latency[0].mean_us is None
    assert "--hdrh" in trial.latency[0].reason


def test_timed_frames_that_return_unrecognised_are_named(nic):
    trial = nic.trial(plan={"latency": True}, unmarked=True)
    assert (trial.lost, trial.latency[0].count) == (0, 0)
    assert "recognised no timed frame" in trial.latency[0].reason


def test_a_nic_that_cannot_time_tagged_frames_still_counts_them(nic, traffic):
    nic.tester.set_traffic(traffic(Profile(name="qinq", vlan=5, outer_vlan=7), 128))
    for _ in range(3):  # the refused slot is used again
        trial = nic.trial(plan={"latency": True}, times_vlans=False)
        assert (trial.sent, trial.lost) == (5000, 0)
        assert "--software" in trial.latency[0].reason
    nic.tester.set_traffic(traffic())


def test_order_counts_only_where_there_is_one_flow(virtual, traffic):
    for flows, reordered in ((1, 14), (253, 0)):
        virtual.tester.set_traffic(traffic(Profile(name="x", flows=flows)))
        assert virtual.trial(plan={"latency": True}, reordered=7).reordered == reordered
    virtual.tester.set_traffic(traffic())


def test_a_burst_is_sent_whole_however_long_it_takes(virtual):
    trial = virtual.trial(1e6, 0.1, plan={"counted": True}, ceiling_pps=200e3)
    assert (trial.sent, trial.unsent) == (100_000, 0)


def test_steps_follow_each_other(virtual):
    virtual.stand_in.set()
    virtual.tester.start(TrialPlan((LoadStep(200e3, 0.1), LoadStep(20e3, 0.2))))
    assert [d.sent for d in virtual.tester.wait().directions] == [12_000] * 2
    first, second = (s["stream"] for s in virtual.stand_in.requests("add_stream")[-2:])
    assert (first["isg"], first["mode"]["rate"]["value"]) == (0, 100e3)
    assert (second["isg"], second["mode"]["rate"]["value"]) == (100_000, 10e3)


def test_both_directions_start_at_one_moment(virtual):
    virtual.trial()
    west, east = virtual.stand_in.requests("start_traffic")[-2:]
    assert west["start_at_ts"] == east["start_at_ts"] > 0


def test_stop_ends_a_trial_and_keeps_its_counts(virtual):
    virtual.stand_in.set()
    virtual.tester.start(TrialPlan((LoadStep(100e3, 600),)))
    time.sleep(0.1)
    virtual.tester.stop()
    for direction in virtual.tester.wait().directions:
        assert 0 < direction.sent == direction.received < 10e6


def test_neighbours_are_answered_between_trials(virtual):
    question, answer = b"who has" * 9, b"it is at" * 9
    virtual.stand_in.set(captured=[(1, base64.b64encode(question).decode())])
    virtual.tester.answer = lambda side, frame: answer if (side, frame) == (1, question) else None
    virtual.tester.answer_neighbours([(0, question)], 0.1)
    pushed = [
        (request["port_id"], base64.b64decode(packet["binary"]), packet["use_port_dst_mac"])
        for request in virtual.stand_in.requests("push_pkts")
        for packet in request["pkts"]
    ]
    assert pushed == [(0, question, False), (1, answer, False)]
    assert not virtual.stand_in.requests("service")[-1]["enabled"]


def test_a_router_is_reminded_before_a_long_trial_and_during_it(new_rig):
    rig = new_rig("pci")
    rig.tester.reminders = lambda: [(1, b"it is at" * 9)]
    trial = rig.trial(1000, 6)
    assert (trial.sent, trial.lost) == (6000, 0)
    methods = [json.loads(line)["method"] for line in rig.stand_in.log.read_text().splitlines()]
    order = [method for method in methods if method in ("push_pkts", "start_traffic")]
    # Each port is started on its own, and again if a stall made it miss the common start.
    assert [method for method, _ in groupby(order)] == ["push_pkts", "start_traffic", "push_pkts"]
    assert order.count("push_pkts") == 2


def test_a_link_that_drops_within_a_trial_is_noticed(nic):
    before = nic.tester.links()
    nic.trial(1000, 2, down_s=(0.1, 1.9))
    for was, now in zip(before, nic.tester.links(), strict=True):
        assert (now.up, now.drops) == (True, was.drops + 1)
