"""Which numbers of a result are compared and trended, and which of them belong together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from nodrop_results.conditions import conditions, profile_digest
from nodrop_results.run import (
    BackToBack,
    LimitedBy,
    LossPoint,
    Measurement,
    Rate,
    Result,
    Rfc2544,
    Run,
    Soak,
    Throughput,
    Timing,
)
from nodrop_results.sweep import as_measured
from nodrop_results.wording import (
    LIMITS,
    MOST_SIZES,
    format_bps,
    format_goal,
    format_load,
    format_mix,
    format_pps,
    format_ratio,
    format_us,
)

Limit: TypeAlias = LimitedBy | Literal["search"]
LIMIT_NAMES = dict[Limit, str]([*LIMITS.items(), ("search", "unfinished search")])
BLIND_LIMITS: frozenset[Limit] = frozenset(("tester", "search"))
"""These hide what the DUT can do. The others are bounds that the user chose."""
TIME_UNIT = "us"
KINDS = (
    "ndr",
    "pdr",
    "mrr",
    "throughput",
    "soak",
    "forwarded",
    "latency",
    "back-to-back",
    "recovery",
    "reset",
    "blocked",
)
TOLERANCE = 0.01
"""The least relative change that matters, unless the user names another."""
_PERCENTILES = ("50", "99")
# An interruption may take no time at all, and no ratio can be taken of that. Any that is shorter
# than this counts as this, so that a frame or two more is not a change of 200%.
_LEAST_INTERRUPTION_US = 100.0
_INTERRUPTIONS = ("recovery", "reset", "blocked")
_COARSEST_RESOLUTION = 0.2


class TestKey(NamedTuple):
    """Everything but the DUT and the test bed that makes two results the same test."""

    name: str
    test: str
    profile: str
    frame_size: str
    frame_mix: str
    cores: int
    directions: int
    unit: str
    quick: bool
    conditions: str = ""
    """The flags that change what its figures mean."""
    profile_digest: str = ""
    """Of the profile's content."""

    @classmethod
    def of(cls, result: Result, run: Run | None = None) -> "TestKey":
        """Without the run, it can name the test but not tell it from all others."""
        return cls(
            result.name,
            result.test,
            result.profile,
            str(result.frame_size),
            format_mix(result.frame_mix),
            result.cores,
            result.directions,
            result.unit,
            result.quick,
            conditions(run, result) if run else "",
            profile_digest(as_measured(run, result)) if run else "",
        )

    @property
    def title(self) -> str:
        size = self.frame_size + ("b" if self.frame_size.isdigit() else "")
        parts = (size, f"{self.cores}c", self.profile, self.test)
        return (self.name or "-".join(filter(None, parts))) + (" (quick)" if self.quick else "")

    @property
    def caption(self) -> str:
        """The title, with what else sets the test apart."""
        return f"{self.title} [{self.conditions}]" if self.conditions else self.title

    @property
    def stem(self) -> str:
        """The name without its size and cores."""
        return re.sub(r"^.+?-\d+c-", "", self._replace(quick=False).title)

    @property
    def size_title(self) -> str:
        return f"{self.frame_size} B" if self.frame_size.isdigit() else self.frame_size

    @property
    def traffic(self) -> str:
        sizes = self.frame_mix.count("+") + 1
        mix = self.frame_mix if sizes <= MOST_SIZES else f"{sizes:,} sizes"
        size = f"{self.size_title} ({mix})" if sizes > 1 else self.size_title
        parts = (self.profile, size, "one direction" if self.directions == 1 else "")
        return ", ".join(filter(None, (*parts, self.conditions)))


def tell_profiles_apart(tests: Iterable[TestKey]) -> dict[TestKey, TestKey]:
    """For display: where two profiles have one name, each test's conditions say which it had."""
    tests = list(tests)
    contents = Counter(name for name, _ in {(test.profile, test.profile_digest) for test in tests})
    shown = {test: test for test in tests}
    for test in shown:
        if contents[test.profile] > 1:
            parts = (test.conditions, f"{test.profile} #{test.profile_digest or 'unknown'}")
            shown[test] = test._replace(conditions=", ".join(filter(None, parts)))
    return shown


