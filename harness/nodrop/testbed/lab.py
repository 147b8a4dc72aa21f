"""A topology's machines, connected to and locked."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from nodrop.config.bundled import find_file
from nodrop.config.topology import End, Topology
from nodrop.config.yamlfile import load_yaml
from nodrop.errors import LabFault, NotRestored
from nodrop.hosts import connect
from nodrop.hosts.machine import Machine, SimulatedMachine
from nodrop.hosts.placement import Placement
from nodrop.hosts.simulated import SimulatedHost
from nodrop.progress import Progress
from nodrop.scenario import Scenario, plan_scenario
from nodrop.testbed.bed import TestBed
from nodrop.testbed.cores import Demand, Grant, plan_cores
from nodrop.testbed.logs import keep_logs
from nodrop.testbed.pcie import pcie_warnings
from nodrop.testbed.ports import PhysicalPort, find_ports, physical_ends
from nodrop.testbed.takeover import take_over
from nodrop.testbed.vfs import admit_frames
from nodrop.testbed.wiring import wire
from nodrop.testers import TopologyFile
from nodrop_results.run import HostFacts

JITTER_S = 0.5
_QUICK_JITTER_S = 0.2
_USUAL_PORTS = 2
_FUNCTIONS = "the functions"


@dataclass
class Lab:
    topology: Topology
    machines: dict[str, Machine]
    """They are keyed by node name. Nodes that are reached the same way share one."""
    ports: list[PhysicalPort] = field(default_factory=list)
    as_given: Topology | None = None
    """The topology before its ports were taken over, and so gained their MACs and MTUs.
    A lab that is only looked at, as the doctor's is, has none and takes no port."""

    def ports_of(self, node_name: str) -> list[PhysicalPort]:
        return [port for port in self.ports if port.hop.name == node_name]

    def take_ports(self, count: int, bond_links: int = 0) -> None:
        """Makes the first physical ports of each node ready. The others are left alone."""
        topology = self.topology.bonded(bond_links)
        path = topology.path()
        # The kernel makes the virtual functions of a NIC all at once.
        if not any(port.vf for hop in path for port in hop.configs):
            path = topology.narrowed(count).path()
        taken = {port.end for port in self.ports}
        if any(End(hop.name, name) not in taken for hop, name in physical_ends(path)):
            found = find_ports(path, self.machines)
            self.ports += take_over([port for port in found if port.end not in taken])
            self.topology = self.topology.with_ports({port.end: port.config for port in self.ports})

    def settle(self, scenario: Scenario) -> Scenario:
        """The scenario on ports that are ready, and so have their MACs and MTUs."""
        if self.as_given:
            self.take_ports(len(scenario.workload.sites), scenario.plan.bond_links)
        if not self.ports:
            return scenario
        settled = plan_scenario(self.topology, scenario.dut, scenario.workload, scenario.cores)
        return replace(settled, repeat=scenario.repeat)

    def plan_cores(self, scenario: Scenario, share: bool) -> dict[str, Grant]:
        """Refuses a scenario that these machines cannot run."""
        tester, *suts = self.settle(scenario).topology.path()
        cores, traits = scenario.cores, scenario.tester.traits
        if self.topology.simulated:
            return {hop.name: Grant(tuple(range(cores)), (), ()) for hop in (tester, *suts)}
        if tester.has_nic:
            tester_cores = len(tester.node.cores or []) or traits.default_workers
        else:
            tester_cores = cores if traits.scales_with_dut else 1
        demands: defaultdict[str, list[Demand]] = defaultdict(list)
        for hop in (*suts, tester):
            is_sut = hop is not tester
            numas = [port.nic.numa for port in self.ports_of(hop.name)]
            demands[self.machines[hop.name].inventory.boot_id].append(
                Demand(
                    hop.name,
                    cores if is_sut else tester_cores,
                    hop.node.cores,
                    numas=tuple(numa for numa in numas if numa is not None),
                    use_siblings=is_sut and hop.has_nic,
                    max_cpu=None if is_sut else traits.max_cpu,
                )
            )
        if extra_cores := scenario.plan.extra_cores:
            # The functions of a chain get cores of the same kind as its switch's.
            together = demands[self.machines[suts[0].name].inventory.boot_id]
            together.append(replace(together[0], name=_FUNCTIONS, cores=extra_cores))
        grants: dict[str, Grant] = {}
        for together in demands.values():
            grants |= plan_cores(self.machines[together[0].name].inventory, together, share)
        return grants

    def host_facts(self, grants: dict[str, Grant], quick: bool) -> dict[str, HostFacts]:
        """Also measures the jitter of the core that each node's first worker gets."""
        if self.topology.simulated:
            return {}
        jitter_s = _QUICK_JITTER_S if quick else JITTER_S
        return {
            name: machine.inventory.facts.model_copy(
                update={
                    "nics": {port.name: str(port.nic) for port in self.ports_of(name)},
                    "jitter": machine.measure_jitter(grants[name].cpus[0], jitter_s),
                }
            )
            for name, machine in self.machines.items()
        }

    @contextmanager
    def place(self, scenario: Scenario, grants: dict[str, Grant]) -> Iterator[list[Placement]]:
        """The tester's placement, and then each SUT's, with the links between them laid."""
        topology, tester_first = scenario.topology, scenario.tester.traits.serves_links
        scratch = {name: machine.scratch() for name, machine in self.machines.items()}
        with wire(topology, self.machines, scratch, tester_first) as ports:
            yield [
                Placement(
                    machine=self.machines[hop.name],
                    node=hop.node,
                    ports=ports[hop.name],
                    cpus=grants[hop.name].cpus,
                    main_cpus=grants[hop.name].main_cpus,
                    frame_bytes=scenario.frame_bytes_at(hop.name),
                    scratch=scratch[hop.name],
                    repeat=scenario.repeat,
                    function_cpus=grants[_FUNCTIONS].cpus if _FUNCTIONS in grants else (),
                )
                for hop in topology.path()
            ]

    @contextmanager
    def start(
        self,
        scenario: Scenario,
        share_cores: bool = False,
        logs: Path | None = None,
        bring_up: Callable[[TestBed], None] = TestBed.start,
    ) -> Iterator[TestBed]:
        """What its programs print is kept in files whose paths begin with `logs`."""
        scenario = self.settle(scenario)
        grants = self.plan_cores(scenario, share_cores)
        used = {end for link in scenario.links for end in link.ends}
        ports = [port for port in self.ports if port.end in used]
        with self.place(scenario, grants) as placements:
            bed = TestBed(scenario, placements)
            bed.warnings += dict.fromkeys(text for g in grants.values() for text in g.warnings)
            bed.warnings += [
                f"Flow control could not be turned off on {port}: pause frames can slow the "
                "tester and hide loss."
                for port in ports
                if port.nic.interface and port.nic.interface.has_flow_control
            ]
            admit_frames(ports, scenario, placements)
            try:
                bring_up(bed)
                bed.warnings_from_pps |= pcie_warnings(ports, scenario, bed.wire_speed_bps)
                yield bed
            finally:
                bed.stop()
                keep_logs(logs, bed.placements)


