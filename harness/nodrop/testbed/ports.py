"""The physical ports on a topology's path, and what stands in the way of using them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nodrop.config.topology import Hop, Port
from nodrop.errors import InputError, LabFault
from nodrop.hosts.machine import Machine
from nodrop.hosts.nic import Device, Nic

DEFAULT_MEMORY_MB = 4096

# VFIO opens an IOMMU group only if no other driver can start a transfer inside it.
_HARMLESS_DRIVERS = ("", "vfio-pci", "pci-stub", "pcieport")


@dataclass(frozen=True)
class PhysicalPort:
    hop: Hop
    name: str
    config: Port
    machine: Machine
    nic: Nic
    """For a virtual function that is yet to be made, its physical function."""

    def __str__(self) -> str:
        return f"{self.hop.name}.{self.name}"

    @property
    def is_testers(self) -> bool:
        return self.hop.node.role == "tester"

    @property
    def speed_bps(self) -> float | None:
        interface = self.nic.interface
        return self.config.speed_bps or (interface.speed_bps if interface else None)

    @property
    def needs_binding(self) -> bool:
        """It will be taken from the kernel, and its interface will vanish."""
        device = self.nic.device
        return bool(self.config.pci and not self.config.vf and device and device.needs_binding)

    def shares_machine(self, other: "PhysicalPort") -> bool:
        return self.machine.inventory.boot_id == other.machine.inventory.boot_id


def find_ports(path: list[Hop], machines: dict[str, Machine]) -> list[PhysicalPort]:
    ports = []
    for hop in path:
        for name in hop.ports:
            config, machine = hop.node.ports[name], machines[hop.name]
            if not (address := config.pci or config.interface):
                continue
            if (nic := machine.find_nic(address)) is None:
                kind, lister = ("device", "lspci -D") if config.pci else ("interface", "ip link")
                raise LabFault(
                    f"{hop.name}.{name}: {machine.host.name} has no {kind} {address}. "
                    f"Take it from `{lister}` there"
                )
            ports.append(PhysicalPort(hop, name, config, machine, nic))
    return ports


def check_port(port: PhysicalPort, ports: list[PhysicalPort]) -> None:
    """Raises what forbids its use, before anything has been changed."""
    nic, device = port.nic, port.nic.device
    it = f"{port}: {port.config.pci or port.config.interface}"
    for use, what in (("ssh", "the SSH connection"), ("default_route", "a default route")):
        if use in nic.uses:
            raise InputError(
                f"{it} carries {what} of {port.machine.host.name}. Choose another port"
            )
    neighbours = [other for other in ports if other is not port and other.shares_machine(port)]
    for other in neighbours:
        both_vfs = port.config.vf and other.config.vf
        both_interfaces = port.config.interface and other.config.interface
        same = device and other.nic.device and device.address == other.nic.device.address
        if same and not both_vfs and not both_interfaces:
            raise InputError(f"{it} is the same device as {other}. Choose another port")
    if not (port.config.pci and device):
        return
    if not device.is_network:
        raise InputError(f"{it} is not a network device. Take its address from `lspci -D`")
    if port.config.vf:
        _check_physical_function(it, nic, device, port.config.vf.index)
    elif port.needs_binding:
        if "route" in nic.uses:
            raise InputError(
                f"{it} has addresses or routes, its own or a bond's, bridge's or VLAN's, which "
                f"would be lost. Choose another port, or free {nic.uses['route']} of them"
            )
        ours = {other.config.pci for other in (port, *neighbours) if other.needs_binding}
        _check_group(it, device, ours)
    if device.vfs and (port.config.vf or port.needs_binding):
        raise LabFault(
            f"{it} has {device.vfs} virtual functions, which would be lost. Give the address of "
            "one as `pci`, or write 0 to its sriov_numvfs"
        )
    if device.needs_binding and not device.can_use_vfio:
        raise LabFault(
            f"{it} has no IOMMU, which vfio-pci needs. Turn on VT-d or AMD-Vi in the firmware, "
            "and boot with intel_iommu=on iommu=pt"
        )


def _check_physical_function(it: str, nic: Nic, device: Device, index: int) -> None:
    if index >= device.max_vfs:
        raise LabFault(
            f"{it} offers {device.max_vfs} virtual functions, so none has the index {index}. "
            "Check the index, and that SR-IOV is on in the firmware"
        )
    if not nic.interface:
        raise LabFault(
            f"{it} has no interface to set its virtual functions by. Bind it to its kernel driver"
        )


def _check_group(it: str, device: Device, ours: set[str | None]) -> None:
    for address, driver in device.iommu_group.items():
        if address not in ours and driver not in _HARMLESS_DRIVERS:
            raise LabFault(
                f"{it} shares its IOMMU group with {address}, which {driver} holds. "
                "Unbind that, or move the NIC to another slot"
            )


@dataclass(frozen=True)
class MemoryNeed:
    machine: Machine
    numa: int
    needed_mb: int


def memory_needs(ports: list[PhysicalPort]) -> Iterator[MemoryNeed]:
    """Each node gets its `memory` in hugepages, wherever it has a PCI port or has listed cores."""
    places: dict[tuple[str, int], PhysicalPort] = {}
    for port in (port for port in ports if port.config.pci):
        listed = port.hop.node.cores or []
        numas = {cpu.numa for cpu in port.machine.inventory.cpus if cpu.number in listed}
        places |= {(port.hop.name, numa): port for numa in {port.nic.numa or 0, *numas}}
    machines: dict[str, Machine] = {}
    needed_mb: Counter[tuple[str, int]] = Counter()
    for (_, numa), port in places.items():
        boot_id = port.machine.inventory.boot_id
        machines.setdefault(boot_id, port.machine)
        needed_mb[boot_id, numa] += port.hop.node.memory_mb or DEFAULT_MEMORY_MB
    for (boot_id, numa), mb in sorted(needed_mb.items()):
        yield MemoryNeed(machines[boot_id], numa, mb)
