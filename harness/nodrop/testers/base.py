"""A compatibility adapter: the Tester that nodrop 0.1.0 released, for other packages' testers.

New testers subclass `nodrop.testers.interface.Tester`.
"""

from abc import abstractmethod
from dataclasses import fields
from typing import ClassVar

from nodrop.config.traffic import Traffic, released_traffic
from nodrop.testers import interface
from nodrop.testers.interface import LinkState as Link
from nodrop.testers.trial import Arrivals, Counts, Frames, TrialPlan
from nodrop.testers.trial import LoadStep as Step
from nodrop.traffic import binding

__all__ = ["Arrivals", "Counts", "Link", "Step", "Tester", "TrialPlan", "shares"]


def shares(total: int, count: int) -> list[int]:
    """Parts that differ by one at most, the larger ones first."""
    return [(total + count - 1 - rank) // count for rank in range(count)]


class Tester(interface.Tester):
    scales_with_dut: ClassVar[bool] = False
    default_workers: ClassVar[int] = 1
    takes_one_port: ClassVar[bool] = False
    serves_links: ClassVar[bool] = False
    can_replug: ClassVar[bool] = True
    timestamps: ClassVar[str] = interface.Traits.timestamps

    def __init_subclass__(cls, **keywords: object) -> None:
        super().__init_subclass__(**keywords)
        flags = [field.name for field in fields(interface.Traits) if hasattr(cls, field.name)]
        cls.traits = interface.Traits(**{flag: getattr(cls, flag) for flag in flags})

    @abstractmethod
    def load(self, traffic: Traffic) -> None: ...

    def converse(self, frames: Frames, duration_s: float) -> None:
        super().answer_neighbours(frames, duration_s)

    def set_traffic(self, traffic: binding.Traffic) -> None:
        self.load(released_traffic(traffic))

    def answer_neighbours(self, frames: Frames, duration_s: float) -> None:
        self.converse(frames, duration_s)
