"""Runs a DUT's programs from a container image, with its sockets, devices and cores passed in."""

import re
from contextlib import ExitStack
from dataclasses import replace
from typing import Literal, Self

from pydantic import model_validator

from nodrop.config.model import ErrorAt
from nodrop.duts.isolation import isolate
from nodrop.duts.plan import Options
from nodrop.hosts.container import Container
from nodrop.hosts.placement import Placement

# DPDK locks and places its memory, and OVS makes taps in the container's own network.
_RIGHTS_ON_SOCKETS = (
    *(f"--cap-add={name}" for name in ("IPC_LOCK", "SYS_NICE", "NET_ADMIN", "NET_RAW")),
    "--device=/dev/net/tun",
)


class ImageOptions(Options):
    """The options of a DUT whose programs can come from a container image."""

    image: str | None = None
    engine: Literal["podman", "docker"] | None = None
    """Default: podman."""

    @model_validator(mode="after")
    def _names_an_image(self) -> Self:
        if self.engine and not self.image:
            raise ErrorAt("it needs image=NAME", ("engine",))
        if self.image and not re.fullmatch(r"\w[\w.:/@-]*", self.image):
            raise ErrorAt(f"{self.image!r} is not the name of an image", ("image",))
        return self


def in_image(options: Options) -> bool:
    return isinstance(options, ImageOptions) and options.image is not None


def contain(placement: Placement, container: Container, cleanup: ExitStack) -> Placement:
    """Starts the container, which runs until the cleanup, and gives the placement inside it."""
    if any(port.kind == "interface" for port in placement.ports):
        placement = isolate(placement, cleanup)
    cleanup.callback(container.close)
    container.start(passed_in(placement))
    return replace(placement, container=container)


def passed_in(placement: Placement) -> list[str]:
    """The engine's flags. Folders and CPUs keep their names inside, so all arguments hold."""
    cpus = ",".join(map(str, sorted({*placement.cpus, *placement.main_cpus})))
    sockets = [port.address for port in placement.ports if port.shares_ring]
    folders = sorted({placement.scratch, *(path.rpartition("/")[0] for path in sockets)})
    builds = placement.machine.host.cache_folder
    flags = [f"--cpuset-cpus={cpus}", f"--env=RUNTIME_DIRECTORY={placement.scratch}"]
    flags += [f"--volume={folder}:{folder}" for folder in folders]
    # SELinux would keep the container from the host's folders.
    flags += [f"--volume={builds}:{builds}:ro", "--security-opt=label=disable"]
    # A NIC needs its device files and /sys, and a kernel's router needs /proc/sys.
    if placement.namespace and any(port.kind == "interface" for port in placement.ports):
        return [*flags, "--privileged", f"--network=ns:/proc/{placement.namespace.pid}/ns/net"]
    if placement.has_nic:
        return [*flags, "--privileged", "--network=host"]
    return [*flags, *_RIGHTS_ON_SOCKETS, "--network=none"]
