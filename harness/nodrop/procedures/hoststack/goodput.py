"""Goodput: the payload that iperf3's receiver gets in a second (RFC 2647 section 3.17)."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from nodrop.config.settings import flag
from nodrop.config.units import SpeedBps
from nodrop.procedures.hoststack import iperf
from nodrop.procedures.hoststack.base import SocketTest, count, usually
from nodrop.procedures.hoststack.limits import TCP_HEADER_BYTES, UDP_HEADER_BYTES, Limits
from nodrop.procedures.limits import Blame
from nodrop.scenario import Scenario
from nodrop.testbed.sockets import SocketBed
from nodrop.testbed.sockets.endpoint import Tool
from nodrop.testbed.sockets.usage import Usage
from nodrop_results.run import Measurement
from nodrop_results.wording import counted, format_bps, format_ratio

_SLOW_START_S = 1
_MOST_STREAMS = 128  # iperf3's own limit
_NOTABLE_LOSS = 0.005
_REACHED = 0.97
_WAS_BUSY = "It includes polling or other work, which kept the CPU busy before any traffic."
# Up to this share of the datagrams may still be on their way when iperf3 stops counting.
_IN_FLIGHT = 0.05


class Goodput(SocketTest):
    summary = "TCP or UDP payload in a second, with iperf3"
    headlines = ("goodput",)

    protocol: Annotated[
        Literal["tcp", "udp"] | None, usually("tcp"), flag("tcp|udp", "Default: tcp.")
    ] = None
    streams: Annotated[
        Annotated[int, Field(ge=1, le=_MOST_STREAMS)] | None,
        usually(1),
        flag("N", "How many of goodput's streams run side by side. Default: 1."),
    ] = None
    direction: Annotated[
        Literal["west-east", "east-west"] | None,
        usually("west-east"),
        flag("west-east|east-west", "Which way goodput sends. The client is in the west."),
    ] = None
    rate_bps: Annotated[
        SpeedBps | None, flag("SPEED", "The most payload to send, such as 1Gbps.", "rate")
    ] = None

    @property
    def _omitted_s(self) -> int:
        """iperf3 miscounts UDP's loss if it omits a start, and UDP has no slow one."""
        return 0 if self.quick or self.protocol == "udp" else _SLOW_START_S

    def estimate_s(self, scenario: Scenario) -> float:
        return self._omitted_s + self.trial_s

    def tools(self) -> tuple[list[Tool], list[Tool]]:
        return [iperf.IPERF], [iperf.IPERF]

    def _arguments(self, bed: SocketBed) -> list[str]:
        streams = self.streams or 1
        argv = [*iperf.client(bed, self.trial_s), "--json", "--omit", str(self._omitted_s)]
        argv += ["--parallel", str(streams), "--bitrate", f"{(self.rate_bps or 0) / streams:.0f}"]
        if self.protocol == "udp":
            length = bed.ip_payload_bytes - UDP_HEADER_BYTES
            argv += ["--udp", "--udp-counters-64bit", "--length", str(length)]
        return [*argv, "--reverse"] if self.direction == "east-west" else argv

    def measure(self, bed: SocketBed, limits: Limits) -> Iterator[Measurement | str]:
        iperf.serve(bed)
        done, usage = bed.run_client("iperf3", self._arguments(bed), self.trial_s)
        totals = iperf.read_totals(done)
        goodput_bps = totals["sum_received"]["bits_per_second"]
        limit = self._limit(limits, totals, usage)
        streams = counted(self.streams or 1, f"{(self.protocol or 'tcp').upper()} stream")
        how = f"{streams} {self.direction or 'west-east'}, GSO {bed.layout.gso}."
        yield Measurement(
            name="goodput",
            value=goodput_bps,
            unit="bit/s",
            limited_by=limit.limited_by,
            evidence=f"{how} {limit.evidence}",
        )
        if self.protocol == "udp":
            yield from _of_datagrams(totals, usage)
        elif "retransmits" in totals["sum_sent"]:
            yield count("retransmissions", totals["sum_sent"]["retransmits"], "segments")
        for cores in usage.cores:
            was_busy = bed.busy_already.intersection(cores.parts)
            yield Measurement(
                name="CPU",
                subject=cores.name,
                value=sum(cores.busy_shares) / (goodput_bps / 1e9) if goodput_bps else None,
                unit="cores per Gb/s",
                limited_by=limit.limited_by,
                less_is_better=True,
                evidence=_WAS_BUSY if was_busy else "",
            )

    def _limit(self, limits: Limits, totals: dict[str, Any], usage: Usage) -> Blame:
        goodput_bps, is_udp = totals["sum_received"]["bits_per_second"], self.protocol == "udp"
        if of_link := limits.of_link(goodput_bps, UDP_HEADER_BYTES if is_udp else TCP_HEADER_BYTES):
            return of_link
        losses = _losses(totals, usage) if is_udp else _Losses()
        loss, own_loss = losses.total, losses.at_the_receiver
        if own_loss > _NOTABLE_LOSS:
            is_duts = limits.bed.layout.server_is_dut and self.direction != "east-west"
            dropped = f"The receiver had no room for {format_ratio(own_loss)} of the datagrams."
            return Blame("dut" if is_duts else "tester", dropped)
        if loss > _NOTABLE_LOSS:
            return Blame("dut", f"The DUT lost {format_ratio(loss - own_loss)} of the datagrams.")
        if self.rate_bps and goodput_bps >= _REACHED * self.rate_bps:
            return Blame("max_load", f"It reached the --rate of {format_bps(self.rate_bps)}.")
        of_cpus = limits.of_cpus(usage)
        # Without loss, nothing tells a sender of UDP to slow down.
        is_senders = limits.bed.layout.server_is_dut and self.direction == "east-west"
        if is_udp and of_cpus.limited_by == "dut" and not is_senders:
            return Blame("tester", "The DUT lost nothing of what the sender offered.")
        return of_cpus


class _Losses(NamedTuple):
    """Each is a share of the datagrams that were sent."""

    by_gaps: float = 0
    """What iperf3 calls lost."""
    at_the_end: float = 0
    """These were sent after the last to arrive, so they left no gap. They may be only late."""
    at_the_receiver: float = 0

    @property
    def total(self) -> float:
        return self.by_gaps + (self.at_the_end if self.at_the_end > _IN_FLIGHT else 0)


def _losses(totals: dict[str, Any], usage: Usage) -> _Losses:
    sent, received = totals["sum_sent"], totals["sum_received"]
    if not sent["packets"]:
        return _Losses()
    by_gaps = received["lost_packets"] / sent["packets"]
    missing = 1 - received["bytes"] / sent["bytes"]
    return _Losses(
        by_gaps, missing - by_gaps, min(missing, usage.counts["dropped"] / sent["packets"])
    )


def _of_datagrams(totals: dict[str, Any], usage: Usage) -> Iterator[Measurement | str]:
    losses = _losses(totals, usage)
    whose = "tester" if 2 * losses.at_the_receiver > losses.total > 0 else "dut"
    yield count("loss", losses.total, "ratio").model_copy(update={"limited_by": whose})
    yield count("jitter", totals["sum_received"]["jitter_ms"] * 1e3, "us")
    if losses.total > losses.by_gaps:
        yield (
            f"The loss includes the last {format_ratio(losses.at_the_end)} of the datagrams, which "
            "had not arrived when the test ended. iperf3 itself does not count those."
        )
