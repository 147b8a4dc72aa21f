"""The links of a scenario, and the highest load that each can carry."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from nodrop.config.topology import End, Port, Topology
from nodrop.duts.overlays.base import Overlay
from nodrop.duts.plan import DutPlan
from nodrop.traffic.stream import Stream
from nodrop.traffic.workload import Workload
from nodrop_results.collect import gather
from nodrop_results.run import layer1_bps


@dataclass(frozen=True)
class Link:
    name: str
    ends: dict[End, Port]
    """It has one end where the cable leads to a DUT that nodrop does not manage."""
    tester_ports: tuple[int, ...]
    """The indexes of the tester's ports that it joins. A link between two SUTs has none."""
    added_bytes: int
    """What every frame gains on this link: a tunnel's headers, and what the DUTs add."""
    overlay: Overlay | None = None
    """Its tunnels run on this link. What it adds may depend on a frame's size."""
    growth_bytes: int = 0
    """What the frames that return to the tester here have gained besides, or lost."""
    bond_links: int = 1
    """A bond spreads the frames over this many links like it, and at best does so evenly."""

    @property
    def speed_bps(self) -> float | None:
        return min(filter(None, (port.speed_bps for port in self.ends.values())), default=None)

    def extra_bytes(self, workload: Workload, stream: Stream, size: int) -> int:
        """What a frame of this stream and this size has here on top of that size."""
        # The tunnel of a flat profile may end at the DUT, so there it belongs to the link.
        extra = self.added_bytes + (0 if workload.profile.tunnel else stream.tunnel_bytes)
        if workload.site(stream.target).port in self.tester_ports:
            extra += self.growth_bytes
        side = workload.site(stream.source).port
        return extra + (self.overlay.added_bytes(size + extra, side) if self.overlay else 0)

    def lanes(self, workload: Workload) -> list[list[Stream]]:
        """The streams that cross it, for each way."""
        port = {site.name: site.port for site in workload.sites}
        passing = [stream for stream in workload.streams if not stream.dropped]
        if not self.tester_ports:
            return list(gather(passing, lambda stream: stream.source).values())
        lanes = []
        for own in self.tester_ports:
            leaving = [stream for stream in workload.streams if port[stream.source] == own]
            flooded = [stream for stream in passing if stream.flooded and stream not in leaving]
            lanes += [leaving, [s for s in passing if port[s.target] == own or s in flooded]]
        return lanes

    def most_load_pps(
        self, workload: Workload, capacity_bps: float, rounded: Callable[[float], float] = float
    ) -> float:
        """The load that fills it one way, if it carries this much at layer 1."""

        def frame_bits(stream: Stream) -> float:
            extra = fmean(self.extra_bytes(workload, stream, size) for size in stream.sizes)
            return layer1_bps(1, stream.mean_size + extra)

        capacity_bps *= self.bond_links
        return most_load_pps(workload, self.lanes(workload), capacity_bps, frame_bits, rounded)


def most_load_pps(
    workload: Workload,
    lanes: list[list[Stream]],
    capacity: float,
    frame_cost: Callable[[Stream], float] = lambda _: 1,
    rounded: Callable[[float], float] = float,
) -> float:
    """The load at which the frames of one of the lanes use up a capacity, in units a second."""
    all_weights = sum(stream.weight for stream in workload.streams)
    loads_pps = [math.inf]
    for lane in lanes:
        fixed = sum((stream.rate_pps or 0) * frame_cost(stream) for stream in lane)
        weights = [stream.weight for stream in lane]
        if fixed >= capacity or (fixed and not all_weights):
            loads_pps.append(workload.fixed_pps * capacity / fixed)
        elif any(weights):
            lane_pps = rounded((capacity - fixed) / fmean(map(frame_cost, lane), weights))
            loads_pps.append(workload.fixed_pps + lane_pps * all_weights / sum(weights))
    return min(loads_pps)


def lay_links(
    topology: Topology, workload: Workload, plan: DutPlan, overlay: Overlay | None = None
) -> tuple[Link, ...]:
    path, tunnel_bytes = topology.path(), workload.profile.tunnel_bytes
    in_tunnel = {site.port for site in workload.sites if site.tunnel}
    links = []
    on_path = (end for hop in path for end in hop.ends)
    for name, ends in gather(on_path, lambda end: topology.port(end).link).items():
        ports = tuple(index for index, end in enumerate(path[0].ends) if end in ends)
        added_bytes = tunnel_bytes if in_tunnel.intersection(ports) else 0
        if not ports:
            added_bytes = tunnel_bytes + plan.added_bytes
        # An overlay begins at the first SUT's east port, wherever that leads.
        tunnels = overlay if overlay and path[1].ends[1] in ends else None
        configs = {end: topology.port(end) for end in ends}
        bond_links = 1 if ports else plan.bond_links or 1
        links.append(
            Link(name, configs, ports, added_bytes, tunnels, plan.growth_bytes, bond_links)
        )
    return tuple(links)
