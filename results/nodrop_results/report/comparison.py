"""A comparison as a page."""

from collections import Counter

from nodrop_results.comparison import Comparison
from nodrop_results.comparison import Row as Compared
from nodrop_results.metrics import Metric, format_change
from nodrop_results.report.blocks import Cell, Page, Row, Section, Table, Tone
from nodrop_results.verdict import CONFIDENCE, Side, Verdict

_TONES: dict[Verdict, Tone] = {
    "worse": "bad",
    "better": "good",
    "same": "",
    "inconclusive": "warn",
    "missing": "warn",
}


def comparison_page(comparison: Comparison) -> Page:
    counts = Counter(row.verdict for row in comparison.rows)
    subtitle = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _TONES if counts[verdict])
    lead = (
        f"Each figure is the geometric mean over the starts of a DUT. The intervals of all the "
        f"rates hold together with {CONFIDENCE:.0%} confidence, as do those of the latencies. "
        f"A change within {comparison.tolerance * 100:g}% does not matter."
    )
    several_duts = len({row.dut for row in comparison.rows}) > 1
    rows = [_row(row, several_duts) for row in comparison.rows]
    columns = ["Test", "Baseline", "Candidate", "Change", "Verdict"]
    sections = [Section("Changes", lead, tables=[Table(columns, rows, (1, 2, 3))])]
    if comparison.differences:
        table = Table(["", "Baseline", "Candidate"], [[*each] for each in comparison.differences])
        sections.append(Section("Differences of environment", "", tables=[table]))
    return Page("Comparison", subtitle, [], sections)


def _row(row: Compared, show_dut: bool) -> Row:
    judgement = row.judgement
    change = "" if judgement.change is None else format_change(judgement.change)
    return [
        Cell(row.test.title, " · ".join(filter(None, (row.metric.title, row.dut * show_dut)))),
        _side(row.metric, row.baseline),
        _side(row.metric, row.candidate),
        Cell(change, " to ".join(map(format_change, judgement.interval or ()))),
        Cell(row.verdict, judgement.note, _TONES[row.verdict]),
    ]


def _side(metric: Metric, side: Side) -> Cell:
    if not (count := len(side.samples)):
        return Cell("")
    return Cell(metric.format(side.value, side.limit), f"{count} start{'s' * (count > 1)}")
