"""Checks of a result's rates, loss, times and bursts."""

from collections.abc import Iterator, Sequence

from nodrop.checks.finding import Finding, starts_with
from nodrop.config.units import Load
from nodrop.procedures.limits import missed
from nodrop.procedures.loads import falls_short
from nodrop_results import Run, Summary, Trial, summarise
from nodrop_results.metrics import LIMIT_NAMES, rate_metric
from nodrop_results.run import BackToBack, Timing
from nodrop_results.wording import (
    FIGURES,
    describe_figure,
    format_pps,
    format_ratio,
    format_time,
    frame_size_of,
    rate_name,
)


def rate_at_least(runs: Sequence[Run], name: str, least: Load) -> Iterator[Finding]:
    for starts in starts_with(runs, lambda result: name in result.rates, name.upper()):
        first = starts[0]
        size = frame_size_of(first, first.rates[name]) or 0
        least_pps = least.to_pps(size, first.line_rate_pps)
        metric = rate_metric(first, name)
        summary = summarise(starts).get(metric, Summary([]))
        pps, limit = summary.value, summary.limit
        found = f"{rate_name(first, name)} of {first.name} is {summary.describe(metric)}"
        text = f"{found}, and should be at least {format_pps(least_pps)}"
        if pps and pps >= least_pps:
            yield Finding("passed", text)
        elif limit == "dut":
            rate = min((each.rates[name] for each in starts), key=lambda rate: rate.pps or 0)
            yield Finding("failed", f"{text}. {rate.evidence}")
        else:
            yield Finding("inconclusive", f"{text}, but the limit was the {LIMIT_NAMES[limit]}")


def loss_at_most(runs: Sequence[Run], most: float) -> Iterator[Finding]:
    for starts in starts_with(runs, lambda result: result.forwarded, "a single load"):
        for result in starts:
            trial = result.forwarded_trial
            text = (
                f"{result.name} lost {format_ratio(trial.loss_ratio)} of "
                f"{format_pps(trial.sent_pps)}, and may lose {format_ratio(most)}"
            )
            own = missed(trial) + trial.lost_in_catch_up
            yield judge_loss(text, trial.lost, own, most * trial.judged, fell_short(trial))


def fell_short(trial: Trial) -> bool:
    return falls_short(trial.sent_pps, trial.load_pps)


def judge_loss(text: str, lost: int, by_tester: int, allowed: float, is_short: bool) -> Finding:
    """The counts are of frames. `is_short` says that the tester did not reach the load."""
    if lost - by_tester > allowed:
        return Finding("failed", text)
    if lost > allowed:
        return Finding("inconclusive", f"{text}, but the loss may be the tester's own")
    if is_short:
        return Finding("inconclusive", f"{text}, but the tester fell short of the load")
    return Finding("passed", text)


def _figures(runs: Sequence[Run], name: str) -> Iterator[tuple[str, Timing | BackToBack]]:
    for starts in starts_with(runs, lambda result: name in result.figures, FIGURES[name].lower()):
        for result in starts:
            figure = result.figures[name]
            yield f"{FIGURES[name]} of {result.name}: {describe_figure(figure)}", figure


def time_below(runs: Sequence[Run], name: str, most_s: float) -> Iterator[Finding]:
    for found, timing in _figures(runs, name):
        assert isinstance(timing, Timing)
        text = f"{found} It should be below {format_time(most_s)}."
        if timing.mean_s is None:
            # If there is a load then trials ran, and in one of them the DUT never came back.
            yield Finding("failed" if timing.load_pps else "inconclusive", text)
        elif timing.mean_s < most_s:
            yield Finding("passed", text)
        else:
            resolved = timing.mean_s > (timing.resolution_s or 0)
            yield Finding("failed" if resolved else "inconclusive", text)


def burst_at_least(runs: Sequence[Run], least_frames: int) -> Iterator[Finding]:
    for found, burst in _figures(runs, "back_to_back"):
        assert isinstance(burst, BackToBack)
        text = f"{found} It should be at least {least_frames:,} frames."
        if (burst.mean_frames or 0) >= least_frames:
            yield Finding("passed", text)
        else:
            exact = burst.mean_frames is not None and burst.limited_by == "dut"
            yield Finding("failed" if exact else "inconclusive", text)
