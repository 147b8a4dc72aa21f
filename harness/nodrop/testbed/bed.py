"""A topology brought up: a tester, and the DUTs between its ports."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from nodrop.config.topology import Topology
from nodrop.config.traffic import make_traffic
from nodrop.duts.base import DutCounters
from nodrop.errors import LabFault
from nodrop.hosts.placement import Placement
from nodrop.hosts.simulated import SimulatedHost
from nodrop.testbed.case import Case
from nodrop.testbed.judge import judge
from nodrop.testbed.neighbours import meet_neighbours
from nodrop.testers import find_tester
from nodrop.testers.base import Link, TrialPlan
from nodrop_results import Trial
from nodrop_results.run import Program

# These sit on a PCI bus in a guest, and claim a speed that no wire has.
_PARAVIRTUAL_DRIVERS = ("virtio", "vmxnet3", "ena", "netvsc", "gve")


@dataclass(frozen=True)
class Action:
    """Something that is done to the DUT while a trial runs."""

    after_s: float
    do: Callable[[], object]
    clears_counters: bool = False


class TestBed:
    __test__ = False  # not a class of tests, whatever pytest makes of its name

    def __init__(self, topology: Topology, case: Case, placements: list[Placement]) -> None:
        self.topology = topology
        self.case = case
        self.tester = find_tester(placements[0].node.driver).for_profile(case.profile)(
            placements[0]
        )
        # An external DUT has no node: all that we know of it is the tester's ports.
        self.dut_placements = placements[1:] or placements
        self.duts = [case.dut.make(case.profile) for _ in self.dut_placements]
        self.tester_program = self.dut_program = Program()
        self.wire_speed_bps: float | None = None
        """The speed of the slowest physical link, as the tester's ports report it."""
        self.warnings: list[str] = []
        self.warnings_from_pps: dict[str, float] = {}
        """Warnings that hold only where a trial forwarded at least this much."""

    def start(self) -> None:
        west, east = (self.tester.placement.ports[side].mac for side in (0, -1))
        tester_first = any(port.listens for port in self.tester.placement.ports)
        if tester_first:
            self.tester_program = self.tester.open()
        for dut, placement in zip(self.duts, self.dut_placements, strict=True):
            ends = (placement.ports[0], placement.ports[-1])
            west_hop, east_hop = (port.peer_mac or port.mac for port in ends)
            self.dut_program = dut.start(placement, (west_hop, east_hop))
            self.warnings += dut.warnings
        with self._blaming_crashed_duts():
            if not tester_first:
                self.tester_program = self.tester.open()
            self.wire_speed_bps = self._wire_speed_bps(self._wait_for_links())
            first = self.duts[0].macs(self.dut_placements[0])
            last = self.duts[-1].macs(self.dut_placements[-1])
            if not self.duts[0].needs_sut:
                gateways, timeout_s = self.duts[0].gateways, self.topology.link_timeout_s
                found = meet_neighbours(self.tester, self.case.profile, gateways, timeout_s)
                first = last = found or first
            next_hops = (first[0] if first else east, last[1] if last else west)
            macs = ((west, east), next_hops, self.duts[0].mac_count)
            self.tester.load(make_traffic(self.case.profile, self.case.sizes, *macs))

    def _wait_for_links(self) -> list[Link]:
        deadline = time.monotonic() + self.topology.link_timeout_s
        while True:
            links = self.tester.links()
            ports = zip(self.tester.placement.ports, links, strict=True)
            down = [f"{port.name} (link {port.config.link})" for port, link in ports if not link.up]
            if not down:
                return links
            self._check_duts()
            if time.monotonic() > deadline:
                raise LabFault(
                    f"the tester's port {' and '.join(down)} was still down after "
                    f"{self.topology.link_timeout_s:g} s: check the cable and its other end"
                )
            time.sleep(0.02)

    def _wire_speed_bps(self, links: list[Link]) -> float | None:
        speeds = [
            link.speed_bps or math.inf
            for port, link in zip(self.tester.placement.ports, links, strict=True)
            if port.kind == "pci" and link.driver.removeprefix("net_") not in _PARAVIRTUAL_DRIVERS
        ]
        slowest = min(speeds, default=math.inf)
        return slowest if slowest < math.inf else None

    def trial(self, plan: TrialPlan, purpose: str, action: Action | None = None) -> Trial:
        with self._blaming_crashed_duts():
            before = self._dut_counters()
            for dut in self.duts:
                dut.before_trial()
            self.tester.start(plan)
            if action:
                self.wait(action.after_s)
                action.do()
            counts = self.tester.wait()
            after = before if action and action.clears_counters else self._dut_counters()
        self._check_duts()
        added = {name: now and now - (before[name] or DutCounters()) for name, now in after.items()}
        return judge(plan, purpose, counts, added)

    def reset_dut(self) -> None:
        dut = self.duts[0]
        if dut.reset_drops_links:
            self.tester.unplug()
        dut.reset()
        if dut.reset_drops_links:
            self.tester.replug()

    def wait(self, duration_s: float) -> None:
        host = self.tester.placement.machine.host
        if isinstance(host, SimulatedHost):
            host.now_s += duration_s
        else:
            time.sleep(duration_s)

    def _dut_counters(self) -> dict[str, DutCounters | None]:
        if self.case.profile.transactions:
            return {}  # they count frames
        duts = zip(self.topology.path()[-len(self.duts) :], self.duts, strict=True)
        return {name: now for hop, dut in duts for name, now in dut.hop_counters(hop.name).items()}

    def _check_duts(self) -> None:
        for dut in self.duts:
            dut.check_alive()

    @contextmanager
    def _blaming_crashed_duts(self) -> Iterator[None]:
        """A DUT that dies takes a shared-memory link, and so the tester, with it."""
        try:
            yield
        except LabFault:
            self._check_duts()
            raise

    def stop(self) -> None:
        """DUTs first: between trials the tester does not poll, so it survives losing its links."""
        with ExitStack() as stack:
            stack.callback(self.tester.close)
            for dut in self.duts:
                stack.callback(dut.stop)
