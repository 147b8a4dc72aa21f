"""Finds other people's programs on a host."""

from functools import cache

from nodrop.errors import NotInstalled
from nodrop.hosts.machine import Machine

_LOCATE = """
PATH=$PATH:/usr/sbin:/sbin
for name; do path=$(command -v "$name") && [ -x "$path" ] && echo "$path" && break; done
"""


@cache
def locate(machine: Machine, *names: str) -> str | None:
    """The path of the first of these that can be run. A user's PATH often lacks sbin."""
    return machine.host.run(["sh", "-c", _LOCATE, "sh", *names], check=False).stdout.strip() or None


def not_installed(machine: Machine, what: str, packages: str | None) -> NotInstalled:
    hint = f". On Debian or Ubuntu, run: sudo apt-get install {packages}" if packages else ""
    return NotInstalled(f"{machine.host.name} has no {what}{hint}")


def find_tool(machine: Machine, name: str, packages: str | None) -> str:
    if path := locate(machine, name):
        return path
    raise not_installed(machine, name, packages)
