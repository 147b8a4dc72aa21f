"""Stops and continues the programs of one placement. They go on when the harness goes away."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from .leash import Leash
from .programs import MARK, find_programs


def _send(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def main() -> None:
    leash = Leash()
    found = find_programs([os.environ[MARK]])
    sudos = {pid for pid, program in found.items() if program.is_sudo}
    programs = set(found) - sudos - {os.getpid()}

    def pause() -> None:
        _send(programs, signal.SIGSTOP)

    def resume() -> None:
        _send(programs, signal.SIGCONT)
        _send(sudos, signal.SIGCONT)  # sudo stops itself when its command is stopped

    try:
        leash.serve({"pause": pause, "resume": resume})
    finally:
        resume()
