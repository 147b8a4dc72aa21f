"""FD.io VPP as the DUT: a private instance, driven through its CLI."""

import base64
import io
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from dpkt import pcap

from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import MANY_PORTS, RESTART
from nodrop.duts.feature import FeaturePlan, Planner, RunsFeature, choose_feature, plan_with
from nodrop.duts.features import ON_VPP
from nodrop.duts.features.options import FeatureOptions
from nodrop.duts.images import ImageOptions
from nodrop.duts.isolation import isolate
from nodrop.duts.modes import RouteCount, choose_mode, switch_mode
from nodrop.duts.overlays import on_vpp, overlay_mode
from nodrop.duts.overlays.base import OverlayOptions
from nodrop.duts.plan import DutPlan, Job
from nodrop.duts.programs import ProcessDriver
from nodrop.duts.routes import inside_tunnels, ip_protocol
from nodrop.duts.template import Filler, VariableOptions, read_template
from nodrop.duts.vpp_config import (
    PORT_NAMES,
    control_sections,
    create_ports,
    mode_commands,
    route_command,
    startup_sections,
)
from nodrop.duts.vpp_console import VppConsole, VppFeature
from nodrop.errors import NotInstalled
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import locate
from nodrop_results.run import Program

FEATURES: list[Planner[VppFeature]] = [on_vpp.plan_tunnels, *ON_VPP]

# A row of `show errors`: count, node, reason, severity.
_ERROR_ROW = re.compile(r"^ *(\d+) +(\S+) +(.+?) +error *$", re.MULTILINE)
# A row of `show runtime` for a node that polls ports: name, state, calls, frames.
_INPUT_ROW = re.compile(r"^(?:dpdk|memif|vhost-user|af-packet)-input\D+\d+ +(\d+)", re.MULTILINE)
_FULL_RING = ("no free tx slots", "no available descriptors", "Tx packet drops", "ring overrun")
# Its older nodes give every counter the severity "error".
_NOT_DROPS = re.compile(
    r"^(L2 \w+ packets|L2 learn misses|L2 learn hit updates|no error|total received block"
    r"|timed out block|full rx queue.*|good packets.*|.*sent|.*received"
    r"|ACL permit packets|checked packets|new sessions added|existing session packets"
    r"|restart session timer|Policer classify (hits|misses)|same worker|do handoff"
    r"|good lacp packets.*|pass through.*|IPSec policy (match|protect|bypass)"
    r"|GRE \w+ packets \w+capsulated|SR steered .*)$"
)
# The balancer counts its work under the wrong name.
_TRANSLATED_REPLIES = ("lb-nat4-in2out", "protocol not supported")
_MOST_CAPTURED_BYTES = 9000  # VPP's limit
# VPP writes no file if it has captured nothing.
_TAKE_CAPTURE = '[ ! -e "$1" ] || { base64 "$1" && rm "$1"; }'


class VppOptions(OverlayOptions, VariableOptions, FeatureOptions, ImageOptions):
    mode: Literal["l2xc", "l2bd", "ip4", "ip6", "ip46", "none"] | None = None
    routes: RouteCount | None = None
    prefix: str = "/usr"
    """Where it is installed, on the SUT."""
    startup: Path | None = None
    commands: Path | None = None

    def read_files(self) -> dict[str, str]:
        files = {"startup": self.startup, "commands": self.commands}
        texts = {key: read_template(file) for key, file in files.items() if file}
        self.check_variables(texts.values())
        return texts


