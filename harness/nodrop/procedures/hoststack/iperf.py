"""iperf3: its command lines, and what it prints."""

import json
from typing import Any

from nodrop.errors import LabFault
from nodrop.hosts.base import Completed, last_lines
from nodrop.testbed.sockets import SocketBed
from nodrop.testbed.sockets.endpoint import Tool

IPERF = Tool("iperf3", "iperf3")
_PORT = 5201


def serve(bed: SocketBed) -> None:
    argv = [bed.server.find(IPERF), "--server", "--forceflush"]
    argv += ["--bind", str(bed.server.address), "--port", str(_PORT), "--interval", "0"]
    bed.serve("iperf3's server", argv, _PORT, "^Server listening")


def client(bed: SocketBed, duration_s: int) -> list[str]:
    argv = [bed.client.find(IPERF), "--client", str(bed.target)]
    return [*argv, "--port", str(_PORT), "--time", str(duration_s), "--interval", "0"]


def read_totals(done: Completed) -> dict[str, Any]:
    """Reads what a client printed with --json. It may fail and still exit with 0."""
    try:
        document = json.loads(done.stdout)
    except ValueError:
        said = last_lines(done.stdout + done.stderr)
        raise LabFault(f"iperf3 ended with status {done.status} and no result{said}") from None
    if "error" in document:
        raise LabFault(f"iperf3: {document['error']}")
    if "sum_received" not in document["end"]:
        raise LabFault("this iperf3 does not say what its receiver got: install 3.11 or later")
    return dict(document["end"])
