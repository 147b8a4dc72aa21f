"""What a suite or a case has chosen, holds and has measured."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from robot.api import Failure, logger
from robot.result import TestCase, TestSuite

from nodrop import api
from nodrop.checks.finding import Finding
from nodrop.checks.measurements import own_checks
from nodrop.errors import CannotRun, LabFault, NotInstalled, NotRestored
from nodrop.procedures.gate import Gate
from nodrop.robot.beds import Beds
from nodrop.robot.log import describe_run, log_run
from nodrop.robot.options import SuiteOptions
from nodrop.robot.outcome import Outcome
from nodrop_results import Run

T = TypeVar("T")


def _on_bed(bed: api.Reservation, work: Callable[[api.Reservation], T]) -> T:
    try:
        return work(bed)
    except LabFault as error:
        Beds().retire_if_dead(bed)
        raise LabFault(f"on {bed.name}, {error}") from error


@dataclass
class Scope:
    """A case starts with what its suite's set-up left, and gives back what it takes itself."""

    chosen: dict[str, object] = field(default_factory=dict)
    asked_for: list[str] | None = None
    """If the suite has reserved a test bed itself, these are the topologies that it accepts."""
    bed: api.Reservation | None = None
    runs: list[Run] = field(default_factory=list)
    """The runs that were measured with the DUT and the traffic that are chosen now."""
    summaries: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """A test such as y1564 has limits of its own. Those that it missed fail the case at its end."""
    held: ExitStack = field(default_factory=ExitStack)

    def inner(self) -> "Scope":
        scope = Scope(dict(self.chosen), self.asked_for, self.bed, list(self.runs))
        scope.doubts, scope.failures = list(self.doubts), list(self.failures)
        return scope

    def choose(self, **flags: object) -> None:
        self.chosen |= flags
        self.runs = []

    def reserve(self, topologies: list[str]) -> api.Reservation:
        if self.bed is None or self.bed.topology not in topologies:
            self.release()
            self.bed = self.held.enter_context(Beds().reserve(topologies))
            logger.info(f"Reserved {self.bed.name}.")
        return self.bed

    def release(self) -> None:
        self.held.close()
        self.bed, self.runs = None, []

    def times_s(self, test: str, given: dict[str, object]) -> dict[str, float]:
        """How long a measurement would take, on each test bed whose topology allows it."""
        options = SuiteOptions.from_variables()
        times_s, reasons = {}, []
        for topology in self.asked_for or options.topologies:
            try:
                flags = options.flags(topology, given)
                times_s[topology] = api.estimate_s(test, topology=topology, **flags)
            except CannotRun as error:
                reasons.append(str(error))
        if not times_s:
            raise CannotRun("; ".join(dict.fromkeys(reasons)))
        return times_s

    def measure(self, test: str, flags: dict[str, object]) -> Run:
        options, given = SuiteOptions.from_variables(), self.chosen | flags

        def measure_on(bed: api.Reservation) -> Run:
            run = bed.measure(test, out=options.out, **options.flags(bed.topology, given))
            log_run(run)
            if fault := next((result.fault for result in run.results if result.fault), None):
                kind = CannotRun if fault.not_installed or fault.refused else LabFault
                raise kind(fault.message)
            return run

        # Robot may go on after a failure, and no check must then pass on an earlier run.
        earlier, self.runs = self.runs, []
        run = self._on_some_bed(test, given, measure_on)
        self.runs = [*earlier, run]
        self.summaries.append(describe_run(run))
        self.failures += [text for verdict, text in own_checks(run) if verdict == "failed"]
        return run

    def gate(self, baseline: str, flags: dict[str, object]) -> Gate:
        """The chosen DUT is the candidate."""
        options, given = SuiteOptions.from_variables(), self.chosen | flags

        def gate_on(bed: api.Reservation) -> Gate:
            gate_flags = options.gate_flags(bed.topology, baseline, given)
            try:
                return bed.gate(out=options.out, **gate_flags)
            except NotInstalled as error:
                raise CannotRun(str(error)) from error

        found = self._on_some_bed(str(flags.get("test", "mrr")), self.chosen, gate_on)
        self.summaries.append(found.conclusion)
        return found

    def _on_some_bed(
        self, test: str, given: dict[str, object], work: Callable[[api.Reservation], T]
    ) -> T:
        """Does the work on the test bed that is held, or else on any that can run the case."""
        if self.bed:
            return _on_bed(self.bed, work)
        untried, reasons = list(self.times_s(test, given)), []
        while untried:
            bed = self.reserve(untried)
            try:
                return _on_bed(bed, work)
            except CannotRun as error:
                reasons.append(str(error))
                untried.remove(bed.topology)
                self.release()
        raise CannotRun("; ".join(dict.fromkeys(reasons)))

    def judge(self, findings: Iterable[Finding]) -> None:
        """A doubt waits for the end of the case, so that the checks after it still run."""
        findings = list(findings)
        for finding in findings:
            logger.info(f"{finding.verdict.capitalize()}: {finding.text}")
        self.doubts += [text for verdict, text in findings if verdict == "inconclusive"]
        if failures := [text for verdict, text in findings if verdict == "failed"]:
            raise Failure("\n".join(failures))


class Scopes:
    """A listener that opens a scope for each suite and case, and words how a case ended."""

    def __init__(self) -> None:
        self._stack = [Scope()]

    @property
    def current(self) -> Scope:
        return self._stack[-1]

    def start_suite(self, *_: object) -> None:
        self._stack.append(self.current.inner())

    def _leave(self) -> str | None:
        """Returns any failure to restore the test bed, as Robot ignores a listener's errors."""
        scope = self.current
        if len(self._stack) > 1:  # a library that is imported during a case sees no start
            self._stack.pop()
        try:
            scope.release()
        except NotRestored as fault:
            return str(fault)
        return None

    def end_suite(self, _: object, suite: TestSuite) -> None:
        if fault := self._leave():
            logger.error(Outcome.LAB_FAULT.say(fault))
            suite.metadata[Outcome.LAB_FAULT.value] = fault

    start_test = start_suite

    def end_test(self, _: object, test: TestCase) -> None:
        scope = self.current
        if test.passed:
            lines = [test.message, *scope.summaries]
            if scope.failures:
                test.status = test.FAIL
                lines += scope.failures
            elif scope.doubts:
                test.status = test.SKIP
                lines.append(Outcome.INCONCLUSIVE.say("\n".join(scope.doubts)))
            test.message = "\n".join(filter(None, lines))
        if fault := self._leave():
            # A check that has failed already stays the case's outcome.
            is_failed = Outcome.of(test) is Outcome.FAILED
            test.status = test.FAIL
            test.message += f"\n{fault if is_failed else Outcome.LAB_FAULT.say(fault)}"
        if (outcome := Outcome.of(test)) not in (Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED):
            test.tags.add(outcome.tag)
