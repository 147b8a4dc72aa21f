"""The routes that a profile's traffic needs, for any router."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address

from nodrop.config.profile import Profile
from nodrop.errors import InputError


@dataclass(frozen=True)
class Routes:
    """`count` consecutive prefixes of one length, all through one port."""

    first: IPv4Address | IPv6Address
    length: int
    count: int
    port: int


def unused_addresses(profile: Profile, count: int) -> list[IPv4Address | IPv6Address]:
    """Just past those of the traffic: for rules that must not match."""
    return [max(profile.ips, key=int) + profile.hosts + index for index in range(count)]


def plan_routes(profile: Profile, host_routes: int | None = None) -> list[Routes]:
    """A network for each side; or host routes, half of them for each side."""
    if host_routes is None and profile.routes == "host":
        host_routes = 2 * profile.hosts
    if host_routes is None:
        return [_network(first, profile.hosts, port) for port, first in enumerate(profile.ips)]

    west, east = profile.ips
    count = host_routes // 2
    if count < profile.hosts:
        raise InputError(
            f"{host_routes} routes are too few for profile {profile.name!r}, "
            f"which has {profile.hosts} addresses on each side"
        )
    # Where the sides are closer than that, the lower side's routes grow downwards.
    room = abs(int(west) - int(east))
    routes = []
    for port, first in enumerate(profile.ips):
        start = int(first) - (max(0, count - room) if int(first) < max(int(west), int(east)) else 0)
        if start < 0 or start + count > 2**first.max_prefixlen:
            raise InputError(f"{count} routes do not fit around {first}")
        routes.append(Routes(type(first)(start), first.max_prefixlen, count, port))
    return routes


def _network(first: IPv4Address | IPv6Address, hosts: int, port: int) -> Routes:
    host_bits = (int(first) ^ (int(first) + hosts - 1)).bit_length()
    start = type(first)(int(first) >> host_bits << host_bits)
    return Routes(start, first.max_prefixlen - host_bits, 1, port)


def scale_name(profile: Profile, routes: list[Routes]) -> str:
    """base, or such as scale2m-rnd."""
    total = sum(route.count for route in routes)
    if total <= len(routes):
        return "base"
    return f"scale{short_count(total)}{'-rnd' if profile.order == 'random' else ''}"


def short_count(count: int) -> str:
    """For a name: 2m, 10k or 253."""
    size, suffix = next(
        pair for pair in ((10**6, "m"), (10**3, "k"), (1, "")) if count % pair[0] == 0
    )
    return f"{count // size}{suffix}"
