"""The fields of an IP packet that a DUT may rewrite."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

from nodrop.config.headers import IP_PROTOCOLS, stack_bytes
from nodrop.traffic.stream import Address

_IP4_BYTES, _IP6_BYTES = stack_bytes(["ip4"]), stack_bytes(["ip6"])


@dataclass(frozen=True)
class Datagram:
    source: Address
    target: Address
    dscp: int
    protocol: int
    length: int
    """It includes the IP header."""
    payload: bytes
    """It may be cut short."""

    @classmethod
    def parse(cls, packet: bytes) -> Self | None:
        """RFC 791 section 3.1 and RFC 8200 section 3. None for anything else."""
        if len(packet) >= _IP4_BYTES and packet[0] >> 4 == 4:
            source, target = ip_address(packet[12:16]), ip_address(packet[16:20])
            length, payload = int.from_bytes(packet[2:4]), packet[4 * (packet[0] & 0xF) :]
            return cls(source, target, packet[1] >> 2, packet[9], length, payload)
        if len(packet) >= _IP6_BYTES and packet[0] >> 4 == 6:
            source, target = ip_address(packet[8:24]), ip_address(packet[24:40])
            dscp, length = int.from_bytes(packet[:2]) >> 6 & 0x3F, int.from_bytes(packet[4:6])
            return cls(source, target, dscp, packet[6], _IP6_BYTES + length, packet[_IP6_BYTES:])
        return None

    @property
    def ports(self) -> tuple[int, int]:
        """The source port and the target port, if it is UDP or TCP."""
        return int.from_bytes(self.payload[:2]), int.from_bytes(self.payload[2:4])

    def __str__(self) -> str:
        fields = f"protocol {self.protocol}, DSCP {self.dscp}, {self.length} B of IP"
        if self.protocol in (IP_PROTOCOLS["udp"], IP_PROTOCOLS["tcp"]):
            fields += f", from port {self.ports[0]} to {self.ports[1]}"
        return f"{self.source} > {self.target} ({fields})"
