"""What a tester is asked to send, and what it counts. The test bed judges what that means."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nodrop.traffic.workload import Workload
from nodrop_results.collect import gather
from nodrop_results.run import Timeline

Positions = NDArray[np.int64]
"""Places in a direction's endless order of frames. Each gives a flow and a size."""
Frames = Sequence[tuple[int, bytes]]
"""Each with the index of the port where it leaves or arrives."""
TimedFrames = Sequence[tuple[int, bytes]]
"""Each with its time, in nanoseconds since the Unix epoch."""
Histogram = tuple[tuple[int, int], ...]
"""Pairs of a time and how many frames had it."""


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Whole parts that add up to the total. Those that rounding down costs most get one more."""
    all_weights = sum(weights) or 1
    exact = [total * weight / all_weights for weight in weights]
    parts = [int(part) for part in exact]
    by_remainder = sorted(range(len(parts)), key=lambda index: parts[index] - exact[index])
    for index in by_remainder[: total - sum(parts)]:
        parts[index] += 1
    return parts


@dataclass(frozen=True)
class LoadStep:
    load_pps: float
    duration_s: float
    stream_pps: Mapping[str, float] | None = None
    """Each stream's rate by its name, where the profile is not to share the load out.
    A stream that is left out is silent."""

    @classmethod
    def of_streams(cls, stream_pps: Mapping[str, float], duration_s: float) -> Self:
        return cls(sum(stream_pps.values()), duration_s, stream_pps)

    @property
    def frames(self) -> int:
        return round(self.load_pps * self.duration_s)

    def rates_pps(self, workload: Workload) -> list[float]:
        """Returns each stream's rate, in the workload's order."""
        if self.stream_pps is None:
            return workload.rates_pps(self.load_pps)
        return [self.stream_pps.get(stream.name, 0) for stream in workload.streams]

    def stream_frames(self, workload: Workload) -> list[int]:
        return apportion(self.frames, self.rates_pps(workload))


@dataclass(frozen=True)
class TrialPlan:
    steps: tuple[LoadStep, ...]
    """One for a plain trial. Loads are totals over all directions."""
    latency: bool = False
    timeline: bool = False
    """Say when frames were lost and when they arrived, if the tester can."""
    counted: bool = False
    """A burst: every frame is to be sent, even if that takes longer than planned."""
    drain_s: float = 2.0
    """How long to wait for the next missing frame, once sending has ended."""
    full_drain: bool = False
    """Wait that long even with none missing: a flooded copy may come after its original."""
    line_rate_pps: float | None = None
    number: int = 0
    """Its place among the trials of a result, which seeds a simulation."""

    @property
    def duration_s(self) -> float:
        return sum(step.duration_s for step in self.steps)

    @property
    def frames(self) -> int:
        return sum(step.frames for step in self.steps)

    @property
    def load_pps(self) -> float:
        """The mean over the steps."""
        return self.steps[0].load_pps if len(self.steps) == 1 else self.frames / self.duration_s


@dataclass(frozen=True)
class Arrivals:
    """What became of the frames of one stream, or of one direction."""

    direction: str
    """The tester's two ports, as in "west-east"."""
    sent: int
    """Offered to the DUT, those that it refused included."""
    received: int
    latency_ns: Histogram = ()
    timeline: Timeline | None = None
    why_untimed: str | None = None
    """Why a latency trial has no latencies, if the tester knows."""
    delay_variation_ns: Histogram = ()
    """How far the latencies of consecutive frames differ, without the sign (RFC 3393)."""
    elsewhere: Mapping[int, int] = field(default_factory=dict)
    """A stream's frames that arrived on other ports than its own, by the index of the port."""
    mean_frame_size: float | None = None
    """The received frames' mean, on the basis of `Stream.sizes`. It is None where unknown."""


def merge_histograms(histograms: Iterable[Iterable[tuple[int, int]]]) -> Histogram:
    frames: Counter[int] = Counter()
    for histogram in histograms:
        frames.update(dict(histogram))
    return tuple(sorted(frames.items()))


def sum_directions(streams: Iterable[Arrivals]) -> tuple[Arrivals, ...]:
    """The streams of each pair of ports together. Timelines cannot be added up."""
    return tuple(
        Arrivals(
            direction,
            sum(stream.sent for stream in together),
            sum(stream.received for stream in together),
            merge_histograms(stream.latency_ns for stream in together),
            together[0].timeline if len(together) == 1 else None,
            next((stream.why_untimed for stream in together if stream.why_untimed), None),
            merge_histograms(stream.delay_variation_ns for stream in together),
        )
        for direction, together in gather(streams, lambda stream: stream.direction).items()
    )


@dataclass(frozen=True)
class Counts:
    """What one trial added to the tester's counters."""

    directions: tuple[Arrivals, ...]
    sending_s: float
    """How long the sending really took."""
    refused: int = 0
    """Met the DUT's full ring, on a shared-memory link."""
    missed: int = 0
    """Reached the tester's port, and found no room there."""
    late: int = 0
    duplicate: int = 0
    reordered: int = 0
    stray: int = 0
    misdelivered: int = 0
    """Test frames that came back on the wrong port."""
    damaged: int = 0
    """Test frames that came back cut short or altered."""
    pause_frames: int = 0
    lost_in_catch_up: int = 0
    max_lag_s: float | None = None
    drain_s: float = 0.0
    tail_s: float | None = None
    """How long after the sending the last frame arrived."""
    port_counters_only: bool = False
    """`received` is all that the ports saw, test frames or not."""
    corrupt: int = 0
    """Reached the tester's port with a bad checksum or length."""
    fragments: int = 0
    """IP fragments of test frames."""
    streams: Mapping[str, Arrivals] = field(default_factory=dict)
    """By name, in the profile's order. Empty if the tester cannot tell its streams apart."""


@dataclass(frozen=True)
class Trace:
    """Chosen frames of one direction, sent outside any trial to see what becomes of each."""

    direction: int
    positions: Positions
    """Fields that vary at random take their values in order here."""
    load_pps: float
    drain_s: float


@dataclass(frozen=True)
class Traced:
    sent: int
    """The port would not take the frames after these."""
    returned: NDArray[np.bool_]
    """It says for each position whether that frame came back."""
    sending_s: float
    test_frames: Frames
    """A sample of those that returned. Frames may be cut short after their headers."""
    other_frames: Frames
    """A sample of all else that arrived."""
