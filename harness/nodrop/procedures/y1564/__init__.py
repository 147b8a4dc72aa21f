"""ITU-T Y.1564: each service alone in steps, and then all together, held to their limits."""

from collections.abc import Iterator
from typing import Annotated

from nodrop.config.settings import TrialSeconds, flag
from nodrop.config.units import Ratio
from nodrop.errors import CannotRun, InputError
from nodrop.procedures.bench import MAX_DRAIN_S
from nodrop.procedures.caveats import caveats
from nodrop.procedures.loads import plan_loads
from nodrop.procedures.preparation import warm_up
from nodrop.procedures.procedure import TRIAL_OVERHEAD_S, Procedure, some_tests
from nodrop.procedures.state import session_table
from nodrop.procedures.streams import need_stream_counts
from nodrop.procedures.task import Task
from nodrop.procedures.y1564.steps import ServiceStep, configuration_steps, performance_step
from nodrop.procedures.y1564.verdicts import measure_step
from nodrop.scenario import Scenario
from nodrop_results.run import Conformance
from nodrop_results.wording import format_time

TESTS = ("configuration", "performance")
_STEP_S = 10
_STEP_RANGE_S = (1, 60)
_PERFORMANCE_S = 900
_MARGIN = 0.02


class Y1564Test(Procedure):
    summary = "each service of the profile against its limits, by ITU-T Y.1564"
    needs_frames = True
    headlines = ("rate",)

    tests: Annotated[list[str] | None, *some_tests("y1564", TESTS)] = None
    duration_s: Annotated[
        TrialSeconds | None, flag("TIME", "Of the performance test. Default: 15min.", "duration")
    ] = None
    step_s: Annotated[
        TrialSeconds | None, flag("TIME", "Of each step of y1564. Default: 10s.", "step")
    ] = None
    policing_margin: Annotated[
        Ratio | None, flag("RATIO", "What a policer may pass above CIR + EIR. Default: 2%.")
    ] = None

    def idle_flags(self) -> set[str]:
        own = {"configuration": {"step_s", "policing_margin"}, "performance": {"duration_s"}}
        left_out = (own[test] for test in TESTS if test not in (self.tests or TESTS))
        return super().idle_flags().union(*left_out)

    @property
    def _step_s(self) -> float:
        return self.step_s or (0.5 if self.quick else _STEP_S)

    @property
    def _performance_s(self) -> float:
        return self.duration_s or (2 if self.quick else _PERFORMANCE_S)

    def _steps(self, scenario: Scenario) -> Iterator[ServiceStep]:
        streams, tests = scenario.workload.streams, self.tests or TESTS
        margin = _MARGIN if self.policing_margin is None else self.policing_margin
        if "configuration" in tests:
            for stream in streams:
                yield from configuration_steps(stream, self._step_s, margin)
        if "performance" in tests and (step := performance_step(streams, self._performance_s)):
            yield step

    def check(self, scenario: Scenario) -> None:
        need_stream_counts(scenario, "y1564")
        for stream in scenario.workload.streams:
            if not stream.service:
                raise CannotRun(
                    f"y1564 tests services, and stream {stream.name!r} of profile "
                    f"{scenario.profile.name!r} has no `service`, such as {{cir: 10Mbps}}"
                )
        if session_table(scenario):
            raise CannotRun("y1564 sends one service at a time, so it cannot keep a DUT's sessions")
        if not any(self._steps(scenario)):
            raise InputError("--tests: no service has a CIR, so there is no performance test")
        self._check_line_rate(scenario, None)

    def _check_line_rate(self, scenario: Scenario, wire_speed_bps: float | None) -> None:
        for step in self._steps(scenario):
            loads = plan_loads(self, scenario, wire_speed_bps, step.workload(scenario.workload))
            if step.load_pps > loads.max_pps and not step.is_policing:
                raise CannotRun(
                    f"{step.name} needs {loads.format(step.load_pps)}, and the links carry "
                    f"{loads.format(loads.max_pps)} of such frames"
                )

    def estimate_s(self, scenario: Scenario) -> float:
        return sum(step.duration_s + TRIAL_OVERHEAD_S for step in self._steps(scenario))

    def run(self, task: Task) -> None:
        result, workload, steps = task.result, task.scenario.workload, [*self._steps(task.scenario)]
        result.conformance = [*self._conformance()]
        with task.bench() as bench:
            self._check_line_rate(task.scenario, bench.bed.wire_speed_bps)
            # A search for the tester's ceiling would load a service far beyond its contract.
            warm_up(bench, min(step.load_pps for step in steps))
            if self.drain_s is None:
                bench.drain_s = MAX_DRAIN_S  # a frame that is only late must not fail a service
            for step in steps:
                bench.load(step.workload(workload), step.name)
                result.measurements += measure_step(bench, step)
            result.warnings += caveats(bench, None)

    def _conformance(self) -> Iterator[Conformance]:
        tests, (least_s, most_s) = self.tests or TESTS, _STEP_RANGE_S
        rows = [("8", "both tests", ", ".join(tests), set(tests) == set(TESTS))]
        if "configuration" in tests:
            done, conforms = format_time(self._step_s), least_s <= self._step_s <= most_s
            rows.append(("8.1", f"steps of {least_s} to {most_s} s", done, conforms))
        if "performance" in tests:
            done, conforms = format_time(self._performance_s), self._performance_s >= _PERFORMANCE_S
            rows.append(("8.2", "a performance test of 15 min or more", done, conforms))
            rows.append(("8.2", "each service's availability", "not measured", False))
        for section, asked, done, conforms in rows:
            yield Conformance(section=section, asked=asked, done=done, conforms=conforms)
