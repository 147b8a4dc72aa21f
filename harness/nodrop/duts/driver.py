"""The DUT interface. A driver's class makes plans, and an instance is one running DUT."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from itertools import count
from typing import ClassVar, Generic

from nodrop.duts.counters import DutCounters
from nodrop.duts.images import ImageOptions, contain
from nodrop.duts.plan import DutPlan, Job, O, Options
from nodrop.hosts.container import Container
from nodrop.hosts.placement import Placement
from nodrop_results.run import Program

ANY_PORT = ("pci", "interface", "memif", "vhost", "veth", "simulated")
MANY_PORTS = range(2, 17)
RESTART = "a restart of its process"


class DutDriver(ABC, Generic[O]):
    options_model: ClassVar[type[Options]] = Options
    summary: ClassVar[str]
    needs_sut: ClassVar[bool] = True
    max_cores: ClassVar[int | None] = None
    has_counters: ClassVar[bool] = False
    port_counts: ClassVar[range] = range(2, 3)
    """How many ports it can serve."""
    port_kinds: ClassVar[tuple[str, ...]] = ANY_PORT
    """The ports that it can open, as a topology names them."""
    overlays: ClassVar[tuple[str, ...]] = ()
    """The kinds of overlay of which it can be an end."""

    @classmethod
    @abstractmethod
    def make_plan(cls, job: Job[O]) -> DutPlan:
        """Does no I/O. Raises InputError or CannotRun for a job that it cannot do."""

    def __init__(self, plan: DutPlan, placement: Placement, next_hop_macs: tuple[str, ...]) -> None:
        self.plan = plan
        self.options: O = plan.job.options
        self.placement = placement
        self.next_hop_macs = next_hop_macs
        self.program = Program()
        self.warnings: list[str] = []
        """What launch() found that a result should say."""
        self.cleanup = ExitStack()
        self.batches = count()
        """Numbers its reconfigurations, so that each can add something new."""

    @abstractmethod
    def launch(self) -> Program:
        """Start on `self.placement`, leave the undoing to `self.cleanup`, and return once ready."""

    def bring_up(self) -> None:
        self.program = self.launch()
        options = self.options.model_dump(mode="json", exclude_none=True)
        self.program.config = options | self.program.config

    def counters(self) -> DutCounters | None:
        """None if it has none."""
        return None

    def check_alive(self) -> None:
        """Raise DutCrashed if it has ended. Optional."""

    def reset_drops_links(self) -> bool:
        return self.plan.reset == RESTART and any(port.shares_ring for port in self.placement.ports)

    def stop(self) -> None:
        """Safe at any time, even after a failed launch()."""
        self.cleanup.close()


class RestartingDriver(DutDriver[O]):
    """For a plan whose `reset` is RESTART. With `ImageOptions`, each start has a new container."""

    _container: Container | None = None

    def bring_up(self) -> None:
        self._granted = self.placement
        if isinstance(options := self.options, ImageOptions) and options.image:
            engine = options.engine or "podman"
            self._container = Container(self.placement.machine, engine, options.image)
        self.enter_container()
        super().bring_up()
        if self._container:
            versions = (self._container.digest, self.program.version)
            self.program.version = ", ".join(filter(None, versions))

    def enter_container(self) -> None:
        """Comes before each launch(). It does nothing for a DUT that has no image."""
        if self._container:
            self.placement = contain(self._granted, self._container, self.cleanup)

    def make_way(self) -> None:
        """End the program, so that it can be started again."""
        self.stop()
        self._granted.remove_own_sockets()

    def reset(self) -> None:
        self.make_way()
        self.enter_container()
        self.launch()
