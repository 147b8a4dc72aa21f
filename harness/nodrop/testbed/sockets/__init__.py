"""A test bed for programs that use sockets: a client in the west, and a server in the east."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from nodrop.config.sizes import ETHERNET_BYTES, FCS_BYTES
from nodrop.errors import LabFault, NoAnswer
from nodrop.hosts.base import Completed
from nodrop.hosts.leash import Leashed
from nodrop.hosts.placement import Placement
from nodrop.scenario import Scenario
from nodrop.testbed.bed import TestBed
from nodrop.testbed.sockets.endpoint import Endpoint, give_address, take_port
from nodrop.testbed.sockets.stacks import STACKS
from nodrop.testbed.sockets.usage import CLIENT, DUT, SERVER, CpuMeters, Usage
from nodrop.testbed.sockets.wire import Gso, keep_to_rate, set_frames
from nodrop.traffic.workload import Address

_READY_S = 30
# How long a client may outlast its traffic, as when TCP has to repeat its last words.
_GRACE_S = 30
_LOOK_S = 0.2
_OTHER_WORK = 0.3
_IP_HEADER_BYTES = {4: 20, 6: 40}


@dataclass(frozen=True)
class Layout:
    gso: Gso
    server_is_dut: bool
    nominal_pps: float | None
    """The full frames a second that each end is kept to."""
    connect_to: Address | None
    """What the client connects to, if that is not the server's own address."""

    def start_duts(self, bed: TestBed) -> None:
        if self.server_is_dut:
            (sut,), scenario = bed.dut_placements, bed.scenario
            mtu = scenario.largest_frame_bytes - ETHERNET_BYTES
            words = [*sut.node.extra_args, STACKS[scenario.dut.name].startup.format(mtu=mtu)]
            bed.dut_placements = [
                replace(sut, node=sut.node.model_copy(update={"extra_args": words}))
            ]
        bed.start_duts()


