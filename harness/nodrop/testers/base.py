"""The Tester interface. A tester only counts: the test bed judges what the counts mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from nodrop.config.profile import Profile
from nodrop.config.traffic import Traffic
from nodrop.errors import CannotRun
from nodrop.hosts.placement import Placement
from nodrop_results.run import Program, Timeline

Positions = NDArray[np.int64]
"""Places in a direction's endless order of frames. Each gives a flow and a size."""
Frames = Sequence[tuple[int, bytes]]
"""Each with the index of the port where it leaves or arrives."""


def shares(total: int, count: int) -> list[int]:
    """Parts that differ by one at most, the larger ones first."""
    return [(total + count - 1 - rank) // count for rank in range(count)]


@dataclass(frozen=True)
class Step:
    load_pps: float
    duration_s: float

    @property
    def frames(self) -> int:
        return round(self.load_pps * self.duration_s)


@dataclass(frozen=True)
class TrialPlan:
    steps: tuple[Step, ...]
    """One for a plain trial. Loads are totals over all directions."""
    latency: bool = False
    timeline: bool = False
    """Say when frames were lost and when they arrived, if the tester can."""
    counted: bool = False
    """A burst: every frame is to be sent, even if that takes longer than planned."""
    drain_s: float = 2.0
    """How long to wait for the next missing frame, once sending has ended."""
    line_rate_pps: float | None = None
    number: int = 0
    """Its place among the trials of a result, which seeds a simulation."""

    @property
    def duration_s(self) -> float:
        return sum(step.duration_s for step in self.steps)

    @property
    def frames(self) -> int:
        return sum(step.frames for step in self.steps)

    @property
    def load_pps(self) -> float:
        """The mean over the steps."""
        return self.steps[0].load_pps if len(self.steps) == 1 else self.frames / self.duration_s


@dataclass(frozen=True)
class Arrivals:
    """One direction of a trial."""

    direction: str
    sent: int
    """Offered to the DUT, those that it refused included."""
    received: int
    latency_ns: tuple[tuple[int, int], ...] = ()
    """Pairs of a latency and how many frames had it."""
    timeline: Timeline | None = None
    why_untimed: str | None = None
    """Why a latency trial has no latencies, if the tester knows."""


@dataclass(frozen=True)
class Counts:
    """What one trial added to the tester's counters."""

    directions: tuple[Arrivals, ...]
    sending_s: float
    """How long the sending really took."""
    refused: int = 0
    """Met the DUT's full ring, on a shared-memory link."""
    missed: int = 0
    """Reached the tester's port, and found no room there."""
    late: int = 0
    duplicate: int = 0
    reordered: int = 0
    stray: int = 0
    misdelivered: int = 0
    """Test frames that came back on the wrong port."""
    damaged: int = 0
    """Test frames that came back cut short or altered."""
    pause_frames: int = 0
    lost_in_catch_up: int = 0
    max_lag_s: float | None = None
    drain_s: float = 0.0
    tail_s: float | None = None
    """How long after the sending the last frame arrived."""
    port_counters_only: bool = False
    """`received` is all that the ports saw, test frames or not."""
    corrupt: int = 0
    """Reached the tester's port with a bad checksum or length."""
    fragments: int = 0
    """IP fragments of test frames."""


@dataclass(frozen=True)
class Link:
    up: bool
    speed_bps: float | None
    """What the port claims."""
    driver: str
    drops: int = 0
    """How often it was seen to go down."""


@dataclass(frozen=True)
class Trace:
    """Chosen frames of one direction, sent outside any trial to see what becomes of each."""

    direction: int
    positions: Positions
    """Fields that vary at random take their values in order here."""
    load_pps: float
    drain_s: float


@dataclass(frozen=True)
class Traced:
    sent: int
    """The port would not take the frames after these."""
    returned: NDArray[np.bool_]
    """For each position."""
    sending_s: float
    test_frames: Frames
    """A sample of those that returned. Frames may be cut short after their headers."""
    other_frames: Frames
    """A sample of all else that arrived."""


class Tester(ABC):
    """Made for one start of the DUT: open(), load(), any number of trials, close()."""

    scales_with_dut: ClassVar[bool] = False
    """On virtual links it needs a worker for each of the DUT's."""
    default_workers: ClassVar[int] = 1
    """How many cores it takes on physical ports, unless its node lists them."""
    max_cpu: ClassVar[int | None] = None
    """The highest CPU number that it can send from."""

    takes_one_port: ClassVar[bool] = False
    serves_links: ClassVar[bool] = False
    """It starts before the DUT, as the server of a shared-memory link."""
    can_replug: ClassVar[bool] = True
    """It joins a virtual link again, after the DUT at its other end has restarted."""
    timestamps: ClassVar[str] = "in software, on the tester's core"
    """How frames are timed, for a report."""
    why_unrecognised: ClassVar[str] = "the DUT must leave the end of each frame as it is"
    """What to say where frames arrive, and are not counted as test frames."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.warnings: list[str] = []
        self.answer: Callable[[int, bytes], bytes | None] | None = None
        """Gets each ARP or neighbour discovery frame with the index of the port where it
        arrived, in a trial too. What it returns is sent from that port."""
        self.reminders: Callable[[], Frames] = list
        """Gives the answers that the DUT will need again. A tester that cannot answer in a trial
        sends them every few seconds, unasked."""

    @classmethod
    def for_profile(cls, profile: Profile) -> "type[Tester]":
        """The class that sends this profile. Raises CannotRun if this driver cannot."""
        if profile.trex_file or profile.transactions:
            raise CannotRun(f"profile {profile.name!r} needs TRex as the tester")
        return cls

    def unplug(self) -> None:  # noqa: B027
        """In a trial, before a DUT restarts: frames due on a virtual link are offered and lost."""

    def replug(self) -> None:  # noqa: B027
        """The DUT is back."""

    def converse(self, frames: Frames, duration_s: float) -> None:
        """Between trials: send frames from these ports, and serve `answer` for this long."""
        raise CannotRun("this tester cannot resolve addresses: give the DUT's MACs")

    def trace(self, trace: Trace) -> Traced | None:
        """Between trials. It serves `answer` meanwhile. None if this tester cannot."""
        return None

    @abstractmethod
    def open(self) -> Program: ...

    @abstractmethod
    def links(self) -> list[Link]: ...

    @abstractmethod
    def load(self, traffic: Traffic) -> None: ...

    @abstractmethod
    def start(self, plan: TrialPlan) -> None:
        """Returns once the traffic has begun."""

    @abstractmethod
    def wait(self) -> Counts:
        """Returns after the drain."""

    @abstractmethod
    def stop(self) -> None:
        """End the sending early. wait() still gives the counts."""

    @abstractmethod
    def close(self) -> None:
        """Safe at any time, even after a failed open()."""
