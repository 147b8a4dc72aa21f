"""What the commands say to someone who is new to them."""

import re
from pathlib import Path

import pytest

import nodrop
from nodrop.cli.table import print_run
from nodrop.errors import DutCrashed, LabFault
from nodrop.testbed.bed import TestBed

MRR = ("measure", "mrr", "--topology", "simulated", "--quick")


@pytest.mark.parametrize(
    ("fault", "blamed"), [(DutCrashed, "the DUT failed"), (LabFault, "lab fault")]
)
def test_a_failed_start_has_one_culprit_and_nothing_to_resume(cli, monkeypatch, fault, blamed):
    def fail(*_):
        raise fault("it ended with status 127")

    monkeypatch.setattr(TestBed, "start_duts", fail)
    done = cli(*MRR, status=3)
    said = (done.stdout + done.stderr).lower()
    assert re.findall(r"(\w[\w ]*): it ended", said) == [blamed.lower()] * 2
    assert "nodrop resume" not in said
