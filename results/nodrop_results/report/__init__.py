"""Reports on runs. A section is a function of the groups of results, and an entry in SECTIONS."""

from collections.abc import Sequence
from pathlib import Path

from nodrop_results.facts import test_bed_title
from nodrop_results.files import write_text
from nodrop_results.pages import render
from nodrop_results.report import (
    chains,
    conformance,
    environment,
    interruptions,
    latency,
    loss,
    repeats,
    rfc2544,
    scaling,
    side_by_side,
    soak,
    summary,
    throughput,
)
from nodrop_results.report.blocks import Page
from nodrop_results.report.groups import group_results
from nodrop_results.report.markdown import to_markdown
from nodrop_results.run import Run
from nodrop_results.spreadsheet import results_csv
from nodrop_results.store import RunError

SECTIONS = (
    summary.section,
    side_by_side.section,
    chains.section,
    conformance.section,
    rfc2544.throughput,
    rfc2544.latency,
    rfc2544.loss,
    rfc2544.back_to_back,
    interruptions.recovery,
    interruptions.reset,
    interruptions.reconfiguration,
    throughput.section,
    repeats.section,
    scaling.section,
    latency.section,
    loss.section,
    soak.section,
    environment.section,
)


def write_report(runs: Sequence[Run], file: str | Path, skipped: Sequence[str] = ()) -> None:
    """Write HTML, Markdown or CSV, as the file's ending says. `skipped` names unreadable runs."""
    file = Path(file)
    if file.suffix.lower() == ".csv":
        write_text(file, [results_csv(runs)])
    else:
        write_page(build_page(runs, skipped), file)


def write_page(page: Page, file: Path) -> None:
    match file.suffix.lower():
        case ".html":
            write_text(file, render("report.html", title=page.title, page=page))
        case ".md":
            write_text(file, [to_markdown(page)])
        case _:
            raise RunError(f"cannot tell the format of {file}: end it in .html, .md or .csv")


def build_page(runs: Sequence[Run], skipped: Sequence[str] = ()) -> Page:
    groups = group_results(runs)
    if not groups:
        raise RunError("there is nothing to report: the runs have no results")
    duts = list(dict.fromkeys(group.dut.partition(":")[0] for group in groups if group.dut))
    beds = list(dict.fromkeys(filter(None, (test_bed_title(run.environment) for run in runs))))
    title = _list(duts, "DUTs") or "Benchmark"
    days = sorted({f"{run.started:%Y-%m-%d}" for run in runs if run.started})
    subtitle = [
        f"on {_list(beds, 'test beds')}" if beds else "",
        " to ".join(dict.fromkeys(days[:1] + days[-1:])),
        f"{len(runs)} run{'s' * (len(runs) > 1)}",
        *(f"{key}={value}" for key, value in runs[0].labels.items() if _shared(runs, key)),
    ]
    notices = [f"Skipped: {message}" for message in skipped]
    if any(run.environment.simulated for run in runs):
        notices.append("The results of a simulated test bed come from a model: no frame was sent.")
    if any(group.test.quick for group in groups):
        notices.append("Results marked quick come from short trials, and are only a first look.")
    notices += [f"The run {run.id} has not ended." for run in runs if run.started and not run.ended]
    sections = [made for build in SECTIONS if (made := build(groups)).figures or made.tables]
    return Page(title, " · ".join(filter(None, subtitle)), notices, sections)


def _list(names: list[str], plural: str) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{len(names)} {plural}"


def _shared(runs: Sequence[Run], label: str) -> bool:
    return len({run.labels.get(label) for run in runs}) == 1
