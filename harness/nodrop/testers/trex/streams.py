"""Turns traffic and a plan into streams, in the form that a TRex server takes."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count as count_from

from nodrop.config.sizes import FCS_BYTES
from nodrop.errors import CannotRun
from nodrop.hosts.leash import Message
from nodrop.testers.trex.fields import FieldProgram, round_frames
from nodrop.testers.trex.marks import TIMESTAMP_BYTES, has_room_for_timestamp, transport
from nodrop.testers.trex.schedule import (
    BACK_TO_BACK_PPS,
    Mix,
    Run,
    burst_runs,
    even_runs,
    timed_runs,
)
from nodrop.testers.trial import TrialPlan
from nodrop.traffic.binding import StreamFrames, Traffic
from nodrop.traffic.workload import Workload

# TRex times frames on one core, which must not be what limits a trial. This is for each port.
MAX_TIMED_PPS = 10_000
# TRex has 128 counters for timed frames, and the trial before keeps its own for late frames.
MAX_TIMED_GROUPS = 64
OWN_MACS = 3  # A stream's flags, which keep both addresses as they are in the frame.

_MAX_BURST_FRAMES = 2**31
_MAX_DIFFERENT_FRAMES = 16_000
_MAX_ORDERED_FRAMES = 2000
_MAX_LISTED_VALUES = 2_000_000
_MAX_TIMED_SIZES = 10
_MAX_GROUPS_BY_SIZE = 32
_GROUPS_PER_SLOT = 2000
# TRex counts a group's streams in one byte.
_MAX_RUNS_IN_GROUP = 200
# Where the timed frames are only a sample of a stream's sizes, they must not change its mix much.
_SAMPLED_SHARE = 0.1
# Each cached frame holds a buffer, and TRex crashes if it runs out of those.
_MAX_CACHED_FRAMES = 8192
# Below this load TRex computes each frame in good time, and filling a cache only delays the start.
_CACHE_FROM_PPS = 200_000


@dataclass(frozen=True)
class Group:
    """Frames that TRex counts apart from others, by a mark in their IP header."""

    number: int
    stream: StreamFrames
    size: int
    """Its smallest frames have this size."""
    timed: bool


@dataclass(frozen=True)
class Streams:
    """What TRex is to send in one trial."""

    senders: list[Message]
    groups: list[Group]
    duration_s: float | None = None
    """It is given for streams that do not end by themselves."""
    frames: dict[str, int] | None = None
    """Where they end by themselves, this has the number of frames of each of our streams."""
    why_untimed: dict[str, str] = field(default_factory=dict)
    timing_warnings: list[str] = field(default_factory=list)
    """What a result with the latencies of this trial has to say."""
    unevenness: int = 0
    """How many frames a punctual TRex may be ahead of an even load, or behind it."""


def first_group(port_number: int, slot: int) -> int:
    """Group numbers are shared by all who use the server."""
    return (2 * (port_number + 100) + slot) * _GROUPS_PER_SLOT


def flow_stats(group: Group | None) -> Message:
    if not group:
        return {"enabled": False}
    rule = "latency" if group.timed else "stats"
    return {"enabled": True, "stream_id": group.number, "rule_type": rule}


def _modes(run: Run) -> Iterator[tuple[float, Message]]:
    """Yields modes with their starts. Only a burst sends an exact count, of at most 32 bits."""
    most = _MAX_BURST_FRAMES * run.burst
    for sent in range(0, run.count, most):
        count = min(run.count - sent, most)
        mode: Message = {"type": "single_burst", "total_pkts": count}
        if run.burst > 1:
            gap_s = max(0, run.burst / run.pps - (run.burst - 1) / BACK_TO_BACK_PPS)
            mode = {"type": "multi_burst", "pkts_per_burst": run.burst}
            mode |= {"count": count // run.burst, "ibg": gap_s * 1e6}
        rate = {"type": "pps", "value": BACK_TO_BACK_PPS if run.burst > 1 else run.pps}
        yield run.start_s + sent / run.pps, mode | {"rate": rate}


class _Stream:
    """One of our streams, with what every trial needs of it."""

    def __init__(self, traffic: Traffic, index: int, *, keeps_order: bool) -> None:
        self._traffic = traffic
        self.frames = frames = traffic.streams[index]
        self.seed = traffic.seed + index
        if keeps_order:
            # A place for each frame of the round keeps its order (RFC 6985).
            self.mix = Mix([frames.templates[i] for i in frames.pattern], [1] * len(frames.pattern))
        else:
            counts = Counter(frames.pattern)
            self.mix = Mix([frames.templates[i] for i in counts], list(counts.values()))
        if frames.stream.burst > 1 and len(frames.templates) > 1:
            raise CannotRun(f"stream {frames.name!r}: TRex cannot mix sizes within a burst")
        self.has_wrong_sums = False
        is_flat = not traffic.workload.profile.streams
        try:
            self.program = FieldProgram(frames, self.seed, any_order=is_flat)
        except CannotRun:
            if not is_flat:
                raise
            # A flat profile has always been sent all the same, with a warning.
            self.program = FieldProgram(frames, self.seed, any_order=True, keep_sums=False)
            self.has_wrong_sums = True
        self._timed: dict[int, Mix] = {}

    def is_sampled(self, most_sizes: int) -> bool:
        return len(self.frames.templates) > most_sizes or bool(self.frames.stream.captured)

    def timed_mix(self, most_sizes: int) -> Mix:
        """All its sizes if they are few, and otherwise some that are spread evenly over them."""
        if most_sizes not in self._timed:
            frames = self.frames
            chosen = [frames.templates[index] for index in frames.pattern]
            if frames.stream.captured:
                chosen = list(filter(has_room_for_timestamp, chosen))
            if chosen and self.is_sampled(most_sizes):
                chosen.sort(key=len)
                middles = range(len(chosen), 2 * most_sizes * len(chosen), 2 * len(chosen))
                chosen = [chosen[middle // (2 * most_sizes)] for middle in middles]
            chosen = chosen if frames.stream.captured else self._with_room(chosen)
            self._timed[most_sizes] = Mix(chosen, [1] * len(chosen))
        return self._timed[most_sizes]

    def _with_room(self, chosen: list[bytes]) -> list[bytes]:
        """TRex's timestamp is longer than our tag, so the smallest frames may have to grow."""
        stream = self.frames.stream
        least = stream.header_bytes + len(stream.payload) + TIMESTAMP_BYTES + FCS_BYTES
        sizes = (max(least, len(frame) + FCS_BYTES - stream.tunnel_bytes) for frame in chosen)
        (grown,) = self._traffic.with_streams([replace(stream, sizes=tuple(sizes))]).streams
        return [grown.templates[index] for index in grown.pattern]

    def runs(
        self, count: int, timed_share: float, sizes: int, start_s: float, duration_s: float
    ) -> Iterator[Run]:
        """Timed frames are part of the count."""
        if self.is_sampled(sizes):
            timed_share = min(timed_share, _SAMPLED_SHARE)
        timed = max(1, round(count * timed_share)) if timed_share else 0
        if (burst := self.frames.stream.burst) > 1:
            frames = (self.mix.frames[0], self.timed_mix(sizes).frames[0] if timed else b"")
            yield from burst_runs(frames, burst, (count, timed), start_s, duration_s)
            return
        yield from even_runs(self.mix, count - timed, start_s, duration_s)
        if timed:
            yield from timed_runs(self.timed_mix(sizes), timed, start_s, duration_s)

    @property
    def unevenness(self) -> int:
        places = len(self.mix.frames) if len(set(self.mix.weights)) > 1 else 1
        return self.frames.stream.burst * places - 1


