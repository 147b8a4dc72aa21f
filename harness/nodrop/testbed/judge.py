"""The one place that says what a trial's counts mean, whichever tester made them."""

from collections import Counter
from collections.abc import Mapping, Sequence

from nodrop.duts.counters import DutCounters
from nodrop.testbed.latency import summarise_latency
from nodrop.testbed.streams import count_streams
from nodrop.testers.trial import Arrivals, Counts, TrialPlan, apportion
from nodrop.traffic.workload import Workload
from nodrop_results import Trial
from nodrop_results.collect import gather
from nodrop_results.run import DirectionCounts, HopCounts, Ledger, StreamCounts, Timeline

# A tester's clock may be a little fast. Past this, the counter holds an earlier trial as well.
_MAX_SURPLUS = 0.25
# Testers round each stream's frames up.
_ROUNDING_FRAMES = 4
_TIMER_SLACK_S = 200e-6
# What port counters may see of ARP, LLDP and the like.
_STRAY_FRAMES = 100
_STRAY_PPS = 10


def judge(
    plan: TrialPlan,
    purpose: str,
    counts: Counts,
    hops: Mapping[str, DutCounters | None],
    workload: Workload | None = None,
) -> Trial:
    """`hops` is what the trial added to the counters of each DUT, or of each part of one."""
    known = list(filter(None, hops.values()))
    dut = sum(known, DutCounters())
    sent = sum(direction.sent for direction in counts.directions)
    offered_pps = _offered_pps(plan, counts, sent)
    streams = count_streams(workload, counts, offered_pps if plan.latency else None)
    # One stream's surplus must not hide another's loss.
    parts: Sequence[StreamCounts | Arrivals] = streams or counts.directions
    arrived = sum(min(part.received, part.sent) for part in parts)
    surplus = sum(part.received for part in parts) - arrived
    void = _why_void(plan, counts, sent, surplus) or _why_idle(plan, counts, sent, workload)
    void = void or _why_dut_void(known)

    to_drop = [stream for stream in streams if stream.expect_drop]
    leaked = sum(min(stream.leaked, stream.sent) for stream in to_drop)
    dropped = sum(stream.sent for stream in to_drop) - leaked
    counted_by_dut = bool(to_drop) and len(to_drop) == len(streams)
    if counted_by_dut:
        # A frame that the DUT dropped and one that it had no time for look alike to the tester.
        taken = min(dut.received, sent - dut.refused - counts.refused)
        dropped = max(0, taken - leaked)
        if not (void or dut.received or dut.refused or counts.refused):
            void = "nothing is meant to return, and the DUT's counters saw no frame"
    accounted = Ledger(received=arrived - leaked, meant_to_drop=dropped, leaked=leaked)
    lost = sent - arrived - dropped
    returning = {stream.direction for stream in streams if not stream.expect_drop}
    timed = [d for d in counts.directions if not streams or d.direction in returning]
    return Trial(
        load_pps=plan.load_pps,
        duration_s=plan.duration_s,
        sent=sent,
        lost=lost,
        offered_pps=offered_pps,
        purpose=purpose,
        void=void,
        ledger=None if void else _place_losses(accounted, counts, dut, lost),
        directions=[
            DirectionCounts(direction=d.direction, sent=d.sent, received=d.received)
            for d in counts.directions
        ],
        streams=streams,
        counted_by_dut=counted_by_dut,
        unsent=max(0, plan.frames - sent),
        late=counts.late,
        duplicate=counts.duplicate,
        reordered=counts.reordered,
        stray=counts.stray + surplus,
        misdelivered=counts.misdelivered,
        port_counters_only=counts.port_counters_only,
        lost_in_catch_up=counts.lost_in_catch_up,
        max_lag_s=counts.max_lag_s,
        tail_s=counts.tail_s,
        latency=[summarise_latency(d, offered_pps) for d in timed if plan.latency],
        cycles_per_frame=dut.busy_cycles / dut.received
        if len(hops) == 1 and dut.busy_cycles > 0 and dut.received > 0
        else None,
        busy_share=dut.busy_share if len(hops) == 1 else None,
        hops=[_hop(name, counters) for name, counters in hops.items() if len(hops) > 1],
        timeline=_timeline(counts, streams),
    )


def _hop(name: str, counters: DutCounters | None) -> HopCounts:
    if not counters:
        return HopCounts(name=name)
    return HopCounts(
        name=name, received=counters.received, sent=counters.sent, busy_share=counters.busy_share
    )


