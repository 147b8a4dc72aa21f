"""The tests of RFC 2889 for a LAN switch, for one frame size."""

from dataclasses import asdict, replace
from typing import Annotated

from pydantic import Field

from nodrop.config.profile import Profile
from nodrop.config.settings import flag
from nodrop.config.topology import Topology
from nodrop.config.units import Count, Pps, Seconds
from nodrop.duts import DutSpec
from nodrop.errors import CannotRun
from nodrop.procedures.caveats import caveats
from nodrop.procedures.goals import SearchSettings
from nodrop.procedures.procedure import TRIAL_OVERHEAD_S, some_tests
from nodrop.procedures.rfc2544.plan import standard_sizes
from nodrop.procedures.rfc2889.addresses import AGE_TIME_S, AddressPlan, AddressTests
from nodrop.procedures.rfc2889.forwarding import measure_congestion, measure_forwarding
from nodrop.procedures.rfc2889.traffic import FORWARDING_TESTS, SwitchTraffic, mesh_workload
from nodrop.procedures.streams import need_stream_counts, routes
from nodrop.procedures.task import Task
from nodrop.scenario import Scenario, plan_scenario
from nodrop_results.run import Conformance, SearchGoal
from nodrop_results.wording import format_goal
from nodrop_search import Goal

_ADDRESS_TESTS = ("caching", "learning")
TESTS = (*FORWARDING_TESTS, "congestion", *_ADDRESS_TESTS)
_LEAST_PORTS = 3
_CONGESTION_PORTS = 4
_TRIAL_S = 30  # section 5.1.2
_MAX_ADDRESSES = 2**22
_SEARCH_STEPS = 12


class Rfc2889Test(SearchSettings):
    summary = "a switch's meshes, congestion, address table and broadcasts, by RFC 2889"
    headlines = ("throughput",)
    long_s = 0
    default_goals = "rfc2544"
    may_give_up = False

    tests: Annotated[list[str] | None, *some_tests("rfc2889", TESTS)] = None
    max_addresses: Annotated[
        Annotated[Count, Field(ge=1, le=_MAX_ADDRESSES)] | None,
        flag("N", "The most MACs that rfc2889 teaches a switch. Default: 65536."),
    ] = None
    learning_load: Annotated[
        Pps | None, flag("RATE", "How fast MACs are taught to a switch. Default: 1kpps.")
    ] = None
    age_time_s: Annotated[
        Annotated[Seconds, Field(gt=0)] | None,
        flag("TIME", "Wait this long for a switch to forget its MACs. Default: 5min.", "age_time"),
    ] = None

    def idle_flags(self) -> set[str]:
        idle = super().idle_flags() | {"profile"}  # it makes its own traffic
        if not set(_ADDRESS_TESTS).intersection(self.tests or TESTS):
            idle |= {"max_addresses", "learning_load", "age_time_s"}
        return idle

    def _base_goal(self) -> Goal:
        goal = super()._base_goal()
        if self.quick or self.goals:
            return goal
        trial_s = self.final_trial_s or _TRIAL_S
        return replace(goal, final_trial_s=trial_s, duration_sum_s=self.duration_sum_s or trial_s)

    def sizes(self, profile: Profile) -> list[int | str]:
        if self.frame_sizes or set(self.tests or TESTS) <= set(_ADDRESS_TESTS):
            return super().sizes(profile)
        return [*standard_sizes(profile)]

    @property
    def _addresses(self) -> AddressPlan:
        most = self.max_addresses or (4096 if self.quick else 65536)
        load_pps = self.learning_load or (10e3 if self.quick else 1e3)
        return AddressPlan(most, load_pps, self.age_time_s, self.resolution)

    def _tests_for(self, scenario: Scenario) -> list[str]:
        """The address table does not depend on the frame size, so the first size stands for all."""
        tests = [test for test in TESTS if test in (self.tests or TESTS)]
        if scenario.workload.frame_size == self.sizes(scenario.profile)[0]:
            return tests
        return [test for test in tests if test not in _ADDRESS_TESTS]

    def scenario(
        self, topology: Topology, dut: DutSpec, profile: Profile, size: int | str, cores: int
    ) -> Scenario:
        ports = topology.path()[0].ports
        least = _CONGESTION_PORTS if "congestion" in (self.tests or ()) else _LEAST_PORTS
        if len(ports) < least:
            raise CannotRun(
                f"rfc2889 needs {least} ports of the tester on one switch, and {topology.name!r} "
                f"has {len(ports)}: try a topology such as local-veth-4-port"
            )
        return plan_scenario(topology, dut, mesh_workload(ports, size, self._addresses.most), cores)

    def check(self, scenario: Scenario) -> None:
        need_stream_counts(scenario, "rfc2889", elsewhere=True)
        if routes(scenario):
            raise CannotRun(f"rfc2889 tests a bridge, and {scenario.dut.label} routes")

    def estimate_s(self, scenario: Scenario) -> float:
        plan, trial_s = self._addresses, self.ndr_goal.final_trial_s
        forget_s = plan.age_time_s or (0 if scenario.plan.learns else AGE_TIME_S)
        # A table that fills takes several steps, of about half the addresses, both ways.
        addresses_s = _SEARCH_STEPS * (forget_s + plan.most / plan.load_pps)
        each_s = dict.fromkeys(FORWARDING_TESTS, self.usual_search_s(TRIAL_OVERHEAD_S) + trial_s)
        each_s |= {"congestion": 2 * trial_s, "caching": addresses_s, "learning": addresses_s / 2}
        return sum(each_s[test] for test in self._tests_for(scenario))

    def run(self, task: Task) -> None:
        result, tests = task.result, self._tests_for(task.scenario)
        result.conformance = self._conformance(tests)
        with task.bench() as bench:
            traffic = SwitchTraffic(bench)
            for test in (test for test in tests if test in FORWARDING_TESTS):
                result.measurements += measure_forwarding(traffic, self, test)
            if "congestion" in tests:
                result.measurements += measure_congestion(traffic, self.ndr_goal.final_trial_s)
            if set(_ADDRESS_TESTS).intersection(tests):
                table = AddressTests(traffic, self._addresses)
                result.measurements.append(capacity := table.capacity())
                if "learning" in tests:
                    result.measurements.append(table.learning_rate(round(capacity.value or 0)))
            result.warnings += caveats(bench, None)
        # Each test had loads of its own.
        result.min_load_pps = result.max_load_pps = None

    def _conformance(self, tests: list[str]) -> list[Conformance]:
        goal = self.ndr_goal
        rows = []
        if set(FORWARDING_TESTS).intersection(tests):
            conforms = goal.final_trial_s >= _TRIAL_S and not goal.exceed_ratio
            asked = f"no frame lost in a trial of {_TRIAL_S} s"
            rows.append(("5.1", asked, format_goal(SearchGoal(**asdict(goal))), conforms))
        if "broadcast" in tests:
            rows.append(("5.10", "broadcast latency to each port", "to the second port", False))
        asked = "two switches, forward pressure and errored frames"
        rows.append(("5.3, 5.6, 5.9", asked, "not measured", False))
        return [Conformance(section=s, asked=a, done=d, conforms=c) for s, a, d, c in rows]
