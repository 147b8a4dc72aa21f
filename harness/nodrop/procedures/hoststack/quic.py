"""HTTP/3 with ngtcp2's client and server, which Debian packages. Its nginx and wrk lack QUIC."""

from collections import Counter
from collections.abc import Sequence

from nodrop.errors import LabFault
from nodrop.hosts.base import last_lines
from nodrop.procedures.hoststack import nginx
from nodrop.testbed.sockets import SocketBed
from nodrop.testbed.sockets.endpoint import Tool
from nodrop.testbed.sockets.usage import Usage

CLIENT, SERVER = (
    Tool("gtlsclient", "ngtcp2-client", None),
    Tool("gtlsserver", "ngtcp2-server", None),
)
_PORT = 443
_FIRST_BYTES = 100_000
_MOST_FIRST_REQUESTS = 100
_LONG_ENOUGH = 0.7
_MOST_GROWTH = 20
# The client asks a given number of times, and prints nothing unless it fails.
_TIMED = 'began=$(date +%s%N); "$@" >&2 || echo "status $?" >&2; echo $(($(date +%s%N) - began))'


def serve(bed: SocketBed, sizes_bytes: Sequence[int], streams: int) -> None:
    server = bed.server
    argv = [server.find(SERVER), "--quiet", "--htdocs", nginx.make_objects(server, sizes_bytes)]
    argv += [f"--max-streams-bidi={streams}"]
    argv += ["--max-gso-dgrams=1"] if bed.layout.gso == "off" else []
    argv += [str(server.address), str(_PORT), *nginx.make_certificate(server)]
    bed.serve(SERVER.name, argv, _PORT, "document root")


def ask(
    bed: SocketBed, size_bytes: int, duration_s: float, timeout_s: float
) -> tuple[Counter[str], Usage]:
    """Gives totals as wrk's. It asks ever more often, until that takes about `duration_s`."""
    url = f"https://{nginx.authority(bed.target, _PORT)}/{size_bytes}"
    argv = ["sh", "-c", _TIMED, "sh", bed.client.find(CLIENT), "--quiet"]
    argv += ["--exit-on-all-streams-close", f"--timeout={timeout_s:g}s"]
    argv += [str(bed.target), str(_PORT), url]
    requests = max(1, min(_MOST_FIRST_REQUESTS, _FIRST_BYTES // max(1, size_bytes)))
    while True:
        counted = [*argv, f"--nstreams={requests}"]
        done, usage = bed.run_client(CLIENT.name, counted, _LONG_ENOUGH * duration_s)
        if done.stderr.strip():
            raise LabFault(
                f"QUIC's connection failed before {requests:,} requests were answered, and its "
                f"client does not say how many were{last_lines(done.stderr)}"
            )
        elapsed_s = int(done.stdout) / 1e9
        if elapsed_s >= _LONG_ENOUGH * duration_s:
            elapsed_us = round(elapsed_s * 1e6)
            return Counter(us=elapsed_us, answers=requests, bytes=requests * size_bytes), usage
        requests = round(requests * min(_MOST_GROWTH, duration_s / elapsed_s) + 0.5)
