"""The Linux kernel as the DUT: a bridge or a router, in a network namespace of its own."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Literal

from pydantic import Field

from nodrop.config.profile import Profile
from nodrop.config.sizes import ETHERNET_BYTES
from nodrop.config.topology import Topology
from nodrop.config.tunnel import Tunnel
from nodrop.config.units import Count
from nodrop.duts.base import Dut, DutCounters, Options, State
from nodrop.duts.isolation import isolate
from nodrop.duts.linux_counters import frames_by_cpu, read_counters
from nodrop.duts.modes import ADDED_ROUTES, RouteCount, choose_mode, prefixes, spare_routes
from nodrop.duts.nftables import acl_rules, nat_rules
from nodrop.duts.routes import Routes
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.hosts.leash import Leashed
from nodrop.hosts.placement import Attachment, Placement
from nodrop_results.run import Program

_VXLAN = Tunnel(kind="vxlan")
_SESSION_TIMEOUT_S = 120  # RFC 4787 section 4.3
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


class LinuxOptions(Options):
    mode: Literal["l2bd", "ip4", "ip6"] | None = None
    routes: RouteCount | None = None
    acl: Annotated[Count, Field(ge=1, le=100_000)] | None = None
    """Rules that do not match, before the one that permits."""
    nat: bool | None = None
    vxlan: bool | None = None
    """Two SUTs bridge the traffic through a tunnel on the link between them."""


class Linux(Dut[LinuxOptions]):
    options_model = LinuxOptions
    summary = "the kernel as a bridge or a router, with an ACL, NAT or VXLAN"
    port_kinds = ("interface", "veth")

    def __init__(self, options: LinuxOptions, profile: Profile) -> None:
        super().__init__(options, profile)
        default = "ip4" if options.nat else "l2bd"
        self._mode = choose_mode("linux", profile, options.mode, options.routes, default)
        if options.nat and self._mode.name != "ip4":
            raise InputError(f"--dut linux: nat needs the mode ip4, not {self._mode.name}")
        if options.nat and profile.outside_ip and profile.directions != "west-east":
            raise CannotRun(
                "--dut linux: the kernel picks its outside ports itself, so the tester cannot "
                "send to them. Use a profile with `directions: west-east`"
            )
        if options.vxlan and self._mode.name != "l2bd":
            raise InputError(f"--dut linux: vxlan needs the mode l2bd, not {self._mode.name}")
        self._cleanup = ExitStack()
        self._cables: dict[int, str] = {}
        self._reconfigurations = 0

    @property
    def routes(self) -> bool:
        return bool(self._mode.routes)

    @property
    def function(self) -> str:
        acl = f"-acl{self.options.acl}" if self.options.acl else ""
        extras = acl + "-nat44" * bool(self.options.nat) + "-vxlan" * bool(self.options.vxlan)
        return f"linux-{self._mode.function}{extras}"

    @property
    def added_bytes(self) -> int:
        return super().added_bytes or _VXLAN.added_bytes * bool(self.options.vxlan)

    def check(self, topology: Topology) -> None:
        if self.options.vxlan and len(topology.path()) != 3:
            raise CannotRun("--dut linux: vxlan needs two SUTs, as in --topology local-3-node")

    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        self._interrupts = self._watch_interrupts(placement)
        self._placement = isolate(placement, self._cleanup)
        assert self._placement.namespace
        self._namespace = self._placement.namespace
        self._names = [self._take(index, port) for index, port in enumerate(placement.ports)]
        self._next_hop_macs = next_hop_macs
        if self.routes:
            self._set_up_router()
        else:
            self._set_up_bridge()
        rules = acl_rules(self.options.acl, self.profile, self.routes) if self.options.acl else ""
        rules += nat_rules(self.profile, self._names[1]) if self.options.nat else ""
        if rules:
            self._namespace.run("nft", "nftables", "--file", "-", stdin=rules)
        if self.options.nat:
            timeouts = (f"netfilter/nf_conntrack_udp_timeout{kind}" for kind in ("", "_stream"))
            self._namespace.shell(_SWITCHES, *(f"{key}={_SESSION_TIMEOUT_S}" for key in timeouts))
        config = self.options.model_dump(exclude_none=True)
        config |= {"mode": self._mode.name, "rps": self._steer()}
        self._steer_interrupts()
        # The steering queue is the host's setting, and acts as this DUT's receive ring.
        backlog = placement.machine.host.run(["cat", _BACKLOG], check=False).stdout.strip()
        config |= {"netdev_max_backlog": int(backlog)} if backlog else {}
        return Program(
            name="linux", version=placement.machine.inventory.facts.kernel, config=config
        )

    def _take(self, index: int, port: Attachment) -> str:
        """The name of the interface that forwards for a port."""
        needed = self._placement.frame_bytes - ETHERNET_BYTES
        added = 0 if port.faces_tester else self.added_bytes
        mtu = port.config.mtu or max(1500, needed) + added
        name = port.address
        if port.config.virtual:
            name, self._cables[index] = self._namespace.decouple(port.address, mtu)
        self._namespace.ip([f"link set dev {name} address {port.mac} mtu {mtu}"])
        return name

    def _set_up_bridge(self) -> None:
        # Otherwise each bridged frame would also pass the IP firewall's hooks.
        hooks = [f"bridge/bridge-nf-call-{name}tables=0" for name in ("ip", "ip6", "arp")]
        self._namespace.shell(_SWITCHES, *hooks)
        lines = ["link add nodrop up type bridge mcast_snooping 0"]
        for side, name in enumerate(self._names):
            if self.options.vxlan and not self._placement.ports[side].faces_tester:
                lines += self._tunnel_lines(side)
                name = "tunnel"
            lines += [f"link set dev {name} master nodrop"]
        self._namespace.ip(lines)

    def _tunnel_lines(self, side: int) -> list[str]:
        own, far, name = f"169.254.3.{2 - side}", f"169.254.3.{1 + side}", self._names[side]
        return [
            f"address replace {own}/24 dev {name}",
            f"neighbour replace {far} lladdr {self._next_hop_macs[side]} dev {name} nud permanent",
            f"link add tunnel up type vxlan id {_VXLAN.id} local {own} remote {far} dev {name} "
            "dstport 4789 nolearning",
        ]

    def _set_up_router(self) -> None:
        if self._mode.name == "ip4":
            # A new namespace inherits the host's reverse-path filter.
            checks = [f"ipv4/conf/{name}/rp_filter=0" for name in ("all", *self._names)]
            self._namespace.shell(_SWITCHES, "ipv4/ip_forward=1", *checks)
        else:
            quiet = ("accept_dad=0", "addr_gen_mode=1", "disable_ipv6=0")
            ports = [f"ipv6/conf/{name}/{setting}" for name in self._names for setting in quiet]
            self._namespace.shell(_SWITCHES, "ipv6/conf/all/forwarding=1", *ports)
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

    def _watch_interrupts(self, placement: Placement) -> Leashed | None:
        """Before the interfaces move: it notes where their interrupts are, and puts them back."""
        names = [port.address for port in placement.ports if not port.namespace]
        if not names:
            return None
        machine, host = placement.machine, placement.machine.host
        command = host.as_root(host.onhost("interrupts", machine.root))
        keeper = Leashed(host, "the keeper of interrupts", command)
        self._cleanup.callback(keeper.close)
        keeper.request("watch", names=names)
        return keeper

    def _steer_interrupts(self) -> None:
        """A driver works where its interrupt lands, and may move that when its port comes up."""
        if self._interrupts:
            reply = self._interrupts.request("steer", cpus=self._placement.cpus)
            self.warnings += [
                f"The NIC's driver may have worked on other cores than the DUT's: {problem}."
                for problem in reply["problems"]
            ]

    def _set_rps(self, names: list[str], cpus: Sequence[int]) -> None:
        mask = sum(1 << cpu for cpu in cpus)
        words = mask.to_bytes(max(cpus) // 32 * 4 + 4).hex(",", 4)
        argv = ["unshare", "--mount", "sh", "-c", _STEER, "sh", words, *names]
        self._placement.machine.host.run(self._namespace.command(argv, root=True))

    def counters(self) -> DutCounters:
        ports = self._placement.ports
        to_tester = [self._names[index] for index in self._cables if ports[index].faces_tester]
        counters = read_counters(self._namespace, self._names, to_tester)
        host, cpus = self._placement.machine.host, self._placement.cpus
        return counters + DutCounters(by_worker=frames_by_cpu(host, cpus) if cpus[1:] else ())

    @property
    def state(self) -> State | None:
        """The kernel also tracks the flows from the east, which it does not translate."""
        sessions = self.profile.sessions * len(self.profile.direction_names)
        return State(sessions, _SESSION_TIMEOUT_S) if self.options.nat else None

    def count_sessions(self) -> int:
        return int(self._namespace.run("conntrack", "conntrack", "--count"))

    def clear_sessions(self) -> None:
        self._namespace.run("conntrack", "conntrack", "--flush")

    @property
    def reset_method(self) -> str:
        return "its ports taken down and set up again"

    def reset(self) -> None:
        self._namespace.ip(
            [f"link set dev {name} {state}" for state in ("down", "up") for name in self._names]
        )
        if self.routes:
            self._add_addresses_and_routes()
        for side, port in enumerate(self._placement.ports):
            if self.options.vxlan and not port.faces_tester:
                self._namespace.ip(self._tunnel_lines(side)[:2])
        self._steer_interrupts()

    @property
    def reconfiguration(self) -> str | None:
        return f"adding {ADDED_ROUTES} routes" if self.routes else None

    def reconfigure(self) -> None:
        routes = spare_routes(self._mode.name, self._reconfigurations)
        self._namespace.ip(self._route_lines(routes))
        self._reconfigurations += 1

    def stop(self) -> None:
        self._cleanup.close()
