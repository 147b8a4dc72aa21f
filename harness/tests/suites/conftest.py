import io
from textwrap import dedent

import pytest
import yaml
from robot.api import ExecutionResult
from robot.run import run

from nodrop.config.bundled import find_file


@pytest.fixture
def topology(tmp_path):
    """Writes a bundled topology again, under a name of its own and with changes."""

    def write(name, like="simulated", port=None, **tester):
        document = yaml.safe_load(find_file("topologies", like).read_text()) | {"name": name}
        document["nodes"]["tester"] |= tester
        for each in document["nodes"]["tester"]["ports"].values():
            each |= port or {}
        file = tmp_path / f"{name}.yaml"
        file.write_text(yaml.safe_dump(document, sort_keys=False))
        return file

    return write


@pytest.fixture
def suite_file(tmp_path):
    def write(cases, settings=""):
        file = tmp_path / "own.robot"
        file.write_text(
            f"*** Settings ***\nLibrary    nodrop.robot\n{settings}\n"
            f"*** Test Cases ***\n{dedent(cases)}"
        )
        return file

    return write


@pytest.fixture
def cases_in():
    """The cases of an output.xml, by name."""
    return lambda output: {case.name: case for case in ExecutionResult(output).suite.all_tests}


@pytest.fixture
def robot(suite_file, cases_in, tmp_path, monkeypatch):
    """Runs cases with plain Robot, on the simulated test bed unless told otherwise."""
    monkeypatch.chdir(tmp_path)

    def run_cases(cases, settings="", **variables):
        variables = [f"{k}:{v}" for k, v in {"topology": "simulated", **variables}.items()]
        errors = io.StringIO()
        quiet = {"log": None, "report": None, "stdout": io.StringIO(), "stderr": errors}
        run(suite_file(cases, settings), variable=variables, outputdir=tmp_path, **quiet)
        assert not errors.getvalue()
        return cases_in(tmp_path / "output.xml")

    return run_cases


@pytest.fixture
def case(robot):
    """Runs one case, given its steps."""
    return lambda *steps, **variables: robot("\n    ".join(("One", *steps)), **variables)["One"]


@pytest.fixture
def run_suite(cli):
    """`nodrop suite`. Returns all that it printed."""

    def run_command(*arguments, status=0):
        done = cli("suite", *arguments, status=status)
        return done.stdout + done.stderr

    return run_command
