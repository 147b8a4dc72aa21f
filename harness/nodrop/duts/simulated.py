"""The DUTs of a simulated test bed: the search library's models, and the reference as formulas."""

from abc import abstractmethod
from collections import Counter
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from nodrop.config.profile import Profile
from nodrop.config.units import Pps, Seconds
from nodrop.duts.base import Dut, DutCounters, O, Options
from nodrop.duts.reference import ReferenceOptions
from nodrop.errors import InputError, unknown_name
from nodrop.hosts.placement import Placement
from nodrop.hosts.simulated import Carried, SimulatedHost
from nodrop_results.run import Program
from nodrop_search.simulated import MODELS, SimulatedSut

_MAX_QUEUEING_FACTOR = 50


class _Model(Dut[O]):
    """Installs itself on the simulated host, and counts what it drops."""

    def __init__(self, options: O, profile: Profile) -> None:
        super().__init__(options, profile)
        self._dropped: Counter[str] = Counter()

    @property
    def function(self) -> str:
        return "simulated"

    @abstractmethod
    def carry(self, load_pps: float, duration_s: float, number: int) -> Carried: ...

    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        assert isinstance(placement.machine.host, SimulatedHost)
        placement.machine.host.carry = self.carry
        self._workers = len(placement.cpus)
        # Each repeat has its own noise, and a resumed one has the same again.
        self._seed = placement.repeat << 32
        return Program(name="simulated", config=self.options.model_dump(exclude_none=True))

    def counters(self) -> DutCounters:
        return DutCounters(dropped=self._dropped.copy())

    def stop(self) -> None:
        pass


class SimulatedOptions(Options):
    model: str = "knee"
    capacity_pps: Pps = Field(10e6, alias="capacity")
    """For each core."""
    delay_s: Annotated[Seconds, Field(le=10)] = Field(10e-6, alias="delay")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1

    @field_validator("model")
    @classmethod
    def _is_known(cls, model: str) -> str:
        if model.lower() not in MODELS:
            raise InputError(unknown_name("model", model, MODELS))
        return model.lower()


class Simulated(_Model[SimulatedOptions]):
    options_model = SimulatedOptions
    summary = "a seeded model, for the simulated topology"

    def carry(self, load_pps: float, duration_s: float, number: int) -> Carried:
        capacity_pps = self.options.capacity_pps * self._workers
        sut = SimulatedSut(self.options.model, capacity_pps, self._seed + self.options.seed)
        lost = sut.lost(load_pps, duration_s, number)
        self._dropped["overload"] += lost
        # Latency grows with the load as in a simple queue.
        idle_share = max(1 - load_pps / capacity_pps, 1 / _MAX_QUEUEING_FACTOR)
        return Carried(lost, self.options.delay_s / idle_share)


class SimulatedReference(_Model[ReferenceOptions]):
    options_model = ReferenceOptions
    summary = "the reference's capacity, buffer, delay, loss and outage, as formulas"
    max_cores = 1

    def carry(self, load_pps: float, duration_s: float, number: int) -> Carried:
        options = self.options
        sent = round(load_pps * duration_s)
        outage_s = 0.0
        if options.outage_after_s is not None:
            outage_s = min(options.outage_s, max(0, duration_s - options.outage_after_s))
        in_outage = min(sent, round(load_pps * outage_s))
        random = np.random.default_rng([self._seed + options.seed, number])
        at_random = int(random.binomial(sent - in_outage, options.loss_ratio))
        backlog = max(
            0, sent - in_outage - at_random - round(options.capacity_pps * (duration_s - outage_s))
        )
        overflow = max(0, backlog - options.buffer_frames)
        self._dropped.update(outage=in_outage, random_loss=at_random, buffer_full=overflow)
        queueing_s = min(backlog / 2, options.buffer_frames) / options.capacity_pps
        return Carried(in_outage + at_random + overflow, options.delay_s + queueing_s)
