"""Reads the TRex worker's report of a trial."""

import math
from dataclasses import dataclass
from functools import cached_property

from nodrop.config.sizes import FCS_BYTES
from nodrop.hosts.leash import Message
from nodrop.testers.trex.streams import Streams
from nodrop.testers.trial import (
    Arrivals,
    Counts,
    Histogram,
    TrialPlan,
    apportion,
    merge_histograms,
    sum_directions,
)
from nodrop.traffic.binding import StreamFrames
from nodrop_results.collect import gather
from nodrop_results.histogram import decode

_VLAN_TAG_BYTES = 4
# Port counters hold other frames too, so it takes this much to show that ours were cut short.
_ENOUGH_FRAMES = 1000
_SHORT_SHARE = 0.9


def port_change(report: Message, key: str, side: int | None = None) -> int:
    """How much a counter grew on the port `side`, or else on all ports."""
    before, after = (report[moment]["ports"] for moment in ("before", "after"))
    return sum(after[i][key] - before[i][key] for i in range(len(after)) if side in (None, i))


def counter_change(report: Message, key: str) -> int:
    return int(report["after"][key] - report["before"][key])


def corrupt_frames(report: Message) -> int:
    """An 82599's `ierrors` leaves its misses out, so there this may be too few."""
    return max(0, port_change(report, "ierrors") - counter_change(report, "overflowed"))


def _due_s(plan: TrialPlan, count: int) -> float:
    """When the plan has sent so many."""
    due_s = 0.0
    for step in plan.steps[:-1]:
        if count <= step.frames:
            return due_s + count / step.load_pps
        count, due_s = count - step.frames, due_s + step.duration_s
    return due_s + count / plan.steps[-1].load_pps


def sending_s(plan: TrialPlan, report: Message, unevenness: int = 0) -> float:
    """How long the sending took. TRex delays its whole schedule when it falls behind, silently.

    Each sample of its progress gives an earliest and a latest time at which a punctual schedule
    could have begun. Only where those contradict each other was the trial stretched, so a slow
    reply is never mistaken for a delay.
    """
    total = report["attempted"]
    planned_s = min(_due_s(plan, total), plan.duration_s)
    running = [sample for sample in report["samples"] if 0 < sample[2] < total]
    if len(running) < 2 or running[0][2] == running[-1][2]:
        # A burst is over before it can be sampled. Any other trial may have taken this long.
        return planned_s if plan.counted else max(planned_s, report["ended_s"])
    # Each of two streams sends a frame at the start of its interval.
    ahead = 2 + unevenness
    began_by_s = min(answered_s - _due_s(plan, count - ahead) for _, answered_s, count in running)
    began_after_s = max(asked_s - _due_s(plan, count + unevenness) for asked_s, _, count in running)
    seen_s = _due_s(plan, running[-1][2]) - _due_s(plan, running[0][2])
    stretch_s = max(0, began_after_s - began_by_s) * planned_s / seen_s
    return float(min(planned_s + stretch_s, max(planned_s, report["ended_s"])))


def latency_ns(encoded: list[str]) -> Histogram:
    """TRex's own `average` is a low-pass filter, and no mean: only its histograms are used."""
    return merge_histograms(((us * 1000, n) for us, n in decode(text)) for text in encoded)


