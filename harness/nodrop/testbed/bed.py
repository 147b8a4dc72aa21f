"""A topology brought up: a tester, and the DUTs between its ports."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from nodrop.duts.abilities import HasParts, PreparesTrials, Reconfigures, Resets
from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import DutDriver
from nodrop.duts.workers import WorkerTally
from nodrop.errors import DutHung, LabFault, Outage
from nodrop.hosts.placement import Placement
from nodrop.scenario import Scenario
from nodrop.testbed.judge import judge
from nodrop.testbed.links import LinkWatch
from nodrop.testbed.neighbours import meet_neighbours
from nodrop.testbed.streams import returning_by_direction
from nodrop.testers.interface import LinkState
from nodrop.testers.trial import LoadStep, Trace, Traced, TrialPlan
from nodrop.traffic.binding import Traffic, bind
from nodrop.traffic.workload import Workload
from nodrop_results import Trial
from nodrop_results.run import Program

# These sit on a PCI bus in a guest, and claim a speed that no wire has.
_PARAVIRTUAL_DRIVERS = ("virtio", "vmxnet3", "ena", "netvsc", "gve")
# A DUT may forward nothing when it is overloaded, so it gets a few chances at a light load.
_LIGHT_PPS = 2000
_LIGHT_S = 0.05
_LIGHT_DRAIN_S = 1
_LIGHT_TRIES = 3


@dataclass(frozen=True)
class Action:
    """Something that is done to the DUT while a trial runs."""

    after_s: float
    do: Callable[[], object]
    is_reset: bool = False
    """The DUT's counters may start again, and its links may go down."""


def silent_directions(trial: Trial) -> list[str]:
    # Port counters may have seen a stray frame or two.
    least = 3 if trial.port_counters_only else 1
    counts = returning_by_direction(trial)
    return [name for name, (sent, received) in counts.items() if received < min(least, sent)]


def _as_one(programs: dict[str, Program]) -> Program:
    """The DUTs of all SUTs have the same options, but each machine has its own build."""
    *_, last = programs.values()
    if all(program.version == last.version for program in programs.values()):
        return last
    versions = "; ".join(f"{program.version} on {name}" for name, program in programs.items())
    return last.model_copy(update={"version": versions})


