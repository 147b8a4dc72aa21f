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

    def describe(port: int) -> dict[str, object]:
        info = ask(f"/ethdev/info,{port}")
        queues = info["nb_rx_queues"]
        extended = ask(f"/ethdev/xstats,{port}") if queues > 1 else None
        # Intel's newer drivers, among others, do not count by queue. The 82599's driver, which
        # alone has an FCoE counter, books every frame to its first queue.
        if not extended or "rx_fcoe_packets" in extended:
            extended = {}
        by_queue = [extended.get(f"rx_q{queue}_packets") for queue in range(queues)]
        return {"name": info["name"], "by_queue": by_queue, **ask(f"/ethdev/stats,{port}")}

    return {"version": greeting["version"], "ports": list(map(describe, ask("/ethdev/list")))}


def main() -> None:
    Leash().serve({"read": lambda: read(Path(sys.argv[1]))})
