"""Derives a stream's bytes, and the offsets of its fields and checksums, from its headers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import dpkt

from nodrop.config.headers import (
    ETHER_TYPES,
    FIRST_TUNNEL_PORT,
    FORMATS,
    IP_PROTOCOLS,
    TUNNEL_PORTS,
    Header,
    Series,
)
from nodrop.config.sizes import FCS_BYTES, TAG_BYTES
from nodrop.traffic.fields import Checksum, ChecksumKind, Field
from nodrop.traffic.stream import Stream

FILLER = b"\xa5"  # The generator's frames.h has the same byte.

_OUTER_VLAN_TYPE = 0x88A8
_ECHO_REQUESTS = {"icmp": 8, "icmp6": 128}
_ADDRESS_NAMES = {"eth": "mac", "ip4": "ip", "ip6": "ip", "udp": "port", "tcp": "port"}


def build_frame(stream: Stream, size: int) -> bytes:
    """The frame has no FCS. It has each field's first value, and zeros where the tag goes."""
    length = size - FCS_BYTES + stream.tunnel_bytes
    frame = b""
    for index, header in enumerate(stream.headers):
        whole, number = whole_header(stream, index, length - len(frame)), 0
        for name, bits in FORMATS[header.kind].items():
            number = number << bits | whole.series(name).first
        frame += number.to_bytes(header.size - len(header.options)) + header.options
    frame = (frame + stream.payload).ljust(length - TAG_BYTES, FILLER) + bytes(TAG_BYTES)
    return with_checksums(frame, find_checksums(stream, ()))


def whole_header(stream: Stream, index: int, bytes_left: int = 0) -> Header:
    """A header with the fields that follow from those around it, unless the profile sets them."""
    header = stream.headers[index]
    own, *after = (_protocol(stream, place) for place in range(index, len(stream.headers)))
    inner = after[0] if after else ""
    derived = {
        "length": bytes_left - header.size if own in ("ip6", "gtpu") else bytes_left,
        "type": _ECHO_REQUESTS.get(own) or ETHER_TYPES.get(inner, 0),
        "protocol": IP_PROTOCOLS.get(inner, 0),
        "words": header.size // 4,
        "bottom": int(inner != "mpls"),
    }
    if own == "eth" and after[:2] == ["vlan", "vlan"]:
        derived["type"] = _OUTER_VLAN_TYPE
    if inner in TUNNEL_PORTS:
        derived |= {"src": FIRST_TUNNEL_PORT, "dst": TUNNEL_PORTS[inner]}
    fields = {name: Series(value) for name, value in derived.items()}
    return replace(header, fields={**fields, **header.fields})


def _protocol(stream: Stream, index: int) -> str:
    kind = stream.headers[index].kind
    return "icmp6" if kind == "icmp" and stream.headers[index - 1].kind == "ip6" else kind


def _bit_offset(stream: Stream, index: int, name: str) -> int:
    widths = FORMATS[stream.headers[index].kind]
    before = list(widths.values())[: list(widths).index(name)]
    return 8 * stream.offsets[index] + sum(before)


def find_fields(stream: Stream) -> tuple[Field, ...]:
    """Lists what varies: the packet's own fields, then a tunnel's, and last the slow ones."""
    fields: dict[str, Field] = {}
    for offset, bits, series in stream.headers[-1].numbers:
        start = 8 * (stream.offsets[-1] + offset)
        fields |= {f.name: f for f in _place(f"payload_{offset}", series, start, bits)}
    for index, header in reversed(list(enumerate(stream.headers))):
        for key, series in header.fields.items():
            start, bits = _bit_offset(stream, index, key), FORMATS[header.kind][key]
            for field in _place(_field_name(stream, index, key), series, start, bits):
                name = field.name
                while name in fields:
                    name = f"outer_{name}"
                fields[name] = replace(field, name=name)
    return tuple(
        sorted(fields.values(), key=lambda f: (f.stride > 1, "tunnel" in f.name, f.offset))
    )


