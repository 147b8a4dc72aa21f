"""The `mode` and `routes` options, which mean the same for every switch and router."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated

from pydantic import Field

from nodrop.config.profile import Profile
from nodrop.config.units import Count
from nodrop.duts.routes import Routes, plan_routes, scale_name
from nodrop.errors import CannotRun, InputError

RouteCount = Annotated[Count, Field(ge=2, le=8_000_000)]

ADDED_ROUTES = 1000
"""By one reconfiguration."""
# No bundled profile sends to these: shared address space (RFC 6598), documentation (RFC 3849).
_SPARE = {"ip4": ip_address("100.64.0.0"), "ip6": ip_address("2001:db8::")}


@dataclass(frozen=True)
class Mode:
    name: str
    routes: list[Routes]
    function: str

    @property
    def route_count(self) -> int:
        return sum(routes.count for routes in self.routes)

    def link_addresses(self, side: int) -> tuple[str, str]:
        """A router's own address on a link, with its prefix, and that of its next hop."""
        if self.name == "ip4":
            return f"169.254.{side + 1}.1/24", f"169.254.{side + 1}.2"
        return f"fd6e:{side + 1}::1/64", f"fd6e:{side + 1}::2"


def spare_routes(protocol: str, batch: int) -> Routes:
    first = _SPARE[protocol] + batch * ADDED_ROUTES
    return Routes(first, first.max_prefixlen, ADDED_ROUTES, 1)


def choose_mode(
    dut: str, profile: Profile, given: str | None, routes: int | None, default: str
) -> Mode:
    """Without a mode, it routes if the options or the profile ask for routes."""
    wants_routes = routes is not None or profile.routes == "host"
    name = given or (profile.protocol if wants_routes else default)
    if name not in _SPARE:
        if routes is not None:
            raise InputError(f"--dut {dut}: the mode {name} has no routes")
        return Mode(name, [], name + "base")
    if name != profile.protocol:
        raise InputError(f"--dut {dut}: the mode {name} cannot route profile {profile.name!r}")
    if profile.vlan_tags or ("dst_mac" in profile.vary and profile.flows > 1):
        raise CannotRun(
            f"--dut {dut} routes untagged frames to its own MAC, and not profile {profile.name!r}"
        )
    planned = plan_routes(profile, routes)
    return Mode(name, planned, name + scale_name(profile, planned))


def prefixes(routes: Routes) -> list[str]:
    first: IPv4Address | IPv6Address = routes.first
    step = 1 << first.max_prefixlen - routes.length
    return [f"{first + index * step}/{routes.length}" for index in range(routes.count)]
