"""The headers that a frame can have, and the values that their fields can take."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

TTL = 64
FIRST_TUNNEL_PORT = 49152  # RFC 7348 section 5
IP_KINDS = ("ip4", "ip6")
ETHER_TYPES = {"ip4": 0x0800, "ip6": 0x86DD, "vlan": 0x8100, "mpls": 0x8847, "eth": 0x6558}
IP_PROTOCOLS = {"icmp": 1, "ip4": 4, "tcp": 6, "udp": 17, "ip6": 41, "gre": 47, "icmp6": 58}
TUNNEL_PORTS = {"vxlan": 4789, "geneve": 6081, "gtpu": 2152}

# Each header's fields in the order of the wire, with their widths in bits.
FORMATS = {
    "eth": {"dst": 48, "src": 48, "type": 16},
    "vlan": {"pcp": 3, "dei": 1, "id": 12, "type": 16},
    "mpls": {"label": 20, "tc": 3, "bottom": 1, "ttl": 8},  # RFC 3032 section 2.1
    "ip4": {"version": 4, "words": 4, "dscp": 6, "ecn": 2, "length": 16, "id": 16, "reserved": 1}
    | {"df": 1, "fragment": 14, "ttl": 8, "protocol": 8, "checksum": 16, "src": 32, "dst": 32},
    "ip6": {"version": 4, "dscp": 6, "ecn": 2, "flow_label": 20, "length": 16, "protocol": 8}
    | {"ttl": 8, "src": 128, "dst": 128},
    "udp": {"src": 16, "dst": 16, "length": 16, "checksum": 16},
    "tcp": {"src": 16, "dst": 16, "seq": 32, "ack": 32, "words": 4, "reserved": 4, "flags": 8}
    | {"window": 16, "checksum": 16, "urgent": 16},
    "icmp": {"type": 8, "code": 8, "checksum": 16, "id": 16, "seq": 16},  # ICMPv6 after IPv6
    "gre": {"flags": 16, "type": 16},  # RFC 2784 section 2.1
    "vxlan": {"flags": 32, "id": 24, "reserved": 8},  # RFC 7348 section 5
    "geneve": {"flags": 16, "type": 16, "id": 24, "reserved": 8},  # RFC 8926 section 3.4
    "gtpu": {"flags": 8, "message": 8, "length": 16, "id": 32},  # 3GPP TS 29.281 section 5.1
}
# A field that is neither here nor derived from the stack is 0.
DEFAULTS = {
    "vlan": {"id": 100},
    "mpls": {"label": 16, "ttl": TTL},  # The labels below are reserved.
    "ip4": {"version": 4, "ttl": TTL},
    "ip6": {"version": 6, "ttl": TTL},
    "udp": {"src": 49184, "dst": 7},  # RFC 2544 appendix C.2.6.4
    "tcp": {"src": 49184, "dst": 7, "flags": 0x10, "window": 2**16 - 1},  # an ACK
    "vxlan": {"flags": 0x08 << 24, "id": 1},
    "geneve": {"id": 1},
    "gtpu": {"flags": 0x30, "message": 255, "id": 1},  # a G-PDU of version 1
}


def stack_bytes(kinds: Iterable[str]) -> int:
    return sum(sum(FORMATS[kind].values()) for kind in kinds) // 8


@dataclass(frozen=True)
class Series:
    """The `count` values of a field: `first`, `first + step` and so on, or those `listed`."""

    first: int
    count: int = 1
    random: bool = False
    stride: int = 1
    """It keeps each value for this many frames, so that a faster field can go round meanwhile."""
    step: int = 1
    """It may be negative."""
    listed: tuple[int, ...] = ()
    draw: int = 0
    """Random fields with one draw and one count move together. Other draws are independent."""

    def values(self) -> Sequence[int]:
        return self.listed or range(self.first, self.first + self.count * self.step, self.step)

    @property
    def last(self) -> int:
        return self.values()[-1]

    def word_shift(self, bits: int) -> int:
        """A tester steps 32 bits of a longer address. This many lower ones stay as they are."""
        still_bits = (self.step & -self.step).bit_length() - 1
        return max(0, min(still_bits // 16 * 16, bits - 32))


@dataclass(frozen=True)
class Header:
    kind: str
    fields: Mapping[str, Series]
    """A field that is left out has its default, or follows from the stack."""
    options: bytes = b""
    """IPv4 and TCP may have options, in whole words."""
    numbers: tuple[tuple[int, int, Series], ...] = ()
    """The last header lists the payload's numbers, each with its offset and its width in bits."""

    @property
    def size(self) -> int:
        return stack_bytes([self.kind]) + len(self.options)

    def series(self, name: str) -> Series:
        return self.fields.get(name) or Series(DEFAULTS.get(self.kind, {}).get(name, 0))


def tunnel_bytes(headers: Sequence[Header]) -> int:
    """Counts the bytes from the first IP header up to the last one."""
    layers = [index for index, header in enumerate(headers) if header.kind in IP_KINDS]
    return sum(header.size for header in headers[layers[0] : layers[-1]]) if layers else 0


def header(kind: str, **fields: int | Series) -> Header:
    return Header(kind, {k: Series(v) if isinstance(v, int) else v for k, v in fields.items()})