def _field_name(stream: Stream, index: int, key: str) -> str:
    kind, layers = stream.headers[index].kind, stream.ip_layers
    name = f"{key}_{_ADDRESS_NAMES[kind]}" if key in ("src", "dst") else key
    if kind != "eth" and layers and layers[0] <= index < layers[-1]:
        return "tunnel_port" if name == "src_port" else f"tunnel_{name}"
    return f"{kind}_{key}" if key in ("id", "type") else name


def _place(name: str, series: Series, start_bit: int, bits: int) -> Iterator[Field]:
    """A field is written in one word, but an address from a list needs each word that differs."""
    lowest_bits = range(0, bits, 32) if series.listed else [series.word_shift(bits)]
    for lowest in lowest_bits:
        part_bits, end_bit = min(32, bits - lowest), start_bit + bits - lowest
        if part_bits >= 24:
            offset, end = end_bit // 8 - 4, end_bit // 8
        else:
            offset, end = (end_bit - part_bits) // 16 * 2, (end_bit + 15) // 16 * 2
        listed = tuple((value >> lowest) % 2**part_bits for value in series.listed)
        if series.count > 1 and len(set(listed)) != 1:
            first = (series.first >> lowest) % 2**part_bits
            step = 1 if listed else series.step >> lowest
            yield Field(
                **vars(replace(series, first=first, step=step, listed=listed)),
                name=f"{name}_from_bit_{lowest}" if lowest else name,
                offset=offset,
                width=end - offset,
                bits=part_bits,
                shift=8 * end - end_bit,
            )


def find_checksums(stream: Stream, fields: Sequence[Field]) -> tuple[Checksum, ...]:
    """Finds the checksums of the IPv4 headers, and that of the last header."""

    def checksum(kind: ChecksumKind, index: int, layer: int, start: int, end: int) -> Checksum:
        covered = tuple(field.name for field in fields if start <= field.offset < end)
        offset = _bit_offset(stream, index, "checksum") // 8
        return Checksum(kind, offset, offsets[layer], offsets[index], covered)

    offsets, last = stream.offsets, len(stream.headers) - 1
    layers = [layer for layer in stream.ip_layers if stream.headers[layer].kind == "ip4"]
    checksums = [checksum("ip4", at, at, offsets[at], offsets[at + 1]) for at in layers]
    if kind := _last_checksum(stream):
        # All but ICMP over IPv4 also cover the IP addresses.
        start = offsets[last] if kind == "icmp" else _bit_offset(stream, last - 1, "src") // 8
        checksums.append(checksum(kind, last, last - 1, start, offsets[-1] + len(stream.payload)))
    return tuple(checksums)


def _last_checksum(stream: Stream) -> ChecksumKind | None:
    """Over IPv4, UDP has one only if the profile asks for it (RFC 768)."""
    match _protocol(stream, len(stream.headers) - 1):
        case "udp" if stream.headers[-2].kind == "ip6" or "checksum" in stream.headers[-1].fields:
            return "udp"
        case "tcp":
            return "tcp"
        case "icmp":
            return "icmp"
        case "icmp6":
            return "icmp6"
    return None


def ip_addresses(packet: bytes) -> tuple[bytes, bytes]:
    """The source and the destination."""
    return (packet[12:16], packet[16:20]) if packet[0] >> 4 == 4 else (packet[8:24], packet[24:40])


def with_checksums(frame: bytes, checksums: Iterable[Checksum]) -> bytes:
    result = bytearray(frame)
    for checksum in checksums:
        place = slice(checksum.offset, checksum.offset + 2)
        result[place] = bytes(2)
        packet, covered = bytes(result[checksum.ip_offset :]), bytes(result[checksum.start :])
        if checksum.kind == "ip4":
            value = dpkt.in_cksum(packet[: 4 * (packet[0] & 0xF)])
        elif checksum.kind == "icmp":
            value = dpkt.in_cksum(covered)
        else:  # The pseudo-headers of RFC 768 and RFC 8200 section 8.1 have the same sum.
            protocol = IP_PROTOCOLS[checksum.kind].to_bytes(2)
            pseudo_header = b"".join(ip_addresses(packet)) + protocol + len(covered).to_bytes(2)
            value = dpkt.in_cksum(pseudo_header + covered)
        if checksum.kind == "udp":
            value = value or 0xFFFF
        result[place] = value.to_bytes(2)
    return bytes(result)
