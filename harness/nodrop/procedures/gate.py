"""Measures pairs of starts until it is sure whether the candidate is worse, or time is up."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from nodrop.errors import CannotRun, LabFault
from nodrop.procedures.batch import in_turn, plan_batch
from nodrop.procedures.gate_flags import parse_gate
from nodrop.procedures.loads import plan_loads
from nodrop.procedures.rates import MrrTest
from nodrop.procedures.runner import start_run, storing
from nodrop.procedures.turns import GatePlan, Pairs, WholePairs
from nodrop.progress import Progress
from nodrop.scenario import Scenario
from nodrop.testbed.lab import Lab
from nodrop.testbed.pause import why_not_together
from nodrop_results import Comparison, Run
from nodrop_results.comparison import Row

# A turn's length, and how many a start has. On a shared VM the ratio of two neighbouring turns is
# no noisier at 0.05 s than at 0.1 s, so many short ones tell more. TRex needs longer ones.
_TURNS_TOGETHER = (0.05, 20)
_TURNS_APART = (0.2, 8)
# A pair is begun only if there is time for this much more than the last one took.
_MARGIN = 1.5


@dataclass(frozen=True, kw_only=True)
class Gate(Comparison):
    """What a gate found. Its `outcome` is "pass", "worse" or "undecided"."""

    run: Run
    together: bool
    """Both DUTs were up, and took turns. Otherwise their starts alternated."""
    elapsed_s: float

    @property
    def warnings(self) -> list[str]:
        """The last pair's warnings, but none of buffered frames, which the gate does not count."""
        texts = (text for result in self.run.results[-2:] for text in result.warnings)
        return [text for text in dict.fromkeys(texts) if not text.startswith("Buffered ")]

    @property
    def conclusion(self) -> str:
        beyond = f"a change for the worse of over {self.tolerance * 100:g}%"
        if self.outcome == "pass":
            return f"Pass: {beyond} is ruled out."
        if self.outcome == "worse":
            return "The candidate is worse."
        if any("tester" in row.baseline.limits | row.candidate.limits for row in self.rows):
            remedy = "The tester was at times the limit: try a longer --duration or"
        else:
            remedy = "Try a wider --tolerance, or a longer"
        return f"Undecided: {beyond} is neither shown nor ruled out. {remedy} --time-limit."


def plan_gate(flags: Mapping[str, object]) -> GatePlan:
    """Checks the flags, and connects to nothing."""
    gate, of_starts = parse_gate(flags)
    batch = plan_batch(of_starts)
    if gate.procedure:
        return GatePlan(gate, batch, turns=1, why_apart=None)
    if gate.load and batch.profile.transactions:
        raise CannotRun(f"latency needs frames, and {batch.profile.name!r} has transactions")
    if not batch.scenarios[0].topology.path()[0].has_nic:
        for scenario in batch.scenarios:
            plan_loads(batch.settings, scenario).refuse_above_max("--load", gate.load)
    why_apart = None if gate.alternate else why_not_together(batch.scenarios)
    turn_s, turns = _TURNS_APART if gate.alternate or why_apart else _TURNS_TOGETHER
    settings = MrrTest.from_flags({"duration": turn_s, "trials": turns} | of_starts)
    return GatePlan(gate, replace(batch, settings=settings), settings.trials or turns, why_apart)


def run_gate(lab: Lab, plan: GatePlan, out: Path, progress: Progress) -> Gate:
    """A crash of the candidate is a verdict. Any other fault is raised, and the run is kept."""
    began = time.monotonic()
    writer = start_run(lab, plan.batch, out)
    run = writer.run
    run.settings["gate"] = plan.settings.model_dump(mode="json", exclude={"procedure"})
    progress.run(writer.folder)
    kind = WholePairs if plan.settings.procedure else Pairs
    pairs = kind(lab, plan, writer, progress, began)
    with writer, storing(writer.folder):
        try:
            _measure_until_sure(pairs, plan.batch.tests)
            run.ended = datetime.now(UTC)
        except LabFault as fault:
            run.ended = datetime.now(UTC)
            if pairs.compare().outcome != "worse":
                failed = next((result.dut for result in run.results if result.fault), None)
                side = "baseline" if failed == plan.batch.scenarios[0].dut.label else "candidate"
                raise type(fault)(f"with the {side}, {fault}" if failed else fault) from fault
        finally:
            writer.save()
    return Gate(**vars(pairs.compare()), run=run, together=pairs.together, elapsed_s=pairs.spent_s)


def _measure_until_sure(pairs: Pairs, tests: list[list[Scenario]]) -> None:
    needed_s = 0.0
    for repeat in count(1):
        for pair in tests:
            before_s = pairs.spent_s
            if repeat > 1 and before_s + needed_s > pairs.gate.time_limit_s:
                return
            pairs.measure_pair(in_turn(pair, repeat))
            # The first pair also finds the tester's ceiling, which is margin enough.
            needed_s = (pairs.spent_s - before_s) * (_MARGIN if repeat > 1 else 1)
        found = pairs.compare()
        changes = ", ".join(map(_describe, found.rows))
        pairs.progress.note(f"Pair {repeat}, {pairs.spent_s:.0f} s: {changes}")
        if found.outcome != "undecided":
            return
        waiting = {(row.test.frame_size, row.test.cores) for row in found.rows if row.undecided}
        tests = [t for t in tests if (str(t[0].workload.frame_size), t[0].cores) in waiting]


def _describe(row: Row) -> str:
    interval = f" ({row.judgement.interval_text})" if row.judgement.interval else ""
    return f"{row.metric.title} {row.judgement.change_text or 'unknown'}{interval}"
