"""An overlay: the tunnels between two SUTs, as one object from which both ends are configured."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address
from typing import ClassVar, Literal, NamedTuple

from dpkt.ethernet import Ethernet
from dpkt.ip import IP
from dpkt.udp import UDP

from nodrop.config.sizes import ETHERNET_BYTES, FCS_BYTES
from nodrop.duts.overlays.keys import Keys
from nodrop.duts.plan import Options
from nodrop.duts.routes import Routes
from nodrop.traffic.workload import Address

WEST, EAST = 0, 1
WRAPPED, UNWRAPPED = "frames put into the tunnels", "frames taken out of the tunnels"
"""The names of the two counters that a DUT gives as its `evidence`."""
IP4_BYTES, IP6_BYTES, UDP_BYTES = 20, 40, 8
INNER_NEXT_HOP = "169.254.4.2"
"""What each end calls the other inside a tunnel, where a route needs a next hop."""

Cipher = Literal["aes128gcm", "aes256gcm", "aes128cbc-hmac256sha", "aes128cbc-hmac512sha"]


class OverlayOptions(Options):
    """For a DUT that can end tunnels. The west SUT's options choose the overlay of both."""

    overlay: (
        Literal["ipsec", "wireguard", "gre", "vxlan", "geneve", "gtpu", "lisp", "srv6"] | None
    ) = None
    cipher: Cipher | None = None
    """This is the cipher of IPsec. The default is aes256gcm."""
    policy: bool | None = None
    """IPsec picks a tunnel by a security policy, and not by a route to its interface."""
    sids: Literal["1", "2"] | None = None
    """The segments of SRv6."""

    @property
    def overlay_kind(self) -> str | None:
        return self.overlay

    @property
    def crypto_cards(self) -> list[str]:
        """The PCI addresses of the devices that encrypt in place of the CPU."""
        return []


@dataclass(frozen=True)
class Overlay(ABC):
    """A side is WEST or EAST. Tunnels are numbered from 0, and each carries both directions."""

    kind: ClassVar[str]
    title: ClassVar[str]
    """What its frames are called, such as ESP."""
    own_options: ClassVar[tuple[str, ...]] = ()
    most_tunnels: ClassVar[int] = 1
    outer_version: ClassVar[int] = 4
    inner_versions: ClassVar[tuple[int, ...]] = (4,)
    """It routes these versions of IP. There are none if it bridges."""
    has_keys: ClassVar[bool] = False
    most_frames: ClassVar[float] = math.inf
    """What one tunnel can carry one way before it runs out of sequence numbers."""

    options: OverlayOptions
    duts: tuple[str, ...]
    """The name of the DUT on each side. With only one, the tunnels lead to the tester."""
    routes: tuple[Routes, ...]
    """What lies behind each side: one prefix for each tunnel. Empty if it bridges."""
    vlans: tuple[int, ...] = ()
    """If it bridges: the VLAN of each tunnel. Empty if one tunnel carries all frames."""
    keys: Keys = field(default_factory=Keys, repr=False, compare=False)

    @property
    def tunnels(self) -> int:
        return self.routes[WEST].count if self.routes else len(self.vlans) or 1

    @property
    def one_way(self) -> bool:
        return len(self.duts) == 1

    @property
    def inner_version(self) -> int:
        return self.routes[WEST].first.version

    @property
    @abstractmethod
    def names(self) -> tuple[str, str]:
        """What a result's name gains after its headers, and after its function."""

    @abstractmethod
    def added_bytes(self, frame_bytes: int, side: int) -> int:
        """What a frame of this size, with its FCS, gains when that side sends it in a tunnel."""

    @abstractmethod
    def tunnel_of(self, frame: Ethernet) -> int | None:
        """The tunnel that a frame from the link is in. None if it is no data frame of these."""

    def spis(self, side: int) -> range:
        """The SPIs that this side sends ESP with. Empty if its frames are not ESP."""
        return range(0)

    def decrypt(self, frame: Ethernet, side: int, tunnel: int) -> bytes | None:
        """The packet in a frame that this side sent. Empty if the tunnel's key does not open it.

        None for a kind that has no cipher, or whose keys only the two ends know.
        """
        return None

    def address(self, side: int) -> Address:
        """The address of a side on the link between the two."""
        first = IPv4Address("169.254.3.1") if self.outer_version == 4 else IPv6Address("fd6e:3::1")
        return first + side


class End(NamedTuple):
    """An overlay, as one of its two DUTs sees it."""

    overlay: Overlay
    side: int
    """Also the index of the DUT's port that faces the tester."""

    @property
    def far(self) -> int:
        """The other side. Also the index of the DUT's port that carries the tunnels."""
        return 1 - self.side

    @property
    def own_address(self) -> str:
        """Its address on the link between the two, with the prefix length."""
        return f"{self.overlay.address(self.side)}/{24 if self.overlay.outer_version == 4 else 64}"

    @property
    def far_address(self) -> Address:
        return self.overlay.address(self.far)

    @property
    def far_prefixes(self) -> list[str]:
        """What is sent into each tunnel."""
        return self.overlay.routes[self.far].prefixes

    @property
    def plain_route(self) -> Routes:
        """One prefix for all that comes out of the tunnels, through the port to the tester."""
        return self.overlay.routes[self.side].covering

    @property
    def far_network(self) -> str:
        """One prefix for all that goes into the tunnels."""
        return self.overlay.routes[self.far].covering.prefixes[0]


def udp_of(frame: Ethernet) -> tuple[int, bytes]:
    """The destination port and the payload. Port 0 if it is not UDP over IPv4."""
    udp = frame.data.data if isinstance(frame.data, IP) else None
    return (udp.dport, bytes(udp.data)) if isinstance(udp, UDP) else (0, b"")


def packet_bytes(frame_bytes: int) -> int:
    """The size of the IP packet in an untagged frame."""
    return frame_bytes - ETHERNET_BYTES - FCS_BYTES
