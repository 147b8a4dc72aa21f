"""When a stream's frames leave. One of TRex's streams has one frame, so ours takes several."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nodrop.testers.trial import apportion

# A burst's frames are due faster than any port can send them.
BACK_TO_BACK_PPS = 1e9

_MAX_BURST_PLACES = 64


@dataclass(frozen=True)
class Mix:
    """Frames that take turns, each with its weight."""

    frames: Sequence[bytes]
    weights: Sequence[int]


@dataclass(frozen=True)
class Run:
    """`count` copies of a frame at a mean rate, evenly spaced or in bursts."""

    frame: bytes
    count: int
    pps: float
    start_s: float
    place: tuple[int, int]
    """Its number among the runs that share the stream's flows, and how many those are."""
    timed: bool = False
    burst: int = 1


def even_runs(mix: Mix, count: int, start_s: float, duration_s: float) -> Iterator[Run]:
    total, pps = sum(mix.weights), count / duration_s
    for place, part in enumerate(apportion(count, mix.weights)):
        if part:
            own_pps = pps * mix.weights[place] / total
            places = (place, len(mix.frames))
            yield Run(mix.frames[place], part, own_pps, start_s + place / pps, places)


def timed_runs(mix: Mix, count: int, start_s: float, duration_s: float) -> Iterator[Run]:
    """Equal frames share one run, since TRex has few counters for timed frames."""
    parts: Counter[bytes] = Counter()
    for frame, part in zip(mix.frames, apportion(count, mix.weights), strict=True):
        parts[frame] += part
    for place, (frame, part) in enumerate((+parts).items()):
        begins_s = start_s + place * duration_s / count
        yield Run(frame, part, part / duration_s, begins_s, (place, len(parts)), timed=True)


def burst_runs(
    frames: tuple[bytes, bytes],
    burst: int,
    counts: tuple[int, int],
    start_s: float,
    duration_s: float,
) -> Iterator[Run]:
    """`frames` has a plain frame and a timed one. `counts` has all frames, and the timed ones.

    Whole bursts are timed, because a frame's latency depends on its place in one.
    """
    (plain, stamped), (count, timed) = frames, counts
    pps, (bursts, rest) = count / duration_s, divmod(count, burst)
    places = min(math.ceil(count / timed), _MAX_BURST_PLACES) if timed else 1
    for place, part in enumerate(apportion(bursts, [1] * places)):
        if part:
            is_timed = bool(timed) and place == 0
            frame, begins_s = stamped if is_timed else plain, start_s + place * burst / pps
            yield Run(frame, part * burst, pps / places, begins_s, (place, places), is_timed, burst)
    if rest:
        is_timed = bool(timed) and not bursts
        begins_s = start_s + bursts * burst / pps
        yield Run(
            stamped if is_timed else plain, rest, BACK_TO_BACK_PPS, begins_s, (0, 1), is_timed
        )
