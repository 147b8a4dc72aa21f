"""A new run gets a folder of its own, which can be read at any moment."""

import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import Mock

import pytest

from nodrop_results import load_run, store
from nodrop_results.collect import find_documents
from nodrop_results.store import RunWriter


@pytest.fixture
def run():
    example = load_run(Path(__file__).parents[1] / "examples/mrr")
    return example.model_copy(update={"results": []})


def test_a_run_that_is_being_created_never_reads_as_damaged(run, tmp_path):
    opened = set()

    def look(_frame, event, _function):
        if event == "c_return":
            opened.add(tuple(map(os.path.exists, find_documents(str(tmp_path)))))

    store.run_schema()  # cached, which spares a look at each of its many calls
    sys.setprofile(look)
    try:
        RunWriter.create(tmp_path, "mrr", run)
    finally:
        sys.setprofile(None)
    assert opened == {(), (True,)}


def test_two_runs_of_one_second_that_draw_the_same_name(run, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "datetime", Mock(now=lambda _: datetime(2026, 1, 2, tzinfo=UTC)))
    monkeypatch.setattr(store.secrets, "token_hex", Mock(side_effect=["aaaa", "aaaa", "bbbb"]))
    folders = [RunWriter.create(tmp_path, "mrr", run).folder for _ in range(2)]
    ids = [load_run(folder).id for folder in folders]
    assert ids == ["20260102-000000-mrr-aaaa", "20260102-000000-mrr-bbbb"]
