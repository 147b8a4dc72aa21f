"""A procedure is one kind of test: its flags, a check, an estimate and a run."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar

from nodrop.config.profile import Profile
from nodrop.config.settings import Distinct, Settings, flag
from nodrop.config.topology import Topology
from nodrop.config.units import names_among
from nodrop.duts import DutSpec
from nodrop.procedures.bench import Bench
from nodrop.procedures.caveats import caveats
from nodrop.procedures.perf import find_perf, record_functions
from nodrop.procedures.preparation import prepare
from nodrop.procedures.steadiness import judge_steadiness
from nodrop.procedures.task import Task
from nodrop.scenario import Scenario, compile_scenario

TRIAL_OVERHEAD_S = 0.15
"""About how much longer than its duration a trial takes."""


def some_tests(procedure: str, tests: Sequence[str]) -> tuple[object, ...]:
    """Makes a field the flag `--tests`, which chooses among the parts of a procedure."""
    described = flag("NAMES", f"Of {procedure}: {', '.join(tests)}.")
    return names_among("test", tests), Distinct, described


class Procedure(Settings):
    """A subclass adds its own flags as fields. It is given the lab, and starts what it needs."""

    summary: ClassVar[str]
    """This is its line in the command's help."""
    needs_frames: ClassVar[bool] = False
    """If set, a profile is refused if it has transactions or if all its streams are dropped."""
    headlines: ClassVar[tuple[str, ...]] = ("",)
    """--precision waits for the figures whose names begin with these. By default that is all."""
    figures: ClassVar[tuple[str, ...]] = ()
    """--require may name these, or any measurement if none. "latency" covers p99 and the like."""
    gate_flags: ClassVar[Mapping[str, str]] = {}
    """These are its defaults in a gate, where many short starts tell more than a few long ones."""
    long_s: ClassVar[float] = 120
    """The user is told the estimate of a run that takes longer than this."""

    def scenario(
        self, topology: Topology, dut: DutSpec, profile: Profile, size: int | str, cores: int
    ) -> Scenario:
        """What one result is measured on. A test that has traffic of its own compiles that here."""
        return compile_scenario(topology, dut, profile, size, cores)

    def check(self, scenario: Scenario) -> None:
        """Raises CannotRun, before anything starts, for what can be seen not to work."""

    @abstractmethod
    def estimate_s(self, scenario: Scenario) -> float:
        """About how long one result takes on real frames, once the DUT is up."""

    @abstractmethod
    def run(self, task: Task) -> None:
        """Fill in `task.result`. Given the same answers, it must ask for the same trials."""


class BedProcedure(Procedure):
    """It is given one test bed, probed and warmed up, whose tester's ceiling is known."""

    perf: Annotated[bool, flag(None, "Also record where the DUT spends its time.")] = False

    @abstractmethod
    def measure(self, bench: Bench) -> None:
        """Fill in `bench.result`."""

    def run(self, task: Task) -> None:
        with task.bench() as bench:
            if self.perf:
                find_perf(bench.bed.dut_placements[0])
            prepare(bench)
            self.measure(bench)
            judge_steadiness(bench)
            bench.result.warnings += caveats(bench, task.sut_jitter)
            if self.perf:
                record_functions(bench)
