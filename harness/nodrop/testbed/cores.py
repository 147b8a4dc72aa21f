"""Gives each program on a machine cores of its own."""

from dataclasses import dataclass

from nodrop.errors import CannotRun, InputError
from nodrop.hosts.machine import Inventory


@dataclass(frozen=True)
class Demand:
    name: str
    cores: int
    listed_cpus: list[int] | None = None
    """The node's own `cores`, to be taken in that order."""
    numas: tuple[int, ...] = ()
    """The NUMA node of each of its physical ports."""
    use_siblings: bool = False
    """It gets a worker on every thread of each core, as in published results."""
    max_cpu: int | None = None
    """The highest CPU that its program can work on."""


@dataclass(frozen=True)
class Grant:
    cpus: tuple[int, ...]
    main_cpus: tuple[int, ...]
    warnings: tuple[str, ...]
    shares_cores: bool = False


def _within_reach(name: str, choices: list[int], max_cpu: int, is_listed: bool) -> list[int]:
    reached = [number for number in choices if number <= max_cpu]
    if not reached or (is_listed and reached != choices):
        raise InputError(
            f"{name}: its program cannot use CPU {max(choices)}, nor any above {max_cpu}. "
            "Give it lower `cores`"
        )
    return reached


def plan_cores(inventory: Inventory, demands: list[Demand], share: bool) -> dict[str, Grant]:
    usable = {*inventory.allowed_cpus, *inventory.isolated_cpus}
    cpus = {cpu.number: cpu for cpu in inventory.cpus if cpu.number in usable}
    workers: dict[str, list[int]] = {}
    taken: list[int] = []

    def shares_core(number: int) -> int:
        return sum(other in cpus[number].siblings for other in taken)

    # Nodes that list their CPUs choose first.
    for demand in sorted(demands, key=lambda demand: demand.listed_cpus is None):
        if unknown := sorted(set(demand.listed_cpus or []) - set(cpus)):
            raise InputError(f"{demand.name}: its machine has no usable CPU {unknown[0]}")
        # CPU 0 comes last, because the kernel does its housekeeping there.
        choices = demand.listed_cpus or sorted(
            cpus,
            key=lambda number: (
                bool(demand.numas) and cpus[number].numa != demand.numas[0],
                number not in inventory.isolated_cpus,
                0 in cpus[number].siblings,
            ),
        )
        if demand.max_cpu is not None:
            choices = _within_reach(demand.name, choices, demand.max_cpu, bool(demand.listed_cpus))
        mine = workers[demand.name] = []
        for _ in range(demand.cores):
            best = min(choices, key=lambda number: (taken.count(number), shares_core(number)))
            if best in taken and not share:
                needed = " and ".join(f"{d.cores} for {d.name}" for d in demands)
                has = f"lists {len(choices)}" if demand.listed_cpus else f"has {len(cpus)}"
                raise CannotRun(
                    f"too few cores: {needed}, but their machine {has}. "
                    "Ask for fewer, or allow --share-cores"
                )
            siblings = cpus[best].siblings if demand.use_siblings else []
            chosen = [best, *(n for n in siblings if n != best and n in choices and n not in taken)]
            mine += chosen
            taken += chosen

    grants = {}
    for demand in demands:
        mine = workers[demand.name]
        others = [n for name, theirs in workers.items() if name != demand.name for n in theirs]
        warnings = []
        if any(taken.count(number) > 1 for number in mine):
            warnings.append("Cores were shared: the numbers describe the scheduler as well.")
        elif any(n in cpus[number].siblings for number in mine for n in others):
            warnings.append("Programs ran on threads of one core, and slowed each other down.")
        shares_cores = bool(warnings)
        if any(cpus[number].numa != numa for number in mine for numa in demand.numas):
            warnings.append(f"{demand.name} had workers outside the NUMA node of a port.")
        near = [n for n in inventory.allowed_cpus if cpus[n].numa == cpus[mine[0]].numa]
        spare = [number for number in near if not shares_core(number)]
        grants[demand.name] = Grant(
            tuple(mine), tuple(spare or near or mine), tuple(warnings), shares_cores
        )
    return grants
