"""What one start of a test bed is to be. It is compiled before anything starts, with no I/O."""

import math
from dataclasses import dataclass

from nodrop.config.profile import Profile
from nodrop.config.sizes import FCS_BYTES
from nodrop.config.topology import Topology
from nodrop.duts import DutSpec
from nodrop.duts.overlays import plan_overlay
from nodrop.duts.overlays.base import End, Overlay, OverlayOptions
from nodrop.duts.plan import DutPlan
from nodrop.errors import CannotRun, InputError
from nodrop.scenario.links import Link, lay_links, most_load_pps
from nodrop.testers import find_tester
from nodrop.testers.interface import Tester
from nodrop.traffic.compiler import compile_workload
from nodrop.traffic.workload import Workload
from nodrop_results import Result


@dataclass(frozen=True)
class Scenario:
    topology: Topology
    """It has only the ports that the workload needs."""
    links: tuple[Link, ...]
    workload: Workload
    tester: type[Tester]
    dut: DutSpec
    plans: dict[str, DutPlan]
    """The keys are nodes, from west to east. An unmanaged DUT is under the tester's name."""
    cores: int
    repeat: int = 1

    @property
    def profile(self) -> Profile:
        return self.workload.profile

    @property
    def plan(self) -> DutPlan:
        """The first SUT's plan stands for all where one answer is needed."""
        return next(iter(self.plans.values()))

    @property
    def overlay(self) -> Overlay | None:
        return self.plan.job.end.overlay if self.plan.job.end else None

    @property
    def added_bytes(self) -> int:
        """The most that the DUTs add to a frame."""
        if self.plan.added_bytes or not (overlay := self.overlay):
            return self.plan.added_bytes
        sizes = {size for stream in self.workload.streams for size in stream.sizes}
        return max(overlay.added_bytes(size, side) for size in sizes for side in (0, 1))

    @property
    def function_name(self) -> str:
        """The middle of a result's name: its headers, and what the DUTs do."""
        headers, function = self.overlay.names if self.overlay else ("", "")
        east = f"-to-{self.dut.east.name}" if self.dut.east else ""
        return f"{self.workload.headers_name}{headers}-{self.plan.function}{function}{east}"

    @property
    def dut_has_machine(self) -> bool:
        """A model has none, and nor has a DUT that nodrop does not manage."""
        return self.dut.kind.needs_sut and not self.topology.simulated

    @property
    def largest_frame_bytes(self) -> int:
        """It counts the headers of a tunnel, and not the FCS."""
        tunnel_bytes = self.profile.tunnel_bytes
        sizes = (max(s.sizes) + (tunnel_bytes or s.tunnel_bytes) for s in self.workload.streams)
        gained = self.added_bytes if self.overlay else max(0, self.plan.growth_bytes)
        return max(sizes) + gained - FCS_BYTES

    def frame_bytes_at(self, node: str) -> int:
        """The largest frame at this node. A tester never sees the tunnels between two SUTs."""
        is_spared = self.overlay and not self.overlay.one_way and node not in self.plans
        return self.largest_frame_bytes - (self.added_bytes if is_spared else 0)

    def line_rate(
        self, workload: Workload, wire_speed_bps: float | None, given_speed_bps: float | None
    ) -> tuple[float, bool] | None:
        """The load that fills the tightest link, and whether that link's speed is nominal.

        The wire speed is what the tester's ports report, and the given one is `--speed`.
        """
        rates = []
        for link in self.links:
            speeds = [link.speed_bps, given_speed_bps]
            # Only the tester reports a speed. A cable between SUTs is taken to have the same.
            is_virtual = any(port.virtual for port in link.ends.values())
            if link.tester_ports or not (link.speed_bps or is_virtual):
                speeds.append(wire_speed_bps)
            if speed_bps := min(filter(None, speeds), default=None):
                load_pps = link.most_load_pps(workload, speed_bps, rounded=math.floor)
                rates.append((load_pps, speed_bps != wire_speed_bps))
        return min((rate for rate in rates if rate[0] < math.inf), default=None)

    def port_limit_pps(self, workload: Workload) -> float:
        """The highest load that the ports' `max_pps` and `max_bps` allow. It may be infinite."""
        loads_pps = [math.inf]
        for link in self.links:
            for port in link.ends.values():
                if port.max_pps:
                    most_pps = port.max_pps * link.bond_links
                    loads_pps.append(most_load_pps(workload, link.lanes(workload), most_pps))
                if port.max_bps:
                    loads_pps.append(link.most_load_pps(workload, port.max_bps))
        return min(loads_pps)

    def empty_result(self, test: str, quick: bool) -> Result:
        workload, size = self.workload, self.workload.frame_size
        size_name = f"{size}b" if isinstance(size, int) else size
        return Result(
            test=test,
            frame_size=size,
            name=f"{size_name}-{self.cores}c-{self.function_name}-{test}",
            dut=self.dut.label,
            profile=self.profile.name,
            cores=self.cores,
            repeat=self.repeat,
            quick=quick,
            unit=workload.unit,
            directions=len(workload.directions),
            frame_mix=workload.frame_mix(),
            fixed_rates=workload.fixed_beside_shares,
            tunnel_bytes=self.profile.tunnel_bytes,
            added_bytes=self.added_bytes,
            growth_bytes=self.plan.growth_bytes,
            finished=False,
        )


