"""Every rate with its limit and warnings, and the goals that it was searched for."""

from collections.abc import Iterator

from nodrop_results.metrics import LIMIT_NAMES, Metric, rate_sample
from nodrop_results.report.blocks import Cell, Note, Row, Section, Table, Tone
from nodrop_results.report.groups import Group
from nodrop_results.run import Rate, Soak, Throughput, layer1_bps
from nodrop_results.wording import format_ratio, is_rfc2544_throughput

_COLUMNS = ["Test", "Metric", "Rate", "Per direction", "Layer 1", "Limited by"]


def section(groups: list[Group]) -> Section:
    lead = (
        "A rate is the total over both directions, and the median where the DUT was started more "
        'than once. Unless the DUT was the limit, it is an "at least".'
    )
    tables = [Table(_COLUMNS, [row for group in groups for row in _rows(group)], (2, 3, 4))]
    if goals := list({tuple(row): row for row in _goal_rows(groups)}.values()):
        columns = ["Metric", "Search", "Loss ratio", "Exceed ratio", "Final trial", "Duration sum"]
        columns += ["Width", "Initial trial", "RFC 2544 throughput"]
        note = Note(
            "Goals as in RFC 9971. The rate is the conditional throughput at the relevant lower "
            "bound, and the width is (upper - lower) / upper.",
            "plain",
        )
        tables.append(Table(columns, [*goals, note], (2, 3, 4, 5, 6, 7), "Search goals"))
    return Section("Summary", lead, tables=tables)


def _rows(group: Group) -> Iterator[Row]:
    name: Cell | str = Cell(group.test.title, f"{group.variant} · {group.test.traffic}", "strong")
    for metric in group.rates:
        yield [name, *_rate_cells(group, metric)]
        name = ""
    if name:
        measured = any(result.latency for result in group.results)
        yield [name, "latency" if measured else "", "see below" if measured else "none", "", "", ""]
    yield from _notes(group)


def _rate_cells(group: Group, metric: Metric) -> list[Cell | str]:
    rates, (value, limit, _) = group.rates[metric], group.median(metric)
    ambiguous = sum(other.name == metric.name for other in group.rates) > 1
    shows_goal = ambiguous or not isinstance(rates[0], Throughput)
    title = Cell(metric.title, metric.goal * shows_goal)
    if value is None:
        return [title, Cell("none", tone="bad"), "", "", ""]
    share = ""
    if line_rate := group.line_rate_pps:
        nominal = "nominal " * group.results[0].line_rate_nominal
        share = f"{format_ratio(value / line_rate)} of {nominal}line rate"
    size = group.mean_frame_size
    evidence = next((rate.evidence for rate in rates if rate_sample(rate).limit == limit), "")
    tone: Tone = "warn" if limit in ("tester", "search") else ""
    return [
        title,
        Cell(metric.format(value, limit), _spread(metric, rates), "strong"),
        metric.format(value / group.test.directions),
        Cell(_format_bps(layer1_bps(value, size)) if size else "", share),
        Cell(LIMIT_NAMES[limit], evidence, tone),
    ]


def _spread(metric: Metric, rates: list[Rate]) -> str:
    if len(rates) > 1:
        values = [rate.pps for rate in rates if rate.pps]
        return f"{len(values)} starts: {_format_range(metric, min(values), max(values))}"
    rate = rates[0]
    if not isinstance(rate, Throughput | Soak) or not rate.lower_pps:
        return ""
    if not rate.upper_pps:
        return f"lower bound {metric.format(rate.lower_pps)}"
    chance = f"{rate.probability:.0%}:" if isinstance(rate, Soak) and rate.probability else "bounds"
    return f"{chance} {_format_range(metric, rate.lower_pps, rate.upper_pps)}"


def _format_range(metric: Metric, low: float, high: float) -> str:
    low_text, high_text = metric.format(low), metric.format(high)
    return f"{low_text.removesuffix(' ' + high_text.split()[-1])} to {high_text}"


def _format_bps(bps: float) -> str:
    return f"{bps / 1e9:.4g} Gb/s" if bps >= 1e9 else f"{bps / 1e6:.4g} Mb/s"


def _notes(group: Group) -> list[Note]:
    notes = []
    for result in group.results:
        start = f" in start {result.repeat}" * (len(group.results) > 1)
        if result.fault:
            kind = "The DUT crashed" if result.fault.dut_crashed else "Lab fault"
            notes.append(Note(f"{kind}{start}: {result.fault.message}", "bad"))
        elif not result.finished:
            notes.append(Note(f"Interrupted{start}, after {len(result.trials)} trials.", "bad"))
        notes += map(Note, result.warnings)
        if result.soak and not result.soak.model_fits and not result.soak.reason:
            notes.append(Note("soak: the loss model does not fit, so the interval may be wrong."))
    for metric, rates in group.rates.items():
        notes += [Note(f"{metric.title}: {rate.reason}") for rate in rates if rate.reason]
        limited = sum(rate.limited_by == "tester" for rate in rates)
        if 0 < limited < len(rates):
            text = f"the tester was the limit in {limited} of {len(rates)} starts"
            notes.append(Note(f"{metric.title}: {text}"))
    return list(dict.fromkeys(notes))


def _goal_rows(groups: list[Group]) -> Iterator[list[Cell | str]]:
    for group in groups:
        for metric, (rate, *_) in group.rates.items():
            if isinstance(rate, Throughput) and (goal := rate.goal):
                yield [
                    metric.title + " (quick)" * group.test.quick,
                    rate.search or "",
                    format_ratio(goal.loss_ratio),
                    format_ratio(goal.exceed_ratio),
                    f"{goal.final_trial_s:g} s",
                    f"{goal.duration_sum_s:g} s",
                    format_ratio(goal.width),
                    f"{goal.initial_trial_s:g} s" if goal.initial_trial_s else "",
                    "yes" if is_rfc2544_throughput(goal) else "no",
                ]
