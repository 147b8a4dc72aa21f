"""Requests and connections a second, by the size of the object: nginx serves, and wrk asks."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from nodrop.config.settings import Distinct, flag
from nodrop.config.units import parse_count
from nodrop.errors import CannotRun, InputError, LabFault
from nodrop.hosts.base import last_lines
from nodrop.procedures.hoststack import nginx, quic
from nodrop.procedures.hoststack.base import SocketTest, count, usually
from nodrop.procedures.hoststack.limits import Limits
from nodrop.procedures.procedure import some_tests
from nodrop.scenario import Scenario
from nodrop.testbed.sockets import SocketBed
from nodrop.testbed.sockets.endpoint import Tool
from nodrop.testbed.sockets.usage import Usage
from nodrop_results.run import Measurement

TESTS = ("requests", "connections")
_WRK = Tool("wrk", "wrk")
_SIZES_BYTES = [0, 1000, 100_000]
_CONNECTIONS = 64
_TIMEOUT_S = 2
_MOST_HEADER_BYTES = 300
_NOTABLE_PARTS = 0.02
_ERRORS = ("connect", "read", "write", "status")

# wrk rounds what it prints. This runs only once it has ended, so it costs the test nothing.
_PRINT_TOTALS = """
function done(summary)
    local errors = summary.errors
    io.write(string.format(
        'totals {"us": %d, "answers": %d, "bytes": %d, "connect": %d, "read": %d, "write": %d, '
        .. '"status": %d, "timeout": %d}\\n',
        summary.duration, summary.requests, summary.bytes,
        errors.connect, errors.read, errors.write, errors.status, errors.timeout))
