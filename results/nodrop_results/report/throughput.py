"""Throughput against frame size, with the line rate."""

from collections.abc import Callable

from nodrop_results.pages import plot_text
from nodrop_results.report import plots
from nodrop_results.report.blocks import Figure, Plotly, Section
from nodrop_results.report.groups import Group, gather
from nodrop_results.run import layer1_bps

_Convert = Callable[[Group, float | None], float | None]


def section(groups: list[Group]) -> Section:
    families = gather(
        (group for group in groups if group.rates),
        lambda group: group.test._replace(name="", test="", frame_size="", frame_mix=""),
    )
    figures = []
    for family in families.values():
        family.sort(key=lambda group: group.results[0].mean_frame_size or 0)
        unit = next(iter(family[0].rates)).unit
        figures.append(_figure(family, "Rate", unit, lambda _, pps: pps))
        if any(group.mean_frame_size for group in family):
            figures.append(_figure(family, "Layer 1 bandwidth", "b/s", _bandwidth))
    lead = 'A hatched bar is an "at least": something other than the DUT limited it.'
    return Section("Throughput", lead, figures)


def _bandwidth(group: Group, pps: float | None) -> float | None:
    size = group.mean_frame_size
    return layer1_bps(pps, size) if pps and size else None


def _size(group: Group) -> str:
    return plot_text(group.test.size_title)


def _figure(family: list[Group], title: str, unit: str, convert: _Convert) -> Figure:
    lines = plots.lines_of(family)
    values = {
        line: [convert(group, group.median(line[1]).value) for group in members]
        for line, members in lines.items()
    }
    scale = plots.Scale.of((value for each in values.values() for value in each), unit)
    sizes = list(dict.fromkeys(map(_size, family)))
    data: list[Plotly] = []
    for number, ((name, metric), members) in enumerate(lines.items()):
        exact = [group.median(metric).limit == "dut" for group in members]
        data.append(
            {
                "type": "bar",
                "name": name,
                "x": [_size(group) for group in members],
                "y": scale(values[name, metric]),
                "text": ["" if each else "≥" for each in exact],
                "texttemplate": "%{text}%{y:.3~r}",
                "textposition": "outside" if len(sizes) * len(lines) <= 14 else "none",
                "textfont": {"size": 11},
                "constraintext": "none",
                "cliponaxis": False,
                "marker": {
                    "color": plots.colour(number),
                    "pattern": {"shape": ["" if each else "/" for each in exact], "solidity": 0.55},
                },
                "hovertemplate": f"%{{x}}: %{{text}}%{{y:.4~r}} {scale.unit}",
            }
        )
    # Test beds with different links each have a line rate of their own.
    capped = [group for group in family if group.line_rate_pps]
    for index, same_link in enumerate(gather(capped, _link_speed).values()):
        rates = {_size(group): convert(group, group.line_rate_pps) for group in same_link}
        nominal = same_link[0].results[0].line_rate_nominal
        trace = plots.line_rate_trace(list(rates), scale(rates.values()), nominal)
        data.append(trace | {"showlegend": not index})
    layout = {
        "xaxis": plots.axis("frame size", type="category", categoryarray=sizes),
        "yaxis": plots.axis(scale.unit, rangemode="tozero"),
        "showlegend": True,
        "bargap": 0.25 if len(sizes) > 1 else 0.5,
        "bargroupgap": 0.06,
    }
    detail = plots.describe(family, plots.format_cores(family[0].test.cores))
    return Figure(title, detail, data, layout)


def _link_speed(group: Group) -> str:
    return f"{_bandwidth(group, group.line_rate_pps) or 0:.3g}"
