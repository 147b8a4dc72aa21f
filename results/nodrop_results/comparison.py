"""A candidate against a baseline, test by test. A sample is one start of the DUT."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from nodrop_results import facts
from nodrop_results.collect import gather
from nodrop_results.conditions import first_profile_digest, link_limits
from nodrop_results.metrics import (
    BLIND_LIMITS,
    KINDS,
    TOLERANCE,
    WHOLE_TEST,
    Metric,
    TestKey,
    measurement_metric,
    tell_profiles_apart,
)
from nodrop_results.run import Result, Run
from nodrop_results.store import RunError
from nodrop_results.summary import Summary, summarise
from nodrop_results.sweep import as_measured
from nodrop_results.verdict import Conclusion, Judgement, judge, judge_breaches
from nodrop_results.wording import in_one_line

Outcome: TypeAlias = Literal["pass", "worse", "undecided"]

_UNJUDGED = Judgement("inconclusive")


@dataclass(frozen=True)
class Row:
    test: TestKey
    dut: str
    """The candidate's."""
    metric: Metric
    baseline: Summary
    candidate: Summary
    judgement: Judgement

    @property
    def verdict(self) -> Conclusion:
        return self.judgement.verdict

    @property
    def undecided(self) -> bool:
        """It is not known to be worse, and a change for the worse is not ruled out."""
        blind = (self.baseline.limits | self.candidate.limits) & BLIND_LIMITS
        unproven = bool(blind) or self.verdict in ("inconclusive", "missing")
        return unproven and self.verdict != "worse"

    def fails(self, strict: bool = False) -> bool:
        return self.verdict == "worse" or (strict and self.undecided)


class Side(NamedTuple):
    """What the baseline or the candidate was."""

    duts: list[str]
    runs: Sequence[Run]


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    differences: list[facts.Difference]
    """Of the environment."""
    tolerance: float
    sides: tuple[Side, ...] = field(default=(), repr=False)
    """The baseline and the candidate."""

    @property
    def lab_failed(self) -> bool:
        """Faults of the lab left nothing to compare, so the candidate is neither good nor bad."""
        return all(row.verdict == "missing" for row in self.rows)

    @property
    def outcome(self) -> Outcome:
        if any(row.verdict == "worse" for row in self.rows):
            return "worse"
        return "undecided" if any(row.undecided for row in self.rows) else "pass"

    def fails(self, strict: bool = False) -> bool:
        return self.lab_failed or any(row.fails(strict) for row in self.rows)


@dataclass
class _Starts:
    """Every start of one DUT for one test."""

    results: list[Result] = field(default_factory=list)

    @property
    def crashes(self) -> list[str]:
        return [
            each.fault.message for each in self.results if each.fault and each.fault.dut_crashed
        ]

    def sides(self, wanted: Collection[str]) -> dict[Metric, Summary]:
        summaries = summarise(self.results).items()
        return {
            metric: each
            for metric, each in summaries
            if not wanted or metric.kind.lower() in wanted
        }

    def why_missing(self, name: str) -> str:
        for result in self.results:
            if result.fault:
                return f"the {name} failed: {_first_line(result.fault.message)}"
            if not result.finished:
                return f"the {name} was interrupted"
        return f"not in the {name}, or with {'another goal' if self.results else 'other settings'}"


def compare(
    baseline: Sequence[Run],
    candidate: Sequence[Run] | None = None,
    tolerance: float = TOLERANCE,
    metrics: Collection[str] = (),
) -> Comparison:
    """Compare two sets of runs or, given one set, its first DUT with each of the others.

    `metrics` keeps to some of `metrics.KINDS`, or to measurements by their first word.
    """
    results = (result for run in (*baseline, *(candidate or ())) for result in run.results)
    measured = (measurement_metric(m).kind for r in results for m in r.measurements if not m.detail)
    kinds = dict.fromkeys((*KINDS, *(kind.lower() for kind in measured)))
    if unknown := [name for name in metrics if name not in kinds]:
        raise RunError(f"unknown metric {unknown[0]!r}; choose from: {', '.join(kinds)}")
    pairs = _pair_duts(_duts(baseline), None if candidate is None else _duts(candidate))
    candidate = baseline if candidate is None else candidate
    for runs in (baseline, candidate):
        if len(beds := {facts.test_bed_title(run.environment) for run in runs}) > 1:
            raise RunError(f"one side mixes the test beds {' and '.join(sorted(beds))}")

    # Two test beds are meant to differ. One whose links have changed is no longer the same.
    one_bed = len({facts.test_bed_title(run.environment) for run in (*baseline, *candidate)}) == 1
    mixed = any(len(set(map(link_limits, runs))) > 1 for runs in (baseline, candidate))
    by_links = mixed or (one_bed and len(set(map(link_limits, (*baseline, *candidate)))) > 1)

    rows: list[Row] = []
    differences: list[facts.Difference] = []
    for old_dut, new_dut in pairs:
        old, new = _starts(baseline, old_dut, by_links), _starts(candidate, new_dut, by_links)
        if old_dut != new_dut:
            _rename_counterparts(old, new)
        for test, shown in tell_profiles_apart(old | new).items():
            rows += _match(shown, new_dut, old[test], new[test], metrics)
        differences += facts.differences(_facts(baseline, old_dut), _facts(candidate, new_dut))
    differences = list(dict.fromkeys(differences))
    _check_overlap(rows, [*baseline, *candidate], metrics, differences)

    # Rates and times each get their own share of the chance of a false "worse", 2.5%, so
    # that many latency figures do not blunt the test of one rate.
    open_rows = [row for row in rows if row.judgement is _UNJUDGED]
    family_sizes = Counter(row.metric.sign for row in open_rows)
    for index, row in enumerate(rows):
        if row.judgement is _UNJUDGED:
            size = family_sizes[row.metric.sign]
            judgement = judge(row.metric, row.baseline, row.candidate, tolerance, size)
            rows[index] = replace(row, judgement=judgement)
    old_duts, new_duts = (list(dict.fromkeys(duts)) for duts in zip(*pairs, strict=True))
    sides = (Side(old_duts, baseline), Side(new_duts, candidate))
    return Comparison(rows, differences, tolerance, sides)


