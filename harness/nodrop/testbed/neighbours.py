"""ARP (RFC 826) and neighbour discovery (RFC 4861), for a DUT that nodrop does not manage."""

import time
from dataclasses import dataclass, field
from ipaddress import IPv6Address, ip_address
from itertools import zip_longest

import dpkt
from dpkt import arp, ethernet, icmp6, ip, ip6

from nodrop.config.addresses import mac_bytes
from nodrop.config.sizes import FCS_BYTES, MIN_FRAME_SIZE
from nodrop.errors import LabFault
from nodrop.testers.interface import Tester
from nodrop.traffic.workload import Address, Site, Workload

_RETRY_S = 0.25
_BROADCAST = b"\xff" * 6
_SOLICITED_NODES = IPv6Address("ff02::1:ff00:0")  # RFC 4291 section 2.7.1
_HOP_LIMIT = 255  # RFC 4861 section 7.1
_SOLICITED_AND_OVERRIDE = b"\x60\0\0\0"
# An option's type, and its length in units of 8 bytes (RFC 4861 section 4.6.1).
_SOURCE_MAC, _TARGET_MAC = b"\x01\x01", b"\x02\x01"


@dataclass(frozen=True)
class Heard:
    """A question about `target`, or else the answer that `sender` has `mac`."""

    mac: bytes
    sender: Address
    target: Address | None


def parse(frame: bytes) -> Heard | None:
    try:
        outer = ethernet.Ethernet(frame)
    except dpkt.UnpackError:
        return None
    packet = outer.data
    if isinstance(packet, arp.ARP):
        asks = packet.op == arp.ARP_OP_REQUEST
        return Heard(packet.sha, ip_address(packet.spa), ip_address(packet.tpa) if asks else None)
    if not (isinstance(packet, ip6.IP6) and isinstance(packet.data, icmp6.ICMP6)):
        return None
    body = bytes(packet.data.data)
    if len(body) < 20 or packet.hlim != _HOP_LIMIT:
        return None
    target = IPv6Address(body[4:20])
    if packet.data.type == icmp6.ND_NEIGHBOR_SOLICIT:
        return Heard(outer.src, ip_address(packet.src), target)
    if packet.data.type == icmp6.ND_NEIGHBOR_ADVERT:
        # A virtual router answers for a MAC that is not the frame's source.
        return Heard(
            body[22:28] if body[20:22] == _TARGET_MAC and len(body) >= 28 else outer.src,
            target,
            None,
        )
    return None


@dataclass
class Station:
    """One of the tester's ports. It has its own address, and those of the site behind it."""

    site: Site
    mac: bytes
    address: Address
    gateway: Address | None
    gateway_mac: bytes | None = None
    answers: dict[tuple[Address, Address], bytes] = field(default_factory=dict)
    """It keeps the latest answer for each asker and each address that was asked about."""

    def owns(self, address: Address) -> bool:
        is_sites = any(address in hosts for hosts in self.site.hosts)
        return address != self.gateway and (address == self.address or is_sites)

    def hear(self, frame: bytes) -> bytes | None:
        """Learns from a frame, and returns the answer if it needs one."""
        heard = parse(frame)
        if heard is None:
            return None
        if heard.sender == self.gateway:
            self.gateway_mac = heard.mac
            # The gateway learns our address from our question, and may not have to ask for it.
            self._answer(heard, self.address)
        # An answer to a check for duplicates would take the address from the DUT.
        is_check = heard.sender.is_unspecified or heard.sender == heard.target
        if heard.target is None or is_check or not self.owns(heard.target):
            return None
        return self._answer(heard, heard.target)

    def _answer(self, heard: Heard, own: Address) -> bytes:
        if own.version == 4:
            answer = self._arp(arp.ARP_OP_REPLY, own, heard.sender, heard.mac)
        else:
            body = _SOLICITED_AND_OVERRIDE + own.packed + _TARGET_MAC + self.mac
            answer = self._icmp6(icmp6.ND_NEIGHBOR_ADVERT, body, own, heard.sender, heard.mac)
        self.answers[heard.sender, own] = answer
        return answer

    def question(self) -> bytes:
        assert self.gateway
        if self.gateway.version == 4:
            return self._arp(arp.ARP_OP_REQUEST, self.address, self.gateway, None)
        group = _SOLICITED_NODES + int(self.gateway) % 2**24
        body = bytes(4) + self.gateway.packed + _SOURCE_MAC + self.mac
        group_mac = b"\x33\x33" + group.packed[-4:]  # RFC 2464 section 7
        return self._icmp6(icmp6.ND_NEIGHBOR_SOLICIT, body, self.address, group, group_mac)

    def _arp(self, operation: int, source: Address, to: Address, to_mac: bytes | None) -> bytes:
        packet = arp.ARP(
            op=operation, sha=self.mac, spa=source.packed, tha=to_mac or bytes(6), tpa=to.packed
        )
        return self._frame(to_mac or _BROADCAST, ethernet.ETH_TYPE_ARP, bytes(packet))

    def _icmp6(self, kind: int, body: bytes, source: Address, to: Address, to_mac: bytes) -> bytes:
        message = icmp6.ICMP6(type=kind, data=body)
        packet = ip6.IP6(
            src=source.packed, dst=to.packed, nxt=ip.IP_PROTO_ICMP6, hlim=_HOP_LIMIT, data=message
        )
        packet.plen, packet.p = len(message), ip.IP_PROTO_ICMP6
        return self._frame(to_mac, ethernet.ETH_TYPE_IP6, bytes(packet))

    def _frame(self, to_mac: bytes, ether_type: int, packet: bytes) -> bytes:
        kinds = (ethernet.ETH_TYPE_8021Q, ethernet.ETH_TYPE_8021AD)
        types = ether_type.to_bytes(2)
        for kind, tag in zip(kinds, reversed(self.site.vlans[0]), strict=False):
            types = kind.to_bytes(2) + tag.to_bytes(2) + types
        return (to_mac + self.mac + types + packet).ljust(MIN_FRAME_SIZE - FCS_BYTES, b"\0")


def meet_neighbours(
    tester: Tester, workload: Workload, gateways: tuple[Address, ...], timeout_s: float
) -> tuple[str, ...] | None:
    """From now on the tester answers the DUT's questions. Returns the MACs of the `gateways`."""
    stations, ports = [], tester.placement.ports
    for site, gateway in zip_longest(workload.sites, gateways):
        port = ports[site.port]
        version = (gateway or site.hosts[0].first).version
        own = [port.config.ip.ip] if port.config.ip else []
        addresses = [*own, *(hosts.first for hosts in site.hosts)]
        address = next(each for each in addresses if each.version == version)
        stations.append(Station(site, mac_bytes(port.mac), address, gateway))
    tester.answer = lambda port, frame: stations[port].hear(frame)
    tester.reminders = lambda: [(s.site.port, a) for s in stations for a in s.answers.values()]
    if not gateways:
        return None

    deadline = time.monotonic() + timeout_s
    while waiting := [station for station in stations if not station.gateway_mac]:
        if time.monotonic() > deadline:
            silent = " and ".join(
                f"{s.gateway} (asked by {s.address} on port {ports[s.site.port].name})"
                for s in waiting
            )
            raise LabFault(
                f"no answer from {silent} in {timeout_s:g} s: check the DUT's addresses and the "
                "cables, or give west_mac and east_mac"
            )
        tester.answer_neighbours(
            [(station.site.port, station.question()) for station in waiting], _RETRY_S
        )
    return tuple((station.gateway_mac or b"").hex(":") for station in stations)