def open_topology(name_or_path: str) -> Topology:
    return load_yaml(find_file("topologies", name_or_path), TopologyFile)


@contextmanager
def _closing(machine: Machine) -> Iterator[None]:
    try:
        yield
    except BaseException:
        # The first fault is the one to raise, so a failure to restore is only noted.
        try:
            machine.close()
        except NotRestored as fault:
            machine.progress.note(str(fault))
        raise
    machine.close()


@contextmanager
def lock_machines(
    topology: Topology, wait_s: float, progress: Progress
) -> Iterator[dict[str, Machine]]:
    """Yields the machines by node name. Nothing on them is changed."""
    path = topology.path()
    if topology.simulated:
        yield dict.fromkeys(topology.nodes, SimulatedMachine(SimulatedHost(), progress))
        return

    with ExitStack() as stack:
        reached: dict[object, Machine] = {}
        faults = []
        for ssh, node in {hop.node.ssh: hop.node for hop in path}.items():
            try:
                reached[ssh] = Machine(connect(node), progress)
                stack.enter_context(_closing(reached[ssh]))
            except LabFault as fault:
                faults.append(str(fault))
        if faults:
            raise LabFault("\n".join(faults))
        machines = {hop.name: reached[hop.node.ssh] for hop in path}
        # Everyone locks in the same order, so two users cannot each hold what the other waits for.
        token = secrets.token_hex(8)
        for hop in sorted(path, key=lambda h: (machines[h.name].inventory.boot_id, h.node.lock)):
            machines[hop.name].lock(hop.node.lock, token, wait_s)
        yield machines


@contextmanager
def reserve(
    topology: Topology, wait_s: float = 0, progress: Progress | None = None
) -> Iterator[Lab]:
    """Lock the machines, and make two ports of each ready. A scenario may ask for more."""
    with lock_machines(topology, wait_s, progress or Progress()) as machines:
        lab = Lab(topology, machines, as_given=topology)
        lab.take_ports(_USUAL_PORTS)
        yield lab
