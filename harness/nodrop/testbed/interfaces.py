"""The changes that nodrop makes to a port's kernel interface, each with its undoing."""

from nodrop.hosts.changes import Changes
from nodrop.hosts.nic import Interface
from nodrop.testbed.ports import PhysicalPort


def keep_settings(changes: Changes, interface: Interface) -> None:
    """A new driver loses them, and DPDK changes the MTU and makes an interface promiscuous."""
    name = interface.name
    # Where /sys shows another network namespace, nothing is known of the interface.
    if not interface.mtu:
        return
    settings = ["up" if interface.up else "down", "mtu", str(interface.mtu)]
    settings += ["promisc", "on" if interface.promiscuous else "off"]
    changes.add(name, undo=["link", name, *settings])
    if interface.ipv6 is not None:
        changes.add(f"IPv6 on {name}", undo=["ipv6", name, interface.ipv6])
    changes.add(f"the MAC of {name}", undo=["mac", name, interface.mac])


def bring_up(changes: Changes, port: PhysicalPort, mtu: int | None, *, quiet: bool) -> None:
    """With `quiet`, the kernel sends no router solicitations, which a tester could count."""
    interface = port.nic.interface
    assert interface
    name = interface.name
    keep_settings(changes, interface)
    # Turning IPv6 off would take the interface's addresses away.
    if quiet and interface.ipv6 and not port.nic.uses:
        changes.add(f"IPv6 on {name}", ["ipv6", name, False])
    changes.add(name, ["link", name, "up", *(["mtu", str(mtu)] if mtu else [])])


def flow_control_of(interface: Interface) -> str:
    return f"the flow control of {interface.name}"


def turn_off_flow_control(changes: Changes, interface: Interface) -> None:
    """Pause frames would slow the tester and hide loss.

    This comes before any binding, because DPDK's driver for the E810 cannot do it.
    """
    if interface.has_flow_control:
        undo = ["flow_control", interface.name, interface.pause]
        changes.add(flow_control_of(interface), ["no_flow_control", interface.name], undo)
