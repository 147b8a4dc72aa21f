"""A workload bound to the MACs of a test bed: all that a tester needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nodrop.config.addresses import mac_bytes, mac_number
from nodrop.config.headers import Header, Series
from nodrop.traffic.builder import build_frame, find_checksums, find_fields
from nodrop.traffic.fields import Checksum, Field
from nodrop.traffic.stream import Stream
from nodrop.traffic.workload import Workload


@dataclass(frozen=True)
class StreamFrames:
    stream: Stream
    """It has the weight or the rate, the burst, the sizes and what is expected of the DUT."""
    tx_port: int
    rx_port: int
    templates: tuple[bytes, ...]
    """Frames without the FCS, which end in zeros where the tag goes."""
    pattern: tuple[int, ...]
    """The order of the templates. It is as long as the stream's sizes."""
    fields: tuple[Field, ...]
    checksums: tuple[Checksum, ...]
    """Only those that change are listed. They and the fields have one offset in all templates."""
    tag_checksums: tuple[Checksum | None, ...] = ()
    """Captured frames differ in layout, so each template has its own, and `checksums` none."""

    @property
    def name(self) -> str:
        return self.stream.name


@dataclass(frozen=True)
class Traffic:
    workload: Workload
    streams: tuple[StreamFrames, ...]
    port_macs: tuple[str, ...]
    gateway_macs: tuple[str | None, ...]
    next_hop_count: int = 1
    """Frames go to this many consecutive MACs in turn, one for each service chain."""
    esp_spis: range | None = None
    """Given if the one stream returns inside ESP, in the tunnels with these SPIs."""
    growth_bytes: int = 0
    """What the frames gain or lose where the DUT gives them another IP header."""

    @property
    def seed(self) -> int:
        return self.workload.profile.seed

    def with_streams(self, streams: Sequence[Stream]) -> "Traffic":
        """Returns the traffic of these streams on the same test bed."""
        workload = replace(self.workload, streams=tuple(streams))
        bound = bind(workload, self.port_macs, self.gateway_macs, self.next_hop_count)
        return replace(self, workload=workload, streams=bound.streams)


def bind(
    workload: Workload,
    port_macs: Sequence[str],
    gateway_macs: Sequence[str | None] | None = None,
    next_hop_count: int = 1,
    esp_spis: range | None = None,
    growth_bytes: int = 0,
) -> Traffic:
    """`port_macs` has the MAC of each port of the tester, and `gateway_macs` one for each site.

    A site sends to its gateway. Where it has none, it sends straight to the target's port.
    """
    gateways = tuple(gateway_macs or [None] * len(workload.sites))
    streams = []
    for stream in workload.streams:
        source, target = workload.site(stream.source), workload.site(stream.target)
        own, far = port_macs[source.port], port_macs[target.port]
        next_hop = gateways[workload.sites.index(source)] or far
        if stream.captured:
            macs = mac_bytes(next_hop) + mac_bytes(own)
            templates = tuple(macs + each.frame[len(macs) :] for each in stream.captured)
            pattern = tuple(range(len(templates)))
        else:
            headers = tuple(
                _with_macs(header, own, far if index else next_hop)
                for index, header in enumerate(stream.headers)
            )
            places = {size: index for index, size in enumerate(sorted(set(stream.sizes)))}
            templates = tuple(build_frame(replace(stream, headers=headers), n) for n in places)
            pattern = tuple(places[size] for size in stream.sizes)
        fields = find_fields(stream)
        if next_hop_count > 1:
            first = int.from_bytes(templates[0][2:6])
            fields += (Field(first, next_hop_count, name="next_hop", offset=2, width=4, bits=32),)
        checksums = tuple(c for c in find_checksums(stream, fields) if c.fields or c.covers_tag)
        own_checksums = tuple(each.checksum for each in stream.captured)
        layout = (templates, pattern, fields, checksums, own_checksums)
        streams.append(StreamFrames(stream, source.port, target.port, *layout))
    return Traffic(
        workload, tuple(streams), tuple(port_macs), gateways, next_hop_count, esp_spis, growth_bytes
    )


def _with_macs(header: Header, source: str, destination: str) -> Header:
    if header.kind != "eth":
        return header
    macs = {"src": Series(mac_number(source)), "dst": Series(mac_number(destination))}
    return Header("eth", {**macs, **header.fields})
