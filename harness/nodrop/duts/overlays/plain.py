"""The overlays that only add headers: GRE, VXLAN, GENEVE, GTP-U, LISP and SRv6."""

from ipaddress import IPv6Address
from typing import ClassVar

from dpkt.ethernet import Ethernet
from dpkt.ip import IP, IP_PROTO_GRE, IP_PROTO_IP6, IP_PROTO_ROUTING
from dpkt.ip6 import IP6

from nodrop.config.headers import stack_bytes
from nodrop.duts.overlays.base import IP4_BYTES, IP6_BYTES, UDP_BYTES, Overlay, udp_of

FIRST_ID = 1
"""The VNI or TEID of the first tunnel."""


class Gre(Overlay):
    """RFC 2784, with no key and no checksum."""

    kind = "gre"
    title = "GRE"
    names = ("gre", "")

    def added_bytes(self, frame_bytes: int, side: int) -> int:
        return IP4_BYTES + 4

    def tunnel_of(self, frame: Ethernet) -> int | None:
        return 0 if isinstance(frame.data, IP) and frame.data.p == IP_PROTO_GRE else None


class _OverUdp(Overlay):
    """Its header has 8 bytes, and the tunnel's id is among the last four."""

    port: ClassVar[int]
    id_bytes: ClassVar[slice] = slice(4, 7)

    def added_bytes(self, frame_bytes: int, side: int) -> int:
        return IP4_BYTES + UDP_BYTES + 8

    def tunnel_of(self, frame: Ethernet) -> int | None:
        port, payload = udp_of(frame)
        tunnel = int.from_bytes(payload[self.id_bytes]) - FIRST_ID
        return tunnel if port == self.port and 0 <= tunnel < self.tunnels else None


class Vxlan(_OverUdp):
    """RFC 7348. It bridges. Where each VLAN has a tunnel, its tag stays outside."""

    kind = "vxlan"
    title = "VXLAN"
    port = 4789
    most_tunnels = 4094
    inner_versions = ()

    @property
    def names(self) -> tuple[str, str]:
        return "", f"-{self.tunnels}vlan{self.tunnels}vxlan" if self.vlans else "-vxlan"

    def added_bytes(self, frame_bytes: int, side: int) -> int:
        tag_bytes = stack_bytes(["vlan"]) if self.vlans else 0
        return super().added_bytes(frame_bytes, side) + stack_bytes(["eth"]) - tag_bytes


class Geneve(_OverUdp):
    """RFC 8926. Each end routes into the tunnel, which carries Ethernet."""

    kind = "geneve"
    title = "GENEVE"
    port = 6081
    most_tunnels = 32_767

    @property
    def names(self) -> tuple[str, str]:
        return f"--ethip4udpgeneve-{self.tunnels}tun", ""

    @staticmethod
    def inner_mac(side: int) -> str:
        return f"02:6e:ff:00:00:0{side + 1}"

    def added_bytes(self, frame_bytes: int, side: int) -> int:
        return super().added_bytes(frame_bytes, side) + stack_bytes(["eth"])


class Gtpu(_OverUdp):
    """3GPP TS 29.281, with none of the optional fields."""

    kind = "gtpu"
    title = "GTP-U"
    port = 2152
    id_bytes = slice(4, 8)
    names = ("gtpusw", "")


class Lisp(_OverUdp):
    """RFC 9300, with fixed mappings."""

    kind = "lisp"
    title = "LISP"
    port = 4341
    inner_versions = (4, 6)
    names = ("lispip4", "")

    def tunnel_of(self, frame: Ethernet) -> int | None:
        return 0 if udp_of(frame)[0] == self.port else None


class Srv6(Overlay):
    """RFC 8986. The last SID is End.DX6, and any before it is an End on the same SUT."""

    kind = "srv6"
    title = "SRv6"
    own_options = ("sids",)
    outer_version = 6
    inner_versions = (6,)

    @property
    def names(self) -> tuple[str, str]:
        return ("srhip6", "-srv6enc2sids") if self._has_header else ("ip6", "-srv6enc1sid")

    @property
    def _has_header(self) -> bool:
        """With one SID, the outer destination says all (RFC 8986 section 5.2)."""
        return self.options.sids == "2"

    @staticmethod
    def locator(side: int) -> str:
        return f"fd6e:5:{side + 1}::/48"

    def sids(self, side: int) -> list[IPv6Address]:
        """The SIDs of this side, in the order in which a packet visits them."""
        return [IPv6Address(f"fd6e:5:{side + 1}:{n + 1}::") for n in range(1 + self._has_header)]

    def added_bytes(self, frame_bytes: int, side: int) -> int:
        return IP6_BYTES + (8 + 2 * 16 if self._has_header else 0)

    def tunnel_of(self, frame: Ethernet) -> int | None:
        outer, first_sids = frame.data, [self.sids(side)[0].packed for side in (0, 1)]
        follows = IP_PROTO_ROUTING if self._has_header else IP_PROTO_IP6
        is_ours = isinstance(outer, IP6) and outer.dst in first_sids and outer.nxt == follows
        return 0 if is_ours else None
