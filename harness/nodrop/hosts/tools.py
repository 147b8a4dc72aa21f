"""Finds other people's programs on a host."""

from functools import cache

from nodrop.errors import LabFault
from nodrop.hosts.machine import Machine


@cache
def locate(machine: Machine, *names: str) -> str | None:
    """The path of the first of these that can be run. A user's PATH often lacks sbin."""
    script = 'PATH=$PATH:/usr/sbin:/sbin; for name; do command -v "$name" && break; done'
    return machine.host.run(["sh", "-c", script, "sh", *names], check=False).stdout.strip() or None


def not_installed(machine: Machine, what: str, packages: str) -> LabFault:
    return LabFault(
        f"{machine.host.name} has no {what}. On Debian or Ubuntu, run: "
        f"sudo apt-get install {packages}"
    )


def find_tool(machine: Machine, name: str, packages: str) -> str:
    if path := locate(machine, name):
        return path
    raise not_installed(machine, name, packages)
