"""Checks of one stream's loss, and of what leaks of a stream that should be dropped."""

from collections.abc import Iterator, Sequence

from nodrop.checks.figures import fell_short, judge_loss
from nodrop.checks.finding import Finding, starts_with
from nodrop.errors import InputError, unknown_name
from nodrop_results import Result, Run
from nodrop_results.run import StreamResult
from nodrop_results.wording import format_ratio


def streams_named(result: Result, name: str) -> list[StreamResult]:
    """Finds a stream at every load, by its name or by that of the profile's entry that made it."""
    found = [stream for stream in result.streams if name in (stream.name, stream.entry)]
    if result.streams and not found:
        known = dict.fromkeys(stream.entry or stream.name for stream in result.streams)
        raise InputError(unknown_name("stream", name, known))
    return found


def _at_loads(
    runs: Sequence[Run], name: str, at: str | None, *, dropped: bool
) -> Iterator[tuple[Result, StreamResult]]:
    for starts in starts_with(runs, lambda result: result.streams, "a profile that lists streams"):
        for result in starts:
            streams = streams_named(result, name)
            if any(stream.expect_drop != dropped for stream in streams):
                has = "loss, and no leak" if dropped else "a leak, and no loss: it is to be dropped"
                raise InputError(f"the stream {name!r} has {has}")
            loads = list(dict.fromkeys(stream.at for stream in streams))
            if at:
                wanted = [load for load in loads if at.lower() in (load.lower(), load.split()[0])]
            else:
                # MRR overloads the DUT on purpose, which excuses a loss but not a leak.
                wanted = [load for load in loads if dropped or load != "MRR"] or loads
            if not wanted:
                raise InputError(f"at: {name!r} was measured at {', '.join(loads)}")
            yield from ((result, stream) for stream in streams if stream.at in wanted)


def worst_ratio(runs: Sequence[Run], name: str, at: str | None, *, dropped: bool) -> float | None:
    """Returns the highest loss, or leak if it is `dropped`. It is None if no frame was sent."""
    streams = [stream for _, stream in _at_loads(runs, name, at, dropped=dropped) if stream.sent]
    return max(((each.lost + each.leaked) / each.sent for each in streams), default=None)


def stream_ratio_at_most(
    runs: Sequence[Run], name: str, most: float, at: str | None, *, dropped: bool
) -> Iterator[Finding]:
    """Checks the loss, or the leak if the stream is `dropped`."""
    did, may = ("leaked", "leak") if dropped else ("lost", "lose")
    for result, stream in _at_loads(runs, name, at, dropped=dropped):
        what, frames = f"{stream.name} of {result.name} at {stream.at}", stream.lost + stream.leaked
        if not stream.sent:
            yield Finding("inconclusive", f"no frame was sent of {what}")
            continue
        ratio = format_ratio(frames / stream.sent)
        text = f"{what} {did} {ratio} of {stream.sent:,} frames, and may {may} {format_ratio(most)}"
        is_short = bool(result.forwarded) and fell_short(result.forwarded_trial)
        by_tester = 0 if dropped else stream.tester_lost
        yield judge_loss(text, frames, by_tester, most * stream.sent, is_short)
