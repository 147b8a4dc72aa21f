"""Builds nodrop-fwd and nodrop-gen for the machine that runs them, once."""

import hashlib
import os
import shlex
from dataclasses import dataclass
from functools import cache

from nodrop.config.bundled import data_folder
from nodrop.errors import LabFault
from nodrop.hosts.base import last_lines
from nodrop.hosts.machine import Machine

BUILD_TIMEOUT_S = 900

# Prints the version of each part that shapes the programs, and the package of any that is missing.
_FIND_PARTS = """
cc --version || echo missing build-essential
command -v meson > /dev/null || echo missing meson
command -v ninja > /dev/null || echo missing ninja-build
command -v pkg-config > /dev/null || echo missing pkg-config
pkg-config --modversion libdpdk || echo missing dpdk libdpdk-dev
pkg-config --modversion jansson || echo missing libjansson-dev
"""
_BUILD = """
set -e
source=$1 target=$2
shift 2
exec 9> "$target.lock"
flock 9
[ ! -d "$target" ] || exit 0
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
{ meson setup "$work/build" "$source" "$@" && ninja -C "$work/build"; } > "$work/log" 2>&1 ||
    { cat "$work/log"; exit 1; }
mkdir "$work/bin"
mv "$work/build/nodrop-fwd" "$work/build/nodrop-gen" "$work/bin"
mv -T "$work/bin" "$target"
"""


@dataclass(frozen=True)
class Build:
    folder: str
    source_hash: str


def find_build_tools(machine: Machine) -> str:
    """The versions of the compiler and the libraries. A missing part is a fault."""
    found = machine.host.run(["sh", "-c", _FIND_PARTS]).stdout
    missing = [line.split(" ", 1)[1] for line in found.splitlines() if line.startswith("missing ")]
    if missing:
        raise LabFault(
            f"{machine.host.name} cannot build the data plane. On Debian or Ubuntu, run: "
            f"sudo apt-get install {' '.join(missing)}"
        )
    return found


def build_key(machine: Machine, options: list[str]) -> str:
    """A home folder may be shared by machines with different CPUs."""
    key = [find_build_tools(machine), machine.inventory.facts.cpu, machine.inventory.cpu_flags]
    return hashlib.sha256(repr(key + options).encode()).hexdigest()[:12]


@cache
def build_dataplane(machine: Machine) -> Build:
    host = machine.host
    options = shlex.split(os.environ.get("NODROP_MESON_ARGS", ""))
    key = build_key(machine, options)
    source = host.copy_folder(data_folder("dataplane"))
    target = f"{source}/bin-{key}"
    if host.run(["test", "-d", target], check=False).status != 0:
        machine.progress.note(f"Building the data plane for {host.name}, once")
        command = ["sh", "-c", _BUILD, "sh", f"{source}/dataplane", target, *options]
        built = host.run(command, timeout_s=BUILD_TIMEOUT_S, check=False)
        if built.status != 0:
            log = last_lines(built.stdout + built.stderr, 30)
            raise LabFault(f"{host.name}: the data plane did not build{log}")
    return Build(target, source.rpartition("-")[2])