def _timeline(counts: Counts, streams: list[StreamCounts]) -> Timeline | None:
    """Takes the worst direction. The busiest stream of each times its gaps most finely."""
    each = [direction.timeline for direction in counts.directions if direction.timeline]
    losses_s = [timeline.last_loss_s for timeline in each]
    if returning := [stream for stream in streams if not stream.expect_drop]:
        timelines = {s.name: t for s in returning if (t := counts.streams[s.name].timeline)}
        losses_s += [timeline.last_loss_s for timeline in timelines.values()]
        directions = gather(returning, lambda stream: stream.direction).values()
        busiest = (max(together, key=lambda stream: stream.sent) for together in directions)
        each = [timelines[stream.name] for stream in busiest if stream.name in timelines] or each
    if not each:
        return None
    return Timeline(
        last_loss_s=max((moment_s for moment_s in losses_s if moment_s is not None), default=None),
        longest_gap_s=max(t.longest_gap_s for t in each),
        last_arrival_s=min(t.last_arrival_s for t in each),
    )


def _rounding_frames(counts: Counts) -> int:
    return _ROUNDING_FRAMES * max(2, len(counts.streams))


def _offered_pps(plan: TrialPlan, counts: Counts, sent: int) -> float:
    """A tester falls short by sending less, or by taking longer."""
    if counts.sending_s > plan.duration_s + _TIMER_SLACK_S:
        return max(0, sent) / counts.sending_s
    if 0 <= sent - plan.frames <= _rounding_frames(counts):
        return plan.load_pps
    return max(0, sent) / plan.duration_s


def _why_void(plan: TrialPlan, counts: Counts, sent: int, surplus: int) -> str | None:
    parts = (*counts.directions, *counts.streams.values())
    if min(counts.missed, counts.corrupt, *(min(part.sent, part.received) for part in parts)) < 0:
        return "a counter of the tester ran backwards: it wrapped or was reset"
    if sent == 0:
        return "the tester sent nothing"
    if sent > plan.frames * (1 + _MAX_SURPLUS) + _rounding_frames(counts):
        return f"the tester counted {sent} frames sent, where {plan.frames} were asked for"
    if surplus > (_STRAY_FRAMES + _STRAY_PPS * plan.duration_s if counts.port_counters_only else 0):
        return f"{surplus} more frames were received than sent"
    if counts.fragments:
        return f"{counts.fragments} IP fragments came back: check the MTU of each port of the DUT"
    if counts.damaged:
        return f"{counts.damaged} frames came back cut short or altered: check the MTU of each port"
    if counts.pause_frames:
        return f"{counts.pause_frames} pause frames slowed the tester: turn flow control off"
    return None


def _why_idle(plan: TrialPlan, counts: Counts, sent: int, workload: Workload | None) -> str | None:
    """A direction with a small share of a short trial may rightly have had no frame."""
    due: Counter[str] = Counter()
    if workload and counts.streams:
        frames = apportion(sent, plan.steps[0].rates_pps(workload))
        for stream, count in zip(workload.streams, frames, strict=True):
            due[stream.direction] += count
    else:
        due.update({each.direction: sent // len(counts.directions) for each in counts.directions})
    for direction in counts.directions:
        if not direction.sent and due[direction.direction] > _ROUNDING_FRAMES:
            return (
                f"the tester could send nothing {direction.direction}: check the MTU at both "
                "ends of that link"
            )
    return None


def _why_dut_void(duts: list[DutCounters]) -> str | None:
    if any(min(dut.refused, dut.tester_ring_full, *dut.dropped.values()) < 0 for dut in duts):
        return "a counter of the DUT ran backwards: it wrapped, or the DUT was reset"
    return None


def _place_losses(ledger: Ledger, counts: Counts, dut: DutCounters, missing: int) -> Ledger:
    """Devices count stray frames too, so no entry may claim more than is still missing."""

    def claim(frames: int) -> int:
        nonlocal missing
        frames = min(frames, missing)
        missing -= frames
        return frames

    ledger.refused = claim(counts.refused)
    ledger.missed_by_tester = claim(counts.missed + dut.tester_ring_full)
    ledger.corrupt = claim(counts.corrupt)
    ledger.refused += claim(dut.refused)
    # The DUT's counters also hold the drops that were meant, most likely under the top cause.
    meant = ledger.meant_to_drop
    for cause, frames in dut.dropped.most_common():
        if claimed := claim(max(0, frames - meant)):
            ledger.dropped[cause] = claimed
        meant = max(0, meant - frames)
    ledger.unexplained = missing
    return ledger
