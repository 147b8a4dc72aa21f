"""What the tests of sockets share: their flags, their refusals and their test bed."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from nodrop.config.profile import Ip, Profile
from nodrop.config.settings import Text, TrialSeconds, flag
from nodrop.config.topology import Topology
from nodrop.duts import DutSpec
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.hosts.machine import Machine
from nodrop.hosts.tools import find_tool
from nodrop.procedures.hoststack.limits import Limits
from nodrop.procedures.procedure import Procedure
from nodrop.procedures.proof import read_evidence, risen_evidence
from nodrop.procedures.task import Task
from nodrop.scenario import Scenario
from nodrop.testbed.sockets import Layout, SocketBed, address_of
from nodrop.testbed.sockets.endpoint import Tool
from nodrop.testbed.sockets.stacks import STACKS
from nodrop.testbed.sockets.wire import Gso
from nodrop_results.run import Measurement, Program

_FRAME_SIZE = 1518
_DURATION_S = 10
# An MTU of 576 for IPv4 (RFC 791 section 3.1), and of 1280 for IPv6 (RFC 8200 section 5).
_LEAST_FRAME_SIZE = {4: 594, 6: 1298}
_VERSION = re.compile(r"\d+\.\d+(\.\d+)?")
_CONGESTION_CONTROL = "/proc/sys/net/ipv4/tcp_congestion_control"


def usually(default: object) -> Any:
    """Stores the default as None, so that naming it does not make another test of a run."""
    return AfterValidator(lambda value: None if value == default else value)


def _whole_seconds(time_s: float) -> float:
    if time_s != int(time_s):
        raise InputError("the programs of this test take whole seconds")
    return time_s


class SocketTest(Procedure):
    gate_flags = {"duration": "1s"}

    topology: Annotated[Text, flag("NAME|FILE", "Default: local-veth.")] = "local-veth"
    duration_s: Annotated[
        Annotated[TrialSeconds, AfterValidator(_whole_seconds)] | None,
        flag("TIME", "Of each run of the client. Default: 10s.", "duration"),
    ] = None
    gso: Annotated[
        Gso | None,
        usually("on"),
        flag("on|off|through", "Large segments in the ends' stacks (on), or through veths too."),
    ] = None
    server: Annotated[
        Literal["tester", "dut"] | None,
        usually("tester"),
        flag("tester|dut", "Where the server runs: behind the DUT, or on linux's or vpp's stack."),
    ] = None
    connect_to: Annotated[
        Ip | None, flag("IP", "What the client connects to, such as a load balancer's address.")
    ] = None

    @abstractmethod
    def tools(self) -> tuple[list[Tool], list[Tool]]:
        """The programs that the client needs, and those that the server does."""

    @abstractmethod
    def measure(self, bed: SocketBed, limits: Limits) -> Iterator[Measurement | str]:
        """Yields its figures, and any warnings as text."""

    @property
    def trial_s(self) -> int:
        return int(self.duration_s or (1 if self.quick else _DURATION_S))

    def idle_flags(self) -> set[str]:
        return super().idle_flags() | {"drain_s", "state", "ramp_up_load", "capture"}

    def sizes(self, profile: Profile) -> list[int | str]:
        return self.frame_sizes or [_FRAME_SIZE]

    def scenario(
        self, topology: Topology, dut: DutSpec, profile: Profile, size: int | str, cores: int
    ) -> Scenario:
        tester = topology.path()[0]
        is_kernels = [port.interface or port.virtual == "veth" for port in tester.configs[:2]]
        if sum(map(bool, is_kernels)) < 2:
            raise CannotRun(
                f"{self.test} needs two ports of the tester that the kernel drives, and "
                f"{topology.name!r} lacks them. Name them by `interface`, or use local-veth"
            )
        if self.server == "dut":
            dut = self._as_server(topology, dut, profile)
        return super().scenario(topology, dut, profile, size, cores)

    def _as_server(self, topology: Topology, dut: DutSpec, profile: Profile) -> DutSpec:
        """A router has an address of its own, and a route back to the client."""
        if dut.name not in STACKS or len(topology.path()) != 2:
            duts = " or ".join(STACKS)
            raise CannotRun(f"--server dut needs one SUT, with --dut {duts}")
        if getattr(dut.options, "mode", None) not in (None, profile.protocol):
            raise InputError(f"--server dut needs the mode {profile.protocol} of {dut.name}")
        return replace(dut, options=dut.options.model_copy(update={"mode": profile.protocol}))

    def check(self, scenario: Scenario) -> None:
        profile, sites = scenario.profile, scenario.workload.sites
        is_tagged = any(any(site.vlans) for site in sites)
        if profile.streams or profile.transactions or profile.tunnel or is_tagged:
            raise CannotRun(
                f"{self.test} takes only two addresses from the profile, and cannot send the "
                f"streams, tags or tunnels of {profile.name!r}. Try ip4 or ip6"
            )
        version, size = address_of(scenario, 0).version, scenario.workload.frame_size
        if not isinstance(size, int) or size < _LEAST_FRAME_SIZE[version]:
            raise InputError(
                f"--frame-size: for {self.test} it is the largest frame, which sets the MTU: "
                f"give {_LEAST_FRAME_SIZE[version]} or more"
            )
        if address_of(scenario, 1).version != version or scenario.plan.growth_bytes:
            raise CannotRun(
                f"{self.test} needs a DUT that delivers the frames as the ends sent them"
            )
        if self.connect_to and self.connect_to.version != version:
            raise InputError(f"--connect-to: profile {profile.name!r} has IPv{version}")
        if self.server == "dut" and self._has_nominal_speed(scenario):
            raise CannotRun("--server dut: a DUT cannot be kept to a nominal speed")

    def _has_nominal_speed(self, scenario: Scenario) -> bool:
        ports = (port for hop in scenario.topology.path() for port in hop.configs)
        return bool(self.speed_bps) or any(port.virtual and port.speed_bps for port in ports)

    def _line_rate_pps(self, task: Task) -> float | None:
        """This is for one direction. A veth claims a speed that it lacks, so only NICs count."""
        ports, workload = task.lab.ports, task.scenario.workload
        wire_bps = min((p.speed_bps for p in ports if p.nic.device and p.speed_bps), default=None)
        found = task.scenario.line_rate(workload, wire_bps, self.speed_bps)
        return found[0] / len(workload.directions) if found else None

    def run(self, task: Task) -> None:
        lab, scenario, result = task.lab, task.scenario, task.result
        result.directions = 1
        tester = self._find_programs(task)
        line_rate_pps = self._line_rate_pps(task)
        nominal_pps = line_rate_pps if self._has_nominal_speed(scenario) else None
        layout = Layout(self.gso or "on", self.server == "dut", nominal_pps, self.connect_to)
        with (
            lab.start(scenario, self.share_cores, task.logs, layout.start_duts) as bed,
            ExitStack() as cleanup,
        ):
            task.record_programs(bed.dut_program, tester)
            sockets, before = SocketBed(bed, layout, cleanup), read_evidence(bed)
            try:
                found = list(self.measure(sockets, Limits(sockets, line_rate_pps)))
            except LabFault:
                sockets.check_alive()  # a client only says that its connection broke
                raise
            for (node, what), times in risen_evidence(bed, before).items():
                if times <= 0:
                    raise LabFault(f"traffic came through {node}, but it counted no {what}")
                result.proofs.append(f"While measuring, {node} counted {times:,} {what}.")
            result.measurements = [each for each in found if isinstance(each, Measurement)]
            warnings = (each for each in found if isinstance(each, str))
            result.warnings += dict.fromkeys((*warnings, *bed.warnings))

    def _find_programs(self, task: Task) -> Program:
        """Finds the clients and servers before anything starts. The run calls them its tester."""
        path, versions = task.scenario.topology.path(), dict[str, str]()
        nodes = (path[0], path[-1 if self.server == "dut" else 0])
        for hop, tools in zip(nodes, self.tools(), strict=True):
            versions |= {tool.name: _version(task.lab.machines[hop.name], tool) for tool in tools}
        host = task.lab.machines[path[0].name].host
        config = {"congestion_control": host.run(["cat", _CONGESTION_CONTROL]).stdout.strip()}
        return Program(
            name=", ".join(versions), version=", ".join(versions.values()), config=config
        )


def _version(machine: Machine, tool: Tool) -> str:
    path = find_tool(machine, tool.name, tool.package)
    if not tool.version_flag:
        return "unknown"
    done = machine.host.run([path, tool.version_flag], check=False)
    found = _VERSION.search(done.stdout + done.stderr)
    return found[0] if found else "unknown"


def count(name: str, value: float, unit: str, subject: str = "", evidence: str = "") -> Measurement:
    """Makes a count of things that go wrong. It is often 0, so it is shown but not compared."""
    return Measurement(
        name=name,
        value=value,
        unit=unit,
        subject=subject,
        evidence=evidence,
        less_is_better=True,
        detail=True,
    )
