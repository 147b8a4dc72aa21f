"""Runs somebody else's program on a leash: it and its children end when the harness goes away."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from .leash import Leash

STOP_TIMEOUT_S = 8
# A tracer or a user's own reset command may stop a program for a moment.
STOPPED_FOR_S = 5


def _has_stopped_process(session: int) -> bool:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            state, _, _, its_session = stat.read_bytes().rpartition(b")")[2].split()[:4]
            if state == b"T" and int(its_session) == session:
                return True
    return False


def _stays_stopped(session: int) -> bool:
    deadline = time.monotonic() + STOPPED_FOR_S
    while _has_stopped_process(session):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.02)
    return False


def main() -> None:
    leash = Leash()
    # Its stdin stays open and silent, because a program such as testpmd exits at the end of it.
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, start_new_session=True)

    def signal_group(number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    def end_with_child() -> None:
        status = child.wait()
        signal_group(signal.SIGKILL)
        os._exit(status if status >= 0 else 128 - status)

    watcher = threading.Thread(target=end_with_child)
    watcher.start()
    try:
        leash.serve(
            {
                "pid": lambda: {"pid": child.pid},
                "stopped": lambda: {"stopped": _stays_stopped(child.pid)},
            }
        )
    finally:
        signal_group(signal.SIGTERM)
        signal_group(signal.SIGCONT)  # a stopped process would not act on the other
        watcher.join(STOP_TIMEOUT_S)
        signal_group(signal.SIGKILL)
