"""A result's latency, streams and measurements as tables of 80 columns."""

from collections.abc import Iterator, Sequence

from nodrop.cli.printing import print_table, print_wrapped
from nodrop_results import Result
from nodrop_results.collect import gather
from nodrop_results.histogram import in_bins
from nodrop_results.measurements import (
    arrange,
    column_names,
    count_checks,
    overall_verdict,
    verdict,
)
from nodrop_results.metrics import format_measurement
from nodrop_results.run import Latency, Measurement, StreamResult
from nodrop_results.streams import LATENCY_COLUMNS, format_loss, harm, latencies_us
from nodrop_results.wording import format_load, format_pps, joined, rate_unit, shorten

# A full mesh has hundreds of each. Reports show them all.
_MOST_DIRECTIONS = 4
_MOST_STREAMS, _WORST_STREAMS = 12, 4


def _format_us(time_us: float | None) -> str:
    return "-" if time_us is None else format(time_us, ".1f" if time_us < 100 else ".0f")


def print_latency(latencies: list[Latency]) -> None:
    shown = []
    for directions in gather(latencies, format_load).values():
        # A direction of which nothing returned counts as the slowest.
        ranked = sorted(directions, key=lambda each: (not each.count, each.mean_us or 0))
        shown += directions if len(directions) <= _MOST_DIRECTIONS else [ranked[0], ranked[-1]]
    print()
    headings = ("Latency, us", "direction", ">min", ">p50", ">p90", ">p99", ">p99.9", ">max")
    print_table(headings, map(_latency_row, shown))
    if idle := next((each for each in latencies if each.percent_of_pdr == 0), None):
        print(f"0% of PDR stands for the lightest load: {format_pps(idle.load_pps)}.")
    if len(shown) < len(latencies):
        print_wrapped("These are the fastest and the slowest direction. `nodrop report` has all.")


def _latency_row(latency: Latency) -> Sequence[str]:
    if not latency.count:
        return format_load(latency), latency.direction, "no data"
    percentiles_us = map(latency.percentiles_us.get, ("50", "90", "99", "99.9"))
    figures_us = (latency.min_us, *percentiles_us, latency.max_us)
    return format_load(latency), latency.direction, *map(_format_us, figures_us)


def print_streams(result: Result) -> None:
    """A later figure at which no stream came to harm is cut to one line."""
    by_figure = gather(result.streams, lambda stream: stream.at)
    counts: list[Sequence[str]] = []
    times: list[Sequence[str]] = []
    for at, streams in by_figure.items():
        rows = [_count_row(result, stream) for stream in _worst(streams)]
        unharmed = all(each.sent and not (harm(each) or each.flooded) for each in streams)
        if counts and len(streams) > 2 and unharmed:
            rows = [(f"all {len(streams)}", "", "", "0%")]
        counts += _headed(at, rows)
        if any(stream.latency for stream in streams):
            rows = [(each.name, *map(_format_us, latencies_us(each))) for each in _worst(streams)]
            times += _headed(at, rows)
    print()
    print_table(("Streams at", "stream", ">offered", ">received", ">loss"), counts)
    if times:
        print()
        print_table(("Delay, us, at", "stream", *(f">{name}" for name in LATENCY_COLUMNS)), times)
    if (most := max(map(len, by_figure.values()))) > _MOST_STREAMS:
        print_wrapped(f"These are the worst of {most} streams. `nodrop report` has all.")


def _count_row(result: Result, stream: StreamResult) -> Sequence[str]:
    rates_pps = (stream.offered_pps, stream.received_pps)
    flooded = f"{stream.flooded:,} flooded" if stream.flooded else ""
    rates = (format_pps(pps, unit=rate_unit(result)) for pps in rates_pps)
    return stream.name, *rates, joined(", ", format_loss(stream), flooded)


def _headed(heading: str, rows: list[Sequence[str]]) -> list[Sequence[str]]:
    return [(heading if number == 0 else "", *row) for number, row in enumerate(rows)]


def _worst(streams: list[StreamResult]) -> list[StreamResult]:
    if len(streams) <= _MOST_STREAMS:
        return streams
    ranked = sorted(
        streams, key=lambda each: (harm(each), latencies_us(each)[1] or 0), reverse=True
    )
    return ranked[:_WORST_STREAMS]


def print_measurements(measurements: list[Measurement]) -> None:
    for part in arrange(measurements):
        print()
        if isinstance(part, dict):
            names = column_names(part)
            rows = (_grid_row(subject, row, names) for subject, row in part.items())
            print_table(("", *(f">{name}" for name in names), ""), rows)
        else:
            lines = ((each.title, format_measurement(each), verdict([each])) for each in part)
            print_table(("Measured", ">result", ""), lines)


def print_histograms(result: Result) -> None:
    (first, *subjects), rows = in_bins(result.histograms)
    print()
    print_table((first, *(f">{subject}" for subject in subjects)), rows)


def _grid_row(subject: str, row: dict[str, Measurement], names: list[str]) -> Sequence[str]:
    cells = (shorten(format_measurement(row[name])) if name in row else "" for name in names)
    return subject, *cells, verdict(list(row.values()))


def explain_measurements(result: Result) -> Iterator[str]:
    measurements = result.measurements
    not_passed = (each for each in measurements if not each.passed)
    for (name, evidence), same in gather(not_passed, lambda m: (m.name, m.evidence)).items():
        if evidence:
            yield f"{joined(', ', name, '; '.join(each.subject for each in same))}: {evidence}"
    for each in measurements:
        if each.passed is False:
            required = each.required and f", where the requirement is {each.required}"
            yield f"Failed: {each.title}: {format_measurement(each)}{required}."
    if outcome := overall_verdict([result]):
        yield f"{outcome.capitalize()}: {count_checks(measurements)}."