class TestBed:
    __test__ = False  # not a class of tests, whatever pytest makes of its name

    traffic: Traffic
    """What the tester sends, once it has started."""

    def __init__(self, scenario: Scenario, placements: list[Placement]) -> None:
        self.scenario = scenario
        self.topology = scenario.topology
        self.tester = scenario.tester(placements[0])
        names = (hop.name for hop in self.topology.path())
        self.placements = dict(zip(names, placements, strict=True))
        # An external DUT has no node: all that we know of it is the tester's ports.
        self.dut_placements = placements[1:] or placements
        self.duts: list[DutDriver[Any]] = []
        """They are listed from west to east, once they have started."""
        self.tester_program = self.dut_program = Program()
        self.wire_speed_bps: float | None = None
        """The speed of the slowest physical link, as the tester's ports report it."""
        self.warnings: list[str] = []
        self.warnings_from_pps: dict[str, float] = {}
        """Warnings that hold only where a trial forwarded at least this much."""
        self.workers = WorkerTally()
        self._links = LinkWatch(self.tester)
        self._gateway_macs: tuple[str | None, ...] = ()
        self.has_forwarded = False
        """Once frames have returned, it is a fault of the lab if they stop doing so."""

    def start(self) -> None:
        tester_first = any(port.listens for port in self.tester.placement.ports)
        if tester_first:
            self.tester_program = self.tester.open()
        self.start_duts(self.tester.placement)
        with self._finding_the_cause():
            if not tester_first:
                self.tester_program = self.tester.open()
            self.wire_speed_bps = self._wire_speed_bps(self._wait_for_links())
            self._gateway_macs = self._find_gateway_macs()
            self.load(self.scenario.workload)

    def start_duts(self, tester: Placement | None = None) -> None:
        """A test that puts its own programs on the tester's ports calls this, and not start()."""
        sites = self.scenario.workload.sites
        if overlay := self.scenario.overlay:
            overlay.keys.renew()
        for plan, placement in zip(self.scenario.plans.values(), self.dut_placements, strict=True):
            exits = (placement.ports[site.port] for site in sites)
            next_macs = tuple(port.peer_mac or port.mac for port in exits)
            self.duts.append(plan.start(replace(placement, tester=tester), next_macs))
            self.warnings += self.duts[-1].warnings
        self.dut_program = _as_one({name: dut.program for name, dut in self.duts_by_node.items()})

    def load(self, workload: Workload) -> None:
        """Send this from now on. It has the sites of the scenario's workload."""
        macs = [port.mac for port in self.tester.placement.ports]
        plan, overlay = self.duts[0].plan, self.scenario.overlay
        spis = overlay.spis(0) if overlay and overlay.one_way else None
        self.traffic = bind(
            workload, macs, self._gateway_macs, plan.mac_count, spis, plan.growth_bytes
        )
        self.tester.set_traffic(self.traffic)

    def _find_gateway_macs(self) -> tuple[str | None, ...]:
        """Where each site sends its frames. None stands for the port that they are meant for."""
        workload, plan = self.scenario.workload, self.duts[0].plan
        if not plan.job.driver.needs_sut:
            timeout_s = self.topology.link_timeout_s
            if found := meet_neighbours(self.tester, workload, plan.gateways, timeout_s):
                return found
        return self.dut_macs()

    def dut_macs(self) -> tuple[str | None, ...]:
        """Where each site sends its frames, as far as the DUTs' plans know that."""
        # The first site faces the first SUT, and all others face the last.
        facing = [self.duts[-1 if i else 0] for i in range(len(self.scenario.workload.sites))]
        of_duts = [dut.plan.macs(dut.placement) for dut in facing]
        return tuple(macs[index] if macs else None for index, macs in enumerate(of_duts))

    @property
    def duts_by_node(self) -> dict[str, DutDriver[Any]]:
        return dict(zip(self.scenario.plans, self.duts, strict=True))

    def _wait_for_links(self) -> list[LinkState]:
        return self._links.wait(self.topology.link_timeout_s, self._check_duts)

    @contextmanager
    def settling(self) -> Iterator[None]:
        """Encloses the wait for the first frames. Links may come and go until those return."""
        self.has_forwarded = False
        try:
            yield
        except LabFault as fault:
            if type(fault) is LabFault:
                self._check_duts()
                self._name_failed_link()
            raise
        self._wait_for_links()
        self.has_forwarded = True

    def _wire_speed_bps(self, links: list[LinkState]) -> float | None:
        speeds = (
            link.speed_bps
            for port, link in zip(self.tester.placement.ports, links, strict=True)
            if port.kind == "pci" and link.driver.removeprefix("net_") not in _PARAVIRTUAL_DRIVERS
        )
        return min(filter(None, speeds), default=None)

    def trial(self, plan: TrialPlan, purpose: str, action: Action | None = None) -> Trial:
        is_reset = bool(action and action.is_reset)
        with self._finding_the_cause(links_may_drop=is_reset):
            before = self._dut_counters()
            for dut in (dut for dut in self.duts if isinstance(dut, PreparesTrials)):
                dut.before_trial()
            self.tester.start(plan)
            if action:
                self.wait(action.after_s)
                action.do()
            counts = self.tester.wait()
            after = before if is_reset else self._dut_counters()
        self._check_duts()
        added = {name: now and now - (before[name] or DutCounters()) for name, now in after.items()}
        self.workers.add(added)
        trial = judge(plan, purpose, counts, added, self.traffic.workload)
        if is_reset:
            self._wait_for_links()
        elif self.has_forwarded and (trial.lost or trial.unsent or trial.void):
            self._links.check()
            self._check_path(trial)
        return trial

    def trace(self, trace: Trace) -> Traced | None:
        with self._finding_the_cause():
            traced = self.tester.trace(trace)
        if traced and not traced.returned.all():
            self._check_duts()
            if self.has_forwarded:
                self._links.check()
        return traced

    def _check_path(self, trial: Trial) -> None:
        """The tester cannot see a link go down between two SUTs, or behind a switch."""
        silent = silent_directions(trial)
        if not silent or self.topology.simulated:
            return
        step = LoadStep(min(_LIGHT_PPS, trial.load_pps), max(_LIGHT_S, 2 / trial.load_pps))
        plan = TrialPlan((step,), drain_s=_LIGHT_DRAIN_S)
        for _ in range(_LIGHT_TRIES):
            with self._finding_the_cause():
                self.tester.start(plan)
                light = judge(plan, "probe", self.tester.wait(), {}, self.traffic.workload)
            if light.sent and not (silent := silent_directions(light)):
                return
        self._check_duts()
        self._links.check()
        if light.ledger and light.ledger.refused == light.sent:
            raise DutHung("the DUT hung: it no longer takes frames from its ports")
        raise Outage(
            f"frames have stopped returning {' and '.join(silent)}, even at a light load, while "
            "the tester's links are up: check the DUT and the links beyond them"
        )

    def reset_drops_links(self) -> bool:
        return any(isinstance(dut, Resets) and dut.reset_drops_links() for dut in self.duts)

    def reset_dut(self) -> None:
        """They are reset in the order of their starts, as a virtual link needs its server first."""
        if drops_links := self.reset_drops_links():
            self.tester.unplug()
        for dut in (dut for dut in self.duts if isinstance(dut, Resets)):
            dut.reset()
        if drops_links:
            self.tester.replug()

    def reconfigure_dut(self) -> None:
        for dut in (dut for dut in self.duts if isinstance(dut, Reconfigures)):
            dut.reconfigure()

    def wait(self, duration_s: float) -> None:
        self.tester.placement.machine.host.sleep(duration_s)

    def _dut_counters(self) -> dict[str, DutCounters | None]:
        counters: dict[str, DutCounters | None] = {}
        # A DUT counts frames, which say nothing about lost transactions.
        if self.scenario.workload.unit == "frames":
            for node, dut in self.duts_by_node.items():
                counters |= (
                    dut.part_counters() if isinstance(dut, HasParts) else {node: dut.counters()}
                )
        return counters

    def _check_duts(self) -> None:
        for dut in self.duts:
            dut.check_alive()

    @contextmanager
    def _finding_the_cause(self, links_may_drop: bool = False) -> Iterator[None]:
        """A tester's fault may only be a symptom, and then its cause is raised in its place.

        A DUT that dies takes a shared-memory link, and so the tester, with it. A tester may also
        refuse to send, or hang, on a link that is down.
        """
        try:
            yield
        except LabFault as fault:
            self._check_duts()
            if self.has_forwarded and not links_may_drop and type(fault) is LabFault:
                self._name_failed_link()
            raise

    def _name_failed_link(self) -> None:
        """Raises an outage in place of the present fault, if the tester can still report one."""
        try:
            self._links.check(count_drops=self.has_forwarded)
        except LabFault as fault:
            if isinstance(fault, Outage):
                raise

    def stop(self) -> None:
        """The DUTs stop first. An idle tester does not poll, so it survives losing its links."""
        with ExitStack() as stack:
            stack.callback(self.tester.close)
            for dut in self.duts:
                stack.callback(dut.stop)
