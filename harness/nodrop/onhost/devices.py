"""Makes one change to a host's devices, as root: ROOT COMMAND ARGUMENT...

Each command states how things are to be, so the one that undoes a change is safe to run whether or
not the change was made.
"""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .files import hugepage_folder, link_name, number, read

SETTLE_S = 10


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text + "\n")
    except OSError as error:
        sys.exit(f"cannot write {text!r} to {path}: {error.strerror}")


def _wait_for(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + SETTLE_S
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"{failure}; dmesg may say why")
        time.sleep(0.01)


def bind(root: Path, address: str, driver: str, override: str) -> None:
    """To a driver, or to none. `override` is what driver_override is left at."""
    bus = root / "sys/bus/pci"
    device = bus / "devices" / address
    if driver and not (bus / "drivers" / driver).exists():
        subprocess.run(["modprobe", "--dirname", str(root), driver], check=True)
    if link_name(device / "driver") not in ("", driver):
        _write(device / "driver/unbind", address)
        _wait_for(lambda: not link_name(device / "driver"), f"{address} kept its driver")
    # Unlike new_id, this leaves other NICs of the same model alone.
    _write(device / "driver_override", override)
    if link_name(device / "driver") != driver:
        _write(bus / "drivers" / driver / "bind", address)
        _wait_for(lambda: link_name(device / "driver") == driver, f"{driver} refused {address}")


def link(root: Path, name: str, *settings: str) -> None:
    """After a bind, udev needs a moment to give an interface its name back."""
    _wait_for(lambda: f"{name}:" in read(root / "proc/net/dev").split(), f"{name} did not appear")
    subprocess.run(["ip", "link", "set", "dev", name, *settings], check=True)


def hugepages(root: Path, numa: str, size_kb: str, count: str) -> None:
    """Prints how many there are now, which may be fewer."""
    path = hugepage_folder(root, int(numa)) / f"hugepages-{size_kb}kB/nr_hugepages"
    _write(path, count)
    print(int(number(path) or 0))


def vfs(root: Path, address: str, count: str) -> None:
    """Prints the address of each virtual function."""
    device = root / "sys/bus/pci/devices" / address
    _write(device / "sriov_numvfs", count)
    _wait_for(
        lambda: len(list(device.glob("virtfn*"))) == int(count),
        f"{address} did not get {count} virtual functions",
    )
    print(*(link_name(device / f"virtfn{index}") for index in range(int(count))))


COMMANDS: dict[str, Callable[..., None]] = {f.__name__: f for f in (bind, link, hugepages, vfs)}

if __name__ == "__main__":
    try:
        COMMANDS[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
