"""Runs somebody else's program on a leash: it and its children end when the harness goes away."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from .leash import Leash

STOP_TIMEOUT_S = 8


def main() -> None:
    leash = Leash()
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, start_new_session=True)

    def signal_group(number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    def end_with_child() -> None:
        status = child.wait()
        signal_group(signal.SIGKILL)
        os._exit(status if status >= 0 else 128 - status)

    def type_in(text: str) -> None:
        assert child.stdin
        child.stdin.write(text.encode())
        child.stdin.flush()

    watcher = threading.Thread(target=end_with_child)
    watcher.start()
    try:
        leash.serve({"type": type_in, "pid": lambda: {"pid": child.pid}})
    finally:
        signal_group(signal.SIGTERM)
        watcher.join(STOP_TIMEOUT_S)
        signal_group(signal.SIGKILL)


if __name__ == "__main__":
    main()