class _Groups:
    """The groups of one trial. With `by_size`, each has one size, which shows frames cut short."""

    def __init__(self, port_numbers: list[int], slot: int, *, by_size: bool) -> None:
        self._numbers = [count_from(first_group(number, slot)) for number in port_numbers]
        self._by_size = by_size
        self._runs: Counter[object] = Counter()
        self._latest: dict[object, Group] = {}
        self.all: list[Group] = []

    def find(self, frames: StreamFrames, run: Run) -> Group:
        size = len(run.frame) + FCS_BYTES if self._by_size or run.timed else None
        # TRex wants one protocol in a group, and a capture may have several.
        key = (
            frames.name,
            run.timed,
            size,
            transport(run.frame) if frames.stream.captured else None,
        )
        # A timed run has sequence numbers, and so a group of its own.
        if run.timed or self._runs[key] % _MAX_RUNS_IN_GROUP == 0:
            size = size or min(frames.stream.sizes) + frames.stream.tunnel_bytes
            self._latest[key] = Group(next(self._numbers[frames.tx_port]), frames, size, run.timed)
            self.all.append(self._latest[key])
        self._runs[key] += 1
        return self._latest[key]


def check_frame_count(workload: Workload) -> None:
    different = sum(len(stream.captured or set(stream.sizes)) for stream in workload.streams)
    if different > _MAX_DIFFERENT_FRAMES:
        raise CannotRun(
            f"TRex holds {_MAX_DIFFERENT_FRAMES} different frames, and this profile has "
            f"{different}: each size of a stream and each captured frame is one"
        )


