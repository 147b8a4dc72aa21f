"""A stream: frames of one kind, from one of the tester's ports to another."""

from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address
from itertools import accumulate, takewhile
from statistics import fmean

from nodrop.config.headers import IP_KINDS, Header, stack_bytes, tunnel_bytes
from nodrop.config.streams import Service
from nodrop.traffic.fields import Checksum

Address = IPv4Address | IPv6Address


@dataclass(frozen=True)
class CapturedFrame:
    frame: bytes
    """It is ready to send, but for its MACs. It ends in zeros where the tag goes."""
    checksum: Checksum | None
    """This is the checksum that covers the tag, if one does."""
    layers: tuple[tuple[str, int], ...]
    """The kind and the offset of each header that is known."""
    vlans: tuple[int, ...]
    addresses: tuple[Address, Address] | None
    """The source and the destination of its outermost IP header."""


@dataclass(frozen=True)
class Stream:
    name: str
    source: str
    target: str
    """Both name a site of the workload."""
    headers: tuple[Header, ...]
    """They go from the outside in, beginning with Ethernet."""
    sizes: tuple[int, ...]
    """One round, in the order of sending. A size has the FCS, and lacks a tunnel's headers."""
    weight: float = 1
    """The weights share the load that the fixed rates leave. A stream with a fixed rate has 0."""
    rate_pps: float | None = None
    burst: int = 1
    """This many frames leave back to back. The mean rate stays the same."""
    dropped: bool = False
    """The DUT is expected to drop it. What arrives is a leak, and what does not is no loss."""
    flooded: bool = False
    """Copies may arrive at other ports than the target, as a broadcast's do. They do not count."""
    needs_sessions: bool = False
    """It is the answer to another stream, and returns only once a NAT has seen that one."""
    payload: bytes = b""
    """What follows the headers, before the filler and the tag."""
    captured: tuple[CapturedFrame, ...] = field(default=(), repr=False)
    """The frames of a capture, one for each size. Its only header is then Ethernet."""
    service: Service | None = None
    entry: str = ""
    """This is its name in the profile, where one entry may stand for streams between many ports."""

    @property
    def direction(self) -> str:
        return f"{self.source}-{self.target}"

    @property
    def label(self) -> str:
        """This names it in a message, as in "no frame returned west-east in stream voice"."""
        is_plain = self.name == self.direction
        return self.direction if is_plain else f"{self.direction} in stream {self.name}"

    @property
    def offsets(self) -> list[int]:
        """Where each header starts, and then where the payload does."""
        return [0, *accumulate(header.size for header in self.headers)]

    @property
    def ip_layers(self) -> list[int]:
        """The indexes of the IP headers. A tunnel has more than one."""
        return [index for index, header in enumerate(self.headers) if header.kind in IP_KINDS]

    @property
    def vlan_tags(self) -> tuple[Header, ...]:
        """These are the tags on its link, and not those inside a tunnel."""
        return tuple(takewhile(lambda header: header.kind == "vlan", self.headers[1:]))

    @property
    def link_bytes(self) -> int:
        """Ethernet and its VLAN tags, which an MTU does not count."""
        if self.captured:
            largest = max(self.captured, key=lambda each: len(each.frame))
            return stack_bytes(["eth", *["vlan" for _ in largest.vlans]])
        return self.offsets[1 + len(self.vlan_tags)]

    @property
    def tunnel_bytes(self) -> int:
        """What a frame has on the wire on top of its size."""
        return tunnel_bytes(self.headers)

    @property
    def header_bytes(self) -> int:
        """The headers that count towards its size."""
        return self.offsets[-1] - self.tunnel_bytes

    @cached_property
    def is_mixed(self) -> bool:
        return len(set(self.sizes)) > 1

    @cached_property
    def mean_size(self) -> float:
        return fmean(self.sizes)
