"""Prints what the host at a root folder is and has, as JSON. It changes nothing."""

from __future__ import annotations

import json
import os
import platform
import sys
from pathlib import Path

from .files import find, hugepage_folder, number, read


def _numa(cpu: Path) -> int:
    return next((int(node.name[4:]) for node in cpu.glob("node[0-9]*")), 0)


def _cpu(folder: Path) -> dict[str, object]:
    return {
        "number": int(folder.name[3:]),
        "siblings": read(folder / "topology/thread_siblings_list") or folder.name[3:],
        "numa": _numa(folder),
        "governor": read(folder / "cpufreq/scaling_governor"),
    }


def _hugepages(root: Path, numa: int) -> list[dict[str, float]]:
    return [
        {
            "numa": numa,
            "size_kb": int(find(r"(\d+)kB", folder.name)),
            "total": number(folder / "nr_hugepages") or 0,
            "free": number(folder / "free_hugepages") or 0,
        }
        for folder in hugepage_folder(root, numa).glob("hugepages-*kB")
    ]


def survey(root: Path) -> dict[str, object]:
    cpus = sorted(root.glob("sys/devices/system/cpu/cpu[0-9]*"), key=lambda cpu: int(cpu.name[3:]))
    online = [cpu for cpu in cpus if read(cpu / "online") != "0"]
    cpuinfo = read(root / "proc/cpuinfo")
    return {
        "boot_id": read(root / "proc/sys/kernel/random/boot_id"),
        "is_root": os.geteuid() == 0,
        "cpus": [_cpu(cpu) for cpu in online],
        "allowed_cpus": find(r"^Cpus_allowed_list:\s*(.*)", read(root / "proc/self/status")),
        "isolated_cpus": read(root / "sys/devices/system/cpu/isolated"),
        "cpu_flags": find(r"^(?:flags|Features)\s*: (.*)", cpuinfo),
        "available_mb": int(find(r"^MemAvailable: +(\d+)", read(root / "proc/meminfo")) or 0) >> 10,
        "hugepages": [pool for numa in set(map(_numa, online)) for pool in _hugepages(root, numa)],
        "facts": {
            "hostname": platform.node(),
            "kernel": platform.release(),
            "kernel_command_line": read(root / "proc/cmdline"),
            "os": find(r'^PRETTY_NAME="?([^"\n]*)', read(root / "etc/os-release")),
            "cpu": find(r"^model name\s*: (.*)", cpuinfo) or platform.machine(),
            "cpu_count": len(online),
        },
    }


def main() -> None:
    print(json.dumps(survey(Path(sys.argv[1]))))
