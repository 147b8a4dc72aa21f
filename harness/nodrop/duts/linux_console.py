"""The linux DUT's namespace, as its features see it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from nodrop.duts.feature import Feature
from nodrop.errors import CannotRun, LabFault
from nodrop.hosts.namespace import Namespace
from nodrop.hosts.placement import Placement

# These may be missing: each comes with a kernel module.
_SWITCHES = """
cd /proc/sys/net
for setting; do [ ! -e "${setting%=*}" ] || echo "${setting#*=}" > "${setting%=*}" || exit; done
"""
# How the kernel and its tools refuse a kind of link, route, queue or action that is not built.
_LACKING = (
    "Unknown device type",
    "not supported",
    "kind is unknown",
    "Requested type not found",
    "Failed to load TC action module",
    "TC classifier not found",
    "Could not process rule: No such file or directory",
    "Could not process rule: Protocol error",
    "Can't initialize ipvs",
    "Scheduler or persistence engine not found",
)


@dataclass(frozen=True)
class LinuxConsole:
    placement: Placement
    namespace: Namespace
    names: Sequence[str]
    """These are the names of its ports."""
    next_hop_macs: tuple[str, ...]

    def sysctl(self, *settings: str) -> None:
        """Makes settings such as ipv4/ip_forward=1. One that this kernel lacks is left out."""
        self.namespace.shell(_SWITCHES, *settings)

    @contextmanager
    def needing(self, feature: str) -> Iterator[None]:
        """Put this around commands that need the feature. A refusal then names what is missing."""
        try:
            yield
        except LabFault as fault:
            if any(words in str(fault) for words in _LACKING):
                host = self.placement.machine.host.name
                raise CannotRun(f"the kernel of {host} lacks {feature}") from fault
            raise

    def require(self, feature: str, lines: Sequence[str], tool: str = "ip") -> None:
        """Runs lines of `ip` or `tc` that need that feature."""
        with self.needing(feature):
            self.namespace.run(tool, "iproute2", "-batch", "-", stdin="\n".join(lines) + "\n")

    def load_rules(self, feature: str, rules: str) -> None:
        with self.needing(feature):
            self.namespace.run("nft", "nftables", "--file", "-", stdin=rules + "\n")

    def rule_counters(self) -> Counter[str]:
        """The frames that the named counters of nftables have seen, in any table."""
        listed = json.loads(self.namespace.run("nft", "nftables", "--json", "list", "counters"))
        frames: Counter[str] = Counter()
        for counter in (entry["counter"] for entry in listed["nftables"] if "counter" in entry):
            frames[counter["name"]] += counter["packets"]
        return frames


LinuxFeature = Feature[LinuxConsole]
