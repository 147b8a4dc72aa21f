"""Everything that one `nodrop measure` is told. An alias is the flag's name."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from nodrop.config.model import ErrorAt, Model, OneOrMore, flag_error
from nodrop.config.profile import Profile
from nodrop.config.sizes import FrameSize, default_size, frame_sizes
from nodrop.config.units import LoadText, Ratio, Seconds, SpeedBps, parse_load, split_list
from nodrop.errors import InputError, unknown_name
from nodrop_search import GOAL_SETS, Goal

PDR_LOSS_RATIO = 0.005
SOAK_LOSS_RATIO = 1e-7
MIN_TRIAL_S = 0.01
MAX_BURST_S = 30  # RFC 9004
RFC2544_TESTS = ("throughput", "latency", "loss", "back-to-back", "recovery", "reset")
_RFC2544_SIZES = (64, 128, 256, 512, 1024, 1280, 1518)  # section 9.1


def _parse_labels(value: object) -> object:
    if not isinstance(value, list | tuple):
        return value
    labels = {}
    for label in value:
        key, equals, text = str(label).partition("=")
        if not equals or not key.strip():
            raise InputError(f"{label!r} is not key=value")
        labels[key.strip()] = text
    return labels


def _distinct(value: object) -> list[object]:
    items = list(dict.fromkeys(split_list(value)))
    if not items:
        raise InputError("give at least one value")
    return items


def _parse_tests(value: object) -> list[str]:
    names = [str(name).lower().replace("_", "-") for name in _distinct(value)]
    for name in names:
        if name not in RFC2544_TESTS:
            raise InputError(unknown_name("test", name, RFC2544_TESTS))
    return names


def standard_sizes(profile: Profile) -> list[int]:
    """Those of RFC 2544, with the smallest raised to what the profile's headers need."""
    return list(dict.fromkeys(max(size, default_size(profile)) for size in _RFC2544_SIZES))


Text = Annotated[str, BeforeValidator(str)]  # also takes a Path
TrialSeconds = Annotated[Seconds, Field(ge=MIN_TRIAL_S)]


