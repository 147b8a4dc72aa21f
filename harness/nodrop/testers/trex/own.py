"""Runs a user's own TRex .py profile, and refuses one whose numbers would be wrong."""

from base64 import b64decode, b64encode
from collections import defaultdict
from fractions import Fraction
from math import lcm
from pathlib import Path
from statistics import fmean

from nodrop.config.sizes import FCS_BYTES, MIN_FRAME_SIZE
from nodrop.errors import CannotRun, InputError
from nodrop.hosts.leash import Message
from nodrop.testers.trex.counts import port_change
from nodrop.testers.trex.marks import ip_start
from nodrop.testers.trex.stateless import StatelessTester
from nodrop.testers.trex.streams import (
    MAX_TIMED_PPS,
    OWN_MACS,
    Group,
    Streams,
    first_group,
    flow_stats,
)
from nodrop.testers.trial import Counts, TrialPlan
from nodrop.traffic.binding import StreamFrames, Traffic
from nodrop.traffic.builder import ip_addresses
from nodrop_results.run import layer1_bps

_SET_BY_TREX = ("direction", "port_id", "tunables")
_OWN_SOURCE_MAC = 1
_DESTINATION_MAC_MODE = 6
_MEAN_TOLERANCE = 0.002
# For frames whose sizes vary in the field engine, and so are known only as a sample's mean.
_SIZE_TOLERANCE = 0.03
_FRAMES_FOR_A_MEAN = 5000


def _stream_size(stream: Message) -> int:
    return max(MIN_FRAME_SIZE, len(b64decode(stream["packet"]["binary"])) + FCS_BYTES)


def _is_timed(stream: Message) -> bool:
    return bool(stream["flow_stats"].get("rule_type") == "latency")


def _load_streams(streams: list[Message]) -> list[Message]:
    """Picks the streams that carry the load. Latency streams do so only if they are alone."""
    return [stream for stream in streams if not _is_timed(stream)] or streams


def _addresses(stream: Message) -> tuple[bytes, bytes]:
    """The source and the destination: of IP, or else of Ethernet."""
    frame = b64decode(stream["packet"]["binary"])
    start = ip_start(frame)
    return ip_addresses(frame[start:]) if start else (frame[6:12], frame[:6])


def _flows(stream: Message) -> object:
    """What tells its flows from others. The whole frame would not, as a payload may be random."""
    return _addresses(stream), stream["vm"]


def _pps(stream: Message) -> float:
    """This only serves to compare streams, so the line rate is taken to be 10 Gb/s."""
    rate, size = stream["mode"]["rate"], _stream_size(stream)
    per_frame = {"pps": 1, "bps_L2": 8 * size, "bps_L1": layer1_bps(1, size)}
    return float(rate["value"] / per_frame.get(rate["type"], layer1_bps(1, size) / 1e8))


def _is_trimmed(stream: Message) -> bool:
    return any(order["type"] == "trim_pkt_size" for order in stream["vm"]["instructions"])


def _as_frame_size(mix: dict[int, float]) -> str:
    """Words a mix as --frame-size takes it. `mix` has each size's share of the frames."""
    if len(mix) == 1:
        return str(*mix)
    exact = {size: Fraction(mix[size]).limit_denominator(1000) for size in sorted(mix)}
    frames = min(lcm(*(share.denominator for share in exact.values())), 1000 - len(mix))
    return "imix-" + "-".join(f"{size}x{max(1, round(frames * exact[size]))}" for size in exact)


def _addressed(stream: Message, ours: StreamFrames, group: Group | None) -> Message:
    """MACs that the profile leaves to TRex become the test bed's."""
    frame, template = b64decode(stream["packet"]["binary"]), ours.templates[0]
    destination = frame if stream["flags"] & _DESTINATION_MAC_MODE == 2 else template
    source = frame if stream["flags"] & _OWN_SOURCE_MAC else template
    binary = b64encode(destination[:6] + source[6:12] + frame[12:]).decode()
    return stream | {
        "packet": stream["packet"] | {"binary": binary},
        "flags": stream["flags"] & ~_DESTINATION_MAC_MODE | OWN_MACS,
        "flow_stats": flow_stats(group),
    }