@dataclass(frozen=True)
class Report:
    """Without `tagged`, each port has sent one stream at most, and received one at most."""

    message: Message
    streams: tuple[StreamFrames, ...]
    trial: Streams
    last_groups: Message
    """The counters of the trial before, as they were at its end."""
    tagged: bool
    shares_ring: bool
    smallest_size: int
    """No whole frame that comes back is smaller than this."""

    @cached_property
    def own_groups(self) -> Message:
        after = self.message["after"]["groups"]
        return {str(group.number): after[str(group.number)] for group in self.trial.groups}

    @cached_property
    def _groups_by_stream(self) -> dict[str, list[Message]]:
        found: dict[str, list[Message]] = {frames.name: [] for frames in self.streams}
        for group in self.trial.groups:
            found[group.stream.name].append(self.own_groups[str(group.number)])
        return found

    def _total(self, frames: StreamFrames, key: str) -> int:
        return sum(group[key] for group in self._groups_by_stream[frames.name])

    @cached_property
    def _senders(self) -> dict[int, list[StreamFrames]]:
        return gather(self.streams, lambda frames: frames.tx_port)

    def _left(self, port: int) -> int:
        """Frames that got out of a port. It also counts ARP, and on mlx5 the kernel's frames."""
        counts, streams = [port_change(self.message, "opackets", port)], self._senders[port]
        if self.trial.frames:
            counts.append(sum(self.trial.frames[frames.name] for frames in streams))
        if self.tagged:
            counts.append(sum(self._total(frames, "sent") for frames in streams))
        return min(counts)

    @cached_property
    def _refused(self) -> dict[int, int]:
        """Frames that met a full ring. They count as offered only if that ring is the DUT's."""
        left = {port: self._left(port) for port in self._senders}
        # A port counter that ran backwards must reach the judge, and not pass for refused frames.
        if not self.shares_ring or min(left.values()) < 0:
            return dict.fromkeys(left, 0)
        if self.tagged:
            return {
                port: sum(self._total(frames, "sent") for frames in streams) - left[port]
                for port, streams in self._senders.items()
            }
        # There is one counter for all ports. Each gets what it lacks of its part of the load.
        dropped, planned = counter_change(self.message, "queue_drop"), self.trial.frames
        weights = [planned[frames.name] if planned else 1 for frames in self.streams]
        refused = {}
        for port, due in zip(left, apportion(sum(left.values()) + dropped, weights), strict=True):
            refused[port] = min(dropped, max(0, due - left[port]))
            dropped -= refused[port]
        return refused

    @cached_property
    def _sent(self) -> dict[str, int]:
        """A group counts the frames that TRex made, and only its port those that got out."""
        sent = {}
        for port, streams in self._senders.items():
            offered = self._left(port) + self._refused[port]
            if len(streams) == 1:
                sent[streams[0].name] = offered
                continue
            made = [self._total(frames, "sent") for frames in streams]
            missing = [max(0, n - self._received(s)) for s, n in zip(streams, made, strict=True)]
            unsent = sum(made) - offered
            parts = apportion(unsent, missing if unsent <= sum(missing) else made)
            sent |= {s.name: n - part for s, n, part in zip(streams, made, parts, strict=True)}
        return sent

    def _elsewhere(self, frames: StreamFrames) -> dict[int, int]:
        by_port = zip(*(g["received"] for g in self._groups_by_stream[frames.name]), strict=True)
        counts = enumerate(map(sum, by_port))
        return {port: count for port, count in counts if count and port != frames.rx_port}

    def _duplicates(self, frames: StreamFrames) -> int:
        """TRex also takes a timed frame's copy on another port for one."""
        timed = [g for g in self._groups_by_stream[frames.name] if g["duplicate"]]
        copies = [sum(g["received"]) - g["received"][frames.rx_port] for g in timed]
        return sum(max(0, g["duplicate"] - n) for g, n in zip(timed, copies, strict=True))

    def _received(self, frames: StreamFrames) -> int:
        """A stream that the DUT should drop has leaked wherever it arrives."""
        port = None if frames.stream.dropped else frames.rx_port
        if not self.tagged:
            return port_change(self.message, "ipackets", port) - self._duplicates(frames)
        by_port = [group["received"] for group in self._groups_by_stream[frames.name]]
        received = sum(sum(counts) if port is None else counts[port] for counts in by_port)
        return int(received - self._duplicates(frames))

    def _misdelivered(self, frames: StreamFrames) -> int:
        elsewhere = self._elsewhere(frames)
        if frames.stream.flooded:
            return elsewhere.get(frames.tx_port, 0)
        return 0 if frames.stream.dropped else sum(elsewhere.values())

    def _mean_frame_size(self, frames: StreamFrames) -> float | None:
        """TRex counts the bytes as they arrive, and some NICs count none."""
        groups = self._groups_by_stream[frames.name]
        received = sum(sum(group["received"]) for group in groups)
        if not (self.tagged and received) or any(g["received_bytes"] is None for g in groups):
            return None
        return float(self._total(frames, "received_bytes") / received - frames.stream.tunnel_bytes)

    def _arrivals(self, frames: StreamFrames, why_untimed: str | None) -> Arrivals:
        groups = self._groups_by_stream[frames.name]
        return Arrivals(
            frames.stream.direction,
            sent=self._sent[frames.name],
            received=self._received(frames),
            latency_ns=latency_ns([group["hdrh"] for group in groups if group["hdrh"]]),
            why_untimed=self.trial.why_untimed.get(frames.name, why_untimed),
            elsewhere=self._elsewhere(frames),
            mean_frame_size=self._mean_frame_size(frames),
        )

    def _damaged(self) -> int:
        if not self.tagged:
            frames = min(
                port_change(self.message, "ipackets"), port_change(self.message, "opackets")
            )
            least_bytes = frames * (self.smallest_size - FCS_BYTES) * _SHORT_SHARE
            is_short = (
                frames >= _ENOUGH_FRAMES and 0 <= port_change(self.message, "ibytes") < least_bytes
            )
            return frames if is_short else 0
        damaged = 0
        for group in self.trial.groups:
            counters = self.own_groups[str(group.number)]
            if counters["received_bytes"] is not None:
                frames = sum(counters["received"])
                lacking = frames * group.size - counters["received_bytes"]
                if lacking > 0 and lacking != frames * _VLAN_TAG_BYTES:
                    damaged += frames if lacking % frames == 0 else math.ceil(lacking / group.size)
        return damaged

    def _arrived_in_last_groups(self, moment: str) -> int:
        groups = self.message[moment]["groups"]
        return sum(
            sum(groups[number]["received"]) - sum(was["received"])
            for number, was in self.last_groups.items()
            if number in groups
        )

    def counts(self, plan: TrialPlan, why_untimed: str | None) -> Counts:
        streams = {frames.name: self._arrivals(frames, why_untimed) for frames in self.streams}
        groups = self.own_groups.values()
        late = self._arrived_in_last_groups("after")
        ours = sum(sum(group["received"]) for group in groups)
        ours += late - self._arrived_in_last_groups("before")
        return Counts(
            directions=sum_directions(streams.values()),
            streams=streams,
            sending_s=sending_s(plan, self.message, self.trial.unevenness),
            refused=sum(self._refused.values()),
            missed=counter_change(self.message, "missed"),
            corrupt=corrupt_frames(self.message),
            late=late,
            duplicate=sum(map(self._duplicates, self.streams)),
            # A timed stream has one sequence for all its flows, whose order a DUT need not keep.
            reordered=sum(self._total(s, "reordered") for s in self.streams if not s.fields),
            stray=max(0, port_change(self.message, "ipackets") - ours) if self.tagged else 0,
            misdelivered=sum(map(self._misdelivered, self.streams)),
            damaged=self._damaged(),
            pause_frames=counter_change(self.message, "pause_frames"),
            drain_s=self.message["drain_s"],
            tail_s=self.message["tail_s"],
            port_counters_only=not self.tagged,
        )
