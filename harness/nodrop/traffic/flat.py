"""Compiles a flat profile, which has a west and an east, to a stream for each direction."""

from collections.abc import Sequence

from nodrop.config.addresses import mac_number
from nodrop.config.headers import FIRST_TUNNEL_PORT, Header, Series, header
from nodrop.config.profile import FIRST_OUTSIDE_PORT, Profile
from nodrop.config.sizes import frame_sizes
from nodrop.traffic.stream import Stream
from nodrop.traffic.workload import Hosts, Macs, Site, TunnelEnd, Workload

SIDES = ("west", "east")


def compile_flat(profile: Profile, frame_size: int | str, ports: Sequence[str]) -> Workload:
    """The west is the tester's first port, and the east its second one, if it has one."""
    sizes = frame_sizes(frame_size, profile)
    streams = tuple(
        Stream(
            name,
            SIDES[side],
            SIDES[1 - side],
            _headers(profile, side),
            sizes,
            needs_sessions=bool(side and profile.outside_ip),
        )
        for side, name in enumerate(("west-east", "east-west"))
        if name in profile.direction_names
    )
    sites = tuple(_site(profile, side, min(side, len(ports) - 1)) for side in (0, 1))
    return Workload(profile, frame_size, streams, sites, profile.headers_name)


def _series(profile: Profile, name: str, first: int, count: int | None = None) -> Series:
    count = (count or profile.flows) if name in profile.vary else 1
    return Series(first, count, random=profile.order == "random")


def _headers(profile: Profile, side: int) -> tuple[Header, ...]:
    # The MACs that do not vary are the test bed's.
    macs = {"src": profile.macs[side], "dst": profile.macs[1 - side]}
    series = {key: _series(profile, f"{key}_mac", mac_number(mac)) for key, mac in macs.items()}
    ethernet = Header("eth", {key: one for key, one in series.items() if one.count > 1})
    tags = [header("vlan", id=tag) for tag in profile.vlan_tags]
    packet, tunnel = _packet(profile, side), profile.tunnel
    if not (tunnel and tunnel.wraps(side)):
        return ethernet, *tags, *packet
    outer = (
        header("ip4", src=int(tunnel.ips[side]), dst=int(tunnel.ips[1 - side])),
        header("udp", src=_series(profile, "tunnel_port", FIRST_TUNNEL_PORT, profile.tunnel_ports)),
        header(tunnel.kind, id=_series(profile, "tunnel_id", tunnel.id)),
    )
    if tunnel.carries_ethernet:
        return header("eth"), *tags, *outer, ethernet, *packet
    return ethernet, *tags, *outer, *packet


def _packet(profile: Profile, side: int) -> tuple[Header, Header]:
    own, far, random = int(profile.ips[side]), int(profile.ips[1 - side]), profile.order == "random"
    if side and profile.outside_ip:
        # The east answers each session at the address and the port that the NAT gave it.
        addresses = Series(int(profile.outside_ip), profile.outside_ips, random)
        ports = Series(FIRST_OUTSIDE_PORT, profile.outside_ports, random, stride=addresses.count)
        return header("ip4", src=own, dst=addresses), header("udp", src=profile.dst_port, dst=ports)
    ports = _series(profile, "src_port", profile.src_port)
    if profile.ports_per_host > 1:
        ports = Series(profile.src_port, profile.ports_per_host, random, stride=profile.flows)
    source, destination = _series(profile, "src_ip", own), _series(profile, "dst_ip", far)
    return (
        header(profile.protocol, src=source, dst=destination),
        header("udp", src=ports, dst=_series(profile, "dst_port", profile.dst_port)),
    )


def _site(profile: Profile, side: int, port: int) -> Site:
    has_macs = profile.flows > 1 and {"src_mac", "dst_mac"}.intersection(profile.vary)
    macs = (Macs(profile.macs[side], profile.flows),) if has_macs else ()
    end = None
    if (tunnel := profile.tunnel) and tunnel.wraps(side):
        end = TunnelEnd(tunnel.ips[side], tunnel.ips[1 - side])
    hosts = (Hosts(profile.ips[side], profile.hosts),)
    return Site(SIDES[side], port, hosts, macs, (tuple(profile.vlan_tags),), end)
