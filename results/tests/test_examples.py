"""Real runs of format 1, which every release must open whole."""

import json
from pathlib import Path

import pytest

from nodrop_results import compare, csit, load_run, load_runs
from nodrop_results.report import write_report
from nodrop_results.trend import update_trend

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["mrr", "ndrpdr", "rfc2544", "soak"])
def test_every_stored_value_is_read_back(name):
    stored = json.loads((EXAMPLES / name / "run.json").read_text())
    assert load_run(EXAMPLES / name).model_dump(mode="json", exclude_unset=True) == stored


def test_they_are_reported_compared_trended_and_exported(tmp_path):
    runs = load_runs([EXAMPLES])
    write_report(runs, tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    for text in ("7.920 Mpps", "testpmd", "Conformance", "-soak"):
        assert text in report
    assert [row.metric.name for row in compare(load_runs([EXAMPLES / "mrr"])).rows] == ["mrr"]
    assert update_trend(EXAMPLES, tmp_path / "trend").run_count == 4
    assert all(len(list(csit.documents(run))) == len(run.results) for run in runs)
