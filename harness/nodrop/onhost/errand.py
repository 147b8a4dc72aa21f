"""Runs somebody else's program to its end on a leash, and hands back all that it printed."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from .leash import Leash


def main() -> None:
    leash = Leash()
    child = subprocess.Popen(
        sys.argv[1:],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )

    def report() -> None:
        stdout, stderr = (text.decode(errors="replace") for text in child.communicate())
        status = child.returncode if child.returncode >= 0 else 128 - child.returncode
        leash.send({"event": "ended", "status": status, "stdout": stdout, "stderr": stderr})

    threading.Thread(target=report, daemon=True).start()
    try:
        leash.serve({})
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
