"""What each mode of nodrop-fwd needs to forward a workload."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Literal

from pydantic import Field, field_validator

from nodrop.config.addresses import parse_pci
from nodrop.config.profile import FIRST_OUTSIDE_PORT, HOSTS_PER_OUTSIDE_IP, Profile
from nodrop.config.units import Count
from nodrop.duts.denials import Match, plan_denials
from nodrop.duts.images import ImageOptions
from nodrop.duts.modes import (
    ROUTING_MODES,
    Mode,
    RouteCount,
    check_routable,
    count_macs,
    cross_connects,
    sets_source_macs,
    switch_mode,
)
from nodrop.duts.overlays.base import OverlayOptions
from nodrop.duts.plan import SessionTable
from nodrop.duts.routes import (
    Routes,
    ip_protocol,
    ip_versions,
    plan_routes,
    scale_name,
    short_count,
    unused_addresses,
)
from nodrop.errors import CannotRun, InputError
from nodrop.hosts.leash import Message
from nodrop.hosts.placement import Patch
from nodrop.traffic.workload import Workload

MAX_SESSIONS = 2**26
MAX_MACS = 2**24

_MAX_RULES = 10_000
_BASE_FLOWS = 254
_SPARE_MACS = 1024
# With room for DPDK's rounding: its rings and buckets come in powers of two.
_FIB_MB = 100
_ROUTE_BYTES = {4: 420, 6: 100}
_ENTRY_BYTES = 80
_SESSION_BYTES = 4
_MODES_WITH = dict.fromkeys(("routes", "acl", "deny"), ROUTING_MODES) | {"macs": ("l2bd",)}


class ForwarderOptions(ImageOptions, OverlayOptions):
    mode: Literal["l2xc", "l2bd", "ip4", "ip6", "ip46", "nat44", "gtpu"] | None = None
    routes: RouteCount | None = None
    acl: Annotated[Count, Field(ge=0, le=_MAX_RULES - 1)] | None = None
    """Rules that do not match, before the one that permits."""
    deny: bool | None = None
    """Its ACL drops the streams that the profile expects to be dropped."""
    macs: Annotated[Count, Field(ge=1, le=MAX_MACS)] | None = None
    """The size of a bridge's table. When that is full, it learns no more."""
    burn: Annotated[Count, Field(ge=0, le=1_000_000)] | None = None
    """Cycles of the time stamp counter to waste on each frame."""
    crypto: str | None = None
    """The crypto device of IPsec: one of DPDK's by its name, or PCI addresses joined by +."""

    @field_validator("crypto")
    @classmethod
    def _names_devices(cls, text: str) -> str:
        if ":" in text:
            return "+".join(map(parse_pci, text.split("+")))
        if text == "qat" or not re.fullmatch(r"[a-z][a-z0-9_]*", text):
            raise ValueError(
                "give a software device, such as aesni_mb or openssl, or a card such as QAT by "
                "its PCI address"
            )
        return text

    @property
    def crypto_cards(self) -> list[str]:
        return self.crypto.split("+") if self.crypto and ":" in self.crypto else []


@dataclass(frozen=True)
class ForwarderMode(Mode):
    settings: Message = field(default_factory=dict)
    table_mb: int = 0
    session_table: SessionTable | None = None
    libraries: dict[str, str] = field(default_factory=dict)
    """Each of its features that needs a library which DPDK may lack, with that library."""
    patches: tuple[Patch, ...] = ()
    """For a cross-connect of more than two ports."""


def plan_mode(options: ForwarderOptions, workload: Workload) -> ForwarderMode:
    """Without a mode, it takes the one that the options or the profile call for."""
    if options.overlay:
        raise InputError("the forwarder has no overlay as a part of another DUT")
    if options.crypto:
        raise InputError("the forwarder's crypto needs overlay=ipsec")
    profile = workload.profile
    routes = options.routes or options.acl is not None or options.deny or profile.routes == "host"
    default = "l2bd" if options.macs else ip_protocol(workload) if routes else switch_mode(workload)
    name = options.mode or _end_of(profile) or default
    for key, modes in _MODES_WITH.items():
        if getattr(options, key) and name not in modes:
            raise InputError(f"the forwarder's mode {name} has no {key}")
    if (needed := _end_of(profile)) and name != needed and name not in ("l2xc", "l2bd"):
        raise InputError(f"profile {profile.name!r} is for the mode {needed}, not {name}")
    return _PLANS[name](name, options, workload)


def _end_of(profile: Profile) -> str | None:
    if profile.tunnel and (profile.tunnel.kind, profile.tunnel.side) == ("gtpu", "west"):
        return "gtpu"
    return "nat44" if profile.outside_ip else None


def describe_routes(routes: Routes) -> Message:
    return vars(routes) | {"first": routes.first.packed.hex()}


def _cross_connect(name: str, options: ForwarderOptions, workload: Workload) -> ForwarderMode:
    patches = tuple(cross_connects("forwarder", workload)) if len(workload.sites) > 2 else ()
    return ForwarderMode(name, [], "l2xcbase", patches=patches)


def _bridge(name: str, options: ForwarderOptions, workload: Workload) -> ForwarderMode:
    macs = count_macs(workload) if sets_source_macs(workload) else len(workload.sites)
    if macs + _SPARE_MACS > MAX_MACS:
        raise InputError(f"the forwarder learns at most {MAX_MACS - _SPARE_MACS:,} MACs")
    scale = f"scale{short_count(macs)}" if macs > 2 * _BASE_FLOWS else "base"
    room = options.macs or macs + _SPARE_MACS
    settings = {"macs": room, "most_macs": options.macs or 0}
    return ForwarderMode(name, [], name + scale, settings, room * _ENTRY_BYTES >> 20)