class Metric(NamedTuple):
    name: str
    goal: str
    unit: str
    is_cost: bool = False
    """Less of it is better, although it is not a time."""

    @property
    def sign(self) -> int:
        """1 where more is better, and -1 where less is."""
        return -1 if self.is_cost or self.unit == TIME_UNIT else 1

    @property
    def kind(self) -> str:
        """One of KINDS, or the first word of a measurement's name."""
        return self.name.partition(" ")[0].removesuffix(",")

    @property
    def title(self) -> str:
        return self.name.upper() if self.name in ("ndr", "pdr", "mrr") else self.name

    def format(self, value: float | None, limit: Limit = "dut", uncertainty: float = 0) -> str:
        if value is None:
            return "none"
        if self.kind in _INTERRUPTIONS and self.unit == TIME_UNIT:
            is_floor = round(value) <= _LEAST_INTERRUPTION_US
            return f"at most {format_us(_LEAST_INTERRUPTION_US)}" if is_floor else format_us(value)
        if limit == "dut" or self.sign < 0:
            return self._with_unit(value, uncertainty)
        return f"at least {self._with_unit(value, 0)}"

    def _with_unit(self, value: float, uncertainty: float) -> str:
        if self.unit in ("pps", "tps"):
            return format_pps(value, uncertainty, self.unit)
        own = {TIME_UNIT: format_us, "bit/s": format_bps, "ratio": format_ratio}
        if self.unit in own:
            return own[self.unit](value)
        is_count = self.unit == "frames" or value >= 1000
        return f"{value:,.0f} {self.unit}" if is_count else f"{value:.4g} {self.unit}"

    def format_range(self, low: float, high: float, uncertainty: float = 0) -> str:
        low_text, high_text = (self.format(end, "dut", uncertainty) for end in (low, high))
        if not low:
            return f"0 to {high_text}"
        return f"{low_text.removesuffix(' ' + high_text.split()[-1])} to {high_text}"


WHOLE_TEST = Metric("", "", "pps")
"""Stands in where a result failed, and so has no numbers."""

FIGURE_METRICS = {
    "latency": Metric("latency at throughput", "", TIME_UNIT),
    "back_to_back": Metric("back-to-back", "", "frames"),
    "recovery": Metric("recovery time", "", TIME_UNIT),
    "reset": Metric("reset time", "", TIME_UNIT),
    "blocked": Metric("blocked time", "", TIME_UNIT),
}
"""By their keys in `Result.figures`."""


class Sample(NamedTuple):
    """One number from one start of a DUT. Unless the DUT is its limit, the truth may be higher."""

    value: float | None
    limit: Limit
    resolution: float = 0.0
    """The relative step between the values that the procedure can give."""
    min_load_pps: float = 0.0
    """The lowest load that its search could try."""
    uncertainty: float = 0.0
    """As a share of the value, by the start's own evidence. It only decides the digits shown."""


def samples(result: Result) -> Iterator[tuple[Metric, Sample]]:
    """The result's numbers. One that failed or was cut short has none."""
    if result.fault or not result.finished:
        return
    for name, rate in result.rates.items():
        sample = rate_sample(rate)._replace(
            min_load_pps=result.min_load_pps or 0.0, uncertainty=rate.uncertainty or 0.0
        )
        yield rate_metric(result, name), sample
    for name, figure in result.figures.items():
        if figure.load_pps:  # else it was not even tried, as back-to-back on a virtual link
            sample = _repeated_sample(name, figure)
            yield figure_metric(result, name), sample._replace(limit=figure_limit(result, name))
    for each in result.measurements:
        metric = measurement_metric(each)
        # A summary works on logarithms, where 0 stands for a failure. A cost of 0 is none.
        if not each.detail and (each.value != 0 or metric.sign > 0):
            value = each.value if each.value and each.value > 0 else None
            yield metric, Sample(value, each.limited_by, each.resolution)
    if not result.rfc2544:
        yield from _latency_samples(result)
    elif result.rfc2544.loss:
        metric = rate_metric(result, "forwarded")._replace(goal="the highest load")
        yield metric, _overload_sample(result.rfc2544.loss[0])


