"""Which numbers of a result are compared and trended, and which of them belong together."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from nodrop_results.run import (
    BackToBack,
    LimitedBy,
    LossPoint,
    Rate,
    Result,
    Rfc2544,
    Soak,
    Throughput,
    Timing,
)
from nodrop_results.wording import (
    LIMITS,
    format_goal,
    format_load,
    format_mix,
    format_pps,
    format_ratio,
    format_us,
)

Limit: TypeAlias = LimitedBy | Literal["search"]
LIMIT_NAMES = dict[Limit, str]([*LIMITS.items(), ("search", "unfinished search")])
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

    @classmethod
    def of(cls, result: Result) -> "TestKey":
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
        )

    @property
    def title(self) -> str:
        size = self.frame_size + ("b" if self.frame_size.isdigit() else "")
        parts = (size, f"{self.cores}c", self.profile, self.test)
        return (self.name or "-".join(filter(None, parts))) + (" (quick)" if self.quick else "")

    @property
    def stem(self) -> str:
        """The name without its size and cores."""
        return re.sub(r"^.+?-\d+c-", "", self._replace(quick=False).title)

    @property
    def size_title(self) -> str:
        return f"{self.frame_size} B" if self.frame_size.isdigit() else self.frame_size

    @property
    def traffic(self) -> str:
        size = self.size_title + (f" ({self.frame_mix})" if "+" in self.frame_mix else "")
        parts = (self.profile, size, "one direction" if self.directions == 1 else "")
        return ", ".join(filter(None, parts))


class Metric(NamedTuple):
    name: str
    goal: str
    unit: str

    @property
    def sign(self) -> int:
        """1 where more is better, and -1 where less is."""
        return -1 if self.unit == TIME_UNIT else 1

    @property
    def kind(self) -> str:
        """One of KINDS."""
        return self.name.partition(" ")[0]

    @property
    def title(self) -> str:
        return self.name.upper() if self.name in ("ndr", "pdr", "mrr") else self.name

    def format(self, value: float | None, limit: Limit = "dut") -> str:
        if value is None:
            return "none"
        if self.unit == TIME_UNIT:
            floored = self.kind != "latency" and round(value) <= _LEAST_INTERRUPTION_US
            return "at most " * floored + format_us(value)
        rate = format_pps(value).replace("pps", self.unit)
        text = f"{value:,.0f} frames" if self.unit == "frames" else rate
        return "at least " * (limit != "dut") + text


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


def samples(result: Result) -> Iterator[tuple[Metric, Sample]]:
    """The result's numbers. One that failed or was cut short has none."""
    if result.fault or not result.finished:
        return
    for name, rate in result.rates.items():
        yield rate_metric(result, name), rate_sample(rate)
    for name, figure in result.figures.items():
        if figure.load_pps:  # else it was not even tried, as back-to-back on a virtual link
            yield FIGURE_METRICS[name], _repeated_sample(name, figure)
    if not result.rfc2544:
        yield from _latency_samples(result)
    elif result.rfc2544.loss:
        metric = rate_metric(result, "forwarded")._replace(goal="the highest load")
        yield metric, _overload_sample(result.rfc2544.loss[0])


def rfc_of(result: Result) -> Rfc2544:
    return result.rfc2544 or Rfc2544()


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
        # A share of a PDR that the tester capped is a lower load than the DUT's own PDR gives.
        pdr = result.pdr if directions[0].percent_of_pdr else None
        limit: Limit = "tester" if pdr and pdr.limited_by == "tester" else "dut"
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
    stopped_early = value and rate.limited_by == "dut" and not rate.regular
    width = rate.goal.width if rate.goal else 0.0
    return Sample(value, "search" if stopped_early else rate.limited_by, width)


def median_sample(repeats: list[Sample]) -> Sample:
    """The median, which is exact only if no sample at or below it could have been higher."""
    measured = sorted((each.value, each.limit) for each in repeats if each.value)
    if not measured:
        return repeats[0]
    middle = len(measured) // 2
    limits = [limit for _, limit in measured[: middle + 1] if limit != "dut"]
    value = (measured[middle][0] + measured[~middle][0]) / 2
    return Sample(value, limits[-1] if limits else "dut", repeats[0].resolution)


def _goal(result: Result, name: str) -> str:
    rate = getattr(result, name)
    if isinstance(rate, Throughput) and rate.goal:
        return format_goal(rate.goal)
    if isinstance(rate, Soak):
        return f"loss {format_ratio(rate.target_loss_ratio)}"
    if name == "forwarded" and rate and result.trials:
        return f"load {format_pps(result.trials[-1].load_pps)}"
    return ""
