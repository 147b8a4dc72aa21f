"""Turns a profile into what every tester takes: frame bytes, and the fields that vary."""

from dataclasses import dataclass, replace
from typing import Literal

from dpkt import ethernet, ip, ip6, udp

from nodrop.config.addresses import mac_bytes
from nodrop.config.profile import FIRST_OUTSIDE_PORT, Profile
from nodrop.config.sizes import ETHERNET_BYTES, FCS_BYTES, TAG_BYTES, header_bytes, link_bytes
from nodrop.config.tunnel import TTL

FILLER = b"\xa5"  # as in the generator's frames.h

_IP4_BYTES = 20
_UDP_BYTES = 8
_ETHER_TYPES = {"ip4": ethernet.ETH_TYPE_IP, "ip6": ethernet.ETH_TYPE_IP6}


@dataclass(frozen=True)
class Field:
    """A big-endian number that takes `count` values, upwards from the one in the template."""

    name: str
    offset: int
    width: int
    count: int
    random: bool
    """All random fields of a frame come from one draw: those of one count move together."""
    stride: int = 1
    """Above 1, it is the next digit after the field with that count: it steps when that wraps."""


@dataclass(frozen=True)
class Checksum:
    """A checksum that the tester must keep right. UDP's covers the tag too."""

    kind: Literal["ip4", "udp"]
    offset: int
    ip_offset: int
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Direction:
    name: str
    tx_port: int
    rx_port: int
    templates: tuple[bytes, ...]
    """A frame of each size, without the FCS, ending in zeros where the tag goes."""
    fields: tuple[Field, ...]
    checksums: tuple[Checksum, ...]


@dataclass(frozen=True)
class Traffic:
    profile: Profile
    directions: tuple[Direction, ...]
    pattern: tuple[int, ...]
    """The order of the templates."""
    sizes: tuple[int, ...]
    """The frame size at each place in that order."""
    port_macs: tuple[str, str]
    next_hop_macs: tuple[str, str]
    next_hop_count: int = 1
    """Frames go to this many consecutive MACs in turn, one for each service chain."""

    def resized(self, sizes: tuple[int, ...]) -> "Traffic":
        macs = (self.port_macs, self.next_hop_macs, self.next_hop_count)
        return make_traffic(self.profile, sizes, *macs)


def make_traffic(
    profile: Profile,
    sizes: tuple[int, ...],
    port_macs: tuple[str, str],
    next_hop_macs: tuple[str, str],
    next_hop_count: int = 1,
) -> Traffic:
    """Each pair of MACs is for the tester's west port and then its east port, or its only one."""
    east = int(port_macs[0] != port_macs[1])
    spread = (Field("next_hop", 2, 4, next_hop_count, random=False),) * (next_hop_count > 1)
    distinct = sorted(set(sizes))
    directions = []
    for name in profile.direction_names:
        side = int(name == "east-west")
        layout = _Layout(profile, side)
        templates = tuple(layout.frame(size, port_macs, next_hop_macs[side]) for size in distinct)
        ports = (east, 0) if side else (0, east)
        fields, checksums = layout.fields() + spread, (layout.checksum(),)
        directions.append(Direction(name, *ports, templates, fields, checksums))
    pattern = tuple(distinct.index(size) for size in sizes)
    macs = (port_macs, next_hop_macs, next_hop_count)
    return Traffic(profile, tuple(directions), pattern, sizes, *macs)


