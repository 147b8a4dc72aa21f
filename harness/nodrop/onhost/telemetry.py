"""Asks a DPDK program for its version and its ports' counters, on the socket in a folder."""

from __future__ import annotations

import json
import socket
import sys
from pathlib import Path
from typing import Any

from .leash import Leash

TIMEOUT_S = 10


def read(folder: Path) -> dict[str, object]:
    """Nothing, where no program listens."""
    for path in folder.glob("dpdk/*/dpdk_telemetry.v2"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(TIMEOUT_S)
            if connection.connect_ex(str(path)) == 0:
                try:
                    return _ask_all(connection)
                except socket.timeout:  # noqa: UP041 (it is no TimeoutError before Python 3.10)
                    return {"silent_s": TIMEOUT_S}
    return {}


def _ask_all(connection: socket.socket) -> dict[str, object]:
    greeting = json.loads(connection.recv(1024))

    def ask(command: str) -> Any:
        connection.send(command.encode())
        return json.loads(connection.recv(greeting["max_output_len"]))[command.split(",")[0]]

    ports = [
        {"name": ask(f"/ethdev/info,{port}")["name"], **ask(f"/ethdev/stats,{port}")}
        for port in ask("/ethdev/list")
    ]
    return {"version": greeting["version"], "ports": ports}


if __name__ == "__main__":
    Leash().serve({"read": lambda: read(Path(sys.argv[1]))})