class Settings(Model):
    test: Literal["ndrpdr", "mrr", "latency", "soak", "rfc2544", "reconf", "trial"]
    topology: Text = "local"
    duts: Annotated[list[str], OneOrMore] = Field([], alias="dut")
    profile: Text = "ip4"
    frame_sizes: Annotated[list[FrameSize], BeforeValidator(_distinct)] | None = Field(
        None, alias="frame_size"
    )
    cores: Annotated[list[Annotated[int, Field(ge=1, le=64)]], BeforeValidator(_distinct)] = [1]
    share_cores: bool = False
    repeat: Annotated[int, Field(ge=1, le=1000)] = 1
    precision: Annotated[Ratio, Field(ge=1e-4)] | None = None
    quick: bool = False
    labels: Annotated[dict[str, str], BeforeValidator(_parse_labels)] = Field({}, alias="label")
    wait_s: Seconds = Field(0, alias="wait")

    speed_bps: SpeedBps | None = Field(None, alias="speed")
    min_load: LoadText | None = None
    max_load: LoadText | None = None
    load: LoadText | None = None
    duration_s: TrialSeconds | None = Field(None, alias="duration")
    trials: Annotated[int, Field(ge=1, le=10_000)] | None = None
    drain_s: Annotated[Seconds, Field(le=600)] | None = Field(None, alias="drain")

    search: Literal["mlr", "binary"] = "mlr"
    goals: Annotated[str, BeforeValidator(lambda name: str(name).lower())] | None = None
    loss_ratio: Ratio | None = None
    exceed_ratio: Ratio | None = None
    final_trial_s: TrialSeconds | None = Field(None, alias="final_trial")
    initial_trial_s: TrialSeconds | None = Field(None, alias="initial_trial")
    duration_sum_s: TrialSeconds | None = Field(None, alias="duration_sum")
    width: Annotated[Ratio, Field(ge=1e-6)] | None = None
    loss_verification: Annotated[int, Field(ge=0, le=100)] = 0
    hint: LoadText | None = None
    time_limit_s: TrialSeconds | None = Field(None, alias="time_limit")

    tests: Annotated[list[str], BeforeValidator(_parse_tests)] | None = None
    max_burst_s: Annotated[TrialSeconds, Field(le=MAX_BURST_S)] | None = Field(
        None, alias="max_burst"
    )
    window_s: TrialSeconds | None = Field(None, alias="window")
    reset_command: str | None = None
    reconf_command: str | None = None

    state: Literal["ramp-up", "reset"] | None = None
    ramp_up_load: LoadText | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.goals and self.goals not in GOAL_SETS:
            raise ErrorAt(unknown_name("goal set", self.goals, GOAL_SETS), ("goals",))
        self._check_flags_apply()
        if self.test == "trial" and self.load is None:
            raise ErrorAt("a trial needs a load, such as 1Mpps", ("load",))
        if self.test == "soak" and self.loss_ratio == 0:
            raise ErrorAt("a soak needs a loss ratio above 0, such as 1e-7", ("loss_ratio",))
        if self.min_load and self.max_load:
            low, high = parse_load(self.min_load), parse_load(self.max_load)
            if low.unit == high.unit and low.amount > high.amount:
                raise ErrorAt(
                    f"{self.min_load} is above the maximum, {self.max_load}", ("min_load",)
                )
        if (self.initial_trial_s or 0) > self._base_goal().final_trial_s:
            raise ErrorAt("it must not be longer than the final trial", ("initial_trial",))
        return self

    def _check_flags_apply(self) -> None:
        """A flag that is silently ignored would give a number that is not the one asked for."""
        goal = {"search", "goals", "exceed_ratio", "final_trial_s", "initial_trial_s", "width"}
        goal |= {"duration_sum_s", "loss_ratio", "time_limit_s", "min_load", "max_load"}
        goal |= {"hint" if self.search == "mlr" else "loss_verification"}
        ndr_goal = goal - {"loss_ratio"}
        repeated = {"trials", "window_s"}
        rfc2544 = {"tests", "duration_s", "max_burst_s", "reset_command", "loss_verification"}
        applies = {
            "rfc2544": ndr_goal | repeated | rfc2544,
            "reconf": repeated | {"reconf_command"} | ({"load"} if self.load else ndr_goal),
            "ndrpdr": goal | {"trials"},
            "latency": {"duration_s"} | ({"load"} if self.load else goal),
            "mrr": {"max_load", "duration_s", "trials"},
            "soak": {"min_load", "max_load", "duration_s", "loss_ratio"},
            "trial": {"load", "duration_s"},
        }
        applies[self.test] |= {"time_limit_s"} if self.precision else set()
        optional = set().union(*applies.values(), {"hint", "loss_verification"}, goal)
        for name, field in type(self).model_fields.items():
            if name in optional - applies[self.test] and getattr(self, name) != field.default:
                raise ErrorAt(f"it has no effect on this {self.test} test", (field.alias or name,))

    def _base_goal(self) -> Goal:
        goal = GOAL_SETS[self.goals or ("rfc2544" if self.test == "rfc2544" else "csit-2026")][0]
        if self.quick:
            trials = min(5, goal.duration_sum_s / goal.final_trial_s)
            trial_s = 1 / trials
            goal = Goal(0, goal.exceed_ratio, trial_s, 1, width=0.02)
        names = ("exceed_ratio", "final_trial_s", "duration_sum_s", "width")
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return replace(goal, **given)

    def search_goals(self) -> tuple[Goal, Goal]:
        """The goals for NDR and PDR."""
        ndr = replace(self._base_goal(), initial_trial_s=self.initial_trial_s)
        return ndr, replace(
            ndr, loss_ratio=PDR_LOSS_RATIO if self.loss_ratio is None else self.loss_ratio
        )

    @property
    def trial_s(self) -> float:
        """Of MRR, and of a single trial."""
        return self.duration_s or (0.2 if self.quick else 1)

    @property
    def flat_out_trial_s(self) -> float:
        """Of trials at the maximum load. In some tests, `duration_s` is that of other trials."""
        return (0.2 if self.quick else 1) if self.test in ("latency", "soak") else self.trial_s

    @property
    def mrr_trials(self) -> int:
        return self.trials or (5 if self.quick else 10)

    @property
    def latency_trial_s(self) -> float:
        return self.duration_s or (0.5 if self.quick else 5)

    @property
    def soak_s(self) -> float:
        return self.duration_s or (20 if self.quick else 1800)

    def sizes(self, profile: Profile) -> list[int | str]:
        if self.frame_sizes:
            return self.frame_sizes
        standard = standard_sizes(profile)
        return [*standard] if self.test == "rfc2544" and self.tests != ["reset"] else [standard[0]]

    def rfc2544_tests(self, frame_size: int | str, profile: Profile) -> set[str]:
        """A reset is measured with the smallest frames only (RFC 2544 section 26.6)."""
        smallest = min(self.sizes(profile), key=lambda size: fmean(frame_sizes(size, profile)))
        return set(self.tests or RFC2544_TESTS) - ({"reset"} if frame_size != smallest else set())


def parse_settings(given: Mapping[str, object]) -> Settings:
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise flag_error(error) from error
