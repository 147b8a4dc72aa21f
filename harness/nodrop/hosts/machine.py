"""A host while a test bed has it: what it has, its lock, and what to undo there."""

import getpass
import os
import platform
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

from pydantic import BaseModel, TypeAdapter

from nodrop.config.units import Cpus
from nodrop.errors import LabFault, NotRestored
from nodrop.hosts.base import Host
from nodrop.hosts.leash import Leashed
from nodrop.hosts.nic import Nic
from nodrop.progress import Progress
from nodrop_results.run import HostFacts, Jitter

# The owner that has just been killed needs a moment to let go.
_MIN_LOCK_WAIT_S = 2
_CHANGE_TIMEOUT_S = 150
_NICS = TypeAdapter(list[Nic | None])


class Cpu(BaseModel):
    number: int
    siblings: Cpus
    numa: int
    governor: str


class HugepagePool(BaseModel):
    numa: int
    size_kb: int
    total: int
    free: int


class Inventory(BaseModel):
    boot_id: str
    """Tells whether two connections lead to one machine."""
    is_root: bool
    cpus: list[Cpu]
    allowed_cpus: Cpus
    isolated_cpus: Cpus
    cpu_flags: str
    available_mb: int
    hugepages: list[HugepagePool] = []
    facts: HostFacts

    def hugepage_pools(self, numa: int) -> list[HugepagePool]:
        """Arm also has pages too small for DPDK."""
        return [pool for pool in self.hugepages if pool.numa == numa and pool.size_kb >= 2048]

    def free_hugepages_mb(self, numa: int) -> int:
        return sum(pool.free * pool.size_kb for pool in self.hugepage_pools(numa)) >> 10


class Machine:
    def __init__(self, host: Host, progress: Progress) -> None:
        self.host = host
        self.progress = progress
        self.root = os.environ.get("NODROP_SYSROOT", "/")
        """Where /sys and /proc are. Tests make up their own."""
        self._is_changed = False

    @cached_property
    def inventory(self) -> Inventory:
        return self.survey()

    @property
    def cpu(self) -> tuple[str, str]:
        """Its model and its flags."""
        return self.inventory.facts.cpu, self.inventory.cpu_flags

    def survey(self) -> Inventory:
        found = self.host.run(self.host.onhost("survey", self.root))
        return Inventory.model_validate_json(found.stdout)

    def find_nic(self, address: str) -> Nic | None:
        """Looks at a NIC anew, by its PCI address or its interface's name."""
        return self.find_nics([address])[0]

    def find_nics(self, addresses: Sequence[str]) -> list[Nic | None]:
        found = self.host.run(self.host.onhost("nic", self.root, *addresses))
        return _NICS.validate_json(found.stdout)

    @cached_property
    def _keeper(self) -> Leashed:
        return Leashed(self.host, "the lock keeper", self.host.onhost("keeper"))

    def lock(self, name: str, token: str, wait_s: float) -> None:
        """The token tells our own lock from another's, where two connections lead to one host."""
        who = f"{getpass.getuser()}@{platform.node()} (process {os.getpid()})"
        deadline = time.monotonic() + max(wait_s, _MIN_LOCK_WAIT_S)
        announced = False
        while True:
            owner = {"token": token, "name": f"{who} since {datetime.now(UTC):%F %T} UTC"}
            holder = self._keeper.request("lock", name=name, owner=owner)["owner"]
            if holder.get("token") == token:
                return
            busy = f"{self.host.name} is in use by {holder.get('name', 'another nodrop')}"
            if time.monotonic() > deadline:
                wait = "wait longer" if wait_s else "wait"
                raise LabFault(f"{busy}; to {wait} for it, use --wait")
            if wait_s and not announced:
                self.progress.note(f"{busy}; waiting")
                announced = True
            time.sleep(0.2)

    def scratch(self) -> str:
        """A new private folder, removed when we leave."""
        return str(self._keeper.request("scratch")["path"])

    def defer(self, argv: Sequence[str], purpose: str = "") -> None:
        """Run a command when we leave, however that happens. The last one deferred runs first.

        If it has a purpose, such as "restore eth1", the user is told when it fails.
        """
        self._is_changed |= bool(purpose)
        self._keeper.request("defer", argv=list(argv), purpose=purpose)

    def change(self, do: list[str], undo: list[str] | None) -> str:
        """Defers `undo`, and then runs `do`, in one round trip. Returns what that printed."""
        self._is_changed |= bool(undo)
        reply = self._keeper.request(
            "change", _CHANGE_TIMEOUT_S, do=do, back=undo, purpose="restore its settings"
        )
        if "failure" in reply:
            raise LabFault(f"{self.host.name}: cannot set {reply['failure']}")
        return str(reply["output"])

    def measure_jitter(self, cpu: int, duration_s: float) -> Jitter:
        command = self.host.onhost("jitter", str(cpu), str(duration_s))
        return Jitter.model_validate_json(self.host.run(command).stdout)

    def answers(self) -> bool:
        try:
            self.host.run(["true"], check=False)
        except LabFault:
            return False
        return True

    def close(self) -> None:
        """Raises NotRestored, unless the host says that it has undone every change."""
        events = []
        if "_keeper" in vars(self):
            self._keeper.close(_CHANGE_TIMEOUT_S)
            events = list(self._keeper.remaining_events())
        self.host.close()
        failures = [event["text"] for event in events if event["event"] == "failed"]
        if self._is_changed and {"event": "done"} not in events:
            failures.append(
                "contact was lost before its ports and hugepages were restored. If it is still "
                "running, it restores them by itself; a reboot does so too"
            )
        if failures:
            raise NotRestored("\n".join(f"{self.host.name}: {text}" for text in failures))


class SimulatedMachine(Machine):
    """It has no CPUs and no memory. All the nodes of a simulation share one."""

    def survey(self) -> Inventory:
        return Inventory(
            boot_id="",
            is_root=False,
            cpus=[],
            allowed_cpus=[],
            isolated_cpus=[],
            cpu_flags="",
            available_mb=0,
            facts=HostFacts(),
        )

    def answers(self) -> bool:
        return True

    def scratch(self) -> str:
        return ""
