"""The Linux kernel as the DUT: a bridge or a router, in a network namespace of its own."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from nodrop.duts.counters import DutCounters
from nodrop.duts.denials import plan_denials
from nodrop.duts.driver import MANY_PORTS, DutDriver
from nodrop.duts.feature import FeaturePlan, Planner, RunsFeature, choose_feature, plan_with
from nodrop.duts.features import ON_LINUX
from nodrop.duts.features.options import FeatureOptions
from nodrop.duts.kernel import KernelPorts
from nodrop.duts.linux_console import LinuxConsole, LinuxFeature
from nodrop.duts.modes import RouteCount, choose_mode, link_addresses
from nodrop.duts.nftables import acl_rules
from nodrop.duts.overlays import on_linux, overlay_mode
from nodrop.duts.overlays.base import OverlayOptions
from nodrop.duts.plan import DutPlan, Job
from nodrop.duts.routes import Routes, ip_protocol
from nodrop.duts.template import Filler, VariableOptions, read_template
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.hosts.base import last_lines
from nodrop.hosts.tools import find_tool
from nodrop_results.run import Program

# The longest in IEEE 802.1Q. A port that only receives must not be forgotten during a search.
_AGEING_S = 1_000_000
_USER_FILE_TIMEOUT_S = 600

FEATURES: list[Planner[LinuxFeature]] = [on_linux.plan_tunnels, *ON_LINUX]


class LinuxOptions(OverlayOptions, VariableOptions, FeatureOptions):
    mode: Literal["l2bd", "ip4", "ip6", "ip46", "none"] | None = None
    routes: RouteCount | None = None
    deny: bool | None = None
    """Its ACL drops the streams that the profile expects to be dropped."""
    vxlan: bool | None = None
    """Two SUTs bridge all the traffic through one tunnel on the link between them."""
    setup: Path | None = None
    """A shell script that runs in its namespace, once the mode is set up."""
    nft: Path | None = None
    xdp: Path | None = None
    """A compiled program for every port, in the section `xdp`."""

    def read_files(self) -> "UserFiles":
        paths = {"setup": self.setup, "nft": self.nft}
        texts = {key: read_template(path) for key, path in paths.items() if path}
        self.check_variables(texts.values())
        try:
            return UserFiles(texts, self.xdp.expanduser().read_bytes() if self.xdp else None)
        except OSError as error:
            raise InputError(f"cannot read {self.xdp}: {error.strerror}") from error

    @property
    def plain_rules(self) -> int:
        return 0 if self.stateful else self.acl or 0

    @property
    def overlay_kind(self) -> str | None:
        if self.vxlan and self.overlay:
            raise InputError("--dut linux: give either vxlan or overlay")
        return "vxlan" if self.vxlan else self.overlay

    @property
    def user_files(self) -> list[Path]:
        return [path for path in (self.setup, self.nft, self.xdp) if path]


@dataclass(frozen=True)
class UserFiles:
    texts: dict[str, str]
    xdp: bytes | None


class Linux(RunsFeature[LinuxConsole], DutDriver[LinuxOptions]):
    options_model = LinuxOptions
    summary = "the kernel as a bridge or a router, with an ACL, NAT, tunnels or your own set-up"
    port_kinds = ("interface", "veth")
    has_counters = True
    port_counts = MANY_PORTS
    overlays = tuple(on_linux.RECIPES)
    plan: FeaturePlan[LinuxFeature]

    @classmethod
    def make_plan(cls, job: Job[LinuxOptions]) -> DutPlan:
        options = job.options
        default = ip_protocol(job.workload) if options.routes_by_default else "l2bd"
        if job.end:
            mode = overlay_mode("linux", job.end, options.mode, options.routes)
        else:
            mode = choose_mode("linux", job.workload, options.mode, options.routes, default)
        if options.deny and any(len(tags) > 1 for s in job.workload.sites for tags in s.vlans):
            raise CannotRun("--dut linux: its ACL cannot look behind two VLAN tags")
        if mode.name == "none" and (options.acl or options.deny):
            raise InputError("--dut linux: the mode none has no ACL: give nft=FILE")
        if mode.name == "none" and not (options.setup or options.xdp):
            raise InputError("--dut linux: the mode none forwards nothing without setup or xdp")
        feature = choose_feature(FEATURES, job, mode)
        extras = {f"acl{options.acl}": options.plain_rules, "deny": options.deny}
        parts = [] if mode.name == "none" else [mode.function]
        parts += [name for name in extras if extras[name]]
        # The scenario names an overlay.
        parts += [feature.name] if feature and not job.end else []
        parts += [path.name.partition(".")[0] for path in options.user_files]
        if options.deny:
            plan_denials("linux", job.workload)  # It refuses what no ACL can tell apart.
        reset = "its ports taken down and set up again"
        return plan_with(job, mode, feature, function="-".join(["linux", *parts]), reset=reset)

    def launch(self) -> Program:
        options, workload = self.options, self.plan.job.workload
        self._ports = KernelPorts(
            self.placement, self.plan.added_bytes, self.cleanup, self.warnings
        )
        self.placement, self._namespace = self._ports.placement, self._ports.namespace
        feature, ports = self.plan.feature, self._ports.names
        self.console = LinuxConsole(self.placement, self._namespace, ports, self.next_hop_macs)
        self._names = self.join_ports(ports[: len(self.next_hop_macs)])
        if self.plan.routes:
            self._set_up_router()
        elif self.plan.learns:
            self._set_up_bridge()
        if feature:
            feature.set_up(self.console)
            self.warnings += feature.warnings if isinstance(feature, on_linux.LinuxTunnels) else ()
        if (rules := options.plain_rules) or options.deny:
            denials = plan_denials("linux", workload) if options.deny else []
            self.console.load_rules(
                "nftables", acl_rules(rules, denials, workload, self.plan.routes)
            )
        config = {"mode": self.plan.mode.name} | self._apply_user_files() | self._ports.steer()
        version = self.placement.machine.inventory.facts.kernel
        return Program(name="linux", version=version, config=config)

    def _apply_user_files(self) -> dict[str, object]:
        """Returns what the run should record of them."""
        files: UserFiles = self.plan.job.files
        if not self.options.user_files:
            return {}
        placement, record = self.placement, dict[str, object](files.texts)
        filler = Filler(
            placement, self.next_hop_macs, self.plan.mode.routes, self.options.variables
        )
        if files.xdp is not None:
            path = f"{placement.scratch}/xdp.o"
            placement.machine.host.put(files.xdp, path)
            lines = [
                f"link set dev {name} xdpdrv object {path} section xdp" for name in self._names
            ]
            # No user namespace may load one.
            ip = find_tool(placement.machine, "ip", "iproute2")
            self._apply("xdp", [ip, "-batch", "-"], "\n".join(lines) + "\n", root=True)
            record["xdp_sha256"] = hashlib.sha256(files.xdp).hexdigest()
        if text := files.texts.get("setup"):
            script = "PATH=$PATH:/usr/sbin:/sbin\n" + filler.fill(text, shell=True)
            placement.machine.host.put(script.encode(), f"{placement.scratch}/setup.sh")
            self._apply("setup", ["env", "--chdir", placement.scratch, "sh", "-e", "setup.sh"])
        if text := files.texts.get("nft"):
            nft = find_tool(placement.machine, "nft", "nftables")
            self._apply("nft", [nft, "--file", "-"], filler.fill(text))
        return record

    def _apply(self, key: str, argv: list[str], stdin: str = "", *, root: bool = False) -> None:
        command = self._namespace.command(argv, root=root)
        done = self.placement.machine.host.run(
            command, stdin=stdin.encode(), timeout_s=_USER_FILE_TIMEOUT_S, check=False
        )
        if done.status != 0:
            said = last_lines(done.stdout + done.stderr)
            raise LabFault(f"linux: {key}={getattr(self.options, key)} failed{said}")

    def _set_up_bridge(self) -> None:
        # Otherwise each bridged frame would also pass the IP firewall's hooks.
        hooks = [f"bridge/bridge-nf-call-{name}tables=0" for name in ("ip", "ip6", "arp")]
        self.console.sysctl(*hooks)
        lines = [f"link add nodrop up type bridge mcast_snooping 0 ageing_time {_AGEING_S * 100}"]
        lines += [f"link set dev {name} master nodrop" for name in self._names]
        self._namespace.ip(lines)

    def _set_up_router(self) -> None:
        if 4 in self.plan.mode.versions:
            # A new namespace inherits the host's reverse-path filter.
            checks = [f"ipv4/conf/{name}/rp_filter=0" for name in ("all", *self._names)]
            self.console.sysctl("ipv4/ip_forward=1", *checks)
        if 6 in self.plan.mode.versions:
            quiet = ("accept_dad=0", "addr_gen_mode=1", "disable_ipv6=0")
            ports = [f"ipv6/conf/{name}/{setting}" for name in self._names for setting in quiet]
            self.console.sysctl("ipv6/conf/all/forwarding=1", *ports)
        self._add_addresses_and_routes()

    def _add_addresses_and_routes(self) -> None:
        lines = []
        for port, version in product(range(len(self._names)), self.plan.mode.versions):
            name, mac = self._names[port], self.next_hop_macs[port]
            own, next_hop = link_addresses(port, version)
            lines += [f"address replace {own} dev {name}"]
            lines += [f"neighbour replace {next_hop} lladdr {mac} dev {name} nud permanent"]
        for routes in self.plan.mode.routes:
            lines += self._route_lines(routes)
        self._namespace.ip(lines)

    def _route_lines(self, routes: Routes) -> list[str]:
        _, next_hop = link_addresses(routes.port, routes.first.version)
        via = f"via {next_hop} dev {self._names[routes.port]}"
        return [f"route replace {prefix} {via}" for prefix in routes.prefixes]

    def counters(self) -> DutCounters:
        counters = self._ports.counters()
        if self.options.deny:
            counters += DutCounters(dropped=Counter(denied=self.console.rule_counters()["denied"]))
        return self._ports.with_unforwarded(counters) if self.options.user_files else counters

    def forget_addresses(self) -> None:
        self._namespace.ip(["link set dev nodrop type bridge fdb_flush"])

    def reset(self) -> None:
        ports = self.console.names
        self._namespace.ip(
            [f"link set dev {name} {state}" for state in ("down", "up") for name in ports]
        )
        if self.plan.routes:
            self._add_addresses_and_routes()
        if isinstance(self.plan.feature, on_linux.LinuxTunnels):
            self.plan.feature.after_reset(self.console)
        self._ports.steer_interrupts()

    def reconfigure(self) -> None:
        self._namespace.ip(self._route_lines(self.plan.mode.spare_routes(next(self.batches))))
