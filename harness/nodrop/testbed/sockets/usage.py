"""What the client, the server and the DUT used while a program ran."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

from nodrop.hosts.leash import Leashed
from nodrop.hosts.placement import Placement

CLIENT, SERVER, DUT = "client", "server", "DUT"


@dataclass(frozen=True)
class Cores:
    """Parts that were given the same CPUs cannot be told apart, and count as one."""

    parts: tuple[str, ...]
    busy_shares: tuple[float, ...]
    """Each CPU has one, which includes the kernel's work and whatever else ran there."""

    @property
    def name(self) -> str:
        return " and ".join(self.parts)


@dataclass(frozen=True)
class Usage:
    cores: list[Cores]
    counts: Counter[str]
    """They are the sums of both ends' `Endpoint.counters`."""


class CpuMeters:
    """Each machine has one. It looks back over `duration_s`, so read it as the traffic ends."""

    def __init__(
        self, parts: list[tuple[str, Placement]], duration_s: float, cleanup: ExitStack
    ) -> None:
        self._parts = parts
        self._meters: dict[str, Leashed] = {}
        for machine in (placement.machine for _, placement in parts):
            if machine.inventory.boot_id not in self._meters:
                command = machine.host.onhost("cpu_meter", str(duration_s))
                meter = Leashed(machine.host, "the meter of CPUs", command)
                cleanup.callback(meter.close)
                meter.request("ready")
                self._meters[machine.inventory.boot_id] = meter

    def read(self) -> list[Cores]:
        busy = {boot_id: meter.request("read") for boot_id, meter in self._meters.items()}
        cpus_of: dict[str, set[tuple[str, int]]] = {}
        for part, placement in self._parts:
            boot_id = placement.machine.inventory.boot_id
            cpus_of.setdefault(part, set()).update((boot_id, cpu) for cpu in placement.cpus)
        groups: dict[tuple[str, ...], set[tuple[str, int]]] = {}
        for part, cpus in cpus_of.items():
            sharing = [names for names, theirs in groups.items() if theirs & cpus]
            joined = (*(name for names in sharing for name in names), part)
            groups[joined] = cpus.union(*map(groups.pop, sharing))
        return [
            Cores(parts, tuple(busy[boot_id][str(cpu)] for boot_id, cpu in sorted(cpus)))
            for parts, cpus in groups.items()
        ]
