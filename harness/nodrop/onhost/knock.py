"""Connects to a TCP port until there is an answer. A refusal also shows that the path works."""

from __future__ import annotations

import socket
import sys
import time

_TRY_S = 0.25


def main() -> None:
    address, port, timeout_s = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
    deadline, try_s = time.monotonic() + timeout_s, _TRY_S
    while True:
        try:
            socket.create_connection((address, port), try_s).close()
            return
        except ConnectionRefusedError:
            return
        except OSError as error:
            if time.monotonic() > deadline:
                sys.exit(error.strerror or str(error))
        time.sleep(_TRY_S)
        try_s += _TRY_S  # the path may have a long delay
