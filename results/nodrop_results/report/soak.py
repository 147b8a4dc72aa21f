"""How a soak's estimate settled."""

from nodrop_results.report import plots
from nodrop_results.report.blocks import Figure, Plotly, Section
from nodrop_results.report.groups import Group
from nodrop_results.run import Soak
from nodrop_results.wording import format_ratio


def section(groups: list[Group]) -> Section:
    figures = []
    for group in groups:
        soaks = [
            (each.repeat, each.soak) for each in group.results if each.soak and each.soak.steps
        ]
        if soaks:
            figures.append(_figure(group, soaks))
    lead = (
        "The estimate of the load that gives the target loss ratio, and its interval, after each "
        "trial. The axis is fitted to the later trials, so the first may run off it."
    )
    return Section("Soak", lead, figures)


def _figure(group: Group, soaks: list[tuple[int, Soak]]) -> Figure:
    later = [step for _, soak in soaks for step in soak.steps[len(soak.steps) // 4 :]]
    low, high = min(step.lower_pps for step in later), max(step.upper_pps for step in later)
    margin = max(high - low, high / 1000) / 2
    scale = plots.Scale.of([high], next(iter(group.rates)).unit)
    data: list[Plotly] = []
    for number, (repeat, soak) in enumerate(soaks):
        times = [step.elapsed_s for step in soak.steps]
        outline = [step.upper_pps for step in soak.steps]
        outline += [step.lower_pps for step in reversed(soak.steps)]
        chance = f"{soak.probability:.0%} " if soak.probability else ""
        data += [
            {
                "name": f"{chance}interval",
                "showlegend": not number,
                "x": times + times[::-1],
                "y": scale(outline),
                "mode": "none",
                "fill": "toself",
                "fillcolor": plots.colour(number) + "30",
                "hoverinfo": "skip",
            },
            {
                "name": ("estimate" if len(soaks) == 1 else f"start {repeat}")
                + " (the model does not fit)" * (not soak.model_fits),
                "x": times,
                "y": scale(step.estimate_pps for step in soak.steps),
                "mode": "lines",
                "line": {"color": plots.colour(number), "width": 2},
                "yhoverformat": ".5~r",
            },
        ]
    layout = {
        "xaxis": plots.axis("time, s", rangemode="tozero"),
        "yaxis": plots.axis(scale.unit, range=scale([max(0, low - margin), high + margin])),
    }
    detail = f"{group.variant} · loss ratio {format_ratio(soaks[0][1].target_loss_ratio)}"
    return Figure(group.test.caption, detail, data, layout)
