"""Holds the one connection to a TRex server, through the client that came with that server.

The client is GPL, and replaces libraries on `sys.path`, so it lives in this process alone.
"""

from __future__ import annotations

import os
import platform
import socket
import sys
from pathlib import Path

from .leash import Leash

# Linux then gives the receiving thread up to three quarters of a core that it shares with a sender.
_SENDER_NICENESS = 5


def is_listening(port: int) -> dict[str, bool]:
    with socket.socket() as probe:
        probe.settimeout(1)
        return {"listening": probe.connect_ex(("127.0.0.1", port)) == 0}


def favour_receiving(pid: int) -> dict[str, int]:
    """Lowers the priority of a server's sending threads. Returns how many it found."""
    senders = [
        int(name.parent.name)
        for name in Path(f"/proc/{pid}/task").glob("*/comm")
        if name.read_text().startswith("Trex DP")
    ]
    for thread in senders:
        niceness = os.getpriority(os.PRIO_PROCESS, thread) + _SENDER_NICENESS
        os.setpriority(os.PRIO_PROCESS, thread, niceness)
    return {"senders": len(senders)}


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
        commands = session.commands()
        leash.serve(
            {"is_listening": is_listening, "favour_receiving": favour_receiving, **commands}
        )
    finally:
        session.close()
