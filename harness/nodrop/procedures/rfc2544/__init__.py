"""The tests of RFC 2544 section 26, as RFC 9004 and RFC 6201 update them, for one frame size."""

from dataclasses import replace
from statistics import fmean
from typing import Annotated

from pydantic import Field

from nodrop.config.profile import Ip, Profile
from nodrop.config.settings import Duration, TrialSeconds, flag
from nodrop.config.sizes import frame_sizes
from nodrop.config.topology import Topology
from nodrop.duts import DutSpec
from nodrop.procedures.bench import Bench
from nodrop.procedures.interruption import InterruptionSettings, measure_outage
from nodrop.procedures.procedure import TRIAL_OVERHEAD_S, BedProcedure, some_tests
from nodrop.procedures.rfc2544.bursts import measure_back_to_back
from nodrop.procedures.rfc2544.conformance import conformance
from nodrop.procedures.rfc2544.latency import measure_latency
from nodrop.procedures.rfc2544.loss import STEPS, measure_loss
from nodrop.procedures.rfc2544.modifiers import (
    UNVERIFIED,
    broadcasts,
    management_query,
    with_modifiers,
)
from nodrop.procedures.rfc2544.phases import surround_trials
from nodrop.procedures.rfc2544.plan import MAX_BURST_S, QUICK, RFC, TESTS, Plan, standard_sizes
from nodrop.procedures.rfc2544.recovery import measure_recovery
from nodrop.procedures.rfc2544.statements import statements
from nodrop.procedures.throughput import search
from nodrop.scenario import Scenario
from nodrop.testbed.bed import Action
from nodrop_results.run import Phases, Rfc2544, Throughput, Timing

_BURSTS_PER_SEARCH = 18


