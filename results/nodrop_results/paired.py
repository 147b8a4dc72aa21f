"""Judges a gate's run, in which each start of the candidate has one of the baseline as its pair.

A slow spell of the machine slows both, so their ratio is far steadier than either rate. A sample
is the ratio of one pair, since the turns of one start share its memory layout.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

from nodrop_results import facts
from nodrop_results.collect import gather
from nodrop_results.comparison import Comparison, Row, Side
from nodrop_results.metrics import BLIND_LIMITS, WHOLE_TEST, Metric, Sample, TestKey, samples
from nodrop_results.run import Result, Run, Trial
from nodrop_results.sequential import margin
from nodrop_results.summary import CONFIDENCE, Summary, summarise
from nodrop_results.verdict import Judgement, judge_breaches
from nodrop_results.wording import in_one_line

# A turn in which nothing came back has no ratio, and counts as this.
_LEAST_RATIO = 1e-3
# Up to this share of the pairs, an "at least" on one side is taken at its face value.
_FEW = 0.2
# A DUT whose backlog is this share of every turn cannot keep up with the load.
_BEHIND = 0.05

_Pair = tuple[Result, Result]
"""The baseline's start, and the candidate's."""


@dataclass(frozen=True)
class PairedRow(Row):
    @property
    def undecided(self) -> bool:
        """The verdict has already weighed the starts that the tester limited."""
        return self.verdict in ("inconclusive", "missing")


class Ratio(NamedTuple):
    """The candidate over the baseline, in one pair. A side that the tester limited is capped."""

    log: float
    baseline_capped: bool = False
    candidate_capped: bool = False


def compare_pairs(
    run: Run, tolerance: float, percentile: str = "50", headlines: tuple[str, ...] = ()
) -> Comparison:
    """The run's first DUT is the baseline. Of latency, only the one `percentile` is judged.

    With `headlines`, the starts took no turns, and the figures whose names begin so are judged.
    """
    baseline, candidate = run.environment.duts
    has_trials = any(result.trials for result in run.results if result.dut == candidate)
    has_started = has_trials or bool(run.environment.duts[candidate].name)
    tests = gather(run.results, lambda result: (result.frame_size, result.cores))
    rows: list[Row] = []
    ratios: dict[int, list[Ratio]] = {}
    for starts in tests.values():
        test = TestKey.of(starts[0], run)
        old, new = ([each for each in starts if each.dut == dut] for dut in (baseline, candidate))
        if broken := _judge_crash(old, new, has_started) or judge_breaches(old, new):
            rows.append(PairedRow(test, candidate, WHOLE_TEST, Summary([]), Summary([]), broken))
            continue
        pairs = [(a, b) for a in old for b in new if a.repeat == b.repeat and _whole(a, b)]
        before, after = (summarise([pair[side] for pair in pairs]) for side in (0, 1))
        for metric in before | after:
            if headlines:
                is_judged = metric.name.startswith(headlines)
                found = (_ratio_of_starts(metric, pair) for pair in pairs)
            else:
                is_judged = metric.kind != "latency" or metric.name.startswith(
                    f"latency p{percentile} "
                )
                found = (_ratio(metric, pair, percentile) for pair in pairs)
            if is_judged:
                ratios[len(rows)] = [ratio for ratio in found if ratio]
                was, now = (side.get(metric, Summary([])) for side in (before, after))
                if metric.kind == "mrr":
                    was, now = (Summary([_sustained(pair)[n] for pair in pairs]) for n in (0, 1))
                rows.append(PairedRow(test, candidate, metric, was, now, Judgement("inconclusive")))
        if untimed := _untimed(pairs, before | after, percentile):
            rows.append(PairedRow(test, candidate, WHOLE_TEST, Summary([]), Summary([]), untimed))
    for index, found_ratios in ratios.items():
        judgement = judge_ratios(found_ratios, rows[index].metric.sign, tolerance, len(ratios))
        rows[index] = replace(rows[index], judgement=judgement)
    differences = facts.differences(*(facts.dut_facts(run, dut) for dut in (baseline, candidate)))
    sides = (Side([baseline], [run]), Side([candidate], [run]))
    # Nothing is known of a candidate that never started, so it differs in nothing.
    return Comparison(rows, differences if has_started else [], tolerance, sides)


def judge_ratios(ratios: Sequence[Ratio], sign: int, tolerance: float, figures: int) -> Judgement:
    """For one of so many `figures`, where `sign` is 1 if more is better.

    Any figure can fail the gate, so they share the chance of a false "worse". All must pass for
    the gate to pass, so each may have the whole chance of a false pass.
    """
    usable = [each for each in ratios if not (each.baseline_capped and each.candidate_capped)]
    if not usable:
        return Judgement("inconclusive", "limited by the tester" if ratios else "not measured")
    logs = [each.log for each in usable]
    mean, chance = statistics.fmean(logs), 1 - CONFIDENCE
    change = math.expm1(mean)
    worst = mean - sign * margin(logs, chance)
    best = mean + sign * margin(logs, chance / figures)
    count = "1 pair of starts" if len(logs) == 1 else f"{len(logs)} pairs of starts"
    if left_out := len(ratios) - len(usable):
        count += f", without {left_out} that the tester limited"
    if math.isinf(best):
        return Judgement("inconclusive", f"too few to show the noise: {count}", change)

    worst, best = math.expm1(worst), math.expm1(best)
    judgement = Judgement("inconclusive", count, change, (min(worst, best), max(worst, best)))
    if sign * best < 0 and sign * change < -tolerance:
        verdict, side = replace(judgement, verdict="worse"), "candidate"
    elif sign * worst > 0 and sign * change > tolerance:
        verdict, side = replace(judgement, verdict="better"), "baseline"
    elif sign * worst >= -tolerance:
        verdict, side = replace(judgement, verdict="same"), "baseline"
    else:
        return judgement
    # A capped candidate may be faster than it looks, and a capped baseline may hide a drop.
    capped = sum(getattr(each, f"{side}_capped") for each in usable)
    if capped > _FEW * len(usable):
        return replace(judgement, note=f"the tester limited the {side} in {capped} of {count}")
    return verdict


def turn_latency_us(trial: Trial, percentile: str) -> float | None:
    """That of the slower direction, or None unless every direction timed enough frames."""
    values = [each.percentiles_us.get(percentile, 0) for each in trial.latency]
    return max(values) if values and all(values) else None


def _whole(*starts: Result) -> bool:
    return all(each.finished and not each.fault for each in starts)


def _turns(result: Result, purpose: str) -> list[Trial]:
    return [trial for trial in result.trials if trial.purpose == purpose and not trial.void]


def _sustained_pps(result: Result) -> list[float]:
    """The rate of each turn, over the time until its last frame came.

    A turn is so short that what a buffer held would add much to both sides, and so hide a drop.
    """
    turns = zip(_turns(result, "mrr"), _backlogs(result), strict=True)
    return [turn.forwarded_pps / (1 + backlog) for turn, backlog in turns]


def _backlogs(result: Result) -> list[float]:
    """How long frames kept arriving after each turn, as a share of its length."""
    delay_s = min((probe.tail_s or 0 for probe in _turns(result, "probe")), default=0)
    return [max(0, (t.tail_s or 0) - delay_s) / t.duration_s for t in _turns(result, "mrr")]


def _sustained(pair: _Pair) -> tuple[Sample, Sample]:
    old, new = pair
    assert old.mrr and new.mrr
    # A slow DUT with a deep buffer loses nothing in one turn, and so looks limited by the tester.
    # It gives itself away by a backlog that the baseline does not have.
    behind = min(_backlogs(new)) > _BEHIND > statistics.median(_backlogs(old))
    old_pps, new_pps = (statistics.median(_sustained_pps(each)) or None for each in pair)
    return Sample(old_pps, old.mrr.limited_by), Sample(
        new_pps, "dut" if behind else new.mrr.limited_by
    )


def _middle(logs: list[float]) -> float:
    """The Hodges-Lehmann estimate. It ignores stalls like a median, and is as steady as a mean."""
    return statistics.median((a + b) / 2 for a, b in combinations_with_replacement(logs, 2))


def _ratio(metric: Metric, pair: _Pair, percentile: str) -> Ratio | None:
    """Each turn is held against its neighbour in time."""
    if metric.kind == "latency":
        old, new = ([turn_latency_us(t, percentile) for t in _turns(r, "latency")] for r in pair)
        logs = [math.log(b / a) for a, b in zip(old, new, strict=True) if a and b]
        return Ratio(_middle(logs)) if 2 * len(logs) > len(old) else None
    turns = zip(*map(_sustained_pps, pair), strict=True)
    if not (logs := [math.log(max(b / a, _LEAST_RATIO)) for a, b in turns if a]):
        return None
    return Ratio(_middle(logs), *(each.limit == "tester" for each in _sustained(pair)))


def _ratio_of_starts(metric: Metric, pair: _Pair) -> Ratio | None:
    old, new = (dict(samples(start)).get(metric) for start in pair)
    if not (old and old.value and new and (new.value or metric.sign > 0)):
        return None
    log = math.log(max((new.value or 0) / old.value, _LEAST_RATIO))
    return Ratio(log, old.limit in BLIND_LIMITS, new.limit in BLIND_LIMITS)


def _judge_crash(old: list[Result], new: list[Result], has_started: bool) -> Judgement | None:
    crashes = [each.fault for each in new if each.fault and each.fault.dut_crashed]
    has_run = any(each.trials or each.measurements for each in old)
    if not crashes or any(each.fault for each in old) or not has_run:
        return None
    did = "crashed" if has_started else "did not start"
    return Judgement("worse", f"the candidate {did}: {in_one_line(crashes[0].message)}")


def _untimed(
    pairs: list[_Pair], metrics: dict[Metric, Summary], percentile: str
) -> Judgement | None:
    """Latency that was asked for and never found must not let the other figures pass the gate."""
    asked = any(_turns(result, "latency") for pair in pairs for result in pair)
    if asked and not any(each.name.startswith(f"latency p{percentile} ") for each in metrics):
        return Judgement("missing", f"too few frames were timed for latency's p{percentile}")
    return None
