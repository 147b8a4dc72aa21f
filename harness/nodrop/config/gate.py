"""Everything that one `nodrop gate` is told. An alias is the flag's name."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from nodrop.config.model import ErrorAt, Model, flag_error
from nodrop.config.settings import Settings, TrialSeconds, parse_settings
from nodrop.config.units import LoadText, Ratio, split_list
from nodrop.errors import InputError, unknown_name

_MAX_TURNS = 200
_METRICS = ("mrr", "latency")
# Those of `nodrop measure` that describe the test bed and the traffic.
_SHARED_FLAGS = (
    *("topology", "profile", "frame_size", "cores", "share_cores", "speed", "max_load", "drain"),
    *("duration", "trials", "quick", "state", "ramp_up_load", "label", "wait"),
)


def _parse_metrics(value: object) -> list[str]:
    names = [str(name).lower() for name in split_list(value)]
    for name in names:
        if name not in _METRICS:
            raise InputError(unknown_name("metric", name, _METRICS))
    return names


class GateSettings(Model):
    baseline: str
    candidate: str
    tolerance: Annotated[Ratio, Field(gt=0)] = 0.03
    time_limit_s: TrialSeconds = Field(120, alias="time_limit")
    load: LoadText | None = None
    metrics: Annotated[list[str], BeforeValidator(_parse_metrics)] = Field([], alias="metric")
    percentile: Annotated[Literal["50", "99"], BeforeValidator(str)] = "50"
    alternate: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if "latency" in self.metrics and not self.load:
            raise ErrorAt("latency needs a load, such as 1Mpps", ("load",))
        for name in ("load", "percentile"):
            if name in self.model_fields_set and getattr(self, name) and not self.has_latency:
                raise ErrorAt("it has no effect on a gate without latency", (name,))
        return self

    @property
    def has_mrr(self) -> bool:
        return not self.metrics or "mrr" in self.metrics

    @property
    def has_latency(self) -> bool:
        return bool(self.load) and (not self.metrics or "latency" in self.metrics)


def parse_gate(given: Mapping[str, object]) -> tuple[GateSettings, Settings]:
    """The gate's own settings, and those of each start: its trials are the turns."""
    own_flags = [field.alias or name for name, field in GateSettings.model_fields.items()]
    for name in given:
        if name not in (known := (*own_flags, *_SHARED_FLAGS)):
            raise InputError(unknown_name("flag of a gate", name, known))
    try:
        gate = GateSettings.model_validate({key: given[key] for key in own_flags if key in given})
    except ValidationError as error:
        raise flag_error(error) from error
    flags = {key: given[key] for key in _SHARED_FLAGS if given.get(key) is not None}
    flags |= {"test": "mrr", "dut": [gate.baseline, gate.candidate]}
    settings = parse_settings(flags)
    if settings.mrr_trials > _MAX_TURNS:
        raise InputError(f"--trials: a start has at most {_MAX_TURNS} turns; more starts tell more")
    return gate, settings
