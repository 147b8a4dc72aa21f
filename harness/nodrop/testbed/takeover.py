"""Makes physical ports and hugepages ready. Each change is undone when the machine is let go."""

import math
from collections.abc import Mapping
from dataclasses import replace

from nodrop.errors import LabFault
from nodrop.hosts.machine import Machine
from nodrop.hosts.nic import Device, Interface
from nodrop.testbed.ports import MemoryNeed, PhysicalPort, check_iommu, check_port, memory_needs


def take_over(ports: list[PhysicalPort]) -> list[PhysicalPort]:
    """The same ports, ready: with what the topology left out, such as the MAC, filled in."""
    for port in ports:
        check_port(port, ports)
        check_iommu(port, ports)
    for need in memory_needs(ports):
        _reserve_hugepages(need)
    vfs: dict[str, PhysicalPort] = {}
    for port in ports:
        if port.config.vf and str(port) not in vfs:
            vfs |= {str(vf): vf for vf in _make_vfs(port, ports)}
    return [_take(vfs.get(str(port), port)) for port in ports]


def _devices(machine: Machine, *arguments: object) -> list[str]:
    return machine.host.as_root(machine.host.onhost("devices", machine.root, *map(str, arguments)))


def _change(machine: Machine, what: str, do: list[str], undo: list[str] | None) -> str:
    """The undoing is left with the host first, so that no moment of failure can lose it."""
    if undo:
        machine.defer(undo, f"restore {what}")
    done = machine.host.run(do, check=False)
    if done.status != 0:
        raise LabFault(f"{machine.host.name}: cannot set {what}: {done.stderr.strip()}")
    return done.stdout


def _reserve_hugepages(need: MemoryNeed) -> None:
    machine = need.machine
    inventory = machine.survey()
    missing_mb = need.needed_mb - inventory.free_hugepages_mb(need.numa)
    if missing_mb <= 0:
        return
    # Small pages can still be found when memory is fragmented.
    pools = inventory.hugepage_pools(need.numa)
    if not pools:
        raise LabFault(f"{machine.host.name}: its kernel has no hugepages, which a PCI port needs")
    pool = min(pools, key=lambda pool: pool.size_kb)
    wanted = pool.total + math.ceil(missing_mb * 1024 / pool.size_kb)
    command = _devices(machine, "hugepages", need.numa, pool.size_kb)
    what = f"the hugepages of NUMA node {need.numa}"
    got = int(_change(machine, what, [*command, str(wanted)], [*command, str(pool.total)]))
    if got < wanted:
        short_mb = (wanted - got) * pool.size_kb >> 10
        raise LabFault(
            f"{machine.host.name}: NUMA node {need.numa} is {short_mb} MB "
            f"short of the {need.needed_mb} MB of hugepages needed. Reserve them at boot with "
            "hugepages=, or lower `memory` in the topology"
        )


def _make_vfs(first: PhysicalPort, ports: list[PhysicalPort]) -> list[PhysicalPort]:
    """All on one physical function at once: the kernel cannot add to them later."""
    machine, address, physical = first.machine, first.config.pci, first.nic.interface
    assert address and physical
    wanted = [
        (port, port.config.vf)
        for port in ports
        if port.config.vf and port.config.pci == address and port.shares_machine(first)
    ]
    _bring_up(machine, physical, max(port.config.mtu or 0 for port, _ in wanted))
    pause = _turn_off_flow_control(machine, physical).pause
    command = _devices(machine, "vfs", address)
    count = max(vf.index for _, vf in wanted) + 1
    what = f"the virtual functions of {address}"
    addresses = _change(machine, what, [*command, str(count)], [*command, "0"]).split()

    made = []
    for port, vf in wanted:
        mac = port.config.mac or _vf_mac(physical, vf.index)
        # Frames carry the profile's source addresses, which spoof checking would drop.
        settings = ["vf", vf.index, "mac", mac, "vlan", vf.vlan or 0, "spoofchk", "off"]
        settings += ["trust", "on" if vf.trust else "off"]
        _change(machine, f"{port}", _devices(machine, "link", physical.name, *settings), None)
        nic = machine.find_nic(addresses[vf.index])
        assert nic
        # Flow control belongs to the physical function.
        shown = [i.model_copy(update={"pause": pause}) for i in nic.interfaces]
        config = {"pci": addresses[vf.index], "mac": mac}
        made.append(_with(replace(port, nic=nic.model_copy(update={"interfaces": shown})), config))
    return made


def _vf_mac(physical: Interface, index: int) -> str:
    """Locally administered, and as unique as the physical function's."""
    return f"06:{index:02x}:{(physical.mac or '00:00:00:00:00:00')[6:]}"


def _with(port: PhysicalPort, changes: Mapping[str, object]) -> PhysicalPort:
    return replace(port, config=port.config.model_copy(update=changes))


def _take(port: PhysicalPort) -> PhysicalPort:
    machine, device, interface = port.machine, port.nic.device, port.nic.interface
    if interface:
        port = _with(port, {"mac": port.config.mac or interface.mac})
    if interface and port.config.interface:
        port = _with(port, {"mtu": port.config.mtu or interface.mtu})
    if port.config.pci and device and device.needs_binding:
        _bind(port, device)
        # From here on, flow control is up to the program that opens the port.
        interfaces = [i.model_copy(update={"pause": None}) for i in port.nic.interfaces]
    elif interface and not port.config.vf:
        _bring_up(machine, interface, port.config.mtu)
        interfaces = [_turn_off_flow_control(machine, interface)]
    else:
        return port
    return replace(port, nic=port.nic.model_copy(update={"interfaces": interfaces}))


def _bind(port: PhysicalPort, device: Device) -> None:
    machine = port.machine
    command = _devices(machine, "bind", device.address)
    undo = None
    # A virtual function is removed instead.
    if not port.config.vf:
        undo = [*command, device.driver, device.driver_override]
        for interface in port.nic.interfaces:
            machine.defer(_as_it_was(machine, interface), f"restore {interface.name}")
    _change(machine, f"the driver of {device.address}", [*command, "vfio-pci", "vfio-pci"], undo)


def _as_it_was(machine: Machine, interface: Interface) -> list[str]:
    settings = ["up" if interface.up else "down", "mtu", interface.mtu]
    settings += ["promisc", "on" if interface.promiscuous else "off"]
    return _devices(machine, "link", interface.name, *settings)


def _bring_up(machine: Machine, interface: Interface, mtu: int | None) -> None:
    """DPDK changes an interface's MTU and makes it promiscuous, so it is restored in any case."""
    up = _devices(machine, "link", interface.name, "up", *(["mtu", mtu] if mtu else []))
    _change(machine, interface.name, up, _as_it_was(machine, interface) if interface.mtu else None)


def _turn_off_flow_control(machine: Machine, interface: Interface) -> Interface:
    """Pause frames would slow the tester and hide loss. Gives the interface as it is now."""
    if not (interface.pause and interface.has_flow_control):
        return interface

    def ethtool(settings: dict[str, str]) -> list[str]:
        words = [word for setting in settings.items() for word in setting]
        return machine.host.as_root(["ethtool", "-A", interface.name, *words])

    machine.defer(ethtool(interface.pause), f"restore the flow control of {interface.name}")
    machine.host.run(ethtool(dict.fromkeys(interface.pause, "off")), check=False)
    now = machine.find_nic(interface.name)
    return now.interface if now and now.interface else interface
