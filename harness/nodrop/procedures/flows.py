"""Finds flows that never return. A search would take their loss for the DUT's limit."""

import time
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from nodrop.errors import LabFault
from nodrop.procedures.bench import Bench
from nodrop.procedures.probe import PROBE_PPS
from nodrop.procedures.state import session_table
from nodrop.testbed.bed import TestBed
from nodrop.testbed.returns import Returns
from nodrop.testers.trial import Positions
from nodrop.traffic.frames import count_flows, describe_flow
from nodrop.traffic.stream import Stream

_FIRST_PPS = 20e3
_GROWTH = 4
_ROUND_S = 0.2
# The built-in tester takes no more in one trace.
_MAX_FRAMES = 2**20
_MAX_SCATTERED_FRAMES = 10_000
# The first round is spread over all flows, so that a large gap is found at once.
_FIRST_FRAMES = 1024
_OVERLOAD_LOSS = 0.1
_MAX_RESENT = 128
_MAX_SUSPECTS = 8
# Where half of the other frames return, a live flow loses all of these once in 10^9 times.
_COPIES = 30
_MAX_SILENT_ROUNDS = 3
_MAX_WARNINGS = 2
_MAX_FLOWS = 2**25


class CannotTraceError(Exception):
    """The tester cannot send chosen frames of this profile."""


def check_flows(bench: Bench, max_pps: float) -> None:
    """A dead flow is a fault, but only a warning at a given load, where its loss is plain."""
    bed, holds_load = bench.bed, "load" in bench.loads.given_pps
    budget_s = 0.5 if holds_load else 2 if bench.settings.quick else 10
    streams = _must_return(bed)
    unseen: dict[str, _FlowCheck] = {}
    for index, stream in streams.items():
        check = _FlowCheck(Returns(bed, index), max_pps, bench.drain_s)
        try:
            # Two streams get the whole time each, and more share twice that.
            problem = check.run(time.monotonic() + budget_s * min(1, 2 / len(streams)))
        except CannotTraceError:
            return
        if problem and not holds_load:
            raise LabFault(problem)
        if problem:
            bed.warnings.append(f"{problem[0].upper()}{problem[1:]}.")
        elif check.alive.sum() < check.flows and not holds_load:
            unseen[stream.label] = check
    for label, check in islice(unseen.items(), _MAX_WARNINGS):
        bed.warnings.append(
            f"Before the search, only {check.alive.sum():,} of {check.flows:,} flows were seen to "
            f"return {label}. If another never does, its loss counts as the DUT's."
        )
    if len(unseen) > _MAX_WARNINGS:
        bed.warnings.append(f"The same holds for {len(unseen) - _MAX_WARNINGS} more streams.")


def _must_return(bed: TestBed) -> dict[int, Stream]:
    """Returns streams by index. The ramp-up counts the answers through a stateful DUT instead."""
    workload = bed.traffic.workload
    keeps_sessions = session_table(bed.scenario)
    return {
        index: stream
        for index, stream in enumerate(workload.streams)
        if not (stream.dropped or stream.needs_sessions)
        and not (keeps_sessions and stream.source != workload.sites[0].name)
    }