def compile_scenario(
    topology: Topology, dut: DutSpec, profile: Profile, frame_size: int | str, cores: int = 1
) -> Scenario:
    workload = compile_workload(profile, frame_size, topology.path()[0].ports)
    return plan_scenario(topology, dut, workload, cores)


def plan_scenario(topology: Topology, dut: DutSpec, workload: Workload, cores: int) -> Scenario:
    """Refuses what can be seen not to work."""
    topology = topology.narrowed(len(workload.sites))
    tester_hop, *suts = topology.path()
    plans = _plan_suts(topology, dut, workload, cores)
    plan = next(iter(plans.values()))
    if plan.bond_links:
        topology = topology.bonded(plan.bond_links)
        dut.check_ports(topology)
    driver = tester_hop.node.driver
    tester = find_tester(driver).for_profile(workload.profile)
    if topology.one_port and not tester.traits.takes_one_port:
        raise CannotRun(f"the {driver} tester needs two ports, and {topology.name!r} has one")
    if workload.profile.streams and not tester.traits.counts_streams:
        raise CannotRun(f"the {driver} tester cannot send a profile of streams")
    if plan.job.end and plan.job.end.overlay.one_way and not tester.traits.counts_esp:
        raise CannotRun(f"the {driver} tester cannot count ESP, which IPsec on one SUT needs")
    tester.check(workload)
    if plan.added_bytes and len(suts) < 2:
        raise CannotRun(f"--dut: added_bytes needs two SUTs, and {topology.name!r} has fewer")
    # The user's own figure takes the place of the overlay's.
    overlay = plan.job.end.overlay if plan.job.end and not plan.added_bytes else None
    links = lay_links(topology, workload, plan, overlay)
    for link in links:
        _check_mtu(link, workload)
    return Scenario(topology, links, workload, tester, dut, plans, cores)


def _plan_suts(
    topology: Topology, dut: DutSpec, workload: Workload, cores: int
) -> dict[str, DutPlan]:
    """Plans the DUT of each SUT, and the overlay between two."""
    tester, *suts = topology.path()
    specs = [dut] * max(1, len(suts))
    if dut.east:
        _check_east(dut, dut.east, len(suts), topology.name)
        specs[-1] = dut.east
    overlay = plan_overlay(dut.options, tuple(spec.name for spec in specs), workload)
    plans = {}
    for side, (hop, spec) in enumerate(zip(suts or [tester], specs, strict=True)):
        end = End(overlay, side) if overlay else None
        plans[hop.name] = spec.plan(workload, topology, cores, end, hop.name)
    return plans


def _check_east(west: DutSpec, east: DutSpec, suts: int, topology: str) -> None:
    if suts != 2:
        raise CannotRun(f"--dut {west.name}: east needs two SUTs, and {topology!r} has {suts}")
    for_both = {"vxlan", *OverlayOptions.model_fields}
    given = sorted(for_both & east.options.model_fields_set) + (["east"] if east.east else [])
    if given:
        raise InputError(f"--dut {west.name}: east.{given[0]} is for both SUTs: write {given[0]}")


def _check_mtu(link: Link, workload: Workload) -> None:
    for stream in (stream for lane in link.lanes(workload) for stream in lane):
        extra_bytes = link.extra_bytes(workload, stream, max(stream.sizes))
        largest = max(stream.sizes) + extra_bytes
        for end, port in link.ends.items():
            if port.mtu and largest > (allowed := port.mtu + stream.link_bytes + FCS_BYTES):
                with_extra = f", with {extra_bytes} B of added headers," if extra_bytes > 0 else ""
                raise CannotRun(
                    f"frames of {largest} B{with_extra} are too large for {end}: "
                    f"its MTU of {port.mtu} allows {allowed} B"
                )
