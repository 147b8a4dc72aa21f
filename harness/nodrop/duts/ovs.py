"""Open vSwitch with DPDK as the DUT: a private instance, with its own database and sockets."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from nodrop.dpdk.eal import STANDARD_FRAME_BYTES, device_string, memory_arguments
from nodrop.dpdk.rings import descriptors
from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import MANY_PORTS, RESTART
from nodrop.duts.images import ImageOptions
from nodrop.duts.isolation import isolate, needs_hosts_network
from nodrop.duts.modes import count_macs, cross_connects, switch_mode
from nodrop.duts.overlays import on_ovs, plain_mode
from nodrop.duts.overlays.base import UNWRAPPED, WRAPPED, End, OverlayOptions
from nodrop.duts.plan import DutPlan, Job
from nodrop.duts.programs import ProcessDriver
from nodrop.duts.sniffer import sniff
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.hosts.base import last_lines, poll
from nodrop.hosts.tools import find_tool, locate, not_installed
from nodrop_results.run import Program

BRIDGE = "nodrop"
ADDED_FLOWS = 1000

_MAX_DESCRIPTORS = 4096
_MOST_BYTES = 16_000
_MAX_MACS = 1_000_000
_MAX_AGEING_S = 3600
_SET_UP_S = 10
_NOT_SET_UP = "could not retrieve stats"
_PORT_STATISTICS = re.compile(
    r"port \d+: (\S+) .*\n\s*RX packets:(\S+) errors:(\S+) dropped:(\S+).*\n"
    r"\s*TX packets:(\S+) errors:(\S+) dropped:(\S+)"
)
_WORKER_FRAMES = re.compile(r"core_id (\d+):(?:(?!core_id).)*?Rx packets: +(\d+)", re.DOTALL)
# The tap devices of its datapath and of its bridge, which outlive it.
_TAPS = ("ovs-netdev", BRIDGE)


class OvsOptions(OverlayOptions, ImageOptions):
    mode: Literal["l2xc", "l2bd"] | None = None
    prefix: str = "/usr"
    """Where it is installed, on the SUT."""


class Ovs(ProcessDriver[OvsOptions]):
    options_model = OvsOptions
    summary = "Open vSwitch with DPDK, as a cross-connect, a learning switch or an end of tunnels"
    port_kinds = ("pci", "interface", "vhost", "veth")
    port_counts = MANY_PORTS
    switch_ports = 1024
    joins_any_queues = True
    overlays = on_ovs.KINDS

    @classmethod
    def make_plan(cls, job: Job[OvsOptions]) -> DutPlan:
        mode = job.options.mode or switch_mode(job.workload)
        if job.end:
            if job.options.mode:
                raise InputError(f"--dut ovs: {job.end.overlay.kind} takes no mode")
            mode = plain_mode(job.end).name if job.end.overlay.routes else "l2xc"
        if mode == "l2xc":
            cross_connects("ovs", job.workload)
        return DutPlan(
            job,
            f"ovs-{mode}base",
            routes=mode == "ip4",
            reset=RESTART,
            reconfiguration=f"adding {ADDED_FLOWS} flows",
            learns=mode == "l2bd",
        )

    def _command(self, tool: str, *arguments: str) -> list[str]:
        prefix, machine = self.options.prefix, self.placement.installed_on
        # Debian keeps the build with DPDK beside the one without.
        places = [f"lib/openvswitch-switch-dpdk/{tool}-dpdk", f"sbin/{tool}", f"bin/{tool}"]
        path = locate(machine, *(f"{prefix}/{place}" for place in places))
        if not path:
            raise not_installed(machine, f"{tool} under {prefix}", "openvswitch-switch-dpdk")
        folders = [
            f"OVS_{name}DIR={self.placement.scratch}" for name in ("RUN", "LOG", "DB", "SYSCONF")
        ]
        return ["env", *folders, path, *arguments]

    def _tool(self, tool: str, *arguments: str) -> str:
        return self.run(self._command(tool, *arguments))

    def launch(self) -> Program:
        versions = self._tool("ovs-vswitchd", "--version").splitlines()
        if not any(line.startswith("DPDK") for line in versions):
            raise not_installed(self.placement.machine, "OVS with DPDK", "openvswitch-switch-dpdk")
        end = self.plan.job.end
        if needs_hosts_network(self.placement):
            if end:
                raise CannotRun("ovs ends tunnels in a namespace, where it could not see this NIC")
            self._claim_taps()
        else:
            self.placement = isolate(self.placement, self.cleanup)
        self._start_database()
        self._switch = self.spawn(
            "ovs-vswitchd", self._command("ovs-vswitchd", "--unixctl=switch.ctl")
        )
        self._tool("ovs-vsctl", "--no-wait", *self._bridge())
        self.wait_until(
            self._switch, lambda: self.succeeds(self._command("ovs-ofctl", "show", BRIDGE))
        )
        if errors := self._tool(
            "ovs-vsctl", "--bare", "--columns=error", "list", "Interface"
        ).strip():
            raise LabFault(f"{self._switch.name}: {errors}{last_lines(self._switch.log)}")
        self._add_flows(self._flows())
        if end:
            self._join_link(end)
        version = f"{versions[0].split()[-1]}, {versions[-1]}"
        mode = "ip4" if self.plan.routes else "l2bd" if self.plan.learns else "l2xc"
        return Program(name="ovs", version=version, config={"mode": mode})

    def _claim_taps(self) -> None:
        """Outside a namespace, the taps of this OVS could clash with those of a system's OVS."""
        machine = self.placement.machine
        ip = find_tool(machine, "ip", "iproute2")
        for tap in _TAPS:
            if self.succeeds([ip, "link", "show", "dev", tap]):
                raise LabFault(
                    f"{machine.host.name} has an interface {tap} already, and this NIC keeps OVS "
                    f"in the host's network. Stop the OVS that has it, and run: ip link del {tap}"
                )
            self.run_at_the_end(f"the remover of {tap}", [ip, "link", "delete", "dev", tap])

    def _join_link(self, end: End) -> None:
        """OVS takes its own address and its route to the far end from the kernel."""
        assert self.placement.namespace
        self.placement.namespace.ip(
            [f"address add {end.own_address} dev {BRIDGE}", f"link set dev {BRIDGE} up"]
        )
        self.wait_until(self._switch, lambda: f"dev {BRIDGE} " in self._ask("ovs/route/show"))
        self._ask("tnl/neigh/set", BRIDGE, str(end.far_address), self.next_hop_macs[end.far])

    def _flows(self) -> list[str]:
        if end := self.plan.job.end:
            macs = self.placement.ports[end.side].mac, self.next_hop_macs[end.side]
            return list(on_ovs.tunnel_flows(end, *macs))
        if self.plan.learns:
            return ["actions=NORMAL"]
        flows = []
        for patch in self.placement.patches or cross_connects("ovs", self.plan.job.workload):
            match = f"dl_dst={patch.dst_mac}," if patch.dst_mac else ""
            flows.append(f"in_port={patch.in_port + 1},{match}actions={patch.out_port + 1}")
        return flows

    def _start_database(self) -> None:
        placement, database = self.placement, f"{self.placement.scratch}/conf.db"
        self.run(["rm", "-f", database])
        schema = f"{self.options.prefix}/share/openvswitch/vswitch.ovsschema"
        self._tool("ovsdb-tool", "create", database, schema)
        server = self.spawn(
            "ovsdb-server", self._command("ovsdb-server", database, "--remote=punix:db.sock")
        )
        self.wait_until(
            server, lambda: self.succeeds(self._command("ovs-vsctl", "--no-wait", "init"))
        )
        # Each port has a pool of its own, of some 20,000 buffers.
        memory_mb = (
            128 + len(placement.ports) * 40 * (max(2048, placement.frame_bytes) + 1024) // 1000
        )
        eal = memory_arguments(placement, memory_mb)
        eal += ["--legacy-mem"] if "--no-huge" in eal else []
        eal += [
            f"--allow={device_string(placement, i)}"
            for i, p in enumerate(placement.ports)
            if p.kind == "pci"
        ]
        settings = {
            "dpdk-init": "true",
            "dpdk-extra": shlex.join(eal + placement.node.extra_args),
            "dpdk-lcore-mask": f"{1 << placement.main_cpus[0]:x}",
            "pmd-cpu-mask": f"{sum(1 << cpu for cpu in placement.cpus):x}",
            "per-port-memory": "true",
        }
        pairs = [f'other_config:{key}="{value}"' for key, value in settings.items()]
        self._tool("ovs-vsctl", "--no-wait", "set", "Open_vSwitch", ".", *pairs)

    def _bridge(self) -> list[str]:
        placement = self.placement
        macs = min(_MAX_MACS, max(8192, 2 * count_macs(self.plan.job.workload)))
        argv = ["add-br", BRIDGE, "--", "set", "Bridge", BRIDGE, "datapath_type=netdev"]
        argv += ["fail_mode=secure", f"other_config:mac-table-size={macs}"]
        argv += [f"other_config:mac-aging-time={_MAX_AGEING_S}"]
        for index, port in enumerate(placement.ports):
            name = f"dpdk{index}"
            argv += ["--", "add-port", BRIDGE, name, "--", "set", "Interface", name]
            argv += [f"ofport_request={index + 1}"]
            if placement.frame_bytes > STANDARD_FRAME_BYTES:
                argv += [f"mtu_request={1500 + placement.frame_bytes - STANDARD_FRAME_BYTES}"]
            if port.listens:
                argv += ["type=dpdkvhostuserclient", f"options:vhost-server-path={port.address}"]
                continue
            rx, tx = (min(size, _MAX_DESCRIPTORS) for size in descriptors(placement, port))
            argv += ["type=dpdk", f'options:dpdk-devargs="{device_string(placement, index)}"']
            argv += [f"options:n_rxq={len(placement.cpus)}"]
            argv += [f"options:n_rxq_desc={rx}", f"options:n_txq_desc={tx}"]
        if end := self.plan.job.end:
            own_mac = f'other_config:hwaddr="{placement.ports[end.far].mac}"'
            argv += [*on_ovs.tunnel_port(end, BRIDGE), "--", "set", "Bridge", BRIDGE, own_mac]
        return argv

    def _add_flows(self, flows: list[str]) -> None:
        self._tool("ovs-ofctl", "add-flows", BRIDGE, self.put("flows", "\n".join(flows) + "\n"))

    def _ask(self, *command: str) -> str:
        return self._tool("ovs-appctl", f"--target={self.placement.scratch}/switch.ctl", *command)

    def _by_worker(self) -> tuple[int, ...]:
        if len(self.placement.cpus) == 1:
            return ()
        by_cpu = dict(_WORKER_FRAMES.findall(self._ask("dpif-netdev/pmd-perf-show")))
        return tuple(int(by_cpu.get(str(cpu), 0)) for cpu in self.placement.cpus)

    def _statistics(self) -> str:
        """Asks the datapath, since the database's copy is seconds old."""
        return self._ask("dpctl/show", "--statistics")

    def counters(self) -> DutCounters:
        if _NOT_SET_UP in (text := self._statistics()):
            # OVS sets a vhost-user port up some time after its other end has connected.
            poll(lambda: _NOT_SET_UP not in self._statistics(), _SET_UP_S, self.check_alive)
            text = self._statistics()
        lost = sum(map(int, re.findall(r"lookups: .* lost:(\d+)", text)))
        counters = DutCounters(dropped=Counter(upcall_lost=lost), by_worker=self._by_worker())
        found = {name: values for name, *values in _PORT_STATISTICS.findall(text)}
        for index in range(len(self.placement.ports)):
            if (name := f"dpdk{index}") not in found:
                raise LabFault(f"{self._switch.name} has no counters for {name}{last_lines(text)}")
            received, rx_errors, missed, sent, tx_errors, unsent = (
                0 if value == "?" else int(value) for value in found[name]
            )
            errors = Counter(rx_errors=rx_errors, tx_errors=tx_errors)
            counters += DutCounters(missed, dropped=errors, received=received, sent=sent)
            counters = counters.count_full_ring(self.placement, index, unsent)
        return counters

    def evidence(self) -> dict[str, int]:
        if not self.plan.job.end:
            return {}
        # A flow learns of its frames when the datapath's flows are next looked at.
        self._ask("revalidator/purge")
        return {WRAPPED: self._count_frames("out_port"), UNWRAPPED: self._count_frames("in_port")}

    def _count_frames(self, way: str) -> int:
        """Asks the flows, since the tunnel port counts each frame that it sends twice."""
        text = self._tool("ovs-ofctl", "dump-aggregate", BRIDGE, f"{way}={on_ovs.TUNNEL_PORT}")
        return sum(map(int, re.findall(r"packet_count=(\d+)", text)))

    @contextmanager
    def tap(self, port: int, frames: int) -> Iterator[list[bytes]]:
        """A mirror copies them to an interface of the kernel."""
        assert self.placement.namespace
        mirror = f"""add-port {BRIDGE} copies -- set Interface copies type=internal
            mtu_request={_MOST_BYTES} -- --id=@from get Port dpdk{port} -- --id=@to get Port copies
            -- --id=@mirror create Mirror name=copies select-src-port=@from output-port=@to
            -- set Bridge {BRIDGE} mirrors=@mirror"""
        self._tool("ovs-vsctl", *mirror.split())
        self.placement.namespace.ip(["link set dev copies up"])
        with sniff(self.placement, "copies", frames) as seen:
            yield seen
        self._tool("ovs-vsctl", "clear", "Bridge", BRIDGE, "mirrors", "--", "del-port", "copies")

    def forget_addresses(self) -> None:
        # Its datapath would go on by its cached flows, whose counts teach it their MACs again.
        self._ask("revalidator/purge")
        self._ask("fdb/flush", BRIDGE)

    def reconfigure(self) -> None:
        """Adds flows. They match an EtherType for experiments, so never a test frame."""
        first = next(self.batches) * ADDED_FLOWS
        macs = [(2 << 40 | first + n).to_bytes(6).hex(":") for n in range(ADDED_FLOWS)]
        self._add_flows(
            [f"priority=40000,dl_type=0x88b5,dl_dst={mac},actions=drop" for mac in macs]
        )
