"""Loss against load, and the path that the search took."""

import math

from nodrop_results.collect import gather
from nodrop_results.pages import plot_text
from nodrop_results.report import plots
from nodrop_results.report.blocks import Figure, Plotly, Section
from nodrop_results.report.groups import Group
from nodrop_results.run import Result, Trial
from nodrop_results.wording import format_pps, format_ratio

_MARKERS: dict[str, Plotly] = {
    "no loss": {"color": plots.GREEN, "symbol": "circle"},
    "loss": {"color": plots.RED, "symbol": "diamond"},
    "void": {"color": plots.GREY, "symbol": "x"},
}

_Numbered = list[tuple[int, Trial]]


def section(groups: list[Group]) -> Section:
    figures = []
    for group in groups:
        if result := next((each for each in group.results if len(_searched(each)) > 1), None):
            detail = group.variant + f" · start {result.repeat}" * (len(group.results) > 1)
            for title, (data, layout) in (
                ("Loss against load", _loss_plot(result)),
                ("The search's path", _path_plot(result)),
            ):
                layout["showlegend"] = True
                figures.append(Figure(title, f"{group.test.title} · {detail}", data, layout))
    lead = (
        "Each point is one trial, at the load that the tester really offered. The grey line joins "
        "them in the order in which they ran. No result rests on a void trial."
    )
    return Section("Searches", lead, figures)


def _searched(result: Result) -> _Numbered:
    return list(enumerate((trial for trial in result.trials if trial.purpose == "search"), 1))


def _load(trial: Trial) -> float:
    return trial.load_pps if trial.offered_pps is None else trial.offered_pps


def _hover(number: int, trial: Trial) -> str:
    lines = [
        f"trial {number}: {format_pps(_load(trial))} for {trial.duration_s:g} s",
        f"lost {trial.lost:,} of {trial.sent:,} ({format_ratio(trial.loss_ratio)})",
        f"void: {trial.void}" if trial.void else "",
    ]
    return "<br>".join(plot_text(line) for line in lines if line)


def _traces(trials: _Numbered, x: list[float | None], y: list[float | None]) -> list[Plotly]:
    path = {"color": "#c3cad3", "width": 1}
    traces: list[Plotly] = [
        {"x": x, "y": y, "mode": "lines", "line": path, "showlegend": False, "hoverinfo": "skip"}
    ]
    kinds = gather(trials, lambda t: "void" if t[1].void else "loss" if t[1].lost else "no loss")
    return traces + [
        {
            "name": kind,
            "x": [x[number - 1] for number, _ in kinds[kind]],
            "y": [y[number - 1] for number, _ in kinds[kind]],
            "hovertext": [_hover(*each) for each in kinds[kind]],
            "hoverinfo": "text",
            "mode": "markers",
            "marker": marker | {"size": 7, "opacity": 0.8},
        }
        for kind, marker in _MARKERS.items()
        if kind in kinds
    ]


def _result_lines(result: Result, scale: plots.Scale, along: str) -> list[Plotly]:
    """Each rate found, as a line across the plot."""
    across = "y" if along == "x" else "x"
    return [
        {
            "type": "line",
            "name": name.upper() if name != "soak" else name,
            "showlegend": True,
            "layer": "below",
            f"{along}0": rate.pps / scale.divisor,
            f"{along}1": rate.pps / scale.divisor,
            f"{across}ref": "paper",
            f"{across}0": 0,
            f"{across}1": 1,
            "line": {"color": plots.colour(number), "width": 1.5, "dash": "dash"},
        }
        for number, (name, rate) in enumerate(result.rates.items())
        if rate.pps
    ]


def _loads(result: Result) -> tuple[_Numbered, plots.Scale, list[float | None]]:
    trials = _searched(result)
    loads = [_load(trial) for _, trial in trials]
    scale = plots.Scale.of(loads, "pps" if result.unit == "frames" else "tps")
    return trials, scale, scale(loads)


def _loss_plot(result: Result) -> tuple[list[Plotly], Plotly]:
    trials, scale, loads = _loads(result)
    ratios = [trial.loss_ratio for _, trial in trials]
    # A log axis has no zero, so lossless trials get a row of their own below the least loss.
    lowest = math.floor(math.log10(min([ratio for ratio in ratios if ratio > 0] + [1e-3])))
    zero = lowest - 1
    heights: list[float | None] = [math.log10(ratio) if ratio > 0 else zero for ratio in ratios]
    powers = range(lowest, 1)
    labels = [f"{10.0**power * 100:g}%" if power >= -4 else f"1e{power}" for power in powers]
    layout = {
        "xaxis": plots.axis(f"load, {scale.unit}"),
        "yaxis": plots.axis(
            "loss ratio", tickvals=[zero, *powers], ticktext=["0", *labels], range=[zero - 0.4, 0.2]
        ),
        "shapes": _result_lines(result, scale, "x"),
    }
    return _traces(trials, loads, heights), layout


def _path_plot(result: Result) -> tuple[list[Plotly], Plotly]:
    trials, scale, loads = _loads(result)
    layout = {
        "xaxis": plots.axis("trial", tickformat="d", **({"dtick": 1} if len(trials) < 12 else {})),
        "yaxis": plots.axis(f"load, {scale.unit}"),
        "shapes": _result_lines(result, scale, "y"),
    }
    return _traces(trials, [number for number, _ in trials], loads), layout
