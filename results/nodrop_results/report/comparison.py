"""A comparison as a page, or as records for scripts and spreadsheets."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path

from nodrop_results.comparison import Comparison, Side
from nodrop_results.comparison import Row as Compared
from nodrop_results.facts import test_bed_title
from nodrop_results.files import write_text
from nodrop_results.metrics import Metric
from nodrop_results.pages import render
from nodrop_results.report import file_format
from nodrop_results.report.blocks import Cell, Page, Row, Section, Table, Tone
from nodrop_results.report.markdown import to_markdown
from nodrop_results.run import Program
from nodrop_results.spreadsheet import to_csv
from nodrop_results.summary import CONFIDENCE, Summary
from nodrop_results.verdict import Conclusion, Judgement
from nodrop_results.wording import counted, joined, listed

_TONES: dict[Conclusion, Tone] = {
    "worse": "bad",
    "inconclusive": "warn",
    "missing": "warn",
    "better": "good",
    "same": "",
}
"""In the order in which a page shows them."""


def write_comparison(comparison: Comparison, file: Path, skipped: Sequence[str] = ()) -> None:
    """Write HTML, Markdown or CSV, as the file's ending says."""
    match file_format(file):
        case ".csv":
            records = comparison_records(comparison)
            write_text(file, [to_csv(list(records[0]), records)])
        case ".md":
            write_text(file, [to_markdown(_page(comparison, skipped))])
        case _:
            page = _page(comparison, skipped)
            write_text(file, render("comparison.html", title=page.title, page=page))


def count_verdicts(comparison: Comparison) -> str:
    order: list[Conclusion] = ["worse", "better", "same", "inconclusive", "missing"]
    counts = Counter(row.verdict for row in comparison.rows)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in order if counts[verdict])


def comparison_records(comparison: Comparison) -> list[dict[str, object]]:
    return [_record(row) for row in comparison.rows]


def comparison_document(comparison: Comparison, skipped: Sequence[str] = ()) -> dict[str, object]:
    """What `--json` prints."""
    return {
        "outcome": comparison.outcome,
        "tolerance": comparison.tolerance,
        "tests": comparison_records(comparison),
        "differences": [each._asdict() for each in comparison.differences],
        "skipped": list(skipped),
    }


def _record(row: Compared) -> dict[str, object]:
    low, high = row.judgement.interval or (None, None)
    record: dict[str, object] = {
        "test": row.test.title,
        "dut": row.dut,
        "metric": row.metric.name,
        "unit": row.metric.unit,
        "verdict": row.verdict,
        "change": row.judgement.change,
        "change_low": low,
        "change_high": high,
    }
    for name, side in (("baseline", row.baseline), ("candidate", row.candidate)):
        record[name] = side.value
        record[f"{name}_starts"] = side.starts
        record[f"{name}_limited_by"] = side.limit if side.samples else None
    record |= {"note": row.judgement.note, "undecided": row.undecided}
    record["conditions"] = row.test.conditions
    for name, side in (("baseline", row.baseline), ("candidate", row.candidate)):
        record[f"{name}_low"], record[f"{name}_high"] = side.interval
        record[f"{name}_failed_starts"] = side.failed_starts
    return record


def _page(comparison: Comparison, skipped: Sequence[str]) -> Page:
    lead = (
        f"The worst come first. Each figure is that of a typical start of a DUT. With "
        f"{CONFIDENCE:.0%} confidence, every rate's true change lies in its interval. The same "
        f"goes for the times. "
        f"A change within {comparison.tolerance * 100:g}% does not matter."
    )
    several_duts = len({row.dut for row in comparison.rows}) > 1
    ranked = sorted(comparison.rows, key=_rank)
    rows = [_row(row, several_duts, comparison.tolerance) for row in ranked]
    columns = ["Test", "Baseline", "Candidate", "Change", "Verdict"]
    sections = [Section("Changes", lead, tables=[Table(columns, rows, (1, 2, 3), browsable=True)])]
    if comparison.sides:
        sections.insert(0, Section("What was compared", "", tables=[_sides_table(comparison)]))
    if comparison.differences:
        table = Table(["", "Baseline", "Candidate"], [[*each] for each in comparison.differences])
        sections.append(Section("Differences of environment", "", tables=[table]))
    notices = [f"Skipped: {each}" for each in skipped]
    notices += [
        f"The {name} is simulated: its results come from a model, and no frame was sent."
        for name, side in zip(("baseline", "candidate"), comparison.sides, strict=False)
        if any(run.environment.simulated for run in side.runs)
    ]
    return Page("Comparison", count_verdicts(comparison), notices, sections, _opening(comparison))


