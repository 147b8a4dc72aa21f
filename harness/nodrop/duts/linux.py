"""The Linux kernel as the DUT: a bridge or a router, in a network namespace of its own."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Literal

from pydantic import Field

from nodrop.config.profile import Profile
from nodrop.config.units import Count
from nodrop.duts.base import Dut, DutCounters, Options
from nodrop.duts.isolation import isolate
from nodrop.duts.modes import ADDED_ROUTES, RouteCount, choose_mode, prefixes
from nodrop.duts.nftables import acl_rules, nat_rules
from nodrop.duts.routes import Routes
from nodrop.errors import InputError, LabFault
from nodrop.hosts.placement import Attachment, Placement
from nodrop_results.run import Program

_ETHERNET_HEADER_BYTES = 14
_BACKLOG = "/proc/sys/net/core/netdev_max_backlog"

# The host's sysfs shows the host's interfaces, so this mounts the namespace's own.
_STEER = """
set -e
mount -t sysfs sysfs /sys
mask=$1
shift
for name; do
    for queue in "/sys/class/net/$name"/queues/rx-*; do echo "$mask" > "$queue/rps_cpus"; done
done
"""
# These may be missing: each comes with a kernel module.
_SWITCHES = """
cd /proc/sys/net
for setting; do [ ! -e "${setting%=*}" ] || echo "${setting#*=}" > "${setting%=*}" || exit; done
"""
_READ_COUNTERS = """
PATH=$PATH:/usr/sbin:/sbin
ip -json -stats link && nstat --json --ignore --noupdate --zeros &&
{ [ ! -e /proc/net/stat/nf_conntrack ] || cat /proc/net/stat/nf_conntrack; }
"""
_IP_DROPS = {
    "no_route": ("IpExtInNoRoutes", "Ip6InNoRoutes", "IpOutNoRoutes", "Ip6OutNoRoutes"),
    "bad_header": ("IpInHdrErrors", "Ip6InHdrErrors"),
    "bad_address": ("IpInAddrErrors", "Ip6InAddrErrors"),
    "too_big": ("IpFragFails", "Ip6InTooBigErrors"),
}


class LinuxOptions(Options):
    mode: Literal["l2bd", "ip4", "ip6"] | None = None
    routes: RouteCount | None = None
    acl: Annotated[Count, Field(ge=1, le=100_000)] | None = None
    """Rules that do not match, before the one that permits."""
    nat: bool | None = None


class Linux(Dut[LinuxOptions]):
    options_model = LinuxOptions
    summary = "the kernel as a bridge or a router, with an nftables ACL or NAT"
    port_kinds = ("interface", "veth")

    def __init__(self, options: LinuxOptions, profile: Profile) -> None:
        super().__init__(options, profile)
        default = "ip4" if options.nat else "l2bd"
        self._mode = choose_mode("linux", profile, options.mode, options.routes, default)
        if options.nat and self._mode.name != "ip4":
            raise InputError(f"--dut linux: nat needs the mode ip4, not {self._mode.name}")
        self._cleanup = ExitStack()
        self._cables: dict[int, str] = {}
        self._reconfigurations = 0

    @property
    def routes(self) -> bool:
        return bool(self._mode.routes)

    @property
    def function(self) -> str:
        acl = f"-acl{self.options.acl}" if self.options.acl else ""
        return self._mode.function + acl + "-nat44" * bool(self.options.nat)

    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        self._placement = isolate(placement, self._cleanup)
        assert self._placement.namespace
        self._namespace = self._placement.namespace
        self._names = [self._take(index, port) for index, port in enumerate(placement.ports)]
        self._next_hop_macs = next_hop_macs
        self._set_up_router() if self.routes else self._set_up_bridge()
        rules = acl_rules(self.options.acl, self.profile, self.routes) if self.options.acl else ""
        rules += nat_rules(self.profile, self._names[1]) if self.options.nat else ""
        if rules:
            self._namespace.run("nft", "nftables", "--file", "-", stdin=rules)
        config = self.options.model_dump(exclude_none=True)
        config |= {"mode": self._mode.name, "rps": self._steer()}
        # The steering queue is the host's setting, and acts as this DUT's receive ring.
        backlog = placement.machine.host.run(["cat", _BACKLOG], check=False).stdout.strip()
        config |= {"netdev_max_backlog": int(backlog)} if backlog else {}
        return Program(
            name="linux", version=placement.machine.inventory.facts.kernel, config=config
        )

    def _take(self, index: int, port: Attachment) -> str:
        """The name of the interface that forwards for a port."""
        needed = self._placement.frame_bytes - _ETHERNET_HEADER_BYTES
        mtu = port.config.mtu or max(1500, needed)
        name = port.address
        if port.config.virtual:
            name, self._cables[index] = self._namespace.decouple(port.address, mtu)
        self._namespace.ip([f"link set dev {name} address {port.mac} mtu {mtu}"])
        return name

    def _shell(self, script: str, *arguments: str) -> str:
        return self._namespace.run("sh", "dash", "-c", script, "sh", *arguments)

    def _set_up_bridge(self) -> None:
        # Otherwise each bridged frame would also pass the IP firewall's hooks.
        hooks = [f"bridge/bridge-nf-call-{name}tables=0" for name in ("ip", "ip6", "arp")]
        self._shell(_SWITCHES, *hooks)
        lines = ["link add nodrop up type bridge mcast_snooping 0"]
        self._namespace.ip(lines + [f"link set dev {name} master nodrop" for name in self._names])

    def _set_up_router(self) -> None:
        if self._mode.name == "ip4":
            # A new namespace inherits the host's reverse-path filter.
            checks = [f"ipv4/conf/{name}/rp_filter=0" for name in ("all", *self._names)]
            self._shell(_SWITCHES, "ipv4/ip_forward=1", *checks)
        else:
            quiet = ("accept_dad=0", "addr_gen_mode=1", "disable_ipv6=0")
            ports = [f"ipv6/conf/{name}/{setting}" for name in self._names for setting in quiet]
            self._shell(_SWITCHES, "ipv6/conf/all/forwarding=1", *ports)
        self._add_addresses_and_routes()

    def _add_addresses_and_routes(self) -> None:
        lines = []
        for side, (name, mac) in enumerate(zip(self._names, self._next_hop_macs, strict=True)):
            own, next_hop = self._mode.link_addresses(side)
            lines += [f"address replace {own} dev {name}"]
            lines += [f"neighbour replace {next_hop} lladdr {mac} dev {name} nud permanent"]
        for routes in self._mode.routes:
            lines += self._route_lines(routes)
        self._namespace.ip(lines)

    def _route_lines(self, routes: Routes) -> list[str]:
        via = f"via {self._mode.link_addresses(routes.port)[1]} dev {self._names[routes.port]}"
        return [f"route replace {prefix} {via}" for prefix in prefixes(routes)]

    def _steer(self) -> bool:
        """Left alone, the kernel forwards on whichever core a frame reaches it: on veth, the
        tester's. Receive packet steering moves that work to the DUT's cores."""
        cpus = self._placement.cpus
        try:
            self._set_rps(self._names, cpus)
            # Delivering a frame is the cable's work. On the DUT's cores it would also wait in
            # the queue that overload fills, and be dropped after it had been forwarded.
            if others := [cpu for cpu in self._placement.main_cpus if cpu not in cpus]:
                self._set_rps(list(self._cables.values()), others[:1])
        except LabFault as fault:
            self.warnings.append(
                "The kernel forwarded on the core where each frame arrived, not on the DUT's: "
                f"on veth that slows the tester, and hides loss. Steering failed: {fault}"
            )
            return False
        return True

    def _set_rps(self, names: list[str], cpus: Sequence[int]) -> None:
        mask = sum(1 << cpu for cpu in cpus)
        words = mask.to_bytes(max(cpus) // 32 * 4 + 4).hex(",", 4)
        argv = ["unshare", "--mount", "sh", "-c", _STEER, "sh", words, *names]
        self._placement.machine.host.run(self._namespace.command(argv, root=True))

    def counters(self) -> DutCounters:
        links, snmp, *conntrack = self._shell(_READ_COUNTERS).splitlines()
        kernel = json.loads(snmp)["kernel"]
        dropped = Counter(
            {cause: sum(kernel.get(key, 0) for key in keys) for cause, keys in _IP_DROPS.items()}
        )
        for row in conntrack[1:]:
            per_cpu = dict(zip(conntrack[0].split(), row.split(), strict=True))
            dropped["conntrack"] += int(per_cpu["drop"], 16)
        counters = DutCounters(dropped=dropped)
        statistics = {link["ifname"]: link["stats64"] for link in json.loads(links)}
        for index, name in enumerate(self._names):
            rx, tx = statistics[name]["rx"], statistics[name]["tx"]
            errors = Counter(rx_errors=rx["errors"], tx_errors=tx["errors"])
            # The kernel counts a frame that finds the steering queue full as dropped.
            missed = rx["dropped"] + rx["over_errors"]
            counters += DutCounters(
                missed, dropped=errors, received=rx["packets"], sent=tx["packets"]
            )
            if index in self._cables and self._placement.ports[index].faces_tester:
                counters += DutCounters(tester_ring_full=tx["dropped"])
            else:
                counters += DutCounters(dropped=Counter(tx_dropped=tx["dropped"]))
        return counters

    @property
    def reset_method(self) -> str:
        return "its ports taken down and set up again"

    def reset(self) -> None:
        self._namespace.ip(
            [f"link set dev {name} {state}" for state in ("down", "up") for name in self._names]
        )
        if self.routes:
            self._add_addresses_and_routes()

    @property
    def reconfiguration(self) -> str | None:
        return f"adding {ADDED_ROUTES} routes" if self.routes else None

    def reconfigure(self) -> None:
        self._namespace.ip(self._route_lines(self._mode.spare_routes(self._reconfigurations)))
        self._reconfigurations += 1

    def stop(self) -> None:
        self._cleanup.close()
