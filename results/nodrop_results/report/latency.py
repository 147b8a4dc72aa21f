"""Latency by percentile, for each load and direction."""

import math
from collections import defaultdict
from collections.abc import Sequence

from nodrop_results.histogram import percentiles_us
from nodrop_results.pages import plot_text
from nodrop_results.report import plots
from nodrop_results.report.blocks import Cell, Figure, Plotly, Row, Section, Table
from nodrop_results.report.groups import Group
from nodrop_results.run import Latency
from nodrop_results.summary import typical
from nodrop_results.wording import format_load, format_pps

_TABLE_PERCENTILES = (50, 90, 99, 99.9)
_CURVE_PERCENTILES = [round(100 - 100 * 10 ** (-step / 8), 6) for step in range(49)]
_COLUMNS = ["Load", "Direction", "Frames", "Min", "Mean"]
_COLUMNS += [*(f"p{percentile}" for percentile in _TABLE_PERCENTILES), "Max"]

_Streams = dict[tuple[str, str], list[Latency]]
"""The starts of each load and direction."""


def section(groups: list[Group]) -> Section:
    lead = (
        "One way, in microseconds. Over several starts of the DUT, the mean and each percentile "
        "are those of a typical start. A percentile that too few frames support is left out."
    )
    made = Section("Latency", lead)
    for group in groups:
        if streams := _streams(group):
            if figure := _figure(group, streams):
                made.figures.append(figure)
            rows = [_row(*key, starts) for key, starts in streams.items()]
            title = f"{group.test.caption} · {group.variant}"
            made.tables.append(Table(_COLUMNS, rows, tuple(range(2, len(_COLUMNS))), title))
    return made


def _streams(group: Group) -> _Streams:
    streams = defaultdict(list)
    for result in group.results:
        for latency in result.latency:
            load = "throughput" if result.rfc2544 else format_load(latency)
            streams[load, latency.direction].append(latency)
    return streams


def _curve(starts: list[Latency], wanted: Sequence[float] = ()) -> dict[float, float]:
    curves = [curve for latency in starts if (curve := percentiles_us(latency, wanted))]
    shared = set.intersection(*map(set, curves)) if curves else set()
    return {key: typical(curve[key] for curve in curves) for key in sorted(shared)}


def _row(load: str, direction: str, starts: list[Latency]) -> Row:
    rate = format_pps(typical(latency.load_pps for latency in starts))
    head: list[Cell | str] = [load if load == rate else f"{load}, {rate}", direction]
    means = [each.mean_us for each in starts if each.mean_us is not None]
    if not means:
        return [*head, Cell("no data", tone="warn"), *[""] * (len(_COLUMNS) - 3)]
    curve = _curve(starts)
    figures = [
        min((each.min_us for each in starts if each.min_us is not None), default=None),
        typical(means),
        *map(curve.get, _TABLE_PERCENTILES),
        max((each.max_us for each in starts if each.max_us is not None), default=None),
    ]
    texts = ["" if us is None else f"{us:,.0f}" if us >= 1000 else f"{us:.4g}" for us in figures]
    return [*head, f"{sum(each.count for each in starts):,}", *texts]


def _nines(percentile: float) -> float:
    return -math.log10(1 - percentile / 100)


def _figure(group: Group, streams: _Streams) -> Figure | None:
    loads = list(dict.fromkeys(load for load, _ in streams))
    directions = list(dict.fromkeys(direction for _, direction in streams))
    data: list[Plotly] = []
    for (load, direction), starts in streams.items():
        curve = {key: us for key, us in _curve(starts, _CURVE_PERCENTILES).items() if key < 100}
        if not curve:
            continue
        reverse = direction != directions[0]
        data.append(
            {
                "name": load.removesuffix(" of PDR")
                if len(loads) > 1 and load != loads[-1]
                else load,
                "legendgroup": load,
                "showlegend": all(trace["legendgroup"] != load for trace in data),
                "x": [_nines(percentile) for percentile in curve],
                "y": list(curve.values()),
                "hovertext": [f"p{key:.7g}, {plot_text(direction)}" for key in curve],
                "hovertemplate": "%{y:.4~r} µs at %{hovertext}",
                "mode": "lines" if len(curve) > 8 else "lines+markers",
                "line": {
                    "color": plots.colour(loads.index(load)),
                    "dash": "dot" if reverse else "solid",
                    "width": 1.8,
                },
            }
        )
    if not data:
        return None
    ticks = (0, 50, 90, 99, 99.9, 99.99, 99.999, 99.9999)
    layout = {
        "xaxis": plots.axis(
            "percentile", tickvals=[_nines(tick) for tick in ticks], ticktext=list(map(str, ticks))
        ),
        "yaxis": plots.axis("µs", type="log", minorloglabels="complete", tickformat=",~r"),
        "showlegend": True,
    }
    styles = [f"{s}: {d}" for s, d in zip(("solid", "dotted"), directions, strict=False)]
    return Figure(group.test.caption, " · ".join([group.variant, *styles]), data, layout)
