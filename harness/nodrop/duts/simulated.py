"""The DUTs of a simulated test bed: the search library's models, and the reference as formulas."""

from abc import abstractmethod
from collections import Counter
from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field, field_validator

from nodrop.config.units import Pps, Ratio, Seconds
from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import MANY_PORTS, DutDriver
from nodrop.duts.plan import DutPlan, Job, Options
from nodrop.duts.reference import ReferenceOptions
from nodrop.errors import known_name
from nodrop.hosts.simulated import Carried, SimulatedHost
from nodrop_results.run import Program
from nodrop_search.simulated import MODELS, SimulatedSut

_MAX_QUEUEING_FACTOR = 50


class SimulatedOptions(Options):
    model: str = "knee"
    capacity_pps: Pps = Field(10e6, alias="capacity")
    """Each core has this capacity."""
    wander: Ratio | None = None
    """Its capacity holds a level for some trials, up to this share lower."""
    delay_s: Annotated[Seconds, Field(le=10)] = Field(10e-6, alias="delay")
    outage_s: Annotated[Seconds, Field(le=3600)] = Field(0.5, alias="outage")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1

    @field_validator("model")
    @classmethod
    def _is_known(cls, model: str) -> str:
        return known_name("model", model.lower(), MODELS)


M = TypeVar("M", bound=SimulatedOptions | ReferenceOptions)


class _SimulatedDut(DutDriver[M]):
    """Installs itself on the simulated host, and counts what it drops."""

    has_counters = True
    port_counts = MANY_PORTS

    @classmethod
    def make_plan(cls, job: Job[M]) -> DutPlan:
        outage_s = job.options.outage_s
        outage = f"a simulated outage of {outage_s:g} s" if outage_s else None
        return DutPlan(job, "simulated", reset=outage, reconfiguration=outage)

    def launch(self) -> Program:
        assert isinstance(self.placement.machine.host, SimulatedHost)
        self._host = self.placement.machine.host
        self._host.carry = self._carry_around_outage
        self._dropped: Counter[str] = Counter()
        self._offered = 0
        self._outage_after_s: float | None = None
        # Each repeat has its own noise, and a resumed one has the same again.
        self._seed = (self.placement.repeat << 32) + self.options.seed
        return Program(name="simulated")

    def reset(self) -> None:
        self._outage_after_s = self._host.now_s

    reconfigure = reset

    def _carry_around_outage(self, load_pps: float, duration_s: float, number: int) -> Carried:
        self._offered += round(load_pps * duration_s)
        starts_s, self._outage_after_s = self._outage_after_s, None
        if starts_s is None or starts_s >= duration_s:
            return self.carry(load_pps, duration_s, number)
        ends_s = min(starts_s + self.options.outage_s, duration_s)
        up_s = duration_s - (ends_s - starts_s)
        missed = round(load_pps * duration_s) - round(load_pps * up_s)
        self._dropped["outage"] += missed
        carried = self.carry(load_pps, up_s, number) if up_s else Carried(0, 0)
        return Carried(carried.lost + missed, carried.latency_s, (starts_s, ends_s))

    @abstractmethod
    def carry(self, load_pps: float, duration_s: float, number: int) -> Carried: ...

    def counters(self) -> DutCounters:
        return DutCounters(
            dropped=self._dropped.copy(), received=max(0, self._offered - self._dropped.total())
        )


class Simulated(_SimulatedDut[SimulatedOptions]):
    options_model = SimulatedOptions
    summary = "a seeded model, for the simulated topology"

    def carry(self, load_pps: float, duration_s: float, number: int) -> Carried:
        capacity_pps = self.options.capacity_pps * len(self.placement.cpus)
        sut = SimulatedSut(self.options.model, capacity_pps, self._seed, self.options.wander or 0)
        lost = sut.lost(load_pps, duration_s, number)
        self._dropped["overload"] += lost
        # Latency grows with the load as in a simple queue.
        idle_share = max(1 - load_pps / sut.capacity_at(number), 1 / _MAX_QUEUEING_FACTOR)
        return Carried(lost, self.options.delay_s / idle_share)


class SimulatedReference(_SimulatedDut[ReferenceOptions]):
    options_model = ReferenceOptions
    summary = "the reference's capacity, buffer, delay, loss and outage, as formulas"
    max_cores = 1

    def before_trial(self) -> None:
        self._outage_after_s = self.options.outage_after_s

    def carry(self, load_pps: float, duration_s: float, number: int) -> Carried:
        options = self.options
        sent = round(load_pps * duration_s)
        random = np.random.default_rng([self._seed, number])
        at_random = int(random.binomial(sent, options.loss_ratio))
        backlog = max(0, sent - at_random - round(options.capacity_pps * duration_s))
        overflow = max(0, backlog - options.buffer_frames)
        self._dropped.update(random_loss=at_random, buffer_full=overflow)
        queueing_s = min(backlog / 2, options.buffer_frames) / options.capacity_pps
        tail_s = options.delay_s + (backlog - overflow) / options.capacity_pps
        return Carried(at_random + overflow, options.delay_s + queueing_s, tail_s=tail_s)
