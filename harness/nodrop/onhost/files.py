"""Reading /sys and /proc."""

from __future__ import annotations

import os
import re
from pathlib import Path


def read(path: Path) -> str:
    """Empty where this kernel or machine has no such file."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def number(path: Path) -> float | None:
    """What the file starts with. sysfs says "unknown" with -1, or with a word."""
    digits = find(r"\A(\d+(?:\.\d+)?)", read(path))
    return float(digits) if digits else None


def link_name(path: Path) -> str:
    """In one step, since a device's link to its driver may vanish at any time."""
    try:
        return Path(os.readlink(path)).name  # noqa: PTH115 (Path.readlink came with Python 3.9)
    except OSError:
        return ""


def find(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else ""


def visible_interfaces(root: Path) -> list[str]:
    """Unlike /sys, this follows the network namespace."""
    return re.findall(r"^\s*(\S+):", read(root / "proc/net/dev"), re.MULTILINE)


def hugepage_folder(root: Path, numa: int) -> Path:
    """A kernel that was built without NUMA has no nodes."""
    nodes = root / "sys/devices/system/node"
    return nodes / f"node{numa}/hugepages" if nodes.is_dir() else root / "sys/kernel/mm/hugepages"
