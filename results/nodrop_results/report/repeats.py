"""Box plots over the starts of a DUT."""

from nodrop_results.report import plots
from nodrop_results.report.blocks import Figure, Section
from nodrop_results.report.groups import Group


def section(groups: list[Group]) -> Section:
    repeated = [group for group in groups if any(len(each) > 1 for each in group.rates.values())]
    lead = (
        "Each point is one start of the DUT. The box holds the middle half, and its line is the "
        "median. The axis does not begin at zero."
    )
    return Section("Repeats", lead, [_figure(plot) for plot in plots.plots_of(repeated, cores=0)])


def _figure(plot: plots.Plot) -> Figure:
    family = plot.groups
    rates = [rate for group in family for each in group.rates.values() for rate in each]
    scale = plots.Scale.of((rate.pps for rate in rates), plot.unit)
    data = []
    for name, colour, metric, members in plot.lines:
        points = [(group, rate) for group in members for rate in group.rates[metric] if rate.pps]
        capped = any(rate.limited_by != "dut" for _, rate in points)
        data.append(
            {
                "type": "box",
                "name": name + " (at least)" * capped,
                "x": [plots.format_cores(group.test.cores) for group, _ in points],
                "y": scale(rate.pps for _, rate in points),
                "boxpoints": "all",
                "pointpos": 0,
                "jitter": 0.4,
                "line": {"width": 1.3},
                "marker": {"color": colour, "size": 5},
                "yhoverformat": ".4~r",
            }
        )
    cores = [plots.format_cores(count) for count in sorted({g.test.cores for g in family})]
    layout = {
        "xaxis": {"categoryarray": cores},
        "yaxis": plots.axis(scale.unit),
        "boxmode": "group",
        "showlegend": True,
    }
    return Figure(plot.title(family[0].test.size_title), plots.describe(family), data, layout)
