"""Changes a host's devices, as root: ROOT do|undo STEPS.

STEPS is a JSON list of [what, command, argument...]. Each command states how things are to be, so
the one that undoes a change is safe to run whether or not the change was made.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .files import hugepage_folder, link_name, number, read, visible_interfaces
from .nic import interface_names, read_pause

SETTLE_S = 10


class Refused(Exception):
    """The host did not make a change."""


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text + "\n")
    except OSError as error:
        raise Refused(f"cannot write {text!r} to {path}: {error.strerror}") from error


def _run(*argv: str) -> str:
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Refused(done.stderr.strip() or f"{argv[0]} failed")
    return done.stdout


def _wait_for(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + SETTLE_S
    while not condition():
        if time.monotonic() > deadline:
            raise Refused(f"{failure}; dmesg may say why")
        time.sleep(0.01)


def _device(root: Path, address: str) -> Path:
    return root / "sys/bus/pci/devices" / address


def bind(root: Path, address: str, driver: str, override: str) -> None:
    """Binds a device to a driver, or to none. driver_override is left at `override`."""
    device, drivers = _device(root, address), root / "sys/bus/pci/drivers"
    if driver and not (drivers / driver).exists():
        _run("modprobe", "--dirname", str(root), driver)
    if link_name(device / "driver") not in ("", driver):
        _write(device / "driver/unbind", address)
        _wait_for(lambda: not link_name(device / "driver"), f"{address} kept its driver")
    # Unlike new_id, this leaves other NICs of the same model alone.
    _write(device / "driver_override", override)
    if link_name(device / "driver") != driver:
        _write(drivers / driver / "bind", address)
        _wait_for(lambda: link_name(device / "driver") == driver, f"{driver} refused {address}")


def names(root: Path, wanted: dict[str, list[str]]) -> None:
    """Restores the names of each PCI address. A driver may have given one a neighbour's name."""

    def now(address: str) -> list[str]:
        return interface_names(_device(root, address))

    _wait_for(lambda: all(len(now(a)) == len(wanted[a]) for a in wanted), "no interface came back")
    # udev may be about to rename them too.
    if any(now(address) != wanted[address] for address in wanted) and shutil.which("udevadm"):
        subprocess.run(["udevadm", "settle", f"--timeout={SETTLE_S}"], check=False)
    pairs = [(name, wanted[a][index]) for a in wanted for index, name in enumerate(now(a))]
    wrong = [(name, right) for name, right in pairs if name != right]
    # Each goes by way of a third name, since two interfaces may have each other's.
    spare = [f"nd{os.getpid()}x{index}" for index in range(len(wrong))]
    for index, (name, _) in enumerate(wrong):
        link(root, name, "down", "name", spare[index])
    for index, (_, right) in enumerate(wrong):
        link(root, spare[index], "name", right)


def link(root: Path, name: str, *settings: str) -> None:
    """An interface needs a moment to come back from a DUT's network namespace."""
    _wait_for(lambda: name in visible_interfaces(root), f"{name} did not appear")
    _run("ip", "link", "set", "dev", name, *settings)


def mac(root: Path, name: str, address: str) -> None:
    """A driver that is bound anew forgets a MAC that was given to it."""
    if read(root / "sys/class/net" / name / "address") not in ("", address):
        link(root, name, "address", address)


def ipv6(root: Path, name: str, is_on: bool) -> None:
    _write(root / "proc/sys/net/ipv6/conf" / name / "disable_ipv6", "0" if is_on else "1")


def flow_control(root: Path, name: str, wanted: dict[str, str]) -> None:
    """igb and ixgbe need `autoneg` to change too, while i40e and ice refuse a change to it."""
    if read_pause(name) == wanted:
        return
    directions = ["rx", wanted["rx"], "tx", wanted["tx"]]
    try:
        _run("ethtool", "-A", name, "autoneg", wanted["autoneg"], *directions)
    except Refused:
        _run("ethtool", "-A", name, *directions)


def no_flow_control(root: Path, name: str) -> dict[str, str] | None:
    """Returns the settings as they are now. Some NICs keep theirs, which is no reason to stop."""
    try:
        flow_control(root, name, dict.fromkeys(("autoneg", "rx", "tx"), "off"))
    except Refused as refusal:
        print(refusal, file=sys.stderr)
    return read_pause(name)


def private_flag(root: Path, name: str, flag: str, value: str) -> None:
    _run("ethtool", "--set-priv-flags", name, flag, value)


def hugepages(root: Path, numa: int, size_kb: int, count: int) -> None:
    path = hugepage_folder(root, numa) / f"hugepages-{size_kb}kB/nr_hugepages"
    _write(path, str(count))
    if (short := count - int(number(path) or 0)) > 0:
        raise Refused(
            f"it is {short * size_kb >> 10} MB short of what is needed. Reserve them at boot with "
            "hugepages=, or lower `memory` in the topology"
        )


def vfs(root: Path, address: str, count: int) -> list[str]:
    """Returns the address of each virtual function."""
    device = _device(root, address)
    _write(device / "sriov_numvfs", str(count))
    _wait_for(
        lambda: len(list(device.glob("virtfn*"))) == count,
        f"{address} did not get {count} virtual functions",
    )
    return [link_name(device / f"virtfn{index}") for index in range(count)]


def bind_vf(root: Path, address: str, index: int) -> None:
    """`address` is that of its physical function."""
    bind(root, link_name(_device(root, address) / f"virtfn{index}"), "vfio-pci", "vfio-pci")


_COMMANDS: list[Callable[..., object]] = [
    *(bind, names, link, mac, ipv6, flow_control, no_flow_control),
    *(private_flag, hugepages, vfs, bind_vf),
]


def main() -> None:
    """Prints what each step returned. Undoing goes on past a failure, to restore all it can."""
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    root, is_undoing, steps = Path(sys.argv[1]), sys.argv[2] == "undo", json.loads(sys.argv[3])
    commands = {command.__name__: command for command in _COMMANDS}
    results, failures = [], []
    for what, command, *arguments in steps:
        try:
            results.append(commands[command](root, *arguments))
        except (OSError, Refused) as error:
            failures.append(f"{what}: {error}")
            if not is_undoing:
                break
    if failures:
        sys.exit("; ".join(failures))
    print(json.dumps(results))
