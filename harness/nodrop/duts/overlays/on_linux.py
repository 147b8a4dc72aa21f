"""The Linux kernel as one end of an overlay."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar, cast

from nodrop.duts.linux_console import LinuxConsole, LinuxFeature
from nodrop.duts.modes import Mode, link_addresses
from nodrop.duts.overlays.base import EAST, INNER_NEXT_HOP, UNWRAPPED, WRAPPED, End, Overlay
from nodrop.duts.overlays.ipsec import ENDPOINTS, Association, Ipsec
from nodrop.duts.overlays.keys import hiding_keys
from nodrop.duts.overlays.plain import FIRST_ID, Geneve, Gre, Srv6, Vxlan
from nodrop.duts.overlays.wireguard import FIRST_PORT, KEEPALIVE_S, Wireguard
from nodrop.duts.plan import Job
from nodrop.hosts.tools import find_tool

K = TypeVar("K", bound=Overlay)

# The tunnels' interfaces are in a group of their own, so that they can be listed apart.
_GROUP = "7"
_MTU = 16000
_ASSOCIATION = re.compile(r"^src .*?spi \w+\((\d+)\).*?current:.*?(\d+)\(packets\)", re.M | re.S)


@dataclass(frozen=True)
class LinuxTunnels(LinuxFeature, Generic[K]):
    end: End
    warnings: ClassVar[tuple[str, ...]] = ()

    @property
    def overlay(self) -> K:
        return cast(K, self.end.overlay)

    @property
    def name(self) -> str:
        return self.overlay.kind

    @abstractmethod
    def add_tunnels(self, console: LinuxConsole) -> None: ...

    def routes_over_ports(self, console: LinuxConsole) -> Iterator[str]:
        """The routes that the kernel forgets when a port goes down."""
        yield from ()

    def set_up(self, console: LinuxConsole) -> None:
        console.namespace.ip([f"link set dev {self._port(console)} nomaster"])
        console.sysctl("ipv4/conf/default/rp_filter=0")
        console.namespace.ip(self._link_lines(console))
        is_veth = console.placement.ports[self.end.far].config.virtual
        if is_veth and self.overlay.duts != ("linux", "linux"):
            # A veth never fills in the checksum that it offers to, and only a kernel forgives that.
            console.namespace.run("ethtool", "ethtool", "-K", self._port(console), "tx", "off")
        with hiding_keys():
            self.add_tunnels(console)
        console.require(self.overlay.title, list(self.routes_over_ports(console)))

    def after_reset(self, console: LinuxConsole) -> None:
        console.namespace.ip([*self._link_lines(console), *self.routes_over_ports(console)])

    def evidence(self, console: LinuxConsole) -> dict[str, int]:
        shown = console.namespace.run(
            "ip", "iproute2", "-json", "-stats", "link", "ls", "group", _GROUP
        )
        links = [link["stats64"] for link in json.loads(shown) if "stats64" in link]
        ways = {WRAPPED: "tx", UNWRAPPED: "rx"}
        return {what: sum(link[way]["packets"] for link in links) for what, way in ways.items()}

    def _port(self, console: LinuxConsole) -> str:
        return console.names[self.end.far]

    def _via_link(self, console: LinuxConsole) -> str:
        return f"via {self.end.far_address} dev {self._port(console)}"

    def _link_lines(self, console: LinuxConsole) -> list[str]:
        end, port, mac = self.end, self._port(console), console.next_hop_macs[self.end.far]
        return [
            f"address replace {end.own_address} dev {port}",
            f"neighbour replace {end.far_address} lladdr {mac} dev {port} nud permanent",
        ]

    @property
    def _addresses(self) -> str:
        return f"local {self.overlay.address(self.end.side)} remote {self.end.far_address}"


def _add_link(name: str, settings: str) -> str:
    return f"link add {name} up group {_GROUP} {settings}"


class _Ipsec(LinuxTunnels[Ipsec]):
    def add_tunnels(self, console: LinuxConsole) -> None:
        console.require("ESP", list(self._lines(console)))

    def _lines(self, console: LinuxConsole) -> Iterator[str]:
        end, ipsec = self.end, self.overlay
        yield f"route add local {ENDPOINTS[end.side]} dev lo"
        pairs = zip(ipsec.associations(end.side), ipsec.associations(end.far), strict=True)
        prefixes = zip(end.far_prefixes, ipsec.routes[end.side].prefixes, strict=True)
        for number, ((out, back), (far, own)) in enumerate(zip(pairs, prefixes, strict=True), 1):
            interface = "" if ipsec.options.policy else f"if_id {number}"
            for sa, way, prefix in ((out, "out", far), (back, "fwd", own)):
                ends = f"src {sa.source} dst {sa.target} proto esp"
                yield f"xfrm state add {ends} spi {sa.spi} mode tunnel {self._keys(sa)} {interface}"
                yield f"xfrm policy add dst {prefix} dir {way} {interface} tmpl {ends} mode tunnel"
            if interface:
                # The interface itself checks the inbound policy, before the packet is routed.
                yield f"xfrm policy add dst {own} dir in {interface} tmpl {ends} mode tunnel"
                kind = f"mtu {_MTU} type xfrm dev {self._port(console)} {interface}"
                yield _add_link(f"tunnel{number}", kind)
                yield f"route add {far} dev tunnel{number}"

    def _keys(self, sa: Association) -> str:
        algorithm = self.overlay.algorithm
        key, icv_bits = f"0x{(sa.key + sa.salt).hex()}", 8 * algorithm.icv_bytes
        if not algorithm.sha_bits:
            return f"aead rfc4106(gcm(aes)) {key} {icv_bits}"
        hmac = f"hmac(sha{algorithm.sha_bits}) 0x{sa.hmac_key.hex()} {icv_bits}"
        return f"enc cbc(aes) {key} auth-trunc {hmac}"

    def routes_over_ports(self, console: LinuxConsole) -> Iterator[str]:
        yield f"route replace {ENDPOINTS[self.end.far]} {self._via_link(console)}"
        if self.overlay.options.policy:
            yield f"route replace {self.end.far_network} {self._via_link(console)}"

    def evidence(self, console: LinuxConsole) -> dict[str, int]:
        shown = console.namespace.run("ip", "iproute2", "-stats", "xfrm", "state", "list", "nokeys")
        frames = {int(spi): int(count) for spi, count in _ASSOCIATION.findall(shown)}
        sides = {WRAPPED: self.end.side, UNWRAPPED: self.end.far}
        return {
            what: sum(frames.get(spi, 0) for spi in self.overlay.spis(side))
            for what, side in sides.items()
        }


class _Wireguard(LinuxTunnels[Wireguard]):
    warnings = (
        "The kernel's WireGuard encrypts and decrypts on every CPU of its SUT, and not only on "
        "the cores that this result names.",
    )

    def add_tunnels(self, console: LinuxConsole) -> None:
        end, wireguard, numbers = self.end, self.overlay, range(self.overlay.tunnels)
        # One that came up before it had its port would take any, which may be another tunnel's.
        kind = f"group {_GROUP} mtu {_MTU} type wireguard"
        console.require("WireGuard", [f"link add tunnel{number} {kind}" for number in numbers])
        wg = find_tool(console.placement.machine, "wg", "wireguard-tools")
        # A peer may send from any address. Its own interface ties it to one route.
        script = "".join(
            f'"$1" setconf tunnel{number} /proc/self/fd/0 <<END\n'
            f"[Interface]\nPrivateKey={wireguard.private_key(end.side, number)}\n"
            f"ListenPort={FIRST_PORT + number}\n"
            f"[Peer]\nPublicKey={wireguard.public_key(end.far, number)}\nAllowedIPs=0.0.0.0/0\n"
            f"Endpoint={end.far_address}:{FIRST_PORT + number}\n"
            f"PersistentKeepalive={KEEPALIVE_S if end.side == EAST else 0}\nEND\n"
            for number in numbers
        )
        console.namespace.run("sh", "dash", "-es", wg, stdin=script)
        console.namespace.ip([f"link set tunnel{number} up" for number in numbers])
        console.namespace.ip(
            [f"route add {p} dev tunnel{n}" for n, p in enumerate(end.far_prefixes)]
        )


class _Gre(LinuxTunnels[Gre]):
    def add_tunnels(self, console: LinuxConsole) -> None:
        link = _add_link("tunnel", f"type gre {self._addresses} dev {self._port(console)}")
        console.require("GRE", [link, f"route add {self.end.far_network} dev tunnel"])


class _Vxlan(LinuxTunnels[Vxlan]):
    def add_tunnels(self, console: LinuxConsole) -> None:
        vlans, port = self.overlay.vlans, self._port(console)
        which = "external" if vlans else f"id {FIRST_ID} remote {self.end.far_address}"
        own = f"local {self.overlay.address(self.end.side)} dev {port} dstport {Vxlan.port}"
        link = _add_link("tunnel", f"master nodrop type vxlan {which} {own} nolearning")
        console.require("VXLAN", [link])
        if vlans:
            filtering = "link set nodrop type bridge vlan_filtering 1 vlan_default_pvid 0"
            console.require("VLAN filtering on a bridge", [filtering])
            console.require("VLAN tunnels", list(self._vlan_lines(console)), "bridge")

    def _vlan_lines(self, console: LinuxConsole) -> Iterator[str]:
        yield "link set dev tunnel vlan_tunnel on"
        for vni, vlan in enumerate(self.overlay.vlans, FIRST_ID):
            yield f"vlan add dev {console.names[self.end.side]} vid {vlan}"
            yield f"vlan add dev tunnel vid {vlan}"
            yield f"vlan add dev tunnel vid {vlan} tunnel_info id {vni}"
            far = f"dst {self.end.far_address} src_vni {vni} vni {vni}"
            yield f"fdb add 00:00:00:00:00:00 dev tunnel {far} self"


class _Geneve(LinuxTunnels[Geneve]):
    def add_tunnels(self, console: LinuxConsole) -> None:
        end, lines = self.end, []
        own_mac, far_mac = Geneve.inner_mac(end.side), Geneve.inner_mac(end.far)
        for vni, prefix in enumerate(end.far_prefixes, FIRST_ID):
            name, kind = f"tunnel{vni}", f"type geneve id {vni} remote {end.far_address}"
            lines += [
                _add_link(name, f"address {own_mac} {kind}"),
                f"neighbour add {INNER_NEXT_HOP} lladdr {far_mac} dev {name} nud permanent",
                f"route add {prefix} via {INNER_NEXT_HOP} dev {name} onlink",
            ]
        console.require("GENEVE", lines)


class _Srv6(LinuxTunnels[Srv6]):
    def add_tunnels(self, console: LinuxConsole) -> None:
        """SRv6 has no interfaces: routes_over_ports() makes its tunnels."""

    def routes_over_ports(self, console: LinuxConsole) -> Iterator[str]:
        end, srv6, port = self.end, self.overlay, self._port(console)
        *passed, last = srv6.sids(end.side)
        yield from (f"route replace {sid} encap seg6local action End dev {port}" for sid in passed)
        action = f"End.DX6 nh6 {link_addresses(end.side, 6)[1]} count"
        yield f"route replace {last} encap seg6local action {action} dev {console.names[end.side]}"
        yield f"route replace {srv6.locator(end.far)} {self._via_link(console)}"
        segments = ",".join(map(str, srv6.sids(end.far)))
        mode = "encap" if passed else "encap.red"
        yield f"route replace {end.far_network} encap seg6 mode {mode} segs {segments} dev {port}"

    def evidence(self, console: LinuxConsole) -> dict[str, int]:
        """The kernel has no count of the packets that a route encapsulates."""
        sid = str(self.overlay.sids(self.end.side)[-1])
        shown = console.namespace.run("ip", "iproute2", "-6", "-stats", "route", "show", sid)
        return {UNWRAPPED: sum(map(int, re.findall(r"packets (\d+)", shown)))}


RECIPES: dict[str, type[LinuxTunnels[Any]]] = {
    "ipsec": _Ipsec,
    "wireguard": _Wireguard,
    "gre": _Gre,
    "vxlan": _Vxlan,
    "geneve": _Geneve,
    "srv6": _Srv6,
}


def plan_tunnels(job: Job[Any], mode: Mode) -> LinuxFeature | None:
    return RECIPES[job.end.overlay.kind](job.end) if job.end else None
