"""How late a timer's interrupt wakes a real-time thread, on the DUT's cores, by cyclictest."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from pydantic import Field

from nodrop.config.profile import Profile
from nodrop.config.settings import Duration, Text, flag
from nodrop.config.topology import Topology
from nodrop.config.units import Seconds
from nodrop.duts import DutSpec, default_dut
from nodrop.errors import CannotRun, InputError
from nodrop.hosts.guest import Guest
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import find_tool
from nodrop.procedures.procedure import Procedure
from nodrop.procedures.task import Task
from nodrop.procedures.wakeup.cyclictest import PACKAGE, Wakeups, find_version, run_cyclictest
from nodrop.procedures.wakeup.figures import measurements
from nodrop.procedures.wakeup.scenario import plan_kernel
from nodrop.scenario import Scenario
from nodrop.testbed.logs import keep_logs
from nodrop_results.run import Histogram, Program

INTERVAL_S = 0.001
PRIORITY = 80

# A real-time thread that woke more often would leave little of its CPU to anything else.
_LEAST_INTERVAL_S = 100e-6
# The kernel's own watchdogs and migration threads have 99.
_HIGHEST_PRIORITY = 98
_GUEST_MEMORY_MB = 512
_BOOT_S = 20
_LOAD_SETTLES_S = 0.2
_BUSIEST_IDLE = 0.1
# Ten tasks for each CPU pass messages to each other, at the normal priority.
HACKBENCH = "while {program} -g {cpus} -f 5 -l 1000000; do :; done"
_OF_FRAMES = ("profile", "frame_sizes", "speed_bps", "drain_s", "capture")


class Wakeup(Procedure):
    summary = "how late a timer wakes a real-time thread, idle and under load"
    # The maximum is one sample, and never settles.
    headlines = ("wakeup p50", "wakeup mean")

    duration_s: Duration = None
    interval_s: Annotated[
        Annotated[Seconds, Field(ge=_LEAST_INTERVAL_S, le=0.1)] | None,
        flag("TIME", "The time between wake-ups. Default: 1ms.", "interval"),
    ] = None
    priority: Annotated[
        Annotated[int, Field(ge=1, le=_HIGHEST_PRIORITY)] | None,
        flag("N", f"The real-time priority of the thread that wakes. Default: {PRIORITY}."),
    ] = None
    load_command: Annotated[
        str | None, flag("COMMAND", "Loads the cores during wakeup. Default: hackbench.")
    ] = None
    guest: Annotated[bool, flag(None, "Measure wakeup in a guest on those cores, too.")] = False
    guest_kernel: Annotated[Text | None, flag("FILE", "On the SUT. Default: the SUT's own.")] = None
    emulate: Annotated[bool, flag(None, "Run the guest without KVM.")] = False

    def idle_flags(self) -> set[str]:
        of_guest = () if self.guest else ("guest_kernel", "emulate")
        return {*super().idle_flags(), *_OF_FRAMES, *of_guest}

    @property
    def _each_s(self) -> int:
        return int(self.duration_s or (2 if self.quick else 60))

    @property
    def _interval_us(self) -> int:
        return round((self.interval_s or INTERVAL_S) * 1e6)

    def scenario(
        self, topology: Topology, dut: DutSpec, profile: Profile, size: int | str, cores: int
    ) -> Scenario:
        if topology.simulated or len(topology.path()) != 2:
            raise CannotRun(f"wakeup needs one real SUT, which {topology.name!r} does not have")
        if dut.label != default_dut(topology):  # a suite always names that one
            raise CannotRun("--dut: wakeup measures the SUT's kernel, and starts no DUT")
        # A run keeps one version for each label, and a sweep may boot several kernels.
        guest = f" and guest {self.guest_kernel or ''}".rstrip() if self.guest else ""
        return plan_kernel(f"kernel{guest}", topology, profile, size, cores)

    def check(self, scenario: Scenario) -> None:
        if self.duration_s and self.duration_s % 1:
            raise InputError("--duration: cyclictest takes whole seconds")

    def estimate_s(self, scenario: Scenario) -> float:
        return 4 * self._each_s + _BOOT_S if self.guest else 2 * self._each_s

    def run(self, task: Task) -> None:
        host = self._place(task)
        kernel = task.scenario.plan.start(host, ()).program
        tester = Program(name="cyclictest", version=find_version(host))
        hackbench = "" if self.load_command else find_tool(host.machine, "hackbench", PACKAGE)
        load = self.load_command or HACKBENCH.format(program=hackbench, cpus=len(host.cpus))
        try:
            # The guest comes first, as it is the likelier to fail. It has ended before the host's
            # turn, so that the host can be idle.
            if self.guest:
                guest = Guest(host, self.guest_kernel, _GUEST_MEMORY_MB, kvm=not self.emulate)
                with closing(guest):
                    inside = guest.boot(for_dpdk=False)
                    kernel.version += f"; {guest.version}"
                    self._measure(task, inside, "guest", load, emulated=guest.emulated)
                if guest.emulated:
                    task.result.warnings.append(
                        "QEMU emulated the guest, without KVM: its figures are the emulator's."
                    )
            task.record_programs(kernel, tester)
            self._measure(task, host, "host", load, emulated=False)
        finally:
            keep_logs(task.logs, {task.scenario.topology.path()[1].name: host})

    def _place(self, task: Task) -> Placement:
        """Takes the cores that a DUT would get, and no ports."""
        sut = task.scenario.topology.path()[1]
        grant = task.lab.plan_cores(task.scenario, self.share_cores)[sut.name]
        if len(set(grant.cpus)) < len(grant.cpus):
            raise CannotRun(f"--cores: {sut.name} has fewer than {task.scenario.cores}")
        machine = task.lab.machines[sut.name]
        return Placement(machine, sut.node, (), grant.cpus, grant.main_cpus, 0, machine.scratch())

    def _measure(
        self, task: Task, placement: Placement, place: str, load: str, *, emulated: bool
    ) -> None:
        idle = self._sample(placement, f"{place} idle")
        with _loaded(placement, load):
            loaded = self._sample(placement, f"{place} loaded")
        for subject, wakeups in ((f"{place}-idle", idle), (f"{place}-loaded", loaded)):
            found = measurements(wakeups, subject, self._interval_us, emulated=emulated)
            task.result.measurements += found
            counts = sorted(wakeups.counts.items())
            task.result.histograms.append(Histogram(name="wakeup", subject=subject, us=counts))
        if idle.busy_share > _BUSIEST_IDLE:
            task.result.warnings.append(
                f"The {place} was not idle: its measured cores were busy {idle.busy_share:.0%} "
                "of the time with no load from nodrop."
            )

    def _sample(self, placement: Placement, purpose: str) -> Wakeups:
        placement.machine.progress.sending(purpose, self._each_s)
        priority = self.priority or PRIORITY
        return run_cyclictest(placement, self._each_s, self._interval_us, priority)


@contextmanager
def _loaded(placement: Placement, script: str) -> Iterator[None]:
    """The load has the measured CPUs, and must outlast the measurement."""
    argv = ["taskset", "--cpu-list", ",".join(map(str, placement.cpus)), "sh", "-c", script]
    with closing(placement.supervise("the load", argv)) as load:
        load.request("pid")
        placement.machine.host.sleep(_LOAD_SETTLES_S)
        load.check_alive()
        yield
        load.check_alive()
