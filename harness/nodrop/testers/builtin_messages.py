"""What the harness tells nodrop-gen about the streams, and what it reads in a trial's report."""

from collections.abc import Sequence
from dataclasses import replace

from nodrop.config.sizes import FCS_BYTES, TAG_BYTES
from nodrop.config.units import MAX_LOAD_PPS
from nodrop.errors import LabFault
from nodrop.hosts.leash import Message
from nodrop.testers.trial import Arrivals, Counts, sum_directions
from nodrop.traffic.binding import StreamFrames
from nodrop.traffic.builder import FILLER
from nodrop.traffic.fields import Checksum
from nodrop_results.run import Timeline, layer1_bps

_TOO_MANY_IN_FLIGHT = "more frames were on their way than the tester keeps send times for"


def describe_stream(frames: StreamFrames, speed_bps: float | None = None) -> Message:
    """A stream as "load" takes it. Its bursts keep to the speed of its port, if that has one."""
    stream = frames.stream
    wire_size = stream.mean_size + stream.tunnel_bytes
    checksums = [
        {
            "field_mask": sum(1 << i for i, f in enumerate(frames.fields) if f.name in each.fields),
            "covers_tag": each.covers_tag,
            "places": [_place(each)],
        }
        for each in frames.checksums
    ]
    if frames.tag_checksums:
        places = [_place(each) for each in frames.tag_checksums]
        checksums.append({"field_mask": 0, "covers_tag": True, "places": places})
    return {
        "tx_port": frames.tx_port,
        "rx_port": frames.rx_port,
        "flooded": stream.flooded,
        "burst": stream.burst,
        "peak_pps": speed_bps / layer1_bps(1, wire_size) if speed_bps else MAX_LOAD_PPS,
        "captured": bool(frames.tag_checksums),
        # The generator adds the filler and the tag, so that a range of sizes takes little room.
        "templates": [(t[:-TAG_BYTES].rstrip(FILLER).hex(), len(t)) for t in frames.templates],
        "pattern": frames.pattern,
        "fields": [vars(field) for field in frames.fields],
        "checksums": checksums,
    }


def _place(checksum: Checksum | None) -> tuple[int, int]:
    """Its offset, and what is sent for a checksum of 0. To UDP, 0 means none (RFC 768)."""
    if not checksum:
        return 0, 0
    return checksum.offset, 0xFFFF if checksum.kind == "udp" else 0


def _read_stream(frames: StreamFrames, report: Message) -> Arrivals:
    arrived = dict(enumerate(report["arrived"]))
    leaked = min(sum(arrived.values()), report["sent"])
    at_target = arrived.pop(frames.rx_port)
    # The frames that could not be timed are the slowest, so the rest would flatter the DUT.
    timed = {} if report.get("untimed") else report
    mean_size = None
    if received_bytes := report["received_bytes"]:
        mean_size = received_bytes / at_target + FCS_BYTES - frames.stream.tunnel_bytes
    return Arrivals(
        frames.stream.direction,
        report["sent"],
        leaked if frames.stream.dropped else at_target,
        latency_ns=tuple(map(tuple, timed.get("latency_ns", ()))),
        delay_variation_ns=tuple(map(tuple, timed.get("variation_ns", ()))),
        why_untimed=None if timed else _TOO_MANY_IN_FLIGHT,
        timeline=report["timeline"] and Timeline(**report["timeline"]),
        elsewhere={port: count for port, count in arrived.items() if count},
        mean_frame_size=mean_size,
    )


def read_report(
    report: Message, streams: Sequence[StreamFrames], ports_before: list[Message]
) -> Counts:
    pairs = list(zip(streams, report["streams"], strict=True))
    arrivals = {frames.name: _read_stream(frames, counted) for frames, counted in pairs}

    def total(key: str) -> int:
        """Over the streams that are meant to arrive."""
        return sum(counted[key] for frames, counted in pairs if not frames.stream.dropped)

    def port_change(key: str) -> int:
        ports = zip(ports_before, report["ports"], strict=True)
        return sum(after.get(key, 0) - before.get(key, 0) for before, after in ports)

    # Without its slowest stream, a direction's latency would flatter the DUT too.
    directions = tuple(
        replace(each, latency_ns=(), delay_variation_ns=()) if each.why_untimed else each
        for each in sum_directions(arrivals.values())
    )
    return Counts(
        directions=directions,
        streams=arrivals,
        sending_s=report["last_sent_s"],
        missed=port_change("rx_missed") + port_change("rx_socket_drops"),
        corrupt=port_change("rx_errors"),
        pause_frames=port_change("pause_frames"),
        fragments=max(report["fragments"], port_change("rx_fragments")),
        lost_in_catch_up=total("sent_in_catch_up") - total("received_from_catch_up"),
        duplicate=total("duplicate"),
        reordered=total("reordered"),
        misdelivered=total("misdelivered"),
        **{key: report[key] for key in ("refused", "late", "stray", "damaged")},
        **{key: report[key] for key in ("max_lag_s", "drain_s", "tail_s")},
    )


def read_esp_report(
    report: Message, streams: Sequence[StreamFrames], ports_before: list[Message]
) -> Counts:
    """For one stream that returns inside ESP, which hides its tags."""
    counts = read_report(report, streams, ports_before)
    ((name, plain),) = counts.streams.items()
    if plain.received:
        raise LabFault(f"ESP is not proven: {plain.received} frames came back in the clear")
    received = report["esp_received"]
    arrivals = replace(plain, received=received, why_untimed="the frames return encrypted")
    return replace(
        counts,
        directions=sum_directions([arrivals]),
        streams={name: arrivals},
        duplicate=report["esp_duplicate"],
        # Nothing tells which frames were lost, so it may have been those of a catch-up.
        lost_in_catch_up=min(counts.lost_in_catch_up, max(0, plain.sent - received)),
    )
