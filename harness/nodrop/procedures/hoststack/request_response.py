"""One message there and back at a time, with sockperf: idle, and beside a bulk transfer."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from nodrop.config.settings import flag
from nodrop.config.units import SpeedBps
from nodrop.errors import CannotRun, LabFault
from nodrop.hosts.base import Completed, last_lines
from nodrop.procedures.hoststack import iperf
from nodrop.procedures.hoststack.base import SocketTest, count, usually
from nodrop.procedures.hoststack.limits import Limits
from nodrop.procedures.procedure import some_tests
from nodrop.scenario import Scenario
from nodrop.testbed.sockets import SocketBed, address_of
from nodrop.testbed.sockets.endpoint import Tool
from nodrop_results.run import Measurement

TESTS = ("idle", "loaded")
_SOCKPERF = Tool("sockperf", "sockperf")
_PORT = 11111
_MESSAGE_BYTES = 64
_START_S = 2.2  # sockperf sleeps before it sends
_LEFT_OUT_S = 0.45  # and leaves out a warm-up and a cool-down
_SILENCE_S = 0.25
_FOR_EVER_S = 0
_READY_S = 30

_VALID = re.compile(r"\[Valid Duration\] RunTime=([\d.]+) sec; \S+ ReceivedMessages=(\d+)")
_PERCENTILE = re.compile(r"percentile ([\d.]+) = +([\d.]+)")
_LONGEST = re.compile(r"<MAX> observation = +([\d.]+)")
_FAULTS = re.compile(r"# (?:dropped|duplicated|out-of-order) messages = (\d+)")


@dataclass(frozen=True)
class RoundTrips:
    count: int
    rate_tps: float
    percentiles_us: dict[float, float]
    longest_us: float
    errors: int
    silence_s: float
    """How long sockperf waited at the end for a message that was never answered, or else 0."""


def read_round_trips(done: Completed, duration_s: float) -> RoundTrips:
    """sockperf exits with 0 whatever happens."""
    valid, longest = _VALID.search(done.stdout), _LONGEST.search(done.stdout)
    if not (valid and longest):
        raise LabFault(f"sockperf timed no round trip{last_lines(done.stdout + done.stderr, 3)}")
    # It waits for a lost answer until the test ends, and then leaves that time out of its count.
    answered_s, whole_s, longest_us = float(valid[1]), duration_s - _LEFT_OUT_S, float(longest[1])
    is_stuck = whole_s - answered_s > _SILENCE_S + 2 * longest_us / 1e6 or not answered_s
    return RoundTrips(
        count=int(valid[2]),
        rate_tps=int(valid[2]) / (whole_s if is_stuck else answered_s),
        percentiles_us={float(key): float(us) for key, us in _PERCENTILE.findall(done.stdout)},
        longest_us=longest_us,
        errors=sum(map(int, _FAULTS.findall(done.stdout))),
        silence_s=whole_s - answered_s if is_stuck else 0,
    )


class RequestResponse(SocketTest):
    summary = "round trips a second and their times, idle and loaded, with sockperf"
    headlines = ("round-trips", "p50")

    tests: Annotated[list[str] | None, *some_tests("request-response", TESTS)] = None
    protocol: Annotated[
        Literal["tcp", "udp"] | None, usually("tcp"), flag("tcp|udp", "Default: tcp.")
    ] = None
    message_size: Annotated[
        Annotated[int, Field(ge=14, le=65_000)] | None,
        usually(_MESSAGE_BYTES),
        flag("BYTES", f"Of a request, and of its response. Default: {_MESSAGE_BYTES}."),
    ] = None
    rate_bps: Annotated[
        SpeedBps | None, flag("SPEED", "The rate of the load. Default: all that TCP gets.", "rate")
    ] = None

    @property
    def _tests(self) -> list[str]:
        return [test for test in TESTS if test in (self.tests or TESTS)]

    def idle_flags(self) -> set[str]:
        return super().idle_flags() | (set() if "loaded" in self._tests else {"rate_bps"})

    def check(self, scenario: Scenario) -> None:
        super().check(scenario)
        if address_of(scenario, 0).version != 4:
            raise CannotRun("request-response needs a profile of IPv4, as sockperf 3.7 does")
        if self.server == "dut" and scenario.dut.name == "vpp" and self.protocol != "udp":
            raise CannotRun("VCL refuses the way that sockperf sends over TCP: try --protocol udp")

    def estimate_s(self, scenario: Scenario) -> float:
        return len(self._tests) * (_START_S + self.trial_s)

    def tools(self) -> tuple[list[Tool], list[Tool]]:
        # Both are named in any case, so that the tester is the same throughout a sweep.
        return [_SOCKPERF, iperf.IPERF], [_SOCKPERF, iperf.IPERF]

    @property
    def _socket(self) -> list[str]:
        return ["--port", str(_PORT)] + ([] if self.protocol == "udp" else ["--tcp"])

    def measure(self, bed: SocketBed, limits: Limits) -> Iterator[Measurement | str]:
        server = [bed.server.find(_SOCKPERF), "server", "--ip", str(bed.server.address)]
        bed.serve("sockperf's server", [*server, *self._socket], _PORT, "to block on socket")
        if "idle" in self._tests:
            yield from self._time(bed, limits, "idle")
        if "loaded" in self._tests:
            iperf.serve(bed)
            argv = ["stdbuf", "-oL", *iperf.client(bed, _FOR_EVER_S)]
            argv += ["--bitrate", f"{self.rate_bps or 0:.0f}"]
            with closing(bed.client.start("iperf3's load", argv)) as load:
                load.wait_for_log("connected to", _READY_S)
                yield from self._time(bed, limits, "loaded")
                load.check_alive()

    def _time(self, bed: SocketBed, limits: Limits, test: str) -> Iterator[Measurement | str]:
        argv = [bed.client.find(_SOCKPERF), "ping-pong", "--ip", str(bed.target), *self._socket]
        argv += ["--full-rtt", "--time", str(self.trial_s)]
        argv += ["--msg-size", str(self.message_size or _MESSAGE_BYTES)]
        done, usage = bed.run_client("sockperf", argv, self.trial_s)
        trips, limit = read_round_trips(done, self.trial_s), limits.of_cpus(usage)
        figure = partial(Measurement, subject=test, limited_by=limit.limited_by)
        yield figure(name="round-trips", value=trips.rate_tps, unit="tps", evidence=limit.evidence)
        # A percentile with no sample above it would only be the maximum.
        keys = (key for key in (50, 90, 99, 99.9) if trips.count * (100 - key) >= 100)
        times_us = {f"p{key:g}": trips.percentiles_us[key] for key in keys}
        for name, time_us in (times_us | {"max": trips.longest_us}).items():
            is_detail = name not in ("p50", "p99")
            yield figure(name=name, value=time_us, unit="us", less_is_better=True, detail=is_detail)
        yield count("errors", trips.errors, "messages", test)
        yield count("time-outs", int(trips.silence_s > 0), "messages", test)
        yield count("retransmissions", usage.counts["retransmissions"], "segments", test)
        if trips.silence_s:
            yield (
                f"A message of the {test} test was never answered, and sockperf waited "
                f"{trips.silence_s:.1f} s for it. Only the rate counts that time."
            )
