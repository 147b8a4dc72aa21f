"""A test bed that is kept up, so that its DUT can be looked at, changed and measured again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from nodrop.config.settings import MAX_CAPTURED
from nodrop.config.units import parse_time_s
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.hosts.placement import Placement
from nodrop.procedures.batch import Batch, plan_batch
from nodrop.procedures.bench import Bench
from nodrop.procedures.capture import PROBE_FRAMES, check_capture, write_captures
from nodrop.procedures.probe import probe_links
from nodrop.procedures.runner import run_batch
from nodrop.progress import Progress
from nodrop.scenario import Scenario
from nodrop.testbed.bed import TestBed
from nodrop.testbed.cores import Grant
from nodrop.testbed.lab import Lab
from nodrop.testbed.logs import keep_logs
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop_results import Run, Trial
from nodrop_results.run import HostFacts
from nodrop_results.wording import format_pps

BED_FLAGS = ("topology", "dut", "profile", "frame_size", "cores", "share_cores", "speed", "wait")
"""These flags are given when the test bed starts, and hold for all that is measured on it."""
_DRAIN_S = 0.2
# A router asks for a neighbour about once a second.
_CAPTURE_S = 1.1


class HeldBed:
    """A tester and a DUT that stay up between measurements."""

    def __init__(
        self, lab: "_HeldLab", bench: Bench, flags: Mapping[str, object], progress: Progress
    ) -> None:
        self.scenario = lab.bed.scenario
        self._lab, self._bench, self._flags, self._progress = lab, bench, flags, progress
        if self.scenario.tester.traits.captures:
            lab.bed.tester.start_capture(PROBE_FRAMES)
        self.fault = self.probe()
        """Why no frames returned at the start, or None if they did."""

    def probe(self) -> str | None:
        """Says why frames do not return, or gives None if they do."""
        try:
            probe_links(self._bench)
        except LabFault as fault:
            return str(fault)
        finally:
            self._lab.bed.has_forwarded = False
        return None

    def to_pps(self, load: str | float) -> float:
        """Converts a load such as 2Mpps, 10Gbps or 50%."""
        loads = self._bench.loads
        if (load_pps := loads.to_pps(str(load))) > loads.max_pps:
            raise InputError(f"{load} is above the highest load, {format_pps(loads.max_pps)}")
        return load_pps

    def trial(self, load: str | float, duration: str | float = 1) -> Trial:
        """Runs one trial, which is not stored. It may lose every frame, or be void."""
        step = LoadStep(self.to_pps(load), parse_time_s(duration))
        plan = TrialPlan((step,), latency=self._bench.can_time, drain_s=_DRAIN_S)
        return self._bench.send(plan, "trial", None)

    def capture(self, folder: str | Path, load: str | float, frames: int = 1000) -> None:
        """Keeps the first frames that each port sends and receives in one trial, as pcap files."""
        check_capture(self.scenario)
        if not 1 <= frames <= MAX_CAPTURED:
            raise InputError(f"a capture has 1 to {MAX_CAPTURED:,} frames")
        self._lab.bed.tester.start_capture(frames)
        self.trial(load, _CAPTURE_S)
        self.write_capture(folder)

    def write_capture(self, folder: str | Path) -> None:
        """Writes the frames that were kept last. At the start, they are those of the probe."""
        check_capture(self.scenario)
        try:
            write_captures(self._lab.bed.tester, Path(folder))
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from error

    def measure(self, test: str, *, out: str | Path = "nodrop-runs", **flags: object) -> Run:
        """Does what `nodrop.measure` does, on the DUT as it is now."""
        if fixed := sorted({*BED_FLAGS, "repeat", "precision", "sweep"}.intersection(flags)):
            raise InputError(f"{fixed[0]}: it needs a new start, and this test bed is held")
        size = {"frame_size": self.scenario.workload.frame_size}
        batch = plan_batch({**self._flags, **size, **flags, "test": test})
        if batch.scenarios[0].workload != self.scenario.workload:
            raise CannotRun(f"this {test} test needs other traffic than the test bed is held with")
        bed, warnings = self._lab.bed, list(self._lab.bed.warnings)
        try:
            held = _HeldBatch(**vars(batch))
            return run_batch(self._lab, held, Path(out).expanduser(), self._progress)
        finally:
            # What this measurement found may be mended before the next.
            bed.warnings, bed.has_forwarded = warnings, False
            bed.load(self.scenario.workload)

    def run(self, command: str, sut: str | None = None) -> str:
        """What a shell command prints where the DUT runs. Raises LabFault if it fails."""
        placement = self._placement(sut)
        return placement.machine.host.run(placement.command(["sh", "-c", command])).stdout

    def shell_command(self, sut: str | None = None) -> Sequence[str]:
        """What to run on this machine to get a shell where the DUT runs."""
        placement = self._placement(sut)
        shell = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" exec "${SHELL:-sh}"']
        return placement.machine.host.on_terminal(placement.command(shell))

    def _placement(self, sut: str | None) -> Placement:
        if not self.scenario.dut_has_machine:
            raise CannotRun(f"{self.scenario.dut.label} does not run on a machine of the topology")
        duts = self._lab.bed.duts_by_node
        if sut and sut not in duts:
            raise InputError(f"there is no SUT {sut!r}, only {' and '.join(duts)}")
        return duts[sut or next(iter(duts))].placement


@dataclass(kw_only=True)
class _HeldLab(Lab):
    """It gives each result the test bed that is up already."""

    bed: TestBed
    facts: dict[str, HostFacts]
    """These were gathered before the start, since jitter cannot be measured while a DUT polls."""

    def host_facts(self, grants: dict[str, Grant], quick: bool) -> dict[str, HostFacts]:
        return self.facts

    @contextmanager
    def start(
        self,
        scenario: Scenario,
        share_cores: bool = False,
        logs: Path | None = None,
        bring_up: Callable[[TestBed], None] = TestBed.start,
    ) -> Iterator[TestBed]:
        if bring_up is not TestBed.start:
            raise CannotRun("this test needs the ports, and the held test bed's tester has them")
        try:
            yield self.bed
        finally:
            keep_logs(logs, self.bed.placements)


class _HeldBatch(Batch):
    def stored_settings(self) -> dict[str, JsonValue]:
        """The DUT may have been changed by hand, so its runs are kept apart from all others."""
        return super().stored_settings() | {"held": True}


def plan_hold(flags: Mapping[str, object]) -> Batch:
    """Checks the flags, and connects to nothing."""
    if others := sorted(flags.keys() - set(BED_FLAGS)):
        raise InputError(f"{others[0]}: a test bed is held with {', '.join(BED_FLAGS)} only")
    batch = plan_batch({**flags, "test": "mrr"})
    if len(batch.scenarios) > 1:
        raise InputError("a test bed is held with one DUT, one frame size and one number of cores")
    return batch


@contextmanager
def hold_bed(lab: Lab, flags: Mapping[str, object], progress: Progress) -> Iterator[HeldBed]:
    batch = plan_hold(flags)
    (scenario,), settings = batch.scenarios, batch.settings
    facts = lab.host_facts(lab.plan_cores(scenario, settings.share_cores), quick=True)
    with lab.start(scenario, settings.share_cores) as bed:
        bed.warnings.append("The test bed was held: its DUT may have been changed by hand.")
        held = _HeldLab(**vars(lab), bed=bed, facts=facts)
        yield HeldBed(held, Bench(bed, settings), flags, progress)
