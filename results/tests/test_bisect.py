"""The manual's script under `git bisect run`, with a simulated DUT whose speed each commit sets."""

import os
import re
import subprocess
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "gate.md"
SET_UP = """
topology=simulated
baseline=simulated:capacity=10Mpps,name=good
candidate=simulated:capacity=$(cat speed),name=candidate
"""


@pytest.mark.slow
def test_bisection_finds_the_slow_commit(nodrop_program, tmp_path):
    script = re.search(r"#!/bin/sh.*?(?=```)", MANUAL.read_text(), re.DOTALL)[0]
    gate = tmp_path / "gate.sh"
    gate.write_text(re.sub(r"topology=local.*?exit 125", SET_UP, script, count=1, flags=re.DOTALL))
    gate.chmod(0o755)
    tree = tmp_path / "tree"
    tree.mkdir()
    path = f"{Path(nodrop_program).parent}:{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}

    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.net", *arguments]
        return subprocess.check_output(command, cwd=tree, env=environment, text=True)

    git("init")
    for speed in ("10Mpps", "9.95Mpps", "9.5Mpps", "9.4Mpps"):
        (tree / "speed").write_text(speed)
        git("add", "speed")
        git("commit", "-m", speed)
    git("bisect", "start", "HEAD", "HEAD~3")
    git("bisect", "run", gate)
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "9.5Mpps\n"
