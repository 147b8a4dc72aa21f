"""A topology's machines, connected to and locked."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from nodrop.config.sizes import FCS_BYTES
from nodrop.config.topology import Hop, Topology
from nodrop.errors import InputError
from nodrop.hosts import connect
from nodrop.hosts.machine import Machine, Owner
from nodrop.hosts.placement import Placement
from nodrop.hosts.simulated import SimulatedHost
from nodrop.progress import Progress
from nodrop.testbed.bed import TestBed
from nodrop.testbed.case import Case
from nodrop.testbed.cores import Demand, Grant, plan_cores
from nodrop.testbed.wiring import attach
from nodrop.testers import find_tester
from nodrop_results.run import HostFacts

JITTER_S = 0.5


def _has_nic(hop: Hop) -> bool:
    return any(hop.node.ports[name].pci for name in hop.ports)


@dataclass
class Lab:
    topology: Topology
    machines: dict[str, Machine]
    """By node name. Nodes that are reached the same way share one."""

    def plan_cores(self, case: Case, share: bool) -> dict[str, Grant]:
        tester, *suts = self.topology.path()
        if self.topology.simulated:
            return {hop.name: Grant(tuple(range(case.cores)), (), ()) for hop in (tester, *suts)}

        kind = find_tester(tester.node.driver)
        if _has_nic(tester):
            tester_cores = len(tester.node.cores or []) or kind.default_workers
        else:
            tester_cores = case.cores if kind.scales_with_dut else 1
        demands: defaultdict[str, list[Demand]] = defaultdict(list)
        for hop in (*suts, tester):
            is_sut = hop is not tester
            demands[self.machines[hop.name].inventory.boot_id].append(
                Demand(
                    hop.name,
                    case.cores if is_sut else tester_cores,
                    hop.node.cores,
                    use_siblings=is_sut and _has_nic(hop),
                )
            )
        grants: dict[str, Grant] = {}
        for together in demands.values():
            grants |= plan_cores(self.machines[together[0].name].inventory, together, share)
        return grants

    def host_facts(self, grants: dict[str, Grant]) -> dict[str, HostFacts]:
        """With the jitter of the core that each node's first worker gets."""
        if self.topology.simulated:
            return {}
        return {
            name: machine.inventory.facts.model_copy(
                update={"jitter": machine.measure_jitter(grants[name].cpus[0], JITTER_S)}
            )
            for name, machine in self.machines.items()
        }

    @contextmanager
    def start(self, case: Case, share_cores: bool = False) -> Iterator[TestBed]:
        path = self.topology.path()
        grants = self.plan_cores(case, share_cores)
        simulated = self.topology.simulated
        scratch = {name: "" if simulated else m.scratch() for name, m in self.machines.items()}
        ports = attach(path, self.machines, scratch)
        placements = [
            Placement(
                machine=self.machines[hop.name],
                node=hop.node,
                ports=ports[hop.name],
                cpus=grants[hop.name].cpus,
                main_cpus=grants[hop.name].main_cpus,
                frame_bytes=max(case.sizes) - FCS_BYTES,
                scratch=scratch[hop.name],
                repeat=case.repeat,
            )
            for hop in path
        ]
        bed = TestBed(self.topology, case, placements)
        bed.warnings += dict.fromkeys(text for grant in grants.values() for text in grant.warnings)
        try:
            bed.start()
            yield bed
        finally:
            bed.stop()


def check_topology(topology: Topology) -> None:
    """What the file's own rules cannot check, because it depends on the drivers."""
    tester, *_ = path = topology.path()
    find_tester(tester.node.driver)
    for hop in path:
        for name in hop.ports:
            if (hop.node.ports[name].virtual == "simulated") != topology.simulated:
                raise InputError(
                    f"{hop.name}.{name}: simulated ports and the simulated tester go together"
                )


@contextmanager
def reserve(
    topology: Topology, wait_s: float = 0, progress: Progress | None = None
) -> Iterator[Lab]:
    progress = progress or Progress()
    check_topology(topology)
    path = topology.path()
    if topology.simulated:
        machine = Machine(SimulatedHost(), progress)
        yield Lab(topology, {hop.name: machine for hop in path})
        return

    with ExitStack() as stack:
        reached: dict[object, Machine] = {}
        for hop in path:
            if hop.node.ssh not in reached:
                reached[hop.node.ssh] = Machine(connect(hop.node), progress)
                stack.callback(reached[hop.node.ssh].close)
        machines = {hop.name: reached[hop.node.ssh] for hop in path}
        # Everyone locks in the same order, so two users cannot each hold what the other waits for.
        owner = Owner()
        for hop in sorted(path, key=lambda h: (machines[h.name].inventory.boot_id, h.node.lock)):
            machines[hop.name].lock(hop.node.lock, owner, wait_s)
        yield Lab(topology, machines)