end
"""


def _parse_size_bytes(value: object) -> int:
    try:
        return parse_count(str(value).removesuffix("B"))
    except InputError:
        raise InputError(f"{value!r} is not a size in bytes, such as 0, 1kB or 2MB") from None


def size_name(size_bytes: int) -> str:
    units = ((10**6, "MB"), (10**3, "kB"))
    step, unit = next((each for each in units if size_bytes and not size_bytes % each[0]), (1, "B"))
    return f"{size_bytes // step}{unit}"


ObjectSize = Annotated[int, BeforeValidator(_parse_size_bytes), Field(le=10**8)]


class Http(SocketTest):
    summary = "requests and connections a second by object size, with nginx and wrk"
    headlines = TESTS

    tests: Annotated[list[str] | None, *some_tests("http", TESTS)] = None
    protocol: Annotated[
        Literal["http", "https", "h3"] | None,
        usually("http"),
        flag("http|https|h3", "Default: http. h3 is over QUIC."),
    ] = None
    object_sizes: Annotated[
        Annotated[list[ObjectSize], Distinct] | None,
        usually(_SIZES_BYTES),
        flag("SIZES", "Of http. Default: 0,1kB,100kB.", "object_size"),
    ] = None
    connections: Annotated[
        Annotated[int, Field(ge=1, le=10_000)] | None,
        usually(_CONNECTIONS),
        flag("N", f"How many connections are open at once. Default: {_CONNECTIONS}."),
    ] = None

    @property
    def _tests(self) -> list[str]:
        usual = ("requests",) if self.protocol == "h3" else TESTS
        return [test for test in TESTS if test in (self.tests or usual)]

    @property
    def _scheme(self) -> str:
        return self.protocol or "http"

    @property
    def _connections(self) -> int:
        return self.connections or _CONNECTIONS

    @property
    def _sizes_bytes(self) -> list[int]:
        return sorted(set(self.object_sizes or _SIZES_BYTES))

    def check(self, scenario: Scenario) -> None:
        super().check(scenario)
        if self.protocol == "h3" and "connections" in self._tests:
            raise InputError("--tests: QUIC's client makes one connection, so h3 has only requests")
        if self.protocol == "h3" and self.server == "dut" and scenario.dut.name != "linux":
            raise CannotRun("--server dut: QUIC's server needs the kernel's stack")

    def estimate_s(self, scenario: Scenario) -> float:
        return len(self._tests) * len(self._sizes_bytes) * (self.trial_s + 0.5)

    def tools(self) -> tuple[list[Tool], list[Tool]]:
        if self.protocol == "h3":
            return [quic.CLIENT], [quic.SERVER, nginx.OPENSSL]
        return [_WRK], [nginx.NGINX, nginx.OPENSSL]

    def measure(self, bed: SocketBed, limits: Limits) -> Iterator[Measurement | str]:
        if self.protocol == "h3":
            quic.serve(bed, self._sizes_bytes, self._connections)
        else:
            nginx.serve(bed, self._scheme, self._sizes_bytes, self._connections)
        of_kernels: Counter[str] = Counter()
        for size_bytes in self._sizes_bytes:
            subject, failed = size_name(size_bytes), Counter[str]()
            for test in self._tests:
                totals, usage = self._ask(bed, test, size_bytes)
                duration_s = totals["us"] / 1e6
                # wrk counts an answer such as 503 as a request done.
                answers = totals["answers"] - totals["status"]
                if partly := _unfinished_answers(totals, size_bytes):
                    yield (
                        f"The rate of {test} with objects of {subject} counts {answers:,} whole "
                        f"answers, and parts worth {partly:.1f} more, which wrk leaves out."
                    )
                rate_tps = (answers + partly) / duration_s
                # While it waits in a handshake of TLS, wrk polls.
                spins = (self._scheme, test) == ("https", "connections")
                of_link = limits.of_link(8 * totals["bytes"] / duration_s)
                limit = of_link or limits.of_cpus(usage, spins)
                if not rate_tps:
                    yield f"No answer came in the test of {test}, with objects of {subject}."
                figure = partial(Measurement, subject=subject, limited_by=limit.limited_by)
                yield figure(name=test, value=rate_tps, unit="tps", evidence=limit.evidence)
                if test == self._tests[0]:
                    payload_bps = 8 * size_bytes * rate_tps
                    goodput = figure(name="goodput", value=payload_bps, unit="bit/s", detail=True)
                failed.update({kind: totals[kind] for kind in (*_ERRORS, "timeout")})
                of_kernels += usage.counts
            yield from _failures(subject, failed)
            if size_bytes:
                yield goodput
        if self.protocol != "h3":
            yield count("retransmissions", of_kernels["retransmissions"], "segments")
            yield count("TCP time-outs", of_kernels["tcp_timeouts"], "times")

    def _ask(self, bed: SocketBed, test: str, size_bytes: int) -> tuple[dict[str, int], Usage]:
        if self.protocol == "h3":
            return quic.ask(bed, size_bytes, self.trial_s, _TIMEOUT_S)
        client, scheme, connections = bed.client, self._scheme, self._connections
        threads = min(len(client.placement.cpus), connections)
        argv = ["prlimit", f"--nofile={connections + 64}:", client.find(_WRK)]
        argv += ["--threads", str(threads), "--connections", str(connections)]
        argv += ["--duration", str(self.trial_s), "--timeout", str(_TIMEOUT_S)]
        argv += ["--script", client.put("totals.lua", _PRINT_TOTALS)]
        argv += ["--header", "Connection: close"] if test == "connections" else []
        argv += [f"{scheme}://{nginx.authority(bed.target, nginx.PORTS[scheme])}/{size_bytes}"]
        done, usage = bed.run_client("wrk", argv, self.trial_s, threads)
        if not (totals := re.search(r"^totals (.+)", done.stdout, re.MULTILINE)):
            raise LabFault(f"wrk gave no result{last_lines(done.stdout + done.stderr)}")
        return json.loads(totals[1]), usage


def _unfinished_answers(totals: dict[str, int], size_bytes: int) -> float:
    """Large objects finish in waves, and the end of the test may cut a whole one off.

    Where that is little, or errors may have cut answers short, wrk's own count stands.
    """
    parts = totals["bytes"] / (size_bytes + _MOST_HEADER_BYTES) - totals["answers"]
    has_errors = any(totals[kind] for kind in _ERRORS)
    return parts if parts > _NOTABLE_PARTS * totals["answers"] and not has_errors else 0


def _failures(subject: str, failed: Counter[str]) -> Iterator[Measurement | str]:
    errors = {kind: failed[kind] for kind in _ERRORS if failed[kind]}
    yield count("errors", sum(errors.values()), "requests", subject)
    yield count("time-outs", failed["timeout"], "requests", subject)
    if errors:
        kinds = ", ".join(f"{times:,} of {kind}" for kind, times in errors.items())
        yield f"With objects of {subject}, wrk met errors: {kinds}. The rates leave those out."
    if failed["timeout"]:
        yield f"With objects of {subject}, {failed['timeout']:,} answers took over {_TIMEOUT_S} s."