def measurement_metric(measurement: Measurement) -> Metric:
    return Metric(measurement.title, measurement.goal, measurement.unit, measurement.less_is_better)


def format_measurement(measurement: Measurement) -> str:
    return measurement_metric(measurement).format(measurement.value, measurement.limited_by)


def rfc_of(result: Result) -> Rfc2544:
    return result.rfc2544 or Rfc2544()


def figure_metric(result: Result, name: str) -> Metric:
    """Such a figure rests on the throughput, and so on the goal of its search."""
    return FIGURE_METRICS[name]._replace(goal=_goal(result, "ndr"))


def figure_limit(result: Result, name: str) -> Limit:
    """A time that is measured at the throughput shares its limit. A burst has its own."""
    figure = result.figures[name]
    if isinstance(figure, Timing) and result.ndr and rate_sample(result.ndr).limit == "search":
        return "search"
    return _repeated_sample(name, figure).limit


def _repeated_sample(name: str, figure: Timing | BackToBack) -> Sample:
    value: float | None = None
    if isinstance(figure, BackToBack):
        value, step = figure.mean_frames, float(figure.step_frames or 0)
    elif figure.mean_s is not None:
        least = 0.001 if name == "latency" else _LEAST_INTERRUPTION_US
        value, step = max(figure.mean_s * 1e6, least), (figure.resolution_s or 0) * 1e6
    if not value:
        return Sample(None, "search")
    return Sample(value, figure.limited_by, min(step / value, _COARSEST_RESOLUTION))


def _overload_sample(point: LossPoint) -> Sample:
    """The top of the loss curve, as the forwarding rate at the highest load (RFC 2285)."""
    limit: Limit = point.limited_by
    if not point.loss_ratio:
        limit = "line_rate" if round(point.percent_of_line_rate or 0) == 100 else "tester"
    return Sample(point.offered_pps * (1 - point.loss_ratio) or None, limit)


def _latency_samples(result: Result) -> Iterator[tuple[Metric, Sample]]:
    """Of the slower direction."""
    by_load = defaultdict(list)
    for latency in result.latency:
        by_load[format_load(latency)].append(latency)
    for load, directions in by_load.items():
        # A share of a PDR that is only a lower bound is a lower load than the DUT's own PDR gives.
        pdr = result.pdr if directions[0].percent_of_pdr else None
        limit = rate_sample(pdr).limit if pdr else "dut"
        limit = limit if limit in BLIND_LIMITS else "dut"
        goal = _goal(result, "pdr") if pdr else ""
        figures = {
            f"p{key}": [each.percentiles_us.get(key) for each in directions] for key in _PERCENTILES
        }
        if not any(figures["p50"]):
            figures["mean"] = [each.mean_us for each in directions]
        for figure, values in figures.items():
            if worse := max(value or 0.0 for value in values):
                metric = Metric(f"latency {figure} at {load}", goal, TIME_UNIT)
                yield metric, Sample(worse, limit)


def rate_metric(result: Result, name: str) -> Metric:
    title = "throughput" if (result.test, name) == ("rfc2544", "ndr") else name
    return Metric(title, _goal(result, name), "pps" if result.unit == "frames" else "tps")


def rate_sample(rate: Rate) -> Sample:
    value = rate.pps if rate.pps and rate.pps > 0 else None
    if not isinstance(rate, Throughput):
        return Sample(value, rate.limited_by)
    # A search that the time limit ended is stored as limited by the maximum load, with a reason.
    cut_off = "time limit" in (rate.reason or "")
    is_open = not (rate.regular or rate.estimated)
    stopped_early = cut_off or (value and rate.limited_by == "dut" and is_open)
    width = rate.goal.width if rate.goal else 0.0
    return Sample(value, "search" if stopped_early else rate.limited_by, width)


def _goal(result: Result, name: str) -> str:
    rate = getattr(result, name)
    if isinstance(rate, Throughput) and rate.goal:
        return format_goal(rate.goal)
    if isinstance(rate, Soak):
        return f"loss {format_ratio(rate.target_loss_ratio)}"
    if name == "forwarded" and rate and result.trials:
        return f"load {format_pps(result.forwarded_trial.load_pps)}"
    return ""