class Rfc2544Test(InterruptionSettings, BedProcedure):
    summary = "the six tests of RFC 2544, at its seven frame sizes"
    figures = ("throughput", "ndr", "latency", "back-to-back", "recovery", "reset")
    needs_frames = True
    headlines = ("throughput", "forwarded")
    long_s = 0
    default_goals = "rfc2544"
    may_give_up = False

    tests: Annotated[list[str] | None, *some_tests("rfc2544", TESTS)] = None
    duration_s: Duration = None
    max_burst_s: Annotated[
        Annotated[TrialSeconds, Field(le=MAX_BURST_S)] | None,
        flag("TIME", "The longest back-to-back burst, up to 30s.", "max_burst"),
    ] = None
    reset_command: Annotated[str | None, flag("COMMAND", "Resets the DUT. Runs here, in sh.")] = (
        None
    )

    broadcasts: Annotated[
        bool, flag(None, "Of rfc2544: one frame in a hundred is a broadcast.")
    ] = False
    management_ip: Annotated[
        Ip | None, flag("IP", "Of rfc2544: send an SNMP query here every second.")
    ] = None

    def scenario(
        self, topology: Topology, dut: DutSpec, profile: Profile, size: int | str, cores: int
    ) -> Scenario:
        """The DUT is set up for the profile alone, as it is without the modifiers."""
        scenario = super().scenario(topology, dut, profile, size, cores)
        extra = broadcasts(scenario) if self.broadcasts else []
        if self.management_ip:
            extra.append(management_query(scenario, self.management_ip))
        return with_modifiers(scenario, extra) if extra else scenario

    def idle_flags(self) -> set[str]:
        return super().idle_flags() - {"loss_verification"}  # bursts are searched by bisection

    def sizes(self, profile: Profile) -> list[int | str]:
        if self.frame_sizes or self.tests == ["reset"]:
            return super().sizes(profile)
        return [*standard_sizes(profile)]

    def _tests_for(self, scenario: Scenario) -> set[str]:
        """A reset is measured with the smallest frames only (section 26.6)."""
        profile, tests = scenario.profile, set(self.tests or TESTS)
        if not profile.sized_stacks:  # its streams have sizes of their own, so it has one result
            return tests
        smallest = min(self.sizes(profile), key=lambda size: fmean(frame_sizes(size, profile)))
        return tests if scenario.workload.frame_size == smallest else tests - {"reset"}

    def _plan(self) -> Plan:
        plan = QUICK if self.quick else RFC
        if seconds := self.duration_s:
            plan = replace(plan, trial_s=seconds, latency_s=seconds, overload_s=seconds)
        if count := self.trials:
            plan = replace(plan, latency_repeats=count, burst_repeats=count)
            plan = replace(plan, recovery_repeats=count, reset_repeats=count)
        return replace(
            plan,
            tests=tuple(self.tests or TESTS),
            drain_s=plan.drain_s if self.drain_s is None else self.drain_s,
            burst_retries=self.loss_verification,
            max_burst_s=self.max_burst_s or plan.max_burst_s,
            bursts_may_grow=not self.max_burst_s,
        )

    def estimate_s(self, scenario: Scenario) -> float:
        plan, tests = self._plan(), self._tests_for(scenario)
        waits = 2 if scenario.plan.routes else 1
        overhead_s = TRIAL_OVERHEAD_S + waits * plan.settle_s + (plan.drain_s or 0) + plan.rest_s
        ports = [port for hop in scenario.topology.path() for port in hop.configs]
        has_line_rate = self.speed_bps or any(port.speed_bps or port.pci for port in ports)
        burst_search_s = 2 * plan.max_burst_s + _BURSTS_PER_SEARCH * overhead_s
        reset_s = plan.before_reset_s + self.watched_s
        each_s = {
            "latency": plan.latency_repeats * (plan.latency_s + overhead_s),
            "loss": 0.8 * STEPS * (plan.trial_s + overhead_s),
            "back-to-back": plan.burst_repeats * burst_search_s if has_line_rate else 0,
            "recovery": plan.recovery_repeats * (1.5 * plan.overload_s + overhead_s),
            "reset": (1 + plan.reset_repeats) * (reset_s + overhead_s),
        }
        search_s = self.usual_search_s(overhead_s) if tests - {"loss"} else 0
        return search_s + sum(seconds for test, seconds in each_s.items() if test in tests)

    def measure(self, bench: Bench) -> None:
        plan, tests = self._plan(), self._tests_for(bench.bed.scenario)
        bench.drain_s = bench.drain_s if plan.drain_s is None else plan.drain_s
        phases = Phases(
            routing_wait_s=plan.settle_s if bench.bed.duts[0].plan.routes else 0,
            learning_frames=bench.learning_frames if plan.settle_s else 0,
            learning_wait_s=plan.settle_s,
            drain_s=bench.drain_s,
            rest_s=plan.rest_s,
        )
        surround_trials(bench, phases)
        sent = {"broadcast frames": self.broadcasts, "management frames": bool(self.management_ip)}
        found = bench.result.rfc2544 = Rfc2544(statements=statements(bench, sent))
        if "loss" in tests:
            found.loss = measure_loss(bench, plan)
        if tests - {"loss"}:
            throughput = bench.result.ndr = search(bench, self, {"Throughput": self.ndr_goal})[0]
            if "latency" in tests:
                found.latency = measure_latency(bench, plan, throughput)
            if "back-to-back" in tests:
                found.back_to_back = measure_back_to_back(bench, plan, throughput)
            if "recovery" in tests:
                found.recovery = measure_recovery(bench, plan, throughput, self.window_s)
            if "reset" in tests:
                found.reset = self._measure_reset(bench, plan, throughput)
        found.conformance = list(conformance(bench, plan, phases, found))
        if self.management_ip:
            found.conformance.append(UNVERIFIED)

    def _measure_reset(self, bench: Bench, plan: Plan, throughput: Throughput) -> Timing:
        """RFC 6201 updates section 26.6."""
        bed, command = bench.bed, self.reset_command
        what, do = self.choose_action(bench, command, bed.duts[0].plan.reset, bed.reset_dut)
        if what is None:
            return Timing(reason="nodrop cannot reset this DUT: give --reset-command")
        if not command and bed.reset_drops_links() and not bed.tester.traits.can_replug:
            reason = "the tester cannot rejoin a virtual link after a restart: give --reset-command"
            return Timing(limited_by="tester", reason=reason)
        action = Action(plan.before_reset_s, do, is_reset=True)
        return measure_outage(bench, throughput, action, what, plan.reset_repeats, self.watched_s)
