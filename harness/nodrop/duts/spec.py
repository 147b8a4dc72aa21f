"""A DUT as the user chose it: a driver and its options, before any workload is known."""

from dataclasses import dataclass, replace
from typing import Any

from nodrop.config.topology import Topology
from nodrop.duts.driver import DutDriver
from nodrop.duts.images import ImageOptions
from nodrop.duts.overlays.base import End, OverlayOptions
from nodrop.duts.plan import DutPlan, Job, Options
from nodrop.errors import CannotRun
from nodrop.traffic.workload import Workload


def escape(value: str) -> str:
    """An option's value as it is written after `--dut`, where a bare comma would end it."""
    return value.replace(",", "\\,")


@dataclass(frozen=True)
class DutSpec:
    name: str
    label: str
    kind: type[DutDriver[Any]]
    options: Options
    files: Any = None
    east: "DutSpec | None" = None
    """The DUT of the last SUT, where that is another."""

    def plan(
        self,
        workload: Workload,
        topology: Topology | None,
        cores: int,
        end: End | None = None,
        node: str | None = None,
    ) -> DutPlan:
        """Raises for what can be seen not to work."""
        if end and end.overlay.kind not in self.kind.overlays:
            raise CannotRun(f"--dut: {self.name} cannot be an end of {end.overlay.kind}")
        if not end and isinstance(self.options, OverlayOptions) and self.options.overlay_kind:
            raise CannotRun(f"--dut {self.label}: a part of another DUT cannot end an overlay")
        if topology:
            self._check_port_count(topology, workload)
            self.check_ports(topology, node)
        job = Job(self.kind, self.label, self.options, self.files, workload, topology, cores, end)
        plan = self.kind.make_plan(job)
        if self.kind.max_cores and cores > self.kind.max_cores:
            raise CannotRun(f"--cores: {self.label} cannot be given {cores} cores")
        return replace(plan, added_bytes=self.options.added_bytes or plan.added_bytes)

    def _check_port_count(self, topology: Topology, workload: Workload) -> None:
        if topology.one_port and 1 not in self.kind.port_counts:
            raise CannotRun(
                f"--dut: {self.name} needs two ports, and {topology.name!r} has one link. "
                f"Put it behind a switch: --dut chain:function={self.name}"
            )
        if (used := len(workload.sites)) > (most := self.kind.port_counts[-1]):
            raise CannotRun(
                f"--dut: {self.name} serves at most {most} ports, and profile "
                f"{workload.profile.name!r} uses {used}. Try forwarder, linux, ovs or vpp"
            )

    def check_ports(self, topology: Topology, node: str | None = None) -> None:
        """Refuses a port that it cannot open: on this node if one is given, or else on any SUT."""
        kinds = self.kind.port_kinds
        in_docker = isinstance(self.options, ImageOptions) and self.options.engine == "docker"
        for hop in (hop for hop in topology.path()[1:] if node in (None, hop.name)):
            for port in hop.configs:
                has = port.virtual or ("pci" if port.pci else "interface")
                if in_docker and has in ("interface", "veth"):
                    raise CannotRun(
                        f"--dut {self.name}: Docker cannot join the network namespace that has "
                        f"the {has} ports of {hop.name}. Use engine=podman"
                    )
                if has not in kinds:
                    virtual = next((kind for kind in ("vhost", "veth") if kind in kinds), None)
                    hint = f". Try --topology local-{virtual}" if virtual else ""
                    raise CannotRun(
                        f"--dut: {self.name} takes {', '.join(kinds)} ports, and {hop.name} in "
                        f"{topology.name!r} has {has}{hint}"
                    )
