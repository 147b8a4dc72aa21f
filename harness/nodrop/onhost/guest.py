"""A guest's first process: starts others for the harness, and passes on what they read and write.

Bytes travel as Latin-1 text, and the empty text is the end of a process's input.
"""

from __future__ import annotations

import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from .leash import Leash


class Child:
    def __init__(self, leash: Leash, number: int, argv: list[str]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._leash, self._number = leash, number
        self.input: queue.SimpleQueue[str] = queue.SimpleQueue()
        for work in (self._feed, self._watch):
            threading.Thread(target=work, daemon=True).start()

    def _feed(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as stdin:
            while text := self.input.get():
                stdin.write(text.encode("latin-1"))
                stdin.flush()

    def _pass_on(self, name: str, pipe: IO[bytes]) -> None:
        with pipe:
            while text := os.read(pipe.fileno(), 1 << 15).decode("latin-1"):
                self._leash.send({"event": name, "number": self._number, "text": text})

    def _watch(self) -> None:
        assert self._process.stdout
        errors = threading.Thread(target=self._pass_on, args=("stderr", self._process.stderr))
        errors.start()
        self._pass_on("stdout", self._process.stdout)
        errors.join()
        status = self._process.wait()
        status = status if status >= 0 else 128 - status
        self._leash.send({"event": "exit", "number": self._number, "status": status})

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)


def main() -> None:
    leash = Leash()
    children: dict[int, Child] = {}

    def spawn(number: int, argv: list[str]) -> None:
        children[number] = Child(leash, number, argv)

    print("the guest is ready", file=sys.stderr, flush=True)
    leash.serve(
        {
            "spawn": spawn,
            "write": lambda number, text: children[number].input.put(text),
            "kill": lambda number: children[number].kill(),
        }
    )