class _FlowCheck:
    """Sends each flow of one stream, as fast as they return, and again if it does not."""

    def __init__(self, returns: Returns, max_pps: float, drain_s: float) -> None:
        self._returns = returns
        self._sizes = len(returns.stream.sizes)
        self._max_pps = max_pps
        self._gentle_pps = min(PROBE_PPS, max_pps)
        self._load_pps = min(_FIRST_PPS, max_pps)
        self._drain_s = drain_s
        self._shuffler = np.random.default_rng(1)
        self._sending_s = 0.0
        self.flows = max(count_flows(returns.frames), self._sizes)
        self.alive = np.zeros(min(self.flows, _MAX_FLOWS), np.bool_)
        """Whether the frame at each position has been seen to return."""

    def run(self, deadline: float) -> str | None:
        count = len(self.alive)
        spread = np.linspace(0, count - 1, min(count, _FIRST_FRAMES)).round().astype(np.int64)
        positions = np.union1d(spread, self._returns.each_size)
        silent_rounds = 0
        while len(positions):
            missing = self._send_fast(positions)[:_MAX_RESENT]
            if len(missing):
                missing = missing[~self._send(missing, self._gentle_pps)]
            if not self.alive.any():
                silent_rounds += 1
                if self._returns.has_icmp_errors:
                    return self._silence
            elif len(missing) and len(dead := self._dead(missing[:_MAX_SUSPECTS])):
                return self._describe(dead, more=len(missing) > len(dead) == _MAX_SUSPECTS)
            if silent_rounds == _MAX_SILENT_ROUNDS:
                advice = "If the DUT is meant to drop them, give the stream `expect: drop`"
                return f"{self._silence}. {advice}" if self._may_be_silent else None
            if time.monotonic() > deadline and not self._may_be_silent:
                return None
            positions = self._next_round()
        return None

    @property
    def _may_be_silent(self) -> bool:
        """The probe saw frames return in each direction, but not yet those of each stream."""
        return bool(self._returns.stream.entry) and not self.alive.any()

    @property
    def _silence(self) -> str:
        return f"no frame returned {self._returns.stream.label}: {self._returns.details}"

    def _next_round(self) -> Positions:
        frames = min(max(round(self._load_pps * _ROUND_S), _MAX_SUSPECTS), _MAX_FRAMES)
        first = int(self.alive.argmin())
        positions = first + np.flatnonzero(~self.alive[first : first + 4 * _MAX_FRAMES])[:frames]
        gaps = np.flatnonzero(np.diff(positions) > 1)
        is_scattered = len(gaps) > _MAX_SCATTERED_FRAMES
        return positions[: gaps[_MAX_SCATTERED_FRAMES]] if is_scattered else positions

    def _send(self, positions: Positions, load_pps: float) -> NDArray[np.bool_]:
        traced = self._returns.trace(positions, load_pps, self._drain_s)
        if not traced:
            raise CannotTraceError
        self.alive[positions[traced.returned]] = True
        self._sending_s = traced.sending_s
        return traced.returned

    def _send_fast(self, positions: Positions) -> Positions:
        """Returns those that went missing, and sets the next round's load."""
        returned = self._send(positions, self._load_pps)
        offered_pps = len(positions) / max(self._sending_s, len(positions) / self._load_pps)
        share = float(returned.mean())
        load_pps = offered_pps * (_GROWTH if share > 1 - _OVERLOAD_LOSS else share)
        self._load_pps = min(max(load_pps, self._gentle_pps), self._max_pps)
        return positions[~returned]

    def _dead(self, suspects: Positions) -> Positions:
        """Sends the suspects mixed with a live flow, so that both meet the same stalls and loss."""
        live = int(self.alive.argmax())
        mixed = self._shuffler.permutation(np.repeat([*suspects, live, live], _COPIES))
        returned = self._send(mixed, self._gentle_pps)
        if returned[mixed == live].mean() < 0.5:
            self._gentle_pps /= 2
            return suspects[:0]
        return suspects[~self.alive[suspects]]

    def _describe(self, dead: Positions, more: bool) -> str:
        returns = self._returns
        name = returns.stream.label
        instead = f"; what came back was {returns.others}" if returns.others else ""
        places = {int(position) % self._sizes for position in np.flatnonzero(self.alive)[: 2**16]}
        largest = max(map(returns.size, places))
        size = min(returns.size(int(position)) for position in dead)
        if size > largest:
            return (
                f"no frame of {size} B returned {name}, though those of {largest} B did{instead}: "
                "check the MTU of each port"
            )
        flows = ", ".join(dict.fromkeys(describe_flow(returns.frames, int(at)) for at in dead))
        if more:
            flows += " and more"
        return (
            f"some flows never return {name}, though others do: {flows}{instead}. "
            "Check the DUT's routes, neighbours and filters"
        )
