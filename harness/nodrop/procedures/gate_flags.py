"""Everything that one `nodrop gate` is told. An alias is the flag's name."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.fields import FieldInfo

from nodrop.config.model import ErrorAt, Model
from nodrop.config.settings import Repeats, TrialSeconds, flag
from nodrop.config.units import LoadText, Ratio, names_among
from nodrop.errors import InputError, known_name
from nodrop.procedures.rates import MrrTest
from nodrop.procedures.table import BUNDLED, PROCEDURES, name_of_test

_MAX_TURNS = 200


class GateSettings(Model):
    baseline: Annotated[str, flag("DUT", "As --dut of `nodrop measure`.")]
    candidate: Annotated[str, flag("DUT", "The DUT that must not be worse.")]
    tolerance: Annotated[
        Ratio, Field(gt=0), flag("RATIO", "The drop to rule out. Default: 3%.")
    ] = 0.03
    time_limit_s: Annotated[
        TrialSeconds, flag("TIME", "End as undecided after this long. Default: 2min.", "time_limit")
    ] = 120
    procedure: Annotated[
        str | None, flag("TEST", "Judge goodput, http or the like, with that test's flags.", "test")
    ] = None
    load: Annotated[LoadText | None, flag("RATE", "Also judge latency, at this load.")] = None
    metrics: Annotated[
        list[str],
        names_among("metric", ("mrr", "latency")),
        flag("NAMES", "Judge only mrr, or only latency.", "metric"),
    ] = []
    percentile: Annotated[
        Literal["50", "99"],
        BeforeValidator(str),
        flag("50|99", "The percentile of latency to judge. Default: 50."),
    ] = "50"
    alternate: Annotated[bool, flag(None, "Never have both DUTs up at once.")] = False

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


class _Turns(MrrTest):
    """Each start of a gate is an MRR test. These of its flags mean something narrower there."""

    max_load: Annotated[LoadText | None, flag("RATE", "The load of MRR.")] = None
    duration_s: Annotated[
        TrialSeconds | None,
        flag(
            "TIME",
            "The length of a turn. Default: 0.05s, or 0.2s if the starts alternate.",
            "duration",
        ),
    ] = None
    trials: Annotated[
        Repeats | None, flag("N", "Turns in a start. Default: 20, or 8 if the starts alternate.")
    ] = None
    quick: Annotated[bool, flag(None, "Warm up more briefly.")] = False


_CHOSEN_BY_THE_GATE = {"test", "duts", "repeat", "precision", "time_limit_s", "perf", "capture"}
_OF_ANY_GATE = ("baseline", "candidate", "tolerance", "time_limit_s", "procedure")


def gate_test(given: object) -> str | None:
    """Returns the test that `--test` names, or None if the gate takes its own turns of MRR."""
    if given is None or (test := name_of_test(given)) == "mrr":
        return None
    if PROCEDURES[test].figures:
        able = ", ".join(name for name, kind in BUNDLED.items() if not kind.figures)
        raise InputError(f"--test: a gate cannot judge {test}; choose from: mrr, {able}")
    return test


def gate_fields(test: str | None) -> tuple[dict[str, FieldInfo], dict[str, FieldInfo]]:
    """Returns the fields of the gate itself, and then those of each start."""
    own = {k: f for k, f in GateSettings.model_fields.items() if not test or k in _OF_ANY_GATE}
    fields = (PROCEDURES[test] if test else _Turns).model_fields
    return own, {key: field for key, field in fields.items() if key not in _CHOSEN_BY_THE_GATE}


def parse_gate(given: Mapping[str, object]) -> tuple[GateSettings, dict[str, object]]:
    """Returns the gate's own settings, and the flags of each start."""
    test = gate_test(given.get("test"))
    own, others = ([f.alias or key for key, f in fields.items()] for fields in gate_fields(test))
    for name in given:
        known_name("flag of a gate", name, own + others)
    gate = GateSettings.from_flags(
        {key: given[key] for key in given if key in own} | {"test": test}
    )
    flags = {key: value for key, value in given.items() if key not in own and value is not None}
    flags |= {"test": test or "mrr", "dut": [gate.baseline, gate.candidate]}
    if test:
        return gate, {**PROCEDURES[test].gate_flags, **flags}
    if (_Turns.from_flags(flags).trials or 0) > _MAX_TURNS:
        raise InputError(f"--trials: a start has at most {_MAX_TURNS} turns; more starts tell more")
    return gate, flags
