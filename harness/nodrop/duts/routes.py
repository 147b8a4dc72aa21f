"""The routes that a workload needs, for any router."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address, ip_network, summarize_address_range

from nodrop.errors import InputError
from nodrop.traffic.workload import Address, Hosts, Workload


@dataclass(frozen=True)
class Routes:
    """`count` consecutive prefixes of one length, all through one port."""

    first: Address
    length: int
    count: int
    port: int

    @property
    def prefixes(self) -> list[str]:
        step = 1 << self.first.max_prefixlen - self.length
        return [f"{self.first + index * step}/{self.length}" for index in range(self.count)]

    @property
    def end(self) -> int:
        """The first address after them, as a number."""
        return int(self.first) + (self.count << self.first.max_prefixlen - self.length)

    @property
    def covering(self) -> "Routes":
        """The smallest single prefix that takes in them all."""
        host_bits = (int(self.first) ^ (self.end - 1)).bit_length()
        network = ip_network((self.first, self.first.max_prefixlen - host_bits), strict=False)
        return Routes(network.network_address, network.prefixlen, 1, self.port)


def _ranges(workload: Workload) -> list[Routes]:
    """The hosts behind each port of a DUT, as host routes. Of a tunnel, it sees only the ends."""
    behind = [site.hosts for site in workload.sites]
    if all(ends := [site.tunnel for site in workload.sites]):
        behind = [(Hosts(end.address, 1),) for end in ends if end]
    return [
        Routes(hosts.first, hosts.first.max_prefixlen, hosts.count, port)
        for port, ranges in enumerate(behind)
        for hosts in ranges
    ]


def inside_tunnels(workload: Workload) -> Workload:
    """For a user's own configuration, which may end the tunnels and route what they carry."""
    return replace(workload, sites=tuple(replace(site, tunnel=None) for site in workload.sites))


def ip_versions(workload: Workload) -> list[int]:
    return sorted({hosts.first.version for hosts in _ranges(workload)}) or [4]


def ip_protocol(workload: Workload) -> str:
    """The mode that routes it: ip4, ip6, or ip46 for both."""
    return "ip" + "".join(map(str, ip_versions(workload)))


def unused_addresses(workload: Workload, version: int, count: int) -> list[Address]:
    """For rules that must not match: just above the traffic's, or below where there is no room."""
    kind = IPv4Address if version == 4 else IPv6Address
    used = [hosts for hosts in _ranges(workload) if hosts.first.version == version]
    first = max((hosts.end for hosts in used), default=1)
    if first + count > 2 ** kind(0).max_prefixlen:
        first = max(0, min(int(hosts.first) for hosts in used) - count)
    return [kind(first + index) for index in range(count)]


def plan_routes(workload: Workload, host_routes: int | None = None) -> list[Routes]:
    """A network for each range of hosts; or host routes, as many for each range."""
    # They lie apart, unless the workload says why it cannot be routed.
    rising = sorted(_ranges(workload), key=lambda one: int(one.first))
    routes: list[Routes] = []
    for version in ip_versions(workload):
        ranges = [one for one in rising if one.first.version == version]
        if host_routes is None and workload.profile.routes != "host":
            routes += _networks(ranges)
            continue
        each = host_routes and host_routes // len(rising)
        if each is not None and each < (most := max(one.count for one in ranges)):
            raise InputError(
                f"{host_routes} routes are too few for profile {workload.profile.name!r}, "
                f"which has {most} addresses on each side"
            )
        routes += _host_routes(ranges, each)
    return sorted(routes, key=lambda one: one.port)


def _networks(ranges: list[Routes]) -> Iterator[Routes]:
    """One prefix covers a range. If that would take in a neighbour, several fit it exactly."""
    for index, one in enumerate(ranges):
        cover = one.covering
        below, above = ranges[index - 1 : index], ranges[index + 1 : index + 2]
        if any(other.end > int(cover.first) for other in below) or any(
            int(other.first) < cover.end for other in above
        ):
            exact = summarize_address_range(one.first, one.first + (one.count - 1))
            yield from (Routes(net.network_address, net.prefixlen, 1, one.port) for net in exact)
        else:
            yield cover


def _host_routes(ranges: list[Routes], each: int | None) -> Iterator[Routes]:
    """Where the routes of the range above are too close, a range's routes grow downwards."""
    ceiling = 2 ** ranges[0].first.max_prefixlen
    for one in reversed(ranges):
        count = each or one.count
        start = ceiling = min(int(one.first), ceiling - count)
        if start < 0 or start + count < one.end:
            raise InputError(f"{count} routes do not fit around {one.first}")
        yield replace(one, first=type(one.first)(start), count=count)


def scale_name(workload: Workload, routes: list[Routes]) -> str:
    """The part of a result's name that gives the scale, such as base or scale2m-rnd."""
    total = sum(route.count for route in routes)
    if total <= len(routes):
        return "base"
    return f"scale{short_count(total)}{'-rnd' if workload.profile.order == 'random' else ''}"


def short_count(count: int) -> str:
    """For a name: 2m, 10k or 253."""
    size, suffix = next(
        pair for pair in ((10**6, "m"), (10**3, "k"), (1, "")) if count % pair[0] == 0
    )
    return f"{count // size}{suffix}"