class SocketBed:
    def __init__(self, bed: TestBed, layout: Layout, cleanup: ExitStack) -> None:
        """The DUTs of `bed` have started, and its tester has not."""
        self._bed, self._cleanup, self.layout = bed, cleanup, layout
        self._servers: list[Leashed] = []
        self.frame_size = int(bed.scenario.workload.frame_size)
        client_cpus, server_cpus = _share_cpus(bed)
        self.client = self._on_tester(0, client_cpus)
        if layout.server_is_dut:
            stack = STACKS[bed.scenario.dut.name]
            self.server = stack.serve(bed.duts[0], self.client.address.version)
        else:
            self.server = self._on_tester(1, server_cpus)
        self.target = layout.connect_to or self.server.address
        self._on_kernels = [end for end in (self.client, self.server) if not end.preload]
        for end in self._on_kernels:
            set_frames(end, self.frame_size, layout.gso, cleanup)
            if layout.nominal_pps:
                keep_to_rate(end, self.frame_size, layout.nominal_pps)
        self.busy_already = self._find_busy_parts()
        """The parts whose CPUs were busy before any traffic, such as a DUT that polls."""
        if self.busy_already & {CLIENT, SERVER}:
            bed.warnings.append(
                "A CPU of the client or the server was busy before any traffic. That work slows "
                "them, and counts as theirs."
            )
        if self.server.preload:
            bed.warnings.append(
                "The server ran on a core beside those that the result's name counts."
            )

    def _find_busy_parts(self) -> set[str]:
        with ExitStack() as cleanup:
            meters = CpuMeters(self._parts, _LOOK_S, cleanup)
            self._bed.wait(_LOOK_S)
            busy = (cores for cores in meters.read() if max(cores.busy_shares) > _OTHER_WORK)
            return {part for cores in busy for part in cores.parts}

    @property
    def _parts(self) -> list[tuple[str, Placement]]:
        parts = [(CLIENT, self.client.placement), (SERVER, self.server.placement)]
        return parts + [(DUT, each) for each in list(self._bed.placements.values())[1:]]

    def _on_tester(self, side: int, cpus: tuple[int, ...]) -> Endpoint:
        bed, tester = self._bed, self._bed.tester.placement
        placement = take_port(tester, side, cpus, self._cleanup, bed.warnings)
        end = Endpoint(placement, address_of(bed.scenario, side))
        if gateways := bed.scenario.plan.gateways:
            give_address(end, side, gateways[side], None)
        else:
            give_address(end, side, None, bed.dut_macs()[side] or tester.ports[1 - side].mac)
        return end

    @property
    def ip_payload_bytes(self) -> int:
        """What a full frame carries after its IP header."""
        headers = ETHERNET_BYTES + FCS_BYTES + _IP_HEADER_BYTES[self.target.version]
        return self.frame_size - headers

    def serve(
        self, name: str, argv: Sequence[str], port: int, ready: str, threads: int = 1
    ) -> None:
        """Starts a server, once its port can be reached, and waits until it prints `ready`."""
        self._wait_for_path(port)
        server = self.server.start(name, argv, threads)
        self._cleanup.callback(server.close)
        server.wait_for_log(ready, _READY_S)
        self._servers.append(server)

    def _wait_for_path(self, port: int) -> None:
        host, timeout_s = self.client.placement.machine.host, self._bed.topology.link_timeout_s
        knock = host.onhost("knock", str(self.target), str(port), str(timeout_s))
        done = self.client.run("the first connection", knock, timeout_s + _GRACE_S)
        if done.status:
            self.check_alive()
            hint = "the DUT, its addresses and the cables"
            if self.layout.gso == "through":
                hint += ". Only the kernel takes --gso through"
            raise LabFault(
                f"no answer to TCP from {self.client.address} to port {port} of {self.target} in "
                f"{timeout_s:g} s ({done.stderr.strip()}): check {hint}"
            )

    def run_client(
        self, name: str, argv: Sequence[str], duration_s: float, threads: int = 1
    ) -> tuple[Completed, Usage]:
        """The last `duration_s` of the client's run are the ones that count."""
        with ExitStack() as cleanup:
            meters, before = CpuMeters(self._parts, duration_s, cleanup), self._counters()
            try:
                done = self.client.run(name, argv, duration_s + _GRACE_S, threads)
            except NoAnswer as fault:
                raise LabFault(
                    f"{name} was still waiting {_GRACE_S} s after its time. The DUT may have "
                    "stopped passing its connections, as a NAT does that has no port left"
                ) from fault
            cores = meters.read()
        self.check_alive()
        return done, Usage(cores, self._counters() - before)

    def _counters(self) -> Counter[str]:
        counts = sum((end.counters() for end in self._on_kernels), Counter[str]())
        # A DUT on veth sees some of the frames for which an endpoint had no room.
        of_duts = (dut.counters() for dut in self._bed.duts)
        counts["dropped"] += sum(each.tester_ring_full for each in of_duts if each)
        return counts

    def check_alive(self) -> None:
        for dut in self._bed.duts:
            dut.check_alive()
        for server in self._servers:
            server.check_alive()


def address_of(scenario: Scenario, side: int) -> Address:
    """It is the profile's first address there, so that the DUT's routes and rules apply."""
    return scenario.workload.sites[side].hosts[0].first


def _share_cpus(bed: TestBed) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The client and the server each get half of the tester's CPUs, or share its only one."""
    tester, *suts = bed.placements.values()
    here = (
        sut for sut in suts if sut.machine.inventory.boot_id == tester.machine.inventory.boot_id
    )
    taken = {cpu for sut in here for cpu in (*sut.cpus, *sut.function_cpus)}
    # The DUT's own control threads and cables take the first of the spare ones.
    spare = [cpu for cpu in reversed(tester.node.cores or tester.main_cpus) if cpu not in taken]
    cpus = tuple(dict.fromkeys((*tester.cpus, *spare)))
    each = max(1, len(cpus) // 2 if tester.node.cores else min(len(tester.cpus), len(cpus) // 2))
    return cpus[:each], cpus[each : 2 * each] or cpus