class OwnProfileTester(StatelessTester):
    def set_traffic(self, traffic: Traffic) -> None:
        self.use(traffic, tagged=False, smallest_size=0)
        file = path = Path(traffic.workload.profile.trex_file or "")
        self._name, tunables = file.name, self.options.tunables
        if key := next((key for key in _SET_BY_TREX if key in tunables), None):
            raise self._refusal(f"{key!r} cannot be a tunable, since nodrop sets it for each port")
        if self.placement.node.ssh:
            path = Path(self.placement.scratch, file.name)
            self.placement.machine.host.put(file.read_bytes(), str(path))
        given = []
        for side in (0, 1):
            reply = self.request("load", path=str(path), side=side, tunables=tunables)
            # A profile for one direction may well fail for the other.
            if "problem" in reply and any(ours.tx_port == side for ours in traffic.streams):
                raise self._refusal(reply["problem"])
            given.append([stream for stream in reply.get("streams", []) if stream["enabled"]])
        self._given = self._by_direction(*given)
        for ours in traffic.streams:
            if not self._given[ours.tx_port]:
                raise self._refusal(f"it has no stream for {ours.name}")
        loaded = [_load_streams(self._given[ours.tx_port]) for ours in traffic.streams]
        self._check_streams(loaded, traffic.streams[0].stream.sizes)

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"TRex cannot use {self._name}: {problem}")

    def _by_direction(self, west: list[Message], east: list[Message]) -> list[list[Message]]:
        """Takes the streams that the profile gave for each port, and says what each is to send."""
        if not west or list(map(_flows, west)) != list(map(_flows, east)):
            return [west, east]
        ignores = f"{self._name} ignores `direction`"
        # FD.io CSIT's profiles list the streams from the west, and then those from the east.
        plain = [stream for stream in west if not _is_timed(stream)]
        halves = plain[: len(plain) // 2], plain[len(plain) // 2 :]
        ends = [{_addresses(stream) for stream in half} for half in halves]
        if len(ends[0]) == len(ends[1]) == 1 and len(halves[0]) == len(halves[1]):
            (first,), (second,) = ends
            if first[0] != second[0] and first[1] != second[1]:
                outcome = "west sent the first half of its streams, and east the rest"
                self.warnings.append(f"{ignores}: {outcome}.")
                return [[s for s in west if _addresses(s) == end] for end in (first, second)]
        sources, targets = map(set, zip(*map(_addresses, west), strict=True))
        if len(sources) > 1 and len(targets) > 1:
            raise self._refusal(
                "it ignores `direction`, and may have streams of both directions. Let "
                "get_streams() return those from the west for 0, and the others for 1"
            )
        self.warnings.append(f"{ignores}: each port that sent had the same frames.")
        return [west, east]

    def _check_streams(self, ports: list[list[Message]], stated: tuple[int, ...]) -> None:
        """`ports` has the streams of each port that sends, and `stated` is one round of sizes."""
        streams = [stream for own in ports for stream in own]
        if any(stream["mode"]["type"] != "continuous" for stream in streams):
            raise self._refusal(
                "it sends bursts, and a trial's load needs continuous streams. Use STLTXCont, or "
                "a YAML profile whose streams have `burst`"
            )
        mix: defaultdict[int, float] = defaultdict(float)
        for own in ports:
            port_pps = sum(map(_pps, own))
            for stream in own:
                mix[_stream_size(stream)] += _pps(stream) / port_pps / len(ports)
        if any(map(_is_trimmed, streams)):
            # Its sizes show only in the counters of a trial.
            if max(mix) <= max(stated):
                return
            raise self._other_sizes(f"up to {max(mix)}", "")
        error = fmean(mix, mix.values()) / fmean(stated) - 1
        if set(mix) != set(stated) or abs(error) > _MEAN_TOLERANCE:
            raise self._other_sizes(", ".join(map(str, sorted(mix))), f" {_as_frame_size(mix)}")

    def _other_sizes(self, sizes: str, value: str) -> InputError:
        return InputError(
            f"{self._name} makes frames of {sizes} B: say so with --frame-size{value}, which the "
            "DUT's buffers and all bandwidths follow"
        )

    def make_streams(self, plan: TrialPlan, slot: int) -> Streams:
        if len(plan.steps) > 1:
            raise CannotRun("a TRex .py profile cannot change its load during a trial")
        pps = plan.load_pps / len(self.traffic.streams)
        senders, groups, why_untimed = [], [], {}
        for ours in self.traffic.streams:
            given = self._given[ours.tx_port]
            streams = [_addressed(stream, ours, None) for stream in _load_streams(given)]
            timed = next(filter(_is_timed, given), None)
            if not timed:
                why_untimed[ours.name] = "the profile has no latency stream"
            elif plan.latency:
                number = first_group(self.port_numbers[ours.tx_port], slot)
                groups.append(Group(number, ours, _stream_size(timed), timed=True))
                # A latency stream keeps its own rate, which may be above the whole load.
                rate = {"type": "pps", "value": min(pps / 2, MAX_TIMED_PPS)}
                alone: Message = {"name": None, "next": None, "self_start": True, "isg": 0}
                alone["mode"] = {"type": "continuous", "rate": rate}
                streams.append(_addressed(timed, ours, groups[-1]) | alone)
            rate = {"type": "pps", "value": pps}
            senders.append({"side": ours.tx_port, "streams": streams, "rate": rate})
        return Streams(senders, groups, plan.duration_s, why_untimed=why_untimed)

    def count(self, report: Message) -> Counts:
        frames, stated = port_change(report, "opackets"), self.traffic.streams[0].stream.mean_size
        if frames >= _FRAMES_FOR_A_MEAN:
            mean = port_change(report, "obytes") / frames
            if abs(mean / stated - 1) > _SIZE_TOLERANCE:
                raise InputError(
                    f"the frames of {self._name} average {mean:.0f} B, not "
                    f"{stated:.0f} B: say so with --frame-size, which all bandwidths follow"
                )
        return super().count(report)
