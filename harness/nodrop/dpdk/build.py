"""Builds nodrop-fwd or nodrop-gen for the machine that runs it, once."""

import hashlib
from dataclasses import dataclass
from functools import cache

from nodrop.config.bundled import data_folder
from nodrop.dpdk.installed import Builder, find_dpdk, meson_options
from nodrop.errors import LabFault
from nodrop.hosts.base import last_lines

BUILD_TIMEOUT_S = 900

_SOURCE_FOLDERS = {"nodrop-fwd": "forwarder", "nodrop-gen": "generator"}
# One run of the compiler parses DPDK's headers once, and optimises across all of our files.
_AS_ONE_UNIT = ["--unity=on", "-Dunity_size=1000"]

_BUILD = """
set -e
source=$1 target=$2 program=$3
shift 3
# GCC writes this path into a makefile, unquoted, when it optimises at link time.
export TMPDIR=/tmp
exec 9> "$target.lock"
flock 9
[ ! -d "$target" ] || exit 0
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
{ meson setup "$work/build" "$source" "$@" && ninja -C "$work/build"; } > "$work/log" 2>&1 ||
    { cat "$work/log"; exit 1; }
mkdir "$work/bin"
mv "$work/build/$program" "$work/bin"
# Without this, a power cut could leave half a program under its final name.
sync "$work/bin/$program" "$work/bin"
mv -T "$work/bin" "$target"
"""


@dataclass(frozen=True)
class Build:
    folder: str
    source_hash: str


def build_key(machine: Builder, options: list[str]) -> str:
    """It covers the CPU too, since machines with different CPUs may share a home folder."""
    key = [find_dpdk(machine).tools, *machine.cpu]
    return hashlib.sha256(repr(key + options).encode()).hexdigest()[:12]


def _source_hash(own_folder: str) -> str:
    """The hash of a program's own source, and of the source that all programs share."""
    root, digest = data_folder("dataplane"), hashlib.sha256()
    patterns = ["meson*"]
    for folder in ("common", own_folder):
        patterns += [f"{folder}/**/*.[ch]", f"{folder}/meson.build"]
    for file in sorted(file for pattern in patterns for file in root.glob(pattern)):
        digest.update(f"{file.relative_to(root)}\0".encode() + file.read_bytes())
    return digest.hexdigest()[:12]


@cache
def build_program(machine: Builder, program: str) -> Build:
    """`program` is nodrop-fwd or nodrop-gen. A change to the other does not build it anew."""
    host, folder = machine.host, _SOURCE_FOLDERS[program]
    options = [f"-Dprograms={folder}", *_AS_ONE_UNIT, *meson_options()]
    source_hash = _source_hash(folder)
    target = f"{host.cache_folder}/{program}-{source_hash}-{build_key(machine, options)}"
    if not host.succeeds(["test", "-d", target]):
        machine.progress.note(f"Building the data plane ({program}) for {host.name}, once")
        source = f"{host.copy_folder(data_folder('dataplane'))}/dataplane"
        command = ["sh", "-c", _BUILD, "sh", source, target, program, *options]
        built = host.run(command, timeout_s=BUILD_TIMEOUT_S, check=False)
        if built.status != 0:
            log = last_lines(built.stdout + built.stderr, 30)
            raise LabFault(f"{host.name}: the data plane did not build{log}")
    return Build(target, source_hash)
