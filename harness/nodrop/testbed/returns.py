"""What came back in traces, and what that says about the set-up."""

from collections import Counter

import numpy as np

from nodrop.errors import LabFault
from nodrop.testbed.bed import TestBed
from nodrop.testers.trial import Positions, Trace, Traced
from nodrop.traffic.builder import FILLER
from nodrop.traffic.frames import describe_flow
from nodrop.traffic.packets import Packet
from nodrop.traffic.workload import Macs

_MAX_ROUND = 64
_MAX_KINDS = 4
_MAC_BYTES = 6
_GROUP_BIT = 1


class Returns:
    """Sends the traces of one stream. It raises a fault for what can only be wrong."""

    def __init__(self, bed: TestBed, index: int) -> None:
        self._bed = bed
        self._index = index
        self.frames = bed.traffic.streams[index]
        self.stream = self.frames.stream
        self._ports = bed.tester.placement.ports
        self._kinds: Counter[str] = Counter()
        self.has_icmp_errors = False
        self.is_misdelivered = False

    def trace(self, positions: Positions, load_pps: float, drain_s: float) -> Traced | None:
        traced = self._bed.trace(Trace(self._index, positions, load_pps, drain_s))
        if not traced:
            return None
        for port, frame in traced.other_frames:
            packet = Packet(frame)
            if packet.is_fragment and FILLER * _MAC_BYTES in frame:
                streams = self._bed.traffic.workload.streams
                largest = max(max(stream.sizes) + stream.tunnel_bytes for stream in streams)
                raise LabFault(
                    f"frames of {largest} B came back as IP fragments on "
                    f"port {self._ports[port].name}: raise the MTU of the DUT's ports"
                )
            self._kinds[f"{packet} on port {self._ports[port].name}"] += 1
            self.has_icmp_errors |= packet.icmp_error is not None
        for port, frame in traced.test_frames:
            if port == self.frames.rx_port:
                self._check_next_hop(frame)
            else:
                self.is_misdelivered = True
        return traced

    def _check_next_hop(self, frame: bytes) -> None:
        """The tester's ports are promiscuous, so they count what a neighbour would drop."""
        dut, port = self._bed.duts[-1], self._ports[self.frames.rx_port]
        destination, source = frame[:_MAC_BYTES], frame[_MAC_BYTES : 2 * _MAC_BYTES]
        # Cross-connects such as DPDK's l2fwd write whatever they like there.
        if (dut.needs_sut and not dut.plan.routes) or destination[0] & _GROUP_BIT:
            return
        if destination.hex(":") == port.mac or self._is_a_hosts(destination):
            return
        if self._was_sent(source, destination) or self._was_sent(destination, source):
            return
        problem = f"the DUT sends the frames for port {port.name} to {destination.hex(':')}"
        if port.config.mac or port.config.virtual:
            raise LabFault(
                f"{problem}, but that port is {port.mac}, and a real neighbour would drop them: "
                "correct the DUT's next hop"
            )
        warning = (
            f"The topology gives no MAC for the tester's port {port.name}, and {problem}. "
            "Unless that is its MAC, a real neighbour would drop them."
        )
        self._bed.warnings.append(warning)

    def _is_a_hosts(self, mac: bytes) -> bool:
        """Whether it is one of the MACs that the profile puts behind the tester's ports."""
        return any(mac in macs for site in self._bed.traffic.workload.sites for macs in site.macs)

    def _was_sent(self, source: bytes, destination: bytes) -> bool:
        """A bridge leaves both addresses alone, and some cross-connects swap them."""
        traffic = self._bed.traffic
        is_ours = source.hex(":") == traffic.port_macs[self.frames.tx_port]
        is_hop = destination in Macs(self._next_hop, traffic.next_hop_count)
        return (is_ours or self._is_a_hosts(source)) and (is_hop or self._is_a_hosts(destination))

    @property
    def _next_hop(self) -> str:
        return self.frames.templates[0][:_MAC_BYTES].hex(":")

    @property
    def others(self) -> str:
        """All that arrived and was not test traffic. ICMP comes first, since it says the most."""
        kinds = sorted(self._kinds, key=lambda kind: ("ICMP" not in kind, -self._kinds[kind]))
        listed = ", ".join(kinds[:_MAX_KINDS])
        return f"{listed} and more" if len(kinds) > _MAX_KINDS else listed

    def size(self, position: int) -> int:
        """Returns the size of that frame on the tester's link."""
        return self.stream.sizes[position % len(self.stream.sizes)] + self.stream.tunnel_bytes

    @property
    def each_size(self) -> Positions:
        """It covers a round of sizes, or only the start and the largest frame of a long one."""
        sizes = self.stream.sizes
        return np.union1d(np.arange(min(len(sizes), _MAX_ROUND)), [sizes.index(max(sizes))])

    @property
    def details(self) -> str:
        """What was sent, and what came in its place."""
        workload = self._bed.traffic.workload
        sent = f"port {self._ports[self.frames.tx_port].name} sent to {self._next_hop}"
        if not (workload.profile.trex_file or workload.profile.transactions):
            sent += f", starting with {describe_flow(self.frames, 0)}"
        if self.stream.tunnel_bytes and (tunnel := workload.site(self.stream.source).tunnel):
            one, other = sorted((tunnel.address, tunnel.peer), key=int)
            sent += f" in a tunnel between {one} and {other}"
        return f"{sent}; what came back was {self.others}" if self._kinds else sent