class Vpp(RunsFeature[VppConsole], ProcessDriver[VppOptions]):
    options_model = VppOptions
    summary = "FD.io VPP, with its own modes or your start-up file and CLI commands"
    port_counts = MANY_PORTS
    overlays = tuple(on_vpp.RECIPES)
    plan: FeaturePlan[VppFeature]

    @classmethod
    def make_plan(cls, job: Job[VppOptions]) -> DutPlan:
        options = job.options
        workload = inside_tunnels(job.workload) if options.commands else job.workload
        default = ip_protocol(workload) if options.routes_by_default else switch_mode(workload)
        if job.end:
            mode = overlay_mode("vpp", job.end, options.mode, options.routes)
        else:
            mode = choose_mode("vpp", workload, options.mode, options.routes, default)
        feature = choose_feature(FEATURES, job, mode)
        own = [] if mode.name == "none" else [mode.function]
        # The scenario names an overlay.
        own += [feature.name] if feature and not job.end else []
        users = [options.commands.stem] if options.commands else []
        return plan_with(
            job, mode, feature, function="-".join(["vpp", *own, *users]), reset=RESTART
        )

    def _program(self, name: str) -> str:
        machine = self.placement.installed_on
        if path := locate(machine, f"{self.options.prefix}/bin/{name}"):
            return path
        raise NotInstalled(
            f"{machine.host.name} has no {self.options.prefix}/bin/{name}. Give vpp:prefix=FOLDER, "
            "or add FD.io's package repository and run: "
            "sudo apt-get install vpp vpp-plugin-core vpp-plugin-dpdk"
        )

    def launch(self) -> Program:
        program = self._program("vpp")
        # The drivers of some NICs need the host's view of the network.
        if all(port.kind != "pci" for port in self.placement.ports):
            self.placement = isolate(self.placement, self.cleanup)
        placement, mode, texts = self.placement, self.plan.mode, self.plan.job.files
        feature = self.plan.feature
        self.console = console = VppConsole(self, self._program("vppctl"), self.next_hop_macs)
        filler = Filler(placement, self.next_hop_macs, mode.routes, self.options.variables)
        if text := texts.get("startup"):
            startup = filler.fill(text)
        else:
            feature_mb = feature.heap_mb if feature else 0
            startup = startup_sections(placement, self.plan.job.workload, mode, feature_mb)
        startup += f"\n{feature.startup}" if feature else ""
        file = self.put("startup.conf", f"{startup}\n{control_sections(placement)}")
        # If it crashes, it leaves its API segments behind.
        segments = f"{placement.scratch.rpartition('/')[2]}-*"
        remove = ["find", "/dev/shm", "-maxdepth", "1", "-name", segments, "-delete"]
        placement.machine.defer(
            placement.machine.host.as_root(remove) if placement.needs_root else remove
        )
        process = self.spawn("vpp", [program, "-c", file])
        self.wait_until(process, lambda: self.succeeds(console.command("show version")))
        if feature:
            console.require(feature.name, feature.plugins)
        console.execute(list(create_ports(placement)))
        self._names = self.join_ports(console.names[: len(self.next_hop_macs)])
        console.execute(
            mode_commands(mode, self.plan.job.workload, self.next_hop_macs, self._names)
        )
        if feature:
            feature.set_up(console)
        if text := texts.get("commands"):
            console.execute([filler.fill(text)])
        version = console.show("version").split()[1]
        return Program(name="vpp", version=version, config={"mode": mode.name} | texts)

    def counters(self) -> DutCounters:
        show = self.console.show
        # This makes VPP ask its NICs. Otherwise their misses would be up to 10 s old.
        show(f"hardware-interfaces {' '.join(self.console.names)}")
        # A bond or a tunnel would count the frames of its ports a second time.
        ports = show(f"interface {' '.join(self.console.names)}")
        counters = read_counters(ports + show("errors"), self.placement)
        if len(self.placement.cpus) == 1:
            return counters
        return counters + DutCounters(by_worker=_by_worker(show("runtime"), self.placement))

    @contextmanager
    def tap(self, port: int, frames: int) -> Iterator[list[bytes]]:
        name, seen = f"nodrop-{secrets.token_hex(8)}.pcap", list[bytes]()
        limits = f"max {frames} max-bytes-per-pkt {_MOST_CAPTURED_BYTES}"
        self.console.execute([f"pcap trace rx intfc {PORT_NAMES[port]} {limits} file {name}"])
        yield seen
        self.run(self.console.command("pcap trace off"))
        # VPP takes no folder in the name of a capture.
        if text := self.run(["sh", "-c", _TAKE_CAPTURE, "sh", f"/tmp/{name}"]):
            seen += (frame for _, frame in pcap.Reader(io.BytesIO(base64.b64decode(text))))

    def reconfigure(self) -> None:
        routes = self.plan.mode.spare_routes(next(self.batches))
        self.console.execute([route_command(routes, self._names)])

    def forget_addresses(self) -> None:
        self.console.execute(["clear l2fib"])


def _by_worker(runtime: str, placement: Placement) -> tuple[int, ...]:
    """A start-up file may give VPP fewer workers than the placement has CPUs."""
    _, *parts = re.split(r"^Thread \d+ .*\(lcore (\d+)\)", runtime, flags=re.MULTILINE)
    frames: Counter[int] = Counter()
    for cpu, rows in zip(parts[::2], parts[1::2], strict=True):
        frames[int(cpu)] += sum(map(int, _INPUT_ROW.findall(rows)))
    return tuple(frames[cpu] for cpu in placement.cpus)


def read_counters(output: str, placement: Placement) -> DutCounters:
    def total(name: str) -> int:
        return sum(map(int, re.findall(rf" {name} +(\d+) *$", output, re.MULTILINE)))

    counters = DutCounters(total("rx-miss"), received=total("rx packets"), sent=total("tx packets"))
    counters += DutCounters(dropped=Counter(rx_errors=total("rx-error")))
    for count, node, reason in _ERROR_ROW.findall(output):
        side = node.removesuffix("-tx")
        if side in PORT_NAMES and any(words in reason for words in _FULL_RING):
            counters = counters.count_full_ring(placement, PORT_NAMES.index(side), int(count))
        elif not _NOT_DROPS.match(reason) and (node, reason) != _TRANSLATED_REPLIES:
            counters += DutCounters(dropped=Counter({f"{node}: {reason}": int(count)}))
    return counters