class _Layout:
    """The frames that leave one side."""

    def __init__(self, profile: Profile, side: int) -> None:
        self.profile = profile
        self.side = side
        self.tunnel = profile.tunnel if profile.tunnel and profile.tunnel.wraps(side) else None
        self.outside_ip = profile.outside_ip if side else None
        added_bytes = self.tunnel.added_bytes if self.tunnel else 0
        self.link_bytes = link_bytes(profile)
        self.ip_offset = self.link_bytes + added_bytes
        self.udp_offset = header_bytes(profile) - _UDP_BYTES + added_bytes

    def frame(self, size: int, port_macs: tuple[str, str], next_hop_mac: str) -> bytes:
        profile, own_mac = self.profile, port_macs[self.side]
        packet, ether_type = self._packet(size), _ETHER_TYPES[profile.protocol]
        macs = self._macs(next_hop_mac, own_mac)
        if self.tunnel and self.tunnel.carries_ethernet:
            inner_macs = self._macs(port_macs[1 - self.side], own_mac)
            packet = inner_macs + ether_type.to_bytes(2) + packet
            macs = mac_bytes(next_hop_mac) + mac_bytes(own_mac)
        if self.tunnel:
            packet, ether_type = self.tunnel.wrap(self.side, packet), ethernet.ETH_TYPE_IP
        tags = [ethernet.ETH_TYPE_8021AD, profile.outer_vlan] if profile.outer_vlan else []
        tags += [ethernet.ETH_TYPE_8021Q, profile.vlan] if profile.vlan else []
        return macs + b"".join(word.to_bytes(2) for word in [*tags, ether_type]) + packet

    def _macs(self, destination: str, source: str) -> bytes:
        if self.profile.flows > 1 and "dst_mac" in self.profile.vary:
            destination = self.profile.macs[1 - self.side]
        if self.profile.flows > 1 and "src_mac" in self.profile.vary:
            source = self.profile.macs[self.side]
        return mac_bytes(destination) + mac_bytes(source)

    def _packet(self, size: int) -> bytes:
        profile = self.profile
        filler = FILLER * (size - FCS_BYTES - header_bytes(profile) - TAG_BYTES)
        datagram = udp.UDP(
            sport=profile.src_port, dport=profile.dst_port, data=filler + bytes(TAG_BYTES)
        )
        datagram.ulen = len(datagram)
        addresses = {"src": profile.ips[self.side].packed, "dst": profile.ips[1 - self.side].packed}
        if self.outside_ip:
            addresses["dst"] = self.outside_ip.packed
            datagram.sport, datagram.dport = profile.dst_port, FIRST_OUTSIDE_PORT
        if profile.protocol == "ip4":
            # As bytes, the datagram keeps its checksum of 0: none, which RFC 768 allows over IPv4.
            return bytes(ip.IP(p=ip.IP_PROTO_UDP, ttl=TTL, data=bytes(datagram), **addresses))
        packet = ip6.IP6(
            nxt=ip.IP_PROTO_UDP, hlim=TTL, plen=len(datagram), data=datagram, **addresses
        )
        packet.p = ip.IP_PROTO_UDP
        return bytes(packet)

    def fields(self) -> tuple[Field, ...]:
        profile, places = self.profile, self._places()
        if self.outside_ip:
            hosts = [replace(places["dst_ip"], count=profile.outside_ips)]
            ports = replace(
                places["dst_port"], count=profile.outside_ports, stride=profile.outside_ips
            )
        else:
            hosts = [field for name, field in places.items() if name in profile.vary]
            ports = replace(places["src_port"], count=profile.ports_per_host, stride=profile.flows)
        return tuple(field for field in (*hosts, ports) if field.count > 1)

    def _places(self) -> dict[str, Field]:
        """All that could vary. Of an address, that is the last four bytes."""
        address_bytes = 4 if self.profile.protocol == "ip4" else 16
        is_inner = self.tunnel and self.tunnel.carries_ethernet
        mac_offset = self.ip_offset - ETHERNET_BYTES if is_inner else 0
        ends_and_widths = {
            "dst_mac": (mac_offset + 6, 4),
            "src_mac": (mac_offset + 12, 4),
            "src_ip": (self.udp_offset - address_bytes, 4),
            "dst_ip": (self.udp_offset, 4),
            "src_port": (self.udp_offset + 2, 2),
            "dst_port": (self.udp_offset + 4, 2),
        }
        if self.tunnel:
            ends_and_widths["tunnel_port"] = (self.link_bytes + _IP4_BYTES + 2, 2)
            ends_and_widths["tunnel_id"] = (self.link_bytes + self.tunnel.id_end, 4)
        counts, random = {"tunnel_port": self.profile.tunnel_ports}, self.profile.order == "random"
        return {
            name: Field(name, end - width, width, counts.get(name, self.profile.flows), random)
            for name, (end, width) in ends_and_widths.items()
        }

    def checksum(self) -> Checksum:
        if self.profile.protocol == "ip4":
            return Checksum("ip4", self.ip_offset + 10, self.ip_offset, ("src_ip", "dst_ip"))
        covered = ("src_ip", "dst_ip", "src_port", "dst_port")
        return Checksum("udp", self.udp_offset + 6, self.ip_offset, covered)