def _router(name: str, options: ForwarderOptions, workload: Workload) -> ForwarderMode:
    profile, ends = workload.profile, [site.tunnel for site in workload.sites]
    if any(ends) and not all(ends):
        raise InputError(f"of profile {profile.name!r}, the mode {name} cannot route the tunnel")
    if any(ends) and options.acl:
        raise InputError(f"the forwarder's ACL cannot look into the tunnel of {profile.name!r}")
    check_routable("", name, workload)
    routes = plan_routes(workload, options.routes)
    denials = plan_denials("forwarder", workload) if options.deny else []
    routers: Message = {}
    for version in ip_versions(workload):
        own = [describe_routes(each) for each in routes if each.first.version == version]
        routers[f"ip{version}"] = {"routes": own}
        if options.acl or denials:
            routers[f"ip{version}"]["acl"] = _acl(options.acl or 0, denials, workload, version)
    function = name + scale_name(workload, routes)
    if options.acl:
        function += f"-acl{options.acl}"
        function += "" if profile.streams else f"-{short_count(profile.sessions)}flows"
    if denials:
        function += "-deny"
    libraries = {f"mode {name}": "fib"} | ({"ACL": "acl"} if options.acl or denials else {})
    route_bytes = sum(each.count * _ROUTE_BYTES[each.first.version] for each in routes)
    table_mb = len(routers) * _FIB_MB + (route_bytes >> 20)
    settings = routers.get(name, routers)
    return ForwarderMode(name, routes, function, settings, table_mb, libraries=libraries)


def _acl(count: int, denials: list[Match], workload: Workload, version: int) -> list[Message]:
    anywhere = ["00" * (4 if version == 4 else 16), 0]
    rules: list[Message] = [
        {"permit": False, "src": [ip.packed.hex(), ip.max_prefixlen], "dst": anywhere}
        | {"protocol": 17, "dst_ports": [1 + number, 1 + number]}
        for number, ip in enumerate(unused_addresses(workload, version, count))
    ]
    for match in (match for match in denials if match.version == version):
        rule: Message = {"permit": False, "src_ports": match.ports[0], "dst_ports": match.ports[1]}
        rule |= {"protocol": match.protocol} if match.protocol else {}
        for networks in product(match.networks(0), match.networks(1)):
            source, target = ([net.network_address.packed.hex(), net.prefixlen] for net in networks)
            rules.append(rule | {"src": source, "dst": target})
    if len(rules) >= _MAX_RULES:
        raise CannotRun(f"the forwarder's ACL holds {_MAX_RULES} rules, and not {len(rules) + 1}")
    return [*rules, {"permit": True, "src": anywhere, "dst": anywhere}]


def _nat(name: str, options: ForwarderOptions, workload: Workload) -> ForwarderMode:
    profile = workload.profile
    if not profile.outside_ip or profile.transactions or profile.tunnel:
        raise InputError("the mode nat44 needs a profile with an outside_ip, such as nat44-64k")
    if profile.sessions > MAX_SESSIONS:
        raise InputError(f"the forwarder's NAT holds at most {MAX_SESSIONS:,} sessions")
    settings = {
        "first_inside": profile.ips[0].packed.hex(),
        "first_outside": profile.outside_ip.packed.hex(),
        "hosts": profile.hosts,
        "hosts_per_address": min(profile.hosts, HOSTS_PER_OUTSIDE_IP),
        "first_port": FIRST_OUTSIDE_PORT,
        "ports_per_host": profile.ports_per_host,
    }
    function = f"nat44det-h{profile.hosts}-p{profile.ports_per_host}-s{profile.sessions}"
    table_mb = profile.sessions * _SESSION_BYTES >> 20
    return ForwarderMode(name, [], function, settings, table_mb, SessionTable(profile.sessions))


def _gateway(name: str, options: ForwarderOptions, workload: Workload) -> ForwarderMode:
    profile = workload.profile
    tunnel, subscriber = profile.tunnel, {"src_ip", "dst_ip", "tunnel_id"}
    varying = subscriber.intersection(profile.vary) if profile.flows > 1 else set()
    if _end_of(profile) != name or profile.protocol != "ip4" or varying not in (subscriber, set()):
        raise InputError(
            "the mode gtpu needs a profile such as gtpu: IPv4 in a gtpu tunnel on the west side, "
            "in which src_ip, dst_ip and tunnel_id vary together"
        )
    assert tunnel
    settings = {
        "own_ip": tunnel.east_ip.packed.hex(),
        "peer_ip": tunnel.west_ip.packed.hex(),
        "first_subscriber": profile.ips[0].packed.hex(),
        "first_teid": tunnel.id,
        "sessions": profile.hosts,
    }
    scale = f"scale{short_count(profile.hosts)}" if profile.hosts > _BASE_FLOWS else "base"
    return ForwarderMode(name, [], name + scale, settings, 2 * profile.hosts * _ENTRY_BYTES >> 20)


_PLANS: dict[str, Callable[[str, ForwarderOptions, Workload], ForwarderMode]] = {
    "l2xc": _cross_connect,
    "l2bd": _bridge,
    "ip4": _router,
    "ip6": _router,
    "ip46": _router,
    "nat44": _nat,
    "gtpu": _gateway,
}
