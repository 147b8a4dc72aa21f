"""Holds the one connection to a TRex server, through the client that came with that server.

The client is GPL, and replaces libraries on `sys.path`, so it lives in this process alone.
"""

from __future__ import annotations

import platform
import socket
import sys
from pathlib import Path

from .leash import Leash


def is_listening(port: int) -> dict[str, bool]:
    with socket.socket() as probe:
        probe.settimeout(1)
        return {"listening": probe.connect_ex(("127.0.0.1", port)) == 0}


def main() -> None:
    leash = Leash()
    client_folder = Path(sys.argv[1], "automation/trex_control_plane/interactive")
    if not client_folder.is_dir():
        sys.exit(f"there is no TRex client in {client_folder}: check trex_dir")
    sys.path.insert(0, str(client_folder))
    try:
        from .trex_stateful import StatefulSession
        from .trex_stateless import StatelessSession
    except Exception as error:
        sys.exit(
            f"Python {platform.python_version()} cannot import TRex's client ({error}): "
            "name an older one with `trex: {python: ...}`"
        )
    session = (StatefulSession if sys.argv[2] == "stateful" else StatelessSession)(leash)
    try:
        leash.serve({"is_listening": is_listening, **session.commands()})
    finally:
        session.close()


if __name__ == "__main__":
    main()
