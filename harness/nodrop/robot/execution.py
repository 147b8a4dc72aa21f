"""Runs suites: with Robot on one test bed, and with pabot on several."""

import io
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from robot.api import ExecutionResult
from robot.result import TestSuite
from robot.run import run as run_robot

from nodrop.config.bundled import find_file
from nodrop.errors import InputError, LabFault
from nodrop.hosts.local import free_ports
from nodrop.robot.options import SuiteOptions
from nodrop.robot.outcome import Outcome
from nodrop.robot.rehearsal import PlannedCase, Rehearsal
from nodrop.testbed.lab import open_topology

_OUTPUTS = {
    "output": "output.xml",
    "log": "log.html",
    "report": "report.html",
    "xunit": "xunit.xml",
}


def find_suite(name_or_path: str) -> Path:
    path = find_file("suites", name_or_path)
    if not path.exists():
        raise InputError(f"there is no suite at {path}: no such file or folder")
    return path.resolve()


@dataclass(frozen=True)
class Execution:
    suites: list[Path]
    options: SuiteOptions
    robot_options: dict[str, list[str]]
    """Robot's own options, such as include and variable."""

    def __post_init__(self) -> None:
        names = [open_topology(topology).name for topology in self.options.topologies]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(
                f"--topology: two test beds are called {twice!r}, and their results would be "
                "taken for one's"
            )

    @contextmanager
    def _prepared(self, pooled: bool = False) -> Iterator[tuple[Path, dict[str, list[str]]]]:
        """A scratch folder, and Robot's options. Variables go in a file, to need no escaping."""
        with TemporaryDirectory(prefix="nodrop-suite-") as name:
            scratch = Path(name)
            options = self.options.model_copy(update={"pool": scratch} if pooled else {})
            variables = options.model_dump(mode="json", by_alias=True, exclude_unset=True)
            file = scratch / "variables.json"
            file.write_text(json.dumps(variables), encoding="utf-8")
            ours = {"variablefile": [str(file)], "prerunmodifier": ["nodrop.robot.NameTags"]}
            yield scratch, self.robot_options | ours

    def rehearse(self) -> list[PlannedCase]:
        rehearsal, errors = Rehearsal(), io.StringIO()
        with self._prepared() as (_, options):
            run_robot(
                *self.suites,
                **options,
                **dict.fromkeys(_OUTPUTS),
                listener=rehearsal,
                console="quiet",
                consolecolors="off",
                stdout=io.StringIO(),
                stderr=errors,
            )
        _stop_if_interrupted([case.message for case in rehearsal.cases])
        # Robot reports a file or a setting that it cannot read, and then goes on without it.
        if complaints := errors.getvalue().split("[ ERROR ] ")[1:]:
            raise InputError(complaints[0].split("\n\n")[0].split("\nTraceback")[0].strip())
        return rehearsal.cases

    def run(self, folder: Path) -> list[Outcome]:
        """Robot's outputs go to `folder`."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file in _OUTPUTS.values():
                (folder / file).unlink(missing_ok=True)
        except OSError as error:
            message = f"cannot write Robot's outputs to {folder}: {error.strerror}"
            raise InputError(message) from error
        several = len(self.options.topologies) > 1
        with self._prepared(several) as (scratch, options):
            outputs = _OUTPUTS | {"outputdir": str(folder.resolve())}
            if several:
                self._run_pabot(scratch, options | {key: [name] for key, name in outputs.items()})
            else:
                name = "Suites" if len(self.suites) > 1 else None  # as pabot has it
                run_robot(*self.suites, **options, **outputs, name=name)
        if not (folder / _OUTPUTS["output"]).exists():
            raise LabFault(f"Robot left no output in {folder}")
        merged = ExecutionResult(folder / _OUTPUTS["output"])
        tests = list(merged.suite.all_tests)
        _stop_if_interrupted([test.message for test in tests])
        if several:  # pabot does not show the messages, which have the results
            for test in tests:
                print(f"{test.status} {test.name}", indent(test.message, "     "), sep="\n")
            for warning in merged.errors:
                print(warning.level, warning.message)
        return [Outcome.of(test) for test in tests] + _faults_after(merged.suite)

    def _run_pabot(self, scratch: Path, options: dict[str, list[str]]) -> None:
        python = Path(sys.executable)
        command = [
            # Even when we are killed, pabot gets the signal on which it ends its workers.
            *("setpriv", "--pdeathsig", "INT", "env", "--default-signal=INT"),
            *(str(python), "-m", "pabot.pabot", "--testlevelsplit"),
            *("--pabotconsole", "dotted"),
            *("--processes", str(len(self.options.topologies))),
            # Given port 0, pabot 5.2 chooses one, and still sends its workers to 8270.
            *("--pabotlibport", str(free_ports(1)[0])),
            # pabot splits this at spaces, so Python is found by PATH.
            *("--command", python.name, "-m", "nodrop.robot.worker", "--end-command"),
            *(f"--{key}={value}" for key, values in options.items() for value in values),
            *map(str, self.suites),
        ]
        path = f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        environment = os.environ | {"PATH": path, "NODROP_FOLDER": str(Path.cwd())}
        with subprocess.Popen(
            command, cwd=scratch, env=environment, start_new_session=True, stdout=subprocess.PIPE
        ) as pabot:
            try:
                _relay(pabot)
            except KeyboardInterrupt:
                pabot.send_signal(signal.SIGINT)
                _relay(pabot)
                raise


def _relay(pabot: "subprocess.Popen[bytes]") -> None:
    """Passes on what it prints, since pabot itself stalls if the reader of our stdout leaves."""
    assert pabot.stdout
    while printed := os.read(pabot.stdout.fileno(), 4096):
        sys.stdout.buffer.write(printed)
        sys.stdout.flush()
    pabot.wait()


def _faults_after(suite: TestSuite) -> list[Outcome]:
    """Gives a lab fault for each suite that could not restore the test bed of its set-up."""
    own = [Outcome.LAB_FAULT] if Outcome.LAB_FAULT.value in suite.metadata else []
    return own + [fault for child in suite.suites for fault in _faults_after(child)]


def _stop_if_interrupted(messages: Sequence[str]) -> None:
    """Robot catches the signal itself, and only fails the case."""
    if any("Execution terminated by signal" in message for message in messages):
        raise KeyboardInterrupt
