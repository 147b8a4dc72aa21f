"""Stops and continues the programs of one placement. They go on when the harness goes away."""

from __future__ import annotations

import os
import signal
from contextlib import suppress
from pathlib import Path

from .leash import Leash

_MARK = "RUNTIME_DIRECTORY"


def _programs() -> tuple[set[int], set[int]]:
    """Those that were started with our own scratch folder, with their children; and their sudos."""
    mark = f"{_MARK}={os.environ[_MARK]}".encode()
    found, sudos, parents = set(), set(), {}
    for folder in Path("/proc").glob("[0-9]*"):
        pid = int(folder.name)
        with suppress(OSError):
            name, _, rest = (folder / "stat").read_bytes().rpartition(b")")
            parents[pid] = int(rest.split()[1])
            if name.endswith(b"(sudo"):
                sudos.add(pid)
            elif mark in (folder / "environ").read_bytes().split(b"\0"):
                found.add(pid)
    found.discard(os.getpid())
    # A program may overwrite its environment, to show its state in ps.
    while children := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= children
    return found, sudos & {parents[pid] for pid in found}


def _send(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def main() -> None:
    leash = Leash()
    programs, sudos = _programs()

    def pause() -> None:
        _send(programs, signal.SIGSTOP)

    def resume() -> None:
        _send(programs, signal.SIGCONT)
        _send(sudos, signal.SIGCONT)  # sudo stops itself when its command is stopped

    try:
        leash.serve({"pause": pause, "resume": resume})
    finally:
        resume()


if __name__ == "__main__":
    main()
