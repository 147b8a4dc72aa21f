"""A running VPP's command line, and what a feature of VPP is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nodrop.duts.feature import Feature
from nodrop.duts.programs import Supervisor
from nodrop.duts.vpp_config import PORT_NAMES
from nodrop.errors import CannotRun, LabFault
from nodrop.hosts.base import last_lines
from nodrop.hosts.placement import Placement

CONFIGURE_TIMEOUT_S = 900

# VPP's log quotes any part of a line that it refuses, and has what a `show` in a script prints.
_KEYS = re.compile(r"[`'].*'|[0-9a-f]{32,}|[A-Za-z0-9+/]{43}=")


@dataclass(frozen=True)
class VppConsole:
    supervisor: Supervisor
    vppctl: str
    next_hop_macs: tuple[str, ...]

    @property
    def placement(self) -> Placement:
        return self.supervisor.placement

    @property
    def names(self) -> tuple[str, ...]:
        """The names of its ports."""
        return PORT_NAMES[: len(self.placement.ports)]

    def command(self, line: str) -> list[str]:
        return [self.vppctl, "-s", f"{self.placement.scratch}/cli.sock", line]

    def show(self, what: str) -> str:
        return self.supervisor.run(self.command(f"show {what}")).replace("\r", "")

    def total(self, what: str, pattern: str) -> int:
        """The sum of the numbers that the pattern's group finds in what is shown."""
        return sum(map(int, re.findall(pattern, self.show(what))))

    def execute(self, lines: Sequence[str], *, secret: bool = False) -> None:
        """A refusal does not quote `secret` lines, and their file is removed at once."""
        for program in self.placement.programs if secret else ():
            program.keys = _KEYS
        script = self.supervisor.put("commands.vpp", "\n".join(lines) + "\n")
        try:
            output = self.supervisor.run(self.command(f"exec {script}"), CONFIGURE_TIMEOUT_S)
        finally:
            if secret:
                self.placement.machine.host.run(["rm", "-f", script])
        self.supervisor.check_alive()
        # vppctl succeeds whatever happens. `exec` prints only the line that stopped it.
        if "CLI line error" in output:
            said = " that holds a key" if secret else last_lines(output.replace("\r", ""))
            raise LabFault(f"VPP refused a command{said}")

    def require(self, feature: str, plugins: Sequence[str]) -> None:
        loaded = self.show("plugins").split()
        for plugin in plugins:
            if f"{plugin}_plugin.so" not in loaded:
                raise CannotRun(
                    f"this VPP has not loaded {plugin}_plugin.so, which {feature} needs"
                )


class VppFeature(Feature[VppConsole]):
    plugins: tuple[str, ...] = ()
    """These are the plugins that it needs, such as "acl" for acl_plugin.so."""

    @property
    def startup(self) -> str:
        """Its sections of the start-up file."""
        return ""

    @property
    def heap_mb(self) -> int:
        """What its tables take of the main heap."""
        return 0
