"""Prints what is known of each PCI device or interface, or null, as JSON. It changes nothing."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from .files import find, link_name, number, read, visible_interfaces
from .routes import uses

_PCI_ADDRESS = re.compile(r"[\da-f]{4,}:[\da-f]{2}:[\da-f]{2}\.\d")
_UP, _PROMISCUOUS = 0x1, 0x100
_PAUSE_KEYS = {"Autonegotiate": "autoneg", "RX": "rx", "TX": "tx"}


def _output(*argv: str) -> str:
    try:
        return subprocess.run(argv, capture_output=True, text=True, timeout=10, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def read_pause(name: str) -> dict[str, str] | None:
    """Returns the settings of flow control, with the keys that `ethtool -A` takes."""
    found = re.findall(r"^(Autonegotiate|RX|TX):\s*(on|off)", _output("ethtool", "-a", name), re.M)
    return {_PAUSE_KEYS[key]: value for key, value in found} or None


def interface_names(device: Path) -> list[str]:
    """Lists them in the order of the device's ports, whatever their names."""
    # virtio has a bus of its own between the device and its interface.
    found = [path for bus in ("", "virtio*/") for path in device.glob(bus + "net/*")]
    return [path.name for path in sorted(found, key=lambda p: (number(p / "dev_port") or 0, p))]


def _interface(root: Path, name: str) -> dict[str, object]:
    folder = root / "sys/class/net" / name
    flags = int(read(folder / "flags") or "0", 16)
    driver = _output("ethtool", "-i", name)
    private = _output("ethtool", "--show-priv-flags", name) if "priv-flags: yes" in driver else ""
    no_ipv6 = read(root / "proc/sys/net/ipv6/conf" / name / "disable_ipv6")
    return {
        "name": name,
        "mac": read(folder / "address") or None,
        "mtu": number(folder / "mtu"),
        "up": bool(flags & _UP),
        "promiscuous": bool(flags & _PROMISCUOUS),
        "carrier": read(folder / "carrier") == "1",
        "speed_bps": (number(folder / "speed") or 0) * 1e6 or None,
        "driver": find(r"^driver: (.*)", driver),
        "firmware": find(r"^firmware-version: (.*)", driver),
        "pause": read_pause(name),
        "private_flags": dict(re.findall(r"^(\S+)\s*: (on|off)$", private, re.M)),
        "ipv6": no_ipv6 == "0" if no_ipv6 else None,
    }


def _mac_of_function(device: Path) -> str | None:
    """A physical function knows the MAC of a virtual one that DPDK has to itself."""
    physical = (device / "physfn").resolve()
    indexes = [link.name[6:] for link in physical.glob("virtfn*") if link_name(link) == device.name]
    if not (indexes and (names := interface_names(physical))):
        return None
    shown = _output("ip", "link", "show", "dev", names[0])
    mac = find(rf"^\s*vf {indexes[0]}\s+\S+ ([\da-f:]{{17}})", shown)
    return mac if mac.strip("0:") else None


def _pcie(device: Path, which: str) -> dict[str, float] | None:
    speed, lanes = (number(device / f"{which}_link_{key}") for key in ("speed", "width"))
    return {"gigatransfers": speed, "lanes": lanes} if speed and lanes else None


def _device(root: Path, device: Path) -> dict[str, object]:
    # A virtual function has no link of its own.
    physical = (device / "physfn").resolve() if (device / "physfn").exists() else device
    group = sorted(device.glob("iommu_group/devices/*"))
    siblings = device.glob("physfn/virtfn*")
    unsafe = read(root / "sys/module/vfio/parameters/enable_unsafe_noiommu_mode") == "Y"
    return {
        "address": device.name,
        "card": physical.name.rpartition(".")[0],
        "model": ":".join(read(device / key)[2:] for key in ("vendor", "device")),
        "is_network": read(device / "class").startswith("0x02"),
        "driver": link_name(device / "driver"),
        "driver_override": read(device / "driver_override").replace("(null)", ""),
        "numa": number(device / "numa_node"),
        "pcie": _pcie(physical, "current"),
        "best_pcie": _pcie(physical, "max"),
        "can_use_vfio": bool(group) or unsafe,
        "iommu_group": {member.name: link_name(member / "driver") for member in group},
        "physical_driver": link_name(device / "physfn/driver"),
        "function_mac": _mac_of_function(device),
        "siblings": [link_name(link) for link in sorted(siblings, key=lambda v: int(v.name[6:]))],
        "vfs": number(device / "sriov_numvfs") or 0,
        "max_vfs": number(device / "sriov_totalvfs") or 0,
    }


def describe(root: Path, address: str, ssh_connection: str) -> dict[str, object] | None:
    device: Path | None
    if _PCI_ADDRESS.fullmatch(address):
        device = root / "sys/bus/pci/devices" / address
        if not device.exists():
            return None
        names = interface_names(device)
    else:
        if address not in visible_interfaces(root):
            return None
        names = [address]
        below = (root / "sys/class/net" / address / "device").resolve()
        device = next((d for d in (below, below.parent) if _PCI_ADDRESS.fullmatch(d.name)), None)
    used = uses(root, ssh_connection)
    return {
        "device": device and _device(root, device),
        "interfaces": [_interface(root, name) for name in names],
        "uses": {used[name]: name for name in names if name in used},
    }


def main() -> None:
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    connection = os.getenv("SSH_CONNECTION", "")
    print(json.dumps([describe(Path(sys.argv[1]), port, connection) for port in sys.argv[2:]]))
