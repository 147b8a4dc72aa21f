"""Whether one set of samples is better than another, worse, the same, or too few to tell."""

import math
import statistics
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from nodrop_results.metrics import LIMIT_NAMES, TIME_UNIT, Limit, Metric, Sample
from nodrop_results.wording import format_change

Verdict: TypeAlias = Literal["better", "worse", "same", "inconclusive", "missing"]

CONFIDENCE = 0.95
_MIN_VARIANCE = 1e-12  # of logarithms; equal samples must not divide by zero


@dataclass(frozen=True)
class Side:
    """One DUT's samples of one metric."""

    samples: list[Sample]

    @property
    def logs(self) -> list[float]:
        return [math.log(sample.value) for sample in self.samples if sample.value]

    @property
    def value(self) -> float | None:
        """The geometric mean."""
        return math.exp(statistics.fmean(self.logs)) if self.logs else None

    @property
    def limit(self) -> Limit:
        """What limited any of the samples, if not the DUT. The tester comes first."""
        limits = {sample.limit for sample in self.samples} - {"dut"}
        return max(limits, default="dut")

    @property
    def variance_of_mean(self) -> float:
        # A search that lands on the same step five times has still not measured between steps.
        rounding = max(sample.resolution for sample in self.samples) ** 2 / 12
        return max(statistics.variance(self.logs), rounding, _MIN_VARIANCE) / len(self.logs)

    def format(self, metric: Metric) -> str:
        return metric.format(self.value, self.limit) if self.samples else ""

    def capped_below(self, value: float) -> bool:
        return any(each.limit != "dut" and (each.value or 0) < value for each in self.samples)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    note: str = ""
    change: float | None = None
    """The candidate over the baseline, less one."""
    interval: tuple[float, float] | None = None

    @property
    def change_text(self) -> str:
        return "" if self.change is None else format_change(self.change)

    @property
    def interval_text(self) -> str:
        return " to ".join(map(format_change, self.interval or ()))


def judge(
    metric: Metric, baseline: Side, candidate: Side, tolerance: float, family_size: int
) -> Judgement:
    """Judge one of `family_size` comparisons, whose intervals must all hold together."""
    before, after = baseline.value, candidate.value
    if before is None or after is None:
        return _judge_without_values(baseline, candidate)
    change = after / before - 1
    if min(len(baseline.logs), len(candidate.logs)) < 2:
        note = "one start of a DUT cannot show the noise: measure with --repeat 5"
        return Judgement("inconclusive", note, change)

    margin = _welch_margin(baseline, candidate, (1 - CONFIDENCE) / family_size)
    low, high = (after / before * math.exp(side * margin) - 1 for side in (-1, 1))
    judgement = Judgement("inconclusive", "", change, (low, high))
    if abs(change) > tolerance and (low > 0 or high < 0):
        judgement = replace(judgement, verdict="better" if change * metric.sign > 0 else "worse")
    elif -tolerance <= low and high <= tolerance:
        judgement = replace(judgement, verdict="same")

    if doubt := _doubt(judgement, metric, baseline, candidate, tolerance):
        return replace(judgement, verdict="inconclusive", note=doubt)
    limits = {LIMIT_NAMES[side.limit] for side in (baseline, candidate) if side.limit != "dut"}
    note = f"limited by the {' and the '.join(sorted(limits))}" if limits else ""
    return replace(judgement, note=note)


def _welch_margin(baseline: Side, candidate: Side, miss_chance: float) -> float:
    from scipy.special import stdtrit

    variances = [(side.variance_of_mean, len(side.logs) - 1) for side in (baseline, candidate)]
    total = sum(variance for variance, _ in variances)
    freedom = total**2 / sum(variance**2 / count for variance, count in variances)
    margin = float(stdtrit(freedom, 1 - miss_chance / 2)) * math.sqrt(total)
    return min(margin, 100.0)  # exp() must not overflow; two wild samples can ask for more


def _doubt(
    judgement: Judgement, metric: Metric, baseline: Side, candidate: Side, tolerance: float
) -> str:
    """Why the samples do not support the verdict that their values give, if they do not."""
    sides = {"baseline": baseline, "candidate": candidate}
    if metric.unit == TIME_UNIT:
        unequal = baseline.limit != candidate.limit
        return "the two sides had different limits, and so different loads" if unequal else ""
    for name, side in sides.items():
        failed = len(side.samples) - len(side.logs)
        if failed and judgement.verdict != ("worse" if side is candidate else "better"):
            return f"no result in {failed} of the {name}'s {len(side.samples)} starts"
    if judgement.verdict in ("better", "worse"):
        lower, higher = "candidate", "baseline"
        if judgement.verdict == "better":
            lower, higher = higher, lower
        if sides[lower].capped_below((sides[higher].value or 0) * (1 - tolerance)):
            return f"the {lower} was limited by the {LIMIT_NAMES[sides[lower].limit]}"
    elif blind := {baseline.limit, candidate.limit} & {"tester", "search"}:
        return f"limited by the {LIMIT_NAMES[max(blind)]}"
    return ""


def _judge_without_values(baseline: Side, candidate: Side) -> Judgement:
    if not baseline.logs and not candidate.logs:
        return Judgement("inconclusive", "no result on either side")
    empty, other = (baseline, candidate) if candidate.logs else (candidate, baseline)
    note = f"no result on the {'baseline' if empty is baseline else 'candidate'}"
    always = len(other.logs) == len(other.samples)
    if always and empty.limit == "dut" and min(len(empty.samples), len(other.samples)) >= 2:
        return Judgement("better" if empty is baseline else "worse", note)
    return Judgement("inconclusive", note)
