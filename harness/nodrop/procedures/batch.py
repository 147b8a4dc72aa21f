"""What one command measures: its settings, resolved and checked before anything starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product

from pydantic import JsonValue

from nodrop.config.bundled import bundled_files, find_file
from nodrop.config.profile import Profile, absolute_profile, is_bundled, load_profile
from nodrop.config.sizes import check_takes_frame_size
from nodrop.config.topology import Topology
from nodrop.duts import DutSpec, default_dut, parse_dut
from nodrop.errors import CannotRun, InputError
from nodrop.procedures.capture import check_capture
from nodrop.procedures.loads import plan_loads
from nodrop.procedures.perf import check_perf
from nodrop.procedures.procedure import BedProcedure, Procedure
from nodrop.procedures.state import plan_sessions, ramp_up_s
from nodrop.procedures.streams import check_streams, need_returns
from nodrop.procedures.table import BUNDLED, fields_of, parse_procedure
from nodrop.scenario import Scenario
from nodrop.testbed.lab import open_topology
from nodrop_results import Result
from nodrop_results.sweep import swept_dut_options

START_S = 4
"""About how long a test bed takes to start."""
_CONTENTS = ("topology_content", "profile_content")


@dataclass(frozen=True)
class Batch:
    settings: Procedure
    topology: Topology
    profile: Profile
    tests: list[list[Scenario]]
    """Each frame size and number of cores has a list, with a scenario for each DUT."""
    sweep: dict[str, str] = field(default_factory=dict)
    """This point's value for each swept key. The settings and scenarios already reflect them."""
    name_suffix: str = ""
    further: tuple["Batch", ...] = ()
    """The other points of a sweep, which go into the same run."""

    @property
    def points(self) -> tuple["Batch", ...]:
        return (self, *self.further)

    @property
    def scenarios(self) -> list[Scenario]:
        return [scenario for duts in self.tests for scenario in duts]

    def starts(self, repeat: int = 1) -> list[tuple["Batch", Scenario]]:
        """Lists one round of the whole sweep: each scenario, with the point that it belongs to."""
        tests = ((point, duts) for point in self.points for duts in point.tests)
        return [(point, scenario) for point, duts in tests for scenario in in_turn(duts, repeat)]

    def mark(self, result: Result) -> Result:
        """Gives a new result the values of this point."""
        result.name += self.name_suffix
        result.sweep = dict(self.sweep)
        return result

    def estimate_s(self) -> float:
        """About how long it takes on real frames."""
        round_s = sum(
            START_S + ramp_up_s(point.settings, scenario) + point.settings.estimate_s(scenario)
            for point, scenario in self.starts()
        )
        return self.settings.repeat * round_s

    def stored_settings(self) -> dict[str, JsonValue]:
        """These suffice to resume from any folder, and to notice that a file has changed since."""
        # Scripts may look for any test's flag in any run.
        stored = {name: info.default for name, info in fields_of(BUNDLED.values()).items()}
        stored |= self.settings.model_dump(mode="json")
        del stored["labels"]
        if self.settings.topology.lower() not in bundled_files("topologies"):
            stored["topology"] = str(find_file("topologies", self.settings.topology).resolve())
        stored["profile"] = absolute_profile(self.settings.profile)
        for key, model in zip(_CONTENTS, (self.topology, self.profile), strict=True):
            stored[key] = model.model_dump(mode="json", exclude_defaults=True)
        return stored


def in_turn(duts: list[Scenario], repeat: int) -> list[Scenario]:
    """The order of the DUTs flips with each round, so that a drift of the machine favours none."""
    return [replace(scenario, repeat=repeat) for scenario in (duts if repeat % 2 else duts[::-1])]


def plan_batch(
    flags: Mapping[str, object], profile: Profile | None = None, sweep: dict[str, str] | None = None
) -> Batch:
    """`flags` are those of `nodrop measure`, with `test`. `sweep` has the values of one point."""
    sweep = sweep or {}
    settings = parse_procedure(flags)
    topology = open_topology(settings.topology)
    keys = {k.removeprefix("profile."): v for k, v in sweep.items() if k.startswith("profile.")}
    profile = profile or load_profile(settings.profile, keys)
    if profile.transactions and settings.needs_frames:
        raise CannotRun(f"{settings.test} needs frames, and {profile.name!r} has transactions")
    duts = _label_apart(
        [_swept_dut(text, topology, sweep) for text in settings.duts or [default_dut(topology)]]
    )
    if settings.frame_sizes:
        check_takes_frame_size(profile)
    sizes = settings.sizes(profile) if profile.sized_stacks else settings.sizes(profile)[:1]
    tests = [
        [settings.scenario(topology, dut, profile, size, cores) for dut in duts]
        for size, cores in product(sizes, settings.cores)
    ]
    batch, keep_sessions = Batch(settings, topology, profile, tests, sweep), False
    for scenario in batch.scenarios:
        keep_sessions |= plan_sessions(settings, scenario) is not None
        if settings.needs_frames:
            need_returns(scenario, settings.test)
        check_streams(scenario)
        settings.check(scenario)
        if isinstance(settings, BedProcedure) and settings.perf:
            check_perf(scenario)
        if settings.capture:
            check_capture(scenario)
        if not scenario.topology.path()[0].has_nic:  # a NIC's speed is not known yet
            plan_loads(settings, scenario)
    if not keep_sessions and (settings.state or settings.ramp_up_load):
        flag = "--state" if settings.state else "--ramp-up-load"
        raise InputError(f"{flag}: it has no effect on a DUT that keeps no sessions")
    return batch


def _swept_dut(text: str, topology: Topology, sweep: dict[str, str]) -> DutSpec:
    """The DUT's label shows the options that are swept, even if it has a name."""
    if not (options := swept_dut_options(sweep)):
        return parse_dut(text, topology)
    dut = parse_dut(f"{text},{options}" if ":" in text else f"{text}:{options}", topology)
    return replace(dut, label=f"{dut.label}:{options}") if dut.options.name else dut


def _label_apart(duts: list[DutSpec]) -> list[DutSpec]:
    """A DUT may be given twice, to compare a build with itself."""
    labels = [dut.label for dut in duts]
    return [
        replace(dut, label=f"{dut.label} #{index + 1}") if dut.label in labels[:index] else dut
        for index, dut in enumerate(duts)
    ]


def _without_description(content: JsonValue) -> JsonValue:
    return {**content, "description": None} if isinstance(content, dict) else content


def replan_batch(stored: dict[str, JsonValue], sweep: dict[str, str] | None = None) -> Batch:
    flags = {key: value for key, value in stored.items() if key not in _CONTENTS}
    # A later release may have revised a bundled profile. The run ends as it began.
    content = stored.get("profile_content")
    as_stored = content and is_bundled(str(flags.get("profile")))
    batch = plan_batch(flags, Profile.model_validate(content) if as_stored else None, sweep)
    now = batch.stored_settings()
    for key in _CONTENTS:
        if _without_description(now[key]) != _without_description(stored.get(key)):
            what = key.removesuffix("_content")
            raise InputError(
                f"cannot resume: the {what} {now[what]} has changed since the run began"
            )
    return batch