class StreamMaker:
    """Raises CannotRun for traffic that TRex cannot send."""

    def __init__(self, traffic: Traffic, *, may_cache: bool = False) -> None:
        """A cache is for one sending thread. Several would each repeat an uneven part of it."""
        self._workload, self._may_cache = traffic.workload, may_cache
        keeps_order = sum(len(frames.pattern) for frames in traffic.streams) <= _MAX_ORDERED_FRAMES
        self._streams = [
            _Stream(traffic, index, keeps_order=keeps_order)
            for index in range(len(traffic.streams))
        ]
        self.warnings: list[str] = []
        if any(stream.has_wrong_sums for stream in self._streams):
            self.warnings.append("TRex cannot keep UDP checksums right for this profile.")
        different = sum(len(frames.templates) for frames in traffic.streams)
        self._groups_by_size = different <= _MAX_GROUPS_BY_SIZE
        listed = sum(s.program.listed_values(len(s.mix.frames)) for s in self._streams)
        if listed > _MAX_LISTED_VALUES:
            raise CannotRun(
                "TRex needs a copy of each listed or random field's values for each size of its "
                "stream, and this profile has too many: give those streams fewer sizes"
            )

    def make(self, plan: TrialPlan, port_numbers: list[int], slot: int, tagged: bool) -> Streams:
        """With `tagged`, all frames belong to groups, and not only the timed ones."""
        counts = [step.stream_frames(self._workload) for step in plan.steps]
        totals = dict(zip(self._streams, map(sum, zip(*counts, strict=True)), strict=True))
        sending = [stream for stream in self._streams if totals[stream]]
        sizes, why_untimed = self._share_timed_groups(sending, plan) if plan.latency else (0, {})
        described: dict[int, list[Message]] = {}
        groups = _Groups(port_numbers, slot, by_size=self._groups_by_size)
        for stream, run in self._runs(plan, counts, sizes, why_untimed):
            group = groups.find(stream.frames, run) if run.timed or tagged else None
            described.setdefault(stream.frames.tx_port, []).extend(_describe(stream, run, group))
        if self._may_cache and max(step.load_pps for step in plan.steps) >= _CACHE_FROM_PPS:
            _cache_rounds([each for of_port in described.values() for each in of_port])
        rate = {"type": "raw", "value": 1}
        timed = [stream for stream in sending if sizes and stream.frames.name not in why_untimed]
        return Streams(
            [{"side": port, "streams": each, "rate": rate} for port, each in described.items()],
            groups.all,
            frames={stream.frames.name: total for stream, total in totals.items()},
            why_untimed=why_untimed,
            timing_warnings=list(dict.fromkeys(self._timing_warnings(timed, sizes, why_untimed))),
            unevenness=sum(stream.unevenness for stream in sending) + max(0, len(sending) - 2),
        )

    def _share_timed_groups(
        self, sending: list[_Stream], plan: TrialPlan
    ) -> tuple[int, dict[str, str]]:
        """How many sizes of each stream are timed, and why some streams are not."""
        most = MAX_TIMED_GROUPS // len(plan.steps)
        sizes = min(max(1, most // max(1, len(sending))), _MAX_TIMED_SIZES)
        why_untimed, timed = {}, 0
        for stream in sending:
            name = stream.frames.name
            if stream.frames.stream.flooded:
                why_untimed[name] = "TRex cannot tell a flooded frame's copies apart to time them"
            elif not stream.timed_mix(sizes).frames:
                why_untimed[name] = "no captured frame has room for TRex's timestamp"
            elif (timed := timed + 1) > most:
                why_untimed[name] = f"TRex times only the first {most} streams"
        return sizes, why_untimed

    def _runs(
        self, plan: TrialPlan, counts: list[list[int]], sizes: int, why_untimed: dict[str, str]
    ) -> Iterator[tuple[_Stream, Run]]:
        start_s = 0.0
        for step, step_counts in zip(plan.steps, counts, strict=True):
            sending = [pair for pair in zip(self._streams, step_counts, strict=True) if pair[1]]
            of_port: Counter[int] = Counter()
            for stream, count in sending:
                of_port[stream.frames.tx_port] += count
            on_port = Counter(stream.frames.tx_port for stream, _ in sending)
            ranks: Counter[int] = Counter()
            for stream, count in sending:
                port = stream.frames.tx_port
                # Every stream of a port has the same share timed, so their histograms add up.
                share = min(1, round(MAX_TIMED_PPS * step.duration_s) / of_port[port])
                share = share if plan.latency and stream.frames.name not in why_untimed else 0
                # They begin one after another, or each round of them would be a burst.
                begins_s = start_s + ranks[port] / on_port[port] * step.duration_s / count
                ranks[port] += 1
                for run in stream.runs(count, share, sizes, begins_s, step.duration_s):
                    yield stream, run
            start_s += step.duration_s

    def _timing_warnings(
        self, timed: list[_Stream], sizes: int, why_untimed: dict[str, str]
    ) -> Iterator[str]:
        for stream in timed:
            frames = stream.frames
            least = min(map(len, stream.timed_mix(sizes).frames)) - frames.stream.tunnel_bytes
            if stream.is_sampled(sizes):
                yield "TRex timed only a sample of the sizes of some streams."
            elif least + FCS_BYTES > min(frames.stream.sizes):
                yield f"Timed frames had at least {least + FCS_BYTES} B, for TRex's timestamp."
            has_sum = any(c and c.covers_tag for c in (*frames.checksums, *frames.tag_checksums))
            if has_sum and self._workload.profile.streams:
                yield "TRex's timestamp left the TCP, UDP or ICMP checksums of timed frames wrong."
        for why in why_untimed.values():
            yield f"The latency of a direction leaves some streams out: {why}."


def _cache_rounds(streams: list[Message]) -> None:
    """Lets TRex make one round of a stream's frames beforehand, and send those again and again."""
    room = _MAX_CACHED_FRAMES
    for stream in streams:
        frames = round_frames(stream["vm"]["instructions"])
        is_timed = stream["flow_stats"].get("rule_type") == "latency"
        if frames and 1 < frames <= room and not is_timed:
            stream["vm"]["cache"] = frames
            room -= frames


def _describe(stream: _Stream, run: Run, group: Group | None) -> Iterator[Message]:
    place, places = run.place
    seed = stream.seed + 2**31 * place // places
    for start_s, mode in _modes(run):
        yield {
            "enabled": True,
            "self_start": True,
            "action_count": 0,
            "flags": OWN_MACS,
            "isg": start_s * 1e6,
            "mode": mode,
            "packet": {"binary": b64encode(run.frame).decode(), "meta": ""},
            "vm": {"instructions": stream.program.instructions(run.frame, place, places)},
            "flow_stats": flow_stats(group),
            "random_seed": seed % (2**32 - 1) + 1,  # A seed of 0 would ask for any.
        }
