"""What the figures share: colours, units and names."""

from collections.abc import Iterable
from typing import NamedTuple

from nodrop_results.metrics import Metric
from nodrop_results.pages import plot_text
from nodrop_results.report.blocks import Plotly
from nodrop_results.report.groups import Group

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#444444")
BLUE, AMBER, GREEN, RED = _COLOURS[:4]
GREY = "#7b8594"


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


class Scale(NamedTuple):
    divisor: float
    unit: str

    @classmethod
    def of(cls, rates: Iterable[float | None], unit: str = "pps") -> "Scale":
        top = max((rate or 0 for rate in rates), default=0)
        for divisor, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if top >= divisor:
                return cls(divisor, prefix + unit)
        return cls(1, unit)

    def __call__(self, rates: Iterable[float | None]) -> list[float | None]:
        return [rate and rate / self.divisor for rate in rates]


def axis(title: str, **more: object) -> Plotly:
    return {"title": {"text": title}, **more}


def line_rate_trace(x: list[object], y: list[float | None], nominal: bool) -> Plotly:
    return {
        "name": "nominal line rate" if nominal else "line rate",
        "x": x,
        "y": y,
        "mode": "lines+markers",
        "line": {"color": GREY, "dash": "dash", "width": 1},
        "marker": {"symbol": "line-ew-open", "size": 26, "line": {"width": 2}},
    }


Line = tuple[str, Metric]


def lines_of(groups: list[Group]) -> dict[Line, list[Group]]:
    """Split one figure's groups by DUT and metric, under names that say only what differs."""
    members = [(group, metric) for group in groups for metric in group.rates]
    details = [(group.variant, group.test.stem) for group, _ in members]
    several_duts = len({variant for variant, _ in details}) > 1
    lines: dict[Line, list[Group]] = {}
    for group, metric in members:
        stems = {stem for variant, stem in details if variant == group.variant}
        goals = {other.goal for _, other in members if other.name == metric.name}
        parts = (
            group.variant * several_duts,
            group.test.stem * (len(stems) > 1),
            metric.title,
            f"({metric.goal})" * (len(goals) > 1),
        )
        lines.setdefault((plot_text(" ".join(filter(None, parts))), metric), []).append(group)
    return lines


def describe(groups: list[Group], *more: str) -> str:
    """What all the groups of a figure have in common."""
    test = groups[0].test
    variants = {group.variant for group in groups}
    parts = (
        groups[0].variant * (len(variants) == 1),
        test.profile,
        *more,
        "one direction" * (test.directions == 1),
        "quick" * test.quick,
    )
    return " · ".join(filter(None, parts))


def format_cores(cores: int) -> str:
    return f"{cores} core{'s' * (cores != 1)}"
