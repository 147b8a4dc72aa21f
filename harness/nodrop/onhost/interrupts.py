"""Moves the interrupts of NICs to some CPUs, as root, and back when the harness goes away.

It also puts back their steering of received frames, which outlasts a move between namespaces.
"""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from pathlib import Path

from .files import read
from .leash import Leash

_RETURN_S = 5


class Interrupts:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._devices: dict[str, Path] = {}
        self._before: dict[Path, str] = {}
        self._steering: dict[Path, str] = {}

    def watch(self, names: list[str]) -> None:
        """/sys shows an interface only until it moves to another namespace. Its device stays."""
        for name in names:
            folder = self._root / "sys/class/net" / name
            self._steering.update(
                {file: read(file) for file in folder.glob("queues/rx-*/rps_cpus")}
            )
            link = folder / "device"
            if link.exists():
                device = link.resolve()
                # virtio has a bus of its own between the device and its interface.
                self._devices[name] = device.parent if device.name.startswith("virtio") else device
                self._find(name)

    def _find(self, name: str) -> list[Path]:
        """The affinity files, with what each held at first. A port that is down may have none."""
        device = self._devices[name]
        numbers = sorted(int(path.name) for path in device.glob("msi_irqs/*"))
        # Without MSI a device has one interrupt line, or 0 if it has none.
        if not numbers and (line := int(read(device / "irq") or 0)):
            numbers = [line]
        files = [self._root / f"proc/irq/{number}/smp_affinity_list" for number in numbers]
        files = [file for file in files if file.exists()]
        for file in files:
            self._before.setdefault(file, read(file))
        return files

    def steer(self, cpus: list[int]) -> dict[str, object]:
        """Each interrupt gets one CPU, in turn."""
        problems, turn = [], 0
        for name in self._devices:
            files, refused = self._find(name), []
            for file in files:
                try:
                    file.write_text(f"{cpus[turn % len(cpus)]}\n")
                except OSError:
                    refused.append(file.parent.name)
                turn += 1
            if refused:
                problems.append(f"the kernel did not move interrupt {', '.join(refused)} of {name}")
            if not files:
                problems.append(f"no interrupt of {name} was found")
        if self._devices and "irqbalance" in map(read, self._root.glob("proc/[0-9]*/comm")):
            problems.append("irqbalance is running, and may move the interrupts")
        return {"problems": problems}

    def restore(self) -> None:
        # If the harness was killed, an interface may still be on its way back.
        deadline = time.monotonic() + _RETURN_S
        while not all(map(Path.exists, self._steering)) and time.monotonic() < deadline:
            time.sleep(0.05)
        for file, cpus in {**self._before, **self._steering}.items():
            # The driver may have given an interrupt up since, and some could never be moved.
            with suppress(OSError):
                file.write_text(f"{cpus}\n")


def main() -> None:
    interrupts = Interrupts(Path(sys.argv[1]))
    try:
        Leash().serve({"watch": interrupts.watch, "steer": interrupts.steer})
    finally:
        interrupts.restore()
