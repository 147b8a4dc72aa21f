"""The `mode` and `routes` options, which mean the same for every switch and router."""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated

from pydantic import Field

from nodrop.config.units import Count
from nodrop.duts.plan import DutPlan
from nodrop.duts.routes import Routes, ip_protocol, plan_routes, scale_name
from nodrop.errors import CannotRun, InputError
from nodrop.hosts.placement import Patch
from nodrop.traffic.workload import Workload

RouteCount = Annotated[Count, Field(ge=2, le=8_000_000)]

ROUTING_MODES = ("ip4", "ip6", "ip46")
ADDED_ROUTES = 1000
"""One reconfiguration adds this many routes."""
# No bundled profile sends to these: shared address space (RFC 6598), documentation (RFC 3849).
_SPARE = {4: ip_address("100.64.0.0"), 6: ip_address("2001:db8::")}
_BROADCAST = ip_address("255.255.255.255")


@dataclass(frozen=True)
class Mode:
    name: str
    routes: list[Routes]
    function: str

    @property
    def route_count(self) -> int:
        return sum(routes.count for routes in self.routes)

    @property
    def versions(self) -> list[int]:
        """The versions of IP that it routes."""
        return sorted({routes.first.version for routes in self.routes})

    @property
    def reconfiguration(self) -> str | None:
        return f"adding {ADDED_ROUTES} routes" if self.routes else None

    def spare_routes(self, batch: int) -> Routes:
        first = _SPARE[self.versions[0]] + batch * ADDED_ROUTES
        return Routes(first, first.max_prefixlen, ADDED_ROUTES, 1)


def link_addresses(port: int, version: int) -> tuple[str, str]:
    """A router's own address on a link, with its prefix, and that of its next hop."""
    if version == 4:
        return f"169.254.{port + 1}.1/24", f"169.254.{port + 1}.2"
    return f"fd6e:{port + 1}::1/64", f"fd6e:{port + 1}::2"


@dataclass(frozen=True, kw_only=True)
class ModePlan(DutPlan):
    mode: Mode


def choose_mode(
    dut: str, workload: Workload, given: str | None, routes: int | None, default: str
) -> Mode:
    """Without a mode, it routes if the options or the profile ask for routes."""
    profile = workload.profile
    wants_routes = routes is not None or profile.routes == "host"
    name = given or (ip_protocol(workload) if wants_routes else default)
    if name == "l2xc":
        cross_connects(dut, workload)
    if name not in ROUTING_MODES:
        if routes is not None:
            raise InputError(f"--dut {dut}: the mode {name} has no routes")
        return Mode(name, [], name + "base")
    check_routable(f"--dut {dut}: ", name, workload)
    if any(any(site.vlans) for site in workload.sites) or sets_next_hop(workload):
        raise CannotRun(
            f"--dut {dut} routes untagged frames to its own MAC, and not profile {profile.name!r}"
        )
    planned = plan_routes(workload, routes)
    return Mode(name, planned, name + scale_name(workload, planned))


def check_routable(prefix: str, name: str, workload: Workload) -> None:
    cannot = f"{prefix}the mode {name} cannot route profile {workload.profile.name!r}"
    if why := workload.why_unroutable or next(_beyond_plain_routes(workload), None):
        raise CannotRun(f"{cannot}: {why}")
    if name != (needed := ip_protocol(workload)):
        raise InputError(f"{cannot}, which needs the mode {needed}")


def _beyond_plain_routes(workload: Workload) -> Iterator[str]:
    for stream in (stream for stream in workload.streams if not stream.dropped):
        if any(header.kind == "mpls" for header in stream.headers):
            yield f"stream {stream.name!r} has MPLS labels"
        targets = [frame.addresses[1] for frame in stream.captured if frame.addresses]
        if stream.ip_layers:
            ip = stream.headers[stream.ip_layers[0]]
            family = IPv4Address if ip.kind == "ip4" else IPv6Address
            targets.append(family(ip.series("dst").first))
        for target in targets:
            if target.is_multicast or target.is_unspecified or target == _BROADCAST:
                yield f"stream {stream.name!r} is for {target}, which is no single host"


def _only_targets(workload: Workload) -> dict[int, int] | None:
    """The port to which each port sends, unless one sends to several."""
    if len(workload.sites) == 2:
        return {0: 1, 1: 0}
    ports = {site.name: port for port, site in enumerate(workload.sites)}
    pairs = {(ports[stream.source], ports[stream.target]) for stream in workload.streams}
    is_flooded = any(stream.flooded for stream in workload.streams)
    return dict(sorted(pairs)) if len(dict(pairs)) == len(pairs) and not is_flooded else None


def switch_mode(workload: Workload) -> str:
    """The cheapest mode that serves it without routing."""
    return "l2xc" if _only_targets(workload) else "l2bd"


def cross_connects(dut: str, workload: Workload) -> list[Patch]:
    if not (targets := _only_targets(workload)):
        raise CannotRun(
            f"--dut {dut}: the mode l2xc joins a port to one other, and in profile "
            f"{workload.profile.name!r} a port sends to several. Use mode=l2bd"
        )
    return [Patch(*pair) for pair in targets.items()]


def sets_next_hop(workload: Workload) -> bool:
    """Whether a stream is for another MAC than the one that the test bed would give it."""
    return any("dst" in s.headers[0].fields for s in workload.streams if not s.dropped)


def sets_source_macs(workload: Workload) -> bool:
    headers = (header for stream in workload.streams for header in stream.headers)
    return any(header.kind == "eth" and "src" in header.fields for header in headers)


def count_macs(workload: Workload) -> int:
    return sum(max(1, sum(macs.count for macs in site.macs)) for site in workload.sites)