def _match(
    test: TestKey, dut: str, old: _Starts, new: _Starts, wanted: Collection[str]
) -> list[Row]:
    """The test's rows. Those that have samples on both sides are yet to be judged."""
    old_sides, new_sides = old.sides(wanted), new.sides(wanted)

    def row(metric: Metric, judgement: Judgement) -> Row:
        before, after = (sides.get(metric, Summary([])) for sides in (old_sides, new_sides))
        return Row(test, dut, metric, before, after, judgement)

    def missing(metric: Metric) -> Row:
        starts = {"baseline": (old, old_sides), "candidate": (new, new_sides)}
        notes = [s.why_missing(name) for name, (s, sides) in starts.items() if metric not in sides]
        return row(metric, Judgement("missing", "; ".join(notes)))

    if new.crashes:
        note = f"the candidate crashed in {len(new.crashes)} of {len(new.results)} starts"
        ran = any(each.finished and not each.fault for each in old.results)
        if ran and not old.crashes:
            return [row(WHOLE_TEST, Judgement("worse", f"{note}: {in_one_line(new.crashes[0])}"))]
        note += ", and the baseline " + ("crashed too" if old.crashes else "did not run")
        crash_rows = [row(WHOLE_TEST, Judgement("inconclusive", note))]
    else:
        crash_rows = []
    rows = [
        row(metric, _UNJUDGED) if metric in old_sides and metric in new_sides else missing(metric)
        for metric in old_sides | new_sides
    ]
    if breach := judge_breaches(old.results, new.results):
        rows.insert(0, row(WHOLE_TEST, breach))
    failed = any(each.fault or not each.finished for each in old.results + new.results)
    return crash_rows + rows or ([missing(WHOLE_TEST)] if failed else [])


def _duts(runs: Sequence[Run]) -> list[str]:
    named = [dut for run in runs for dut in run.environment.duts]
    measured = [result.dut for run in runs for result in run.results]
    return list(dict.fromkeys(named + measured))


def _pair_duts(old: list[str], new: list[str] | None) -> list[tuple[str, str]]:
    if new is None:
        if len(old) < 2:
            raise RunError(
                "the run has one DUT: give a second run, or measure with --dut A --dut B"
            )
        return [(old[0], dut) for dut in old[1:]]
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    return [(dut, dut) for dut in dict.fromkeys(old + new)]


def comparable_test(run: Run, result: Result) -> TestKey:
    """Equal for two results whose figures mean the same."""
    test = TestKey.of(result, run)
    # Some bundled profiles were revised so that RSS can spread their frames over cores. One core
    # needs no RSS, so there the old and the revised profile are the same test.
    first_digest = first_profile_digest(as_measured(run, result))
    return test._replace(profile_digest=first_digest) if result.cores == 1 else test


def _starts(runs: Sequence[Run], dut: str, by_links: bool) -> dict[TestKey, _Starts]:
    starts: dict[TestKey, _Starts] = defaultdict(_Starts)
    for run in runs:
        for result in (result for result in run.results if result.dut == dut):
            test = comparable_test(run, result)
            if by_links and (links := link_limits(run)):
                parts = (test.conditions, f"links of {links}")
                test = test._replace(conditions=", ".join(filter(None, parts)))
            starts[test].results.append(result)
    return starts


def _rename_counterparts(old: dict[TestKey, _Starts], new: dict[TestKey, _Starts]) -> None:
    """A test's name holds the DUT's function, so two DUTs may name the same test differently."""
    only_old, only_new = (
        gather((test for test in one if test not in other), lambda test: test._replace(name=""))
        for one, other in ((old, new), (new, old))
    )
    for nameless, tests in only_old.items():
        if len(tests) == len(counterparts := only_new.get(nameless, [])) == 1:
            new[tests[0]] = new.pop(counterparts[0])


def _facts(runs: Sequence[Run], dut: str) -> facts.Facts:
    return facts.merge(facts.dut_facts(run, dut) | facts.run_facts(run) for run in runs)


def _check_overlap(
    rows: list[Row], runs: list[Run], metrics: Collection[str], differences: list[facts.Difference]
) -> None:
    """A gate that compared nothing must not pass, unless a fault is what left it nothing."""
    results = [result for run in runs for result in run.results]
    if any(row.verdict != "missing" for row in rows) or any(each.fault for each in results):
        return
    if not rows:
        raise RunError(f"the runs have no {' or '.join(metrics) or 'finished'} results")
    lines = ["the two sides have no test in common"]
    for name in ("baseline", "candidate"):
        if row := next((row for row in rows if getattr(row, name).samples), None):
            parts = (row.test.title, row.dut, row.test.traffic, row.metric.title, row.metric.goal)
            lines.append(f"the {name} has {'; '.join(filter(None, parts))}")
    lines += [
        f"{name}: {before} in the baseline, {after} in the candidate"
        for name, before, after in differences
        if name.startswith(("--", "profile ", "links"))
    ]
    raise RunError("\n  ".join(lines))


def _first_line(message: str) -> str:
    return message.partition("\n")[0]
