"""The DUT interface."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address
from itertools import zip_longest
from typing import Annotated, ClassVar, Generic, TypeVar

from pydantic import Field

from nodrop.config.model import Model
from nodrop.config.profile import Profile
from nodrop.config.topology import Topology
from nodrop.hosts.placement import Placement
from nodrop_results.run import Chains, Program


class Options(Model):
    """What follows the colon in `--dut NAME:key=value,...`."""

    name: str | None = None
    """What results call this DUT."""
    added_bytes: Annotated[int, Field(ge=0, le=1000)] | None = None
    """What its own configuration adds to each frame between two SUTs, such as a tunnel."""


@dataclass(frozen=True)
class DutCounters:
    """What a DUT has counted since it started: the frames that it lost, and its work."""

    refused: int = 0
    """Met a full receive ring of a DUT."""
    tester_ring_full: int = 0
    """Forwarded, but the tester's end of a shared-memory link had no room."""
    dropped: Counter[str] = field(default_factory=Counter)
    received: int = 0
    """Frames that it took from its ports."""
    busy_cycles: int = 0
    """Its workers' cycles in polls that found frames."""
    total_cycles: int = 0
    """Those, and the cycles in polls that found none while a trial's traffic ran."""
    sent: int = 0
    """Frames that its ports took from it."""
    by_worker: tuple[int, ...] = ()
    """Of one DUT: the frames that each worker took. All zero if it has workers but cannot tell."""

    @property
    def busy_share(self) -> float | None:
        return self.busy_cycles / self.total_cycles if self.total_cycles > 0 else None

    def count_full_ring(self, placement: Placement, port: int, frames: int) -> "DutCounters":
        """Add frames that found a transmit ring full. Whose loss that is depends on the link."""
        attachment = placement.ports[port]
        if not attachment.shares_ring:
            return self + DutCounters(dropped=Counter(tx_ring_full=frames))
        if attachment.faces_tester:
            return self + DutCounters(tester_ring_full=frames)
        return self + DutCounters(refused=frames)

    def __add__(self, other: "DutCounters") -> "DutCounters":
        return DutCounters(
            self.refused + other.refused,
            self.tester_ring_full + other.tester_ring_full,
            self.dropped + other.dropped,
            self.received + other.received,
            self.busy_cycles + other.busy_cycles,
            self.total_cycles + other.total_cycles,
            self.sent + other.sent,
            tuple(a + b for a, b in zip_longest(self.by_worker, other.by_worker, fillvalue=0)),
        )

    def __sub__(self, other: "DutCounters") -> "DutCounters":
        dropped = self.dropped.copy()
        dropped.subtract(other.dropped)  # unlike `-`, this keeps what is negative
        return DutCounters(
            self.refused - other.refused,
            self.tester_ring_full - other.tester_ring_full,
            dropped,
            self.received - other.received,
            self.busy_cycles - other.busy_cycles,
            self.total_cycles - other.total_cycles,
            self.sent - other.sent,
            tuple(a - b for a, b in zip_longest(self.by_worker, other.by_worker, fillvalue=0)),
        )


@dataclass(frozen=True)
class State:
    """What the profile's west-east traffic builds up in a stateful DUT."""

    sessions: int
    """How many it holds once it has seen every flow."""
    timeout_s: float | None = None
    """How long a session lasts without a frame. None: for ever."""


O = TypeVar("O", bound=Options)  # noqa: E741


class Dut(ABC, Generic[O]):
    """Made for one start. Making it checks the options against the profile, and no more."""

    options_model: ClassVar[type[Options]]
    summary: ClassVar[str]
    needs_sut: ClassVar[bool] = True
    max_cores: ClassVar[int | None] = None
    switch_ports: ClassVar[int] = 0
    """How many ports it can join by a placement's `patches`, as the switch of a service chain."""
    joins_any_queues: ClassVar[bool] = False
    """As a switch, it takes links with other numbers of queues than it has workers."""
    takes_one_port: ClassVar[bool] = False
    port_kinds: ClassVar[tuple[str, ...]] = (
        "pci",
        "interface",
        "memif",
        "vhost",
        "veth",
        "simulated",
    )
    """The ports that it can open, as a topology names them."""

    def __init__(self, options: O, profile: Profile) -> None:
        self.options = options
        self.profile = profile
        self.warnings: list[str] = []
        """What start() found that a result should say."""

    @property
    @abstractmethod
    def function(self) -> str:
        """Its part of a result's name, such as ip4base."""

    @property
    def routes(self) -> bool:
        """Whether frames are addressed to its ports' MACs, and leave with new ones."""
        return False

    @property
    def added_bytes(self) -> int:
        """What it adds to each frame on the link between two SUTs."""
        return self.options.added_bytes or 0

    def check(self, topology: Topology) -> None:
        """Raise CannotRun for what can be seen not to work there. Optional."""

    def function_cores(self, cores: int) -> int:
        """What the functions of a service chain need, beside its switch's `cores`."""
        return 0

    @abstractmethod
    def start(self, placement: Placement, next_hop_macs: tuple[str, str]) -> Program:
        """Returns once it is ready. A router sends to `next_hop_macs`: west, then east."""

    def macs(self, placement: Placement) -> tuple[str, str] | None:
        """Where the tester should address its frames, or None for its own other port."""
        return (placement.ports[0].mac, placement.ports[1].mac) if self.routes else None

    @property
    def mac_count(self) -> int:
        """The tester spreads its frames over this many MACs, upwards from each of macs()."""
        return 1

    @property
    def gateways(self) -> tuple[IPv4Address | IPv6Address, IPv4Address | IPv6Address] | None:
        """Its addresses, west then east, if the tester has to ask for their MACs."""
        return None

    def before_trial(self) -> None:
        """Optional."""

    def counters(self) -> DutCounters | None:
        return None

    def hop_counters(self, name: str) -> dict[str, DutCounters | None]:
        """Those of each of its parts, or else its own under this name."""
        return {name: self.counters()}

    def describe_chains(self) -> Chains | None:
        return None

    @property
    def state(self) -> State | None:
        """None unless it keeps sessions. If it does, it has the next two methods."""
        return None

    def count_sessions(self) -> int:
        """Those that it holds now. Called between trials."""
        raise NotImplementedError

    def clear_sessions(self) -> None:
        """Called between trials. Its counters go on."""
        raise NotImplementedError

    @property
    def reset_method(self) -> str | None:
        """What reset() does, such as "a restart of its process". None if it cannot."""
        return None

    @property
    def reset_drops_links(self) -> bool:
        """The tester must let go of its virtual links first."""
        return False

    def reset(self) -> None:
        """Called while a trial runs. Its counters may start again from zero."""
        raise NotImplementedError

    @property
    def reconfiguration(self) -> str | None:
        """What reconfigure() does, such as "adding 1000 routes". None if it cannot."""
        return None

    def reconfigure(self) -> None:
        """Called while a trial runs, once in each of several trials."""
        raise NotImplementedError

    def check_alive(self) -> None:
        """Raise DutCrashed if it has ended. Optional."""

    @abstractmethod
    def stop(self) -> None:
        """Safe at any time, even after a failed start()."""
