"""Prints what a host is and has, as JSON. It changes nothing."""

from __future__ import annotations

import json
import os
import platform
import re
from pathlib import Path


def read(path: Path) -> str:
    """Empty where this kernel or machine has no such file."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else ""


def _cpu(root: Path, number: int) -> dict[str, object]:
    folder = root / f"sys/devices/system/cpu/cpu{number}"
    return {
        "number": number,
        "siblings": read(folder / "topology/thread_siblings_list") or str(number),
        "numa": next((int(node.name[4:]) for node in folder.glob("node[0-9]*")), 0),
        "governor": read(folder / "cpufreq/scaling_governor"),
    }


def survey(root: Path, allowed_cpus: set[int]) -> dict[str, object]:
    online = sorted(int(path.name[3:]) for path in root.glob("sys/devices/system/cpu/cpu[0-9]*"))
    cpuinfo = read(root / "proc/cpuinfo")
    return {
        "boot_id": read(root / "proc/sys/kernel/random/boot_id"),
        "is_root": os.geteuid() == 0,
        "cpus": [_cpu(root, number) for number in online],
        "allowed_cpus": sorted(allowed_cpus),
        "isolated_cpus": read(root / "sys/devices/system/cpu/isolated"),
        "cpu_flags": _find(r"^(?:flags|Features)\s*: (.*)", cpuinfo),
        "available_mb": int(_find(r"^MemAvailable: +(\d+)", read(root / "proc/meminfo")) or 0)
        >> 10,
        "facts": {
            "hostname": platform.node(),
            "kernel": platform.release(),
            "kernel_command_line": read(root / "proc/cmdline"),
            "os": _find(r'^PRETTY_NAME="?([^"\n]*)', read(root / "etc/os-release")),
            "cpu": _find(r"^model name\s*: (.*)", cpuinfo) or platform.machine(),
            "cpu_count": len(online),
        },
    }


if __name__ == "__main__":
    print(json.dumps(survey(Path("/"), os.sched_getaffinity(0))))
