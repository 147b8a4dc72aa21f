"""What a module adds to a DUT's mode, such as a policer or a tunnel, and the proof of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from nodrop.duts.marks import Mark
from nodrop.duts.modes import Mode, ModePlan
from nodrop.duts.plan import Job, SessionTable
from nodrop.errors import InputError

Console = TypeVar("Console")
"""How a feature talks to its kind of DUT, once that runs."""


class Feature(ABC, Generic[Console]):
    """It is part of a plan, so it is made with no I/O and keeps no state."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Its part of a result's name."""

    @property
    def growth_bytes(self) -> int:
        """How much longer a frame is when it returns to the tester. It may be shorter."""
        return 0

    @property
    def bond_links(self) -> int:
        """How many links between two SUTs it joins into a bond."""
        return 0

    @property
    def marks(self) -> list[Mark]:
        return []

    def join_ports(self, console: Console) -> dict[str, str]:
        """Called before the mode is set up. Gives the interface that stands for each such port."""
        return {}

    @abstractmethod
    def set_up(self, console: Console) -> None:
        """Called once the mode has its addresses and routes. CannotRun names what is missing."""

    @abstractmethod
    def evidence(self, console: Console) -> dict[str, int]:
        """The DUT's own counts of its work, by what they count. Traffic must raise each."""


class SessionFeature(Feature[Console]):
    """Its DUT `KeepsSessions`."""

    @property
    @abstractmethod
    def session_table(self) -> SessionTable: ...

    @abstractmethod
    def count_sessions(self, console: Console) -> int: ...

    @abstractmethod
    def clear_sessions(self, console: Console) -> None: ...


F = TypeVar("F", bound=Feature[Any])
Planner = Callable[[Job[Any], Mode], F | None]
"""Gives None unless the job's options ask for its feature."""


def choose_feature(planners: Iterable[Planner[F]], job: Job[Any], mode: Mode) -> F | None:
    """A DUT has at most one, since a second might undo the marks of the first, or go round it."""
    features = [feature for planner in planners if (feature := planner(job, mode))]
    if len(features) > 1:
        first, second, *_ = (feature.name for feature in features)
        raise InputError(f"--dut {job.label}: {first} does not go with {second}: choose one")
    return features[0] if features else None


@dataclass(frozen=True, kw_only=True)
class FeaturePlan(ModePlan, Generic[F]):
    feature: F | None


def plan_with(
    job: Job[Any], mode: Mode, feature: F | None, *, function: str, reset: str
) -> FeaturePlan[F]:
    """The plan of a switch or a router, with what its feature means for the test bed."""
    return FeaturePlan(
        job,
        function,
        routes=bool(mode.routes),
        growth_bytes=feature.growth_bytes if feature else 0,
        bond_links=feature.bond_links if feature else 0,
        marks=tuple(feature.marks) if feature else (),
        reset=reset,
        reconfiguration=mode.reconfiguration,
        session_table=feature.session_table if isinstance(feature, SessionFeature) else None,
        learns=mode.name == "l2bd",
        mode=mode,
        feature=feature,
    )


class RunsFeature(Generic[Console]):
    """The abilities that a driver has through its feature."""

    plan: FeaturePlan[Any]
    console: Console

    def join_ports(self, names: Iterable[str]) -> list[str]:
        """Gives the interfaces that the mode is to use for these ports."""
        joined = self.plan.feature.join_ports(self.console) if self.plan.feature else {}
        return [joined.get(name, name) for name in names]

    def evidence(self) -> dict[str, int]:
        return self.plan.feature.evidence(self.console) if self.plan.feature else {}

    def count_sessions(self) -> int:
        feature = self.plan.feature
        return feature.count_sessions(self.console) if isinstance(feature, SessionFeature) else 0

    def clear_sessions(self) -> None:
        if isinstance(self.plan.feature, SessionFeature):
            self.plan.feature.clear_sessions(self.console)
