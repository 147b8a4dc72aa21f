"""Looks at single frames that return, for what the DUT's feature must have done to them."""

from collections.abc import Iterator

import numpy as np

from nodrop.config.sizes import ETHERNET_BYTES
from nodrop.duts.marks import FLOWS_PER_TARGET, Mark
from nodrop.errors import LabFault
from nodrop.procedures.bench import Bench
from nodrop.procedures.flows import CannotTraceError
from nodrop.testbed.returns import Returns
from nodrop.traffic.datagram import Datagram
from nodrop.traffic.frames import frame_at
from nodrop_results.collect import gather

_LEAST_FRAMES = 8
_MOST_FRAMES = 128
_MOST_LOST = 16
# A policer has to earn its tokens meanwhile.
_PACE_PPS = 200


def check_marks(bench: Bench) -> None:
    bed = bench.bed
    streams = [(i, s) for i, s in enumerate(bed.traffic.workload.streams) if not s.dropped]
    for direction, marks in gather(bed.scenario.plan.marks, lambda mark: mark.direction).items():
        index = next(index for index, stream in streams if stream.direction == direction)
        frames = max(_MOST_FRAMES, FLOWS_PER_TARGET * len(marks))
        try:
            problem = _look(marks, _passages(bench, Returns(bed, index), frames))
        except CannotTraceError:
            bed.warnings.append(
                f"The tester cannot show single frames of this profile, so none was seen to be "
                f"{marks[0].words}. Only the DUT's counters say that it did its work."
            )
            return
        if problem:
            raise LabFault(f"{bed.scenario.dut.label} is not doing its work {direction}: {problem}")


def _look(marks: list[Mark], passages: Iterator[tuple[Datagram, Datagram]]) -> str | None:
    unseen, frames = marks, 0
    for frames, (sent, returned) in enumerate(passages, 1):
        for mark in marks:
            if mark.on_every_frame and not mark.is_on(sent, returned):
                return f"{sent} came back as {returned}, and not {mark.words}"
        unseen = [mark for mark in unseen if not mark.is_on(sent, returned)]
        if frames >= _LEAST_FRAMES and not unseen:
            break
    return f"of {frames} frames that came back, none was {unseen[0].words}" if unseen else None


def _passages(bench: Bench, returns: Returns, count: int) -> Iterator[tuple[Datagram, Datagram]]:
    """Yields frames as sent and as returned. They go singly, as a trace keeps one for each MAC."""
    lost = 0
    for position in range(count):
        traced = returns.trace(np.array([position]), _PACE_PPS, bench.drain_s)
        if not traced:
            raise CannotTraceError
        frames = [frame for port, frame in traced.test_frames if port == returns.frames.rx_port]
        sent = Datagram.parse(frame_at(returns.frames, position)[ETHERNET_BYTES:])
        returned = Datagram.parse(frames[0][ETHERNET_BYTES:]) if frames else None
        if sent and returned and traced.returned.all():
            yield sent, returned
        elif (lost := lost + 1) == _MOST_LOST:
            return
        bench.bed.wait(1 / _PACE_PPS)
