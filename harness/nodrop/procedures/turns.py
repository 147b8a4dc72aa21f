"""One pair of a gate: a start of the baseline and one of the candidate, measured in turns."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import NamedTuple

from nodrop.errors import InputError, LabFault
from nodrop.procedures.batch import Batch
from nodrop.procedures.bench import LEARNING_PPS
from nodrop.procedures.caveats import caveats
from nodrop.procedures.gate_flags import GateSettings
from nodrop.procedures.loads import Loads, falls_short
from nodrop.procedures.precision import elapsed_s
from nodrop.procedures.preparation import prepare
from nodrop.procedures.probe import probe_links
from nodrop.procedures.proof import prove_overlay
from nodrop.procedures.rates import record_mrr
from nodrop.procedures.task import Task
from nodrop.progress import Progress
from nodrop.scenario import Scenario
from nodrop.testbed.lab import Lab
from nodrop.testbed.pause import Pauser
from nodrop_results import Comparison
from nodrop_results.paired import compare_pairs, turn_latency_us
from nodrop_results.store import RunWriter
from nodrop_results.wording import format_pps, format_ratio

# A frame that comes later counts as lost, and the bench then waits longer.
_DRAIN_S = 0.02
_NOTABLE_LOSS = 0.005
# The first start may build programs. What it takes beyond this is not held against the limit.
_USUAL_START_S = 10


class GatePlan(NamedTuple):
    settings: GateSettings
    batch: Batch
    turns: int
    why_apart: str | None
    """Why the two DUTs cannot be up at once."""


class Pairs:
    """What all the pairs of a gate share."""

    def __init__(
        self, lab: Lab, plan: GatePlan, writer: RunWriter, progress: Progress, began: float
    ) -> None:
        self.lab, self.plan, self.gate = lab, plan, plan.settings
        self.writer, self.progress, self._began = writer, progress, began
        self.together = not self.gate.alternate
        self.first_start_s = 0.0
        self.loads: dict[tuple[int | str, int], Loads] = {}
        """These are kept for each frame size and cores, since finding a ceiling is slow."""
        if plan.why_apart:
            self.together = False
            self._say_why_apart(plan.why_apart)

    @property
    def spent_s(self) -> float:
        return elapsed_s(self.writer.run, self._began) - max(0, self.first_start_s - _USUAL_START_S)

    def compare(self) -> Comparison:
        return compare_pairs(self.writer.run, self.gate.tolerance, self.gate.percentile)

    def measure_pair(self, scenarios: list[Scenario]) -> None:
        clash = self._measure_together(scenarios) if self.together else None
        if not self.together:
            for scenario in scenarios:
                with ExitStack() as cleanup:
                    self._take_turns([_Start(self, scenario, cleanup)])
        if clash:  # only now is it known that the second DUT does start alone
            self._say_why_apart(clash)
        self.writer.save()

    def _say_why_apart(self, why: str) -> None:
        self.progress.note(f"The DUTs cannot be up together, so their starts alternate: {why}")

    def _measure_together(self, scenarios: list[Scenario]) -> str | None:
        """If the second DUT does not start, it gives up being together and returns the fault."""
        results = self.writer.run.results
        with ExitStack() as cleanup:
            first = _Start(self, scenarios[0], cleanup)
            try:
                second = _Start(self, scenarios[1], cleanup)
            except LabFault as fault:
                # It may have wanted something that the first holds, such as a TCP port. If it
                # is at fault itself, it will fail alone too.
                if scenarios[1].repeat > 1:
                    raise
                del results[-2:]
                self.writer.forget_trials(len(results))
                self.together = False
                return str(fault).partition("\n")[0]
            self._take_turns([first, second])
        return None

    def _take_turns(self, starts: list["_Start"]) -> None:
        # Each purpose begins with a turn that does not count, for page faults and cold caches.
        for purpose, is_wanted in (("mrr", self.gate.has_mrr), ("latency", self.gate.has_latency)):
            if not is_wanted:
                continue
            for start in starts:
                start.take_turn(purpose, counts=False)
            # AB BA AB BA, so that a drift of the machine favours neither.
            for number in range(self.plan.turns):
                for start in reversed(starts) if number % 2 else starts:
                    start.take_turn(purpose)
        for start in starts:
            start.finish()


class WholePairs(Pairs):
    """A test that gives measurements cannot take turns, so its whole starts alternate."""

    def compare(self) -> Comparison:
        headlines = self.plan.batch.settings.headlines
        return compare_pairs(self.writer.run, self.gate.tolerance, headlines=headlines)

    def measure_pair(self, scenarios: list[Scenario]) -> None:
        self.together, settings = False, self.plan.batch.settings
        for scenario in scenarios:
            index = len(self.writer.run.results)
            task = Task(self.lab, scenario, settings, self.writer, index, self.progress)
            try:
                settings.run(task)
            except (LabFault, InputError) as error:
                task.fail(error)
                raise
            task.result.finished = True
        self.writer.save()


class _Start:
    """One DUT, brought up and ready for its turns."""

    def __init__(self, pairs: Pairs, scenario: Scenario, cleanup: ExitStack) -> None:
        self._pairs, self._test = pairs, (scenario.workload.frame_size, scenario.cores)
        settings, index = pairs.plan.batch.settings, len(pairs.writer.run.results)
        if not pairs.gate.has_mrr:
            settings = settings.model_copy(update={"test": "latency"})
        self._task = Task(pairs.lab, scenario, settings, pairs.writer, index, pairs.progress)
        self._result = self._task.result
        with self._noting_faults():
            began = time.monotonic()
            self._bench = cleanup.enter_context(self._task.bench())
            if index < 2:
                pairs.first_start_s += time.monotonic() - began
            self._prepare()
            self._turn = Pauser(self._bench.bed, cleanup).turn if pairs.together else nullcontext

    def _prepare(self) -> None:
        bench, known = self._bench, self._pairs.loads
        if self._test not in known or self._result.repeat == 1:
            prepare(bench)
            # Both sides get one load, since some DUTs forward less the more they are offered.
            known.setdefault(self._test, bench.loads)
        else:
            probe_links(bench)
            load_pps = min(LEARNING_PPS, known[self._test].max_pps)
            bench.trial(load_pps, max(_DRAIN_S, bench.learning_frames / load_pps), "warm-up")
            prove_overlay(bench)
        bench.loads = known[self._test]
        if bench.settings.drain_s is None:
            bench.drain_s = _DRAIN_S + 2 * (bench.trials("probe")[-1].tail_s or 0)

    def take_turn(self, purpose: str, counts: bool = True) -> None:
        bench, loads, is_latency = self._bench, self._bench.loads, purpose == "latency"
        load_pps = self._latency_load_pps if is_latency else loads.top_pps
        with self._noting_faults(), self._turn():
            turn_s = bench.settings.flat_out_trial_s
            bench.trial(load_pps, turn_s, purpose if counts else "warm-up", latency=is_latency)

    @property
    def _latency_load_pps(self) -> float:
        assert self._pairs.gate.load
        return self._bench.loads.to_pps(self._pairs.gate.load)

    def finish(self) -> None:
        bench, result, loads = self._bench, self._result, self._bench.loads
        result.max_load_pps = loads.max_pps
        with self._noting_faults(), self._turn():
            if trials := bench.trials("mrr"):
                record_mrr(bench, trials)
            if bench.trials("latency"):
                self._record_latency()
            result.warnings += caveats(bench, None)
        result.finished = True
        if result.mrr and result.mrr.limited_by == "tester":
            self._pairs.loads.pop(self._test, None)  # the ceiling may date from a busy moment

    def _record_latency(self) -> None:
        """The result gets the latency of the median turn."""
        trials, load_pps = self._bench.trials("latency"), self._latency_load_pps
        trials.sort(key=lambda trial: turn_latency_us(trial, self._pairs.gate.percentile) or 0)
        middle = trials[len(trials) // 2]
        self._result.latency = [
            each.model_copy(update={"load_pps": load_pps}) for each in middle.latency
        ]
        if falls_short(middle.sent_pps, load_pps):
            offered = format_pps(middle.sent_pps)
            raise LabFault(f"the tester offered {offered} of the --load of {format_pps(load_pps)}")
        if middle.loss_ratio > _NOTABLE_LOSS:
            self._result.warnings.append(
                f"The latency turns lost {format_ratio(middle.loss_ratio)}; "
                "lost frames have no latency."
            )

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except LabFault as fault:
            self._task.fail(fault)
            raise
