"""What RFC 2544 requires a report to state, and what was done beside what it asks for."""

from collections.abc import Iterator

from nodrop_results.collect import gather
from nodrop_results.report.blocks import Cell, Row, Section, Table
from nodrop_results.report.groups import Group
from nodrop_results.report.sizes import size_title, sweeps
from nodrop_results.run import Result


def section(groups: list[Group]) -> Section:
    tables = []
    for title, results in sweeps(groups, lambda result: result.test == "rfc2544"):
        checks = list(_checks(results))
        departures = sum(not conforms for conforms, _ in checks)
        verdict = f"{departures} departure{'s' * (departures > 1)}" if departures else "conforms"
        columns = ["Section", "The RFC asks for", "What was done", "Conforms"]
        tables.append(Table(["", ""], list(_statements(results)), title=f"Statements: {title}"))
        tables.append(Table(columns, [row for _, row in checks], title=f"Conformance: {verdict}"))
    lead = "With RFC 9004 for back-to-back frames, and RFC 6201 for the reset."
    return Section("RFC 2544", lead, tables=[table for table in tables if table.rows])


def _merged(texts: list[tuple[Result, str]]) -> list[Cell]:
    """Each text once, with its frame sizes where they differ."""
    by_text = gather(texts, lambda pair: pair[1])
    return [
        Cell(text, ", ".join(size_title(result) for result, _ in same) * (len(by_text) > 1))
        for text, same in by_text.items()
    ]


def _statements(results: list[Result]) -> Iterator[Row]:
    stated = [(r, *item) for r in results if r.rfc2544 for item in r.rfc2544.statements.items()]
    for subject, same in gather(stated, lambda each: each[1]).items():
        for index, cell in enumerate(_merged([(result, text) for result, _, text in same])):
            yield ["" if index else Cell(subject, tone="plain"), cell]


def _checks(results: list[Result]) -> Iterator[tuple[bool, Row]]:
    # A size that was cut short has no checks of its own, and must not pass for want of them.
    if broken := [size_title(each) for each in results if each.fault or not each.finished]:
        done = f"cut short at {', '.join(broken)}"
        yield False, ["26", "every test run to its end", done, Cell("no", tone="bad")]
    checks = [(r, check) for r in results if r.rfc2544 for check in r.rfc2544.conformance]
    for (section, asked), same in gather(checks, lambda p: (p[1].section, p[1].asked)).items():
        conforms = {check.done: check.conforms for _, check in same}
        for cell in _merged([(result, check.done) for result, check in same]):
            mark = Cell("yes", tone="good") if conforms[cell.text] else Cell("no", tone="bad")
            yield conforms[cell.text], [section, asked, cell, mark]
