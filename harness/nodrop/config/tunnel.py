"""The tunnel that a profile's frames travel in. Its outer header is IPv4."""

import struct
from ipaddress import IPv4Address
from typing import Annotated, Literal

from dpkt import ethernet, ip, udp
from pydantic import Field

from nodrop.config.model import Model
from nodrop.config.units import Count

FIRST_SOURCE_PORT = 49152  # RFC 7348 section 5
TTL = 64

_PORTS = {"vxlan": 4789, "geneve": 6081, "gtpu": 2152}
_OUTER_BYTES = 20 + 8 + 8


class Tunnel(Model):
    kind: Literal["vxlan", "geneve", "gtpu"]
    side: Literal["both", "west", "east"] = "both"
    """Where frames are in the tunnel. With one side, the DUT is its other end."""
    id: Annotated[Count, Field(ge=0)] = 1
    """The first VNI or TEID."""
    west_ip: IPv4Address = IPv4Address("198.18.0.2")
    east_ip: IPv4Address = IPv4Address("198.19.0.2")

    @property
    def carries_ethernet(self) -> bool:
        return self.kind != "gtpu"

    @property
    def added_bytes(self) -> int:
        return _OUTER_BYTES + (ethernet.ETH_HDR_LEN if self.carries_ethernet else 0)

    @property
    def id_bits(self) -> int:
        return 24 if self.carries_ethernet else 32

    @property
    def id_end(self) -> int:
        """Where the VNI or TEID ends, from the start of the outer IP header."""
        return _OUTER_BYTES - (32 - self.id_bits) // 8

    def wraps(self, side: int) -> bool:
        return self.side in ("both", ("west", "east")[side])

    def wrap(self, side: int, inner: bytes) -> bytes:
        """The outer IP packet. Its UDP checksum is 0: none, which all three allow over IPv4."""
        if self.kind == "vxlan":  # RFC 7348 section 5
            header = struct.pack("!II", 0x08 << 24, self.id << 8)
        elif self.kind == "geneve":  # RFC 8926 section 3.4
            header = struct.pack("!HHI", 0, ethernet.ETH_TYPE_TEB, self.id << 8)
        else:  # a G-PDU of version 1: 3GPP TS 29.281 section 5.1
            header = struct.pack("!BBHI", 0x30, 255, len(inner), self.id)
        datagram = udp.UDP(sport=FIRST_SOURCE_PORT, dport=_PORTS[self.kind], data=header + inner)
        datagram.ulen = len(datagram)
        ends = (self.west_ip.packed, self.east_ip.packed)
        addresses = {"src": ends[side], "dst": ends[1 - side]}
        return bytes(ip.IP(p=ip.IP_PROTO_UDP, ttl=TTL, data=bytes(datagram), **addresses))
