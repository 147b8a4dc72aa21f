"""One result to be measured, and the lab to measure it in."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from nodrop.config.settings import Settings
from nodrop.errors import DutCrashed, DutHung, InputError, LabFault, NotInstalled, RunChanged
from nodrop.procedures.bench import Bench
from nodrop.procedures.capture import capturing
from nodrop.procedures.trial_log import TrialLog
from nodrop.progress import Progress
from nodrop.scenario import Scenario
from nodrop.testbed.lab import Lab
from nodrop_results.run import Fault, Jitter, Program
from nodrop_results.store import RunWriter


class Task:
    """Puts an empty result into the run at `index`. On a resume it keeps the old one's trials."""

    def __init__(
        self,
        lab: Lab,
        scenario: Scenario,
        settings: Settings,
        writer: RunWriter,
        index: int,
        progress: Progress,
    ) -> None:
        self.lab, self.scenario = lab, scenario
        self._settings, self._writer = settings, writer
        self._capture_folder = writer.folder / "captures" / str(index + 1)
        self.logs = writer.folder / "logs" / str(index + 1)
        self.result = scenario.empty_result(settings.test, settings.quick)
        results = writer.run.results
        if index < len(results):
            self.result.trials, self.result.hint = results[index].trials, results[index].hint
        results[index : index + 1] = [self.result]
        store = partial(writer.add_trial, index)
        self.log = TrialLog(self.result, progress, store, dut_is_model=lab.topology.simulated)

    @contextmanager
    def bench(self) -> Iterator[Bench]:
        """Starts the tester and the DUT, and stops them again. No frame has been sent yet."""
        with self.lab.start(self.scenario, self._settings.share_cores, self.logs) as bed:
            self.record_programs(bed.dut_program, bed.tester_program)
            if unused := ", ".join(self._unused_ports()):
                bed.warnings.append(f"No stream uses these cabled ports of the tester: {unused}.")
            with capturing(bed, self._settings.capture, self._capture_folder):
                yield Bench(bed, self._settings, self.log)

    def _unused_ports(self) -> list[str]:
        workload, cabled = self.scenario.workload, self.lab.topology.path()[0].ports
        used = {workload.site(end).port for s in workload.streams for end in (s.source, s.target)}
        return [name for index, name in enumerate(cabled) if index not in used]

    @property
    def sut_jitter(self) -> Jitter | None:
        sut = self._writer.run.environment.hosts.get(self.lab.topology.path()[-1].name)
        return sut.jitter if sut else None

    def fail(self, error: LabFault | InputError) -> None:
        self.result.finished = True
        self.result.fault = Fault(
            message=str(error),
            dut_crashed=isinstance(error, DutCrashed),
            dut_hung=isinstance(error, DutHung),
            not_installed=isinstance(error, NotInstalled),
            refused=isinstance(error, InputError),
        )

    def record_programs(self, dut: Program, tester: Program) -> None:
        """The results of one run must all come from the same DUT and the same tester."""
        environment, label = self._writer.run.environment, self.result.dut
        for what, was, now in (
            ("DUT", environment.duts[label], dut),
            ("tester", environment.tester, tester),
        ):
            if was.name and was != now:
                change = f"{was.version} to {now.version}"
                if was.version == now.version:
                    change = f"{was.config} to {now.config}"
                raise RunChanged(f"the {what} has changed since the run began, from {change}")
        environment.duts[label], environment.tester = dut, tester
        self._writer.save()