def _rank(row: Compared) -> tuple[int, float]:
    """By verdict, and then by how much worse. A crash has no change, and is the worst of all."""
    change = row.judgement.change
    return list(_TONES).index(
        row.verdict
    ), -math.inf if change is None else change * row.metric.sign


def _opening(comparison: Comparison) -> str:
    rows = comparison.rows
    of_all = f"of {counted(len(rows), 'figure')}"
    if worse := sorted((row for row in rows if row.verdict == "worse"), key=_rank):
        first = worse[0]
        name = joined(" of ", first.metric.title, first.test.caption)
        change = first.judgement.change_text or first.judgement.note
        if len(rows) == 1:
            return f"The candidate is worse than the baseline in {name}: {change}."
        return (
            f"The candidate is worse than the baseline in {len(worse)} {of_all}. "
            f"The worst is {name}: {change}."
        )
    if undecided := sum(row.undecided for row in rows):
        return (
            f"The candidate is not shown to be worse than the baseline, but for {undecided} "
            f"{of_all} that is not ruled out either."
        )
    better = sum(row.verdict == "better" for row in rows)
    ending = f", and the candidate is better in {better} {of_all}" if better else ""
    return f"A change for the worse of over {comparison.tolerance * 100:g}% is ruled out{ending}."


def _sides_table(comparison: Comparison) -> Table:
    baseline, candidate = map(_describe_side, comparison.sides)
    rows: list[Row] = [
        [Cell(name, tone="plain"), baseline[name], candidate[name]]
        for name in baseline
        if baseline[name] or candidate[name]
    ]
    return Table(["", "Baseline", "Candidate"], rows)


def _describe_side(side: Side) -> dict[str, str]:
    runs = side.runs
    programs = (run.environment.duts.get(dut, Program()) for run in runs for dut in side.duts)
    moments = sorted(
        run.started.replace(tzinfo=run.started.tzinfo or UTC) for run in runs if run.started
    )
    ends = (f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" for moment in moments[:1] + moments[-1:])
    return {
        "DUT": listed(side.duts, "DUTs"),
        "Version": listed((program.version for program in programs), "versions"),
        "Labels": listed((f"{k}={v}" for run in runs for k, v in run.labels.items()), "labels"),
        "Test bed": listed((test_bed_title(run.environment) for run in runs), "test beds"),
        "Measured": " to ".join(dict.fromkeys(ends)),
        "Runs": listed((run.id for run in runs), "runs"),
    }


def _row(row: Compared, show_dut: bool, tolerance: float) -> Row:
    judgement = row.judgement
    why = joined("; ", _why_too_wide(judgement, tolerance), judgement.note)
    return [
        Cell(row.test.caption, joined(" · ", row.metric.title, row.dut if show_dut else "")),
        _side(row.metric, row.baseline),
        _side(row.metric, row.candidate),
        Cell(judgement.change_text, judgement.interval_text, order=judgement.change),
        Cell(row.verdict, why, _TONES[row.verdict], -_rank(row)[0]),
    ]


def _why_too_wide(judgement: Judgement, tolerance: float) -> str:
    """Empty unless the width of the interval is a reason why the row is inconclusive."""
    if judgement.verdict != "inconclusive" or not judgement.interval:
        return ""
    low, high = judgement.interval
    if -tolerance <= low and high <= tolerance:
        return ""
    beyond = f"beyond {tolerance * 100:g}%"
    if low <= 0 <= high:
        return f"too noisy to tell no change from one {beyond}, so it needs more starts"
    if abs(judgement.change or 0) <= tolerance:
        return f"it changed, but it needs more starts to tell whether that is {beyond}"
    return ""


def _side(metric: Metric, side: Summary) -> Cell:
    return Cell(side.format(metric), side.format_starts() if side.starts else "", order=side.value)
