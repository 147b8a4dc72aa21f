"""What the DUTs that are somebody else's program have in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from nodrop.duts.counters import DutCounters
from nodrop.duts.driver import RestartingDriver
from nodrop.duts.plan import DutPlan, O
from nodrop.duts.telemetry import Telemetry
from nodrop.errors import DutCrashed, DutHung, LabFault, NoAnswer
from nodrop.hosts.base import poll
from nodrop.hosts.leash import Leashed
from nodrop.hosts.placement import Placement

READY_TIMEOUT_S = 120
_DYING_S = 2
# It waits on a leash of its own, so that the script runs even if the harness is killed.
_RUN_AT_THE_END = "trap '\"$@\"; exit' TERM; echo waiting; sleep infinity & wait"


class Supervisor:
    """Runs a DUT's programs. They are watched, and ended in reverse order."""

    placement: Placement
    cleanup: ExitStack
    telemetry: Telemetry | None = None
    _processes: list[Leashed]
    _granted: Placement

    def spawn(self, name: str, argv: Sequence[str]) -> Leashed:
        return self._watch(name, self.placement.inside(argv))

    def _watch(self, name: str, argv: Sequence[str]) -> Leashed:
        process = self.placement.supervise(name, argv, DutCrashed)
        self._processes.append(process)
        self.cleanup.callback(process.close)
        return process

    def run_at_the_end(self, name: str, argv: Sequence[str]) -> None:
        script = ["sh", "-c", _RUN_AT_THE_END, "sh", *self.placement.inside(argv)]
        waiting = self._watch(name, script)
        waiting.wait_for_log("^waiting$", READY_TIMEOUT_S)

    def run(self, argv: Sequence[str], timeout_s: float = READY_TIMEOUT_S) -> str:
        """What a command prints, run with the same rights as the program."""
        host = self.placement.machine.host
        with self._blaming_a_crash():
            return host.run(self._beside_the_program(argv), timeout_s=timeout_s).stdout

    def _beside_the_program(self, argv: Sequence[str]) -> list[str]:
        return self.placement.command(self.placement.inside(argv))

    @contextmanager
    def _blaming_a_crash(self) -> Iterator[None]:
        """A program stops answering a moment before it is seen to have ended."""
        try:
            yield
        except DutCrashed:
            raise
        except LabFault as fault:
            poll(lambda: not self._processes, _DYING_S, self.check_alive)
            if self._processes and isinstance(fault, NoAnswer):
                raise DutHung(f"the DUT hung: {fault}") from fault
            raise

    def succeeds(self, argv: Sequence[str]) -> bool:
        return self.placement.machine.host.succeeds(self._beside_the_program(argv))

    def put(self, name: str, content: str | bytes) -> str:
        """Write a file into the scratch folder, and return its path."""
        path = f"{self.placement.scratch}/{name}"
        data = content.encode() if isinstance(content, str) else content
        self.placement.machine.host.put(data, path)
        return path

    def wait_until(
        self, process: Leashed, ready: Callable[[], bool], timeout_s: float = READY_TIMEOUT_S
    ) -> None:
        process.wait_until(ready, timeout_s, self.check_alive)

    def watch_telemetry(self, *, forwards_all: bool) -> str | None:
        """Take the counters from DPDK. Returns its version, if the program serves telemetry."""
        self.telemetry = Telemetry(self.placement, forwards_all=forwards_all)
        self.cleanup.callback(self.telemetry.close)
        return self.telemetry.version()

    def counters(self) -> DutCounters | None:
        with self._blaming_a_crash():
            return self.telemetry.counters() if self.telemetry else None

    def make_way(self) -> None:
        """End the program, so that it can be started again."""
        self.stop()
        self.placement = self._granted
        self.placement.remove_own_sockets()

    def check_alive(self) -> None:
        for process in self._processes:
            process.check_alive()
            if process.request("stopped")["stopped"]:
                raise DutHung(f"{process.name} hung: a signal has stopped it")

    def stop(self) -> None:
        self.cleanup.close()
        self._processes.clear()


class ProcessDriver(Supervisor, RestartingDriver[O]):
    """A DUT that is somebody else's program. A subclass writes make_plan() and launch()."""

    has_counters = True

    def __init__(self, plan: DutPlan, placement: Placement, next_hop_macs: tuple[str, ...]) -> None:
        super().__init__(plan, placement, next_hop_macs)
        self._processes = []
