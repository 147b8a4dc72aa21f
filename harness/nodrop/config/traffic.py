"""Turns a profile into what every tester takes: frame bytes, and the fields that vary."""

from dataclasses import dataclass
from typing import Literal

from dpkt import ethernet, ip, ip6, udp

from nodrop.config.addresses import mac_bytes
from nodrop.config.profile import Profile
from nodrop.config.sizes import FCS_BYTES, TAG_BYTES, header_bytes

FILLER = b"\xa5"  # as in the generator's frames.h
TTL = 64

_ETHERNET_BYTES = 14
_UDP_BYTES = 8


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


def make_traffic(
    profile: Profile,
    sizes: tuple[int, ...],
    port_macs: tuple[str, str],
    next_hop_macs: tuple[str, str],
) -> Traffic:
    """Each pair of MACs is for the tester's west port and then its east port."""
    distinct = sorted(set(sizes))
    directions = []
    for name in profile.direction_names:
        side = int(name == "east-west")
        macs = mac_bytes(next_hop_macs[side]) + mac_bytes(port_macs[side])
        templates = tuple(_frame(profile, side, macs, size) for size in distinct)
        fields = _fields(profile)
        directions.append(Direction(name, side, 1 - side, templates, fields, _checksums(profile)))
    return Traffic(profile, tuple(directions), tuple(distinct.index(size) for size in sizes))


def _frame(profile: Profile, side: int, macs: bytes, size: int) -> bytes:
    filler = FILLER * (size - FCS_BYTES - header_bytes(profile) - TAG_BYTES)
    datagram = udp.UDP(
        sport=profile.src_port, dport=profile.dst_port, data=filler + bytes(TAG_BYTES)
    )
    datagram.ulen = len(datagram)
    addresses = {"src": profile.ips[side].packed, "dst": profile.ips[1 - side].packed}
    if profile.protocol == "ip4":
        # As bytes, the datagram keeps its checksum of 0: none, which RFC 768 allows over IPv4.
        packet = ip.IP(p=ip.IP_PROTO_UDP, ttl=TTL, data=bytes(datagram), **addresses)
        types = [ethernet.ETH_TYPE_IP]
    else:
        packet = ip6.IP6(
            nxt=ip.IP_PROTO_UDP, hlim=TTL, plen=len(datagram), data=datagram, **addresses
        )
        packet.p = ip.IP_PROTO_UDP
        types = [ethernet.ETH_TYPE_IP6]
    tags = [ethernet.ETH_TYPE_8021AD, profile.outer_vlan] if profile.outer_vlan else []
    tags += [ethernet.ETH_TYPE_8021Q, profile.vlan] if profile.vlan else []
    return macs + b"".join(word.to_bytes(2) for word in tags + types) + bytes(packet)


def _ip_offset(profile: Profile) -> int:
    return _ETHERNET_BYTES + 4 * len(profile.vlan_tags)


def _fields(profile: Profile) -> tuple[Field, ...]:
    udp_offset = header_bytes(profile) - _UDP_BYTES
    address_bytes = 4 if profile.protocol == "ip4" else 16
    # Of an address, the last four bytes vary.
    ends_and_widths = {
        "dst_mac": (6, 4),
        "src_mac": (12, 4),
        "src_ip": (udp_offset - address_bytes, 4),
        "dst_ip": (udp_offset, 4),
        "src_port": (udp_offset + 2, 2),
        "dst_port": (udp_offset + 4, 2),
    }
    return tuple(
        Field(name, end - width, width, profile.flows, profile.order == "random")
        for name, (end, width) in ends_and_widths.items()
        if name in profile.vary and profile.flows > 1
    )


def _checksums(profile: Profile) -> tuple[Checksum, ...]:
    ip_offset = _ip_offset(profile)
    if profile.protocol == "ip4":
        return (Checksum("ip4", ip_offset + 10, ip_offset, ("src_ip", "dst_ip")),)
    covered = ("src_ip", "dst_ip", "src_port", "dst_port")
    return (Checksum("udp", header_bytes(profile) - 2, ip_offset, covered),)
