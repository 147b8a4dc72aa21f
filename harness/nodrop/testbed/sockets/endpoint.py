"""Where a client or a server runs: one port, in a network namespace of its own."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

from nodrop.config.topology import Port
from nodrop.duts.kernel import KernelPorts
from nodrop.duts.modes import link_addresses
from nodrop.errors import LabFault
from nodrop.hosts.base import Completed
from nodrop.hosts.errand import run_errand
from nodrop.hosts.leash import Leashed
from nodrop.hosts.namespace import Namespace
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import find_tool
from nodrop.traffic.workload import Address

_READ_COUNTERS = """
PATH=$PATH:/usr/sbin:/sbin
ip -json -stats link show dev "$1" && nstat --json --ignore --noupdate --zeros
"""
_SET = 'cd /proc/sys/net; for setting; do echo "${setting#*=}" > "${setting%=*}" || exit; done'
_KERNEL_COUNTERS = {
    "retransmissions": ("TcpRetransSegs",),
    "tcp_timeouts": ("TcpExtTCPTimeouts",),
    "dropped": ("UdpRcvbufErrors", "Udp6RcvbufErrors"),
}
# A client that opens connections as fast as it can would otherwise run out of ports.
_MANY_CONNECTIONS = ("ipv4/ip_local_port_range=1024 65535", "ipv4/tcp_max_tw_buckets=0")


class Tool(NamedTuple):
    name: str
    package: str
    version_flag: str | None = "--version"
    """None for one that does not tell its version."""


@dataclass(frozen=True)
class Endpoint:
    placement: Placement
    """Its first port and its CPUs are the endpoint's."""
    address: Address
    preload: tuple[str, ...] = ()
    """The variables, as NAME=VALUE, that give its programs another stack than the kernel's."""
    ended: type[LabFault] = LabFault
    """This fault is raised if its server ends."""

    @property
    def namespace(self) -> Namespace:
        assert self.placement.namespace
        return self.placement.namespace

    @property
    def interface(self) -> str:
        return self.placement.ports[0].address

    def find(self, tool: Tool) -> str:
        return find_tool(self.placement.machine, tool.name, tool.package)

    def put(self, name: str, content: str | bytes) -> str:
        """Write a file into the scratch folder, and return its path."""
        path = f"{self.placement.scratch}/{name}"
        data = content.encode() if isinstance(content, str) else content
        self.placement.machine.host.put(data, path)
        return path

    def _pinned(self, argv: Sequence[str], threads: int) -> list[str]:
        """A thread that could move between CPUs would fill none, and hide that it is the limit."""
        cpus = ",".join(map(str, self.placement.cpus[:threads]))
        return ["taskset", "--cpu-list", cpus, "env", "LC_ALL=C", *self.preload, *argv]

    def start(self, name: str, argv: Sequence[str], threads: int = 1) -> Leashed:
        return self.placement.supervise(name, self._pinned(argv, threads), self.ended)

    def run(self, name: str, argv: Sequence[str], timeout_s: float, threads: int = 1) -> Completed:
        host = self.placement.machine.host
        command = self.placement.command(host.onhost("errand", *self._pinned(argv, threads)))
        return run_errand(host, name, command, timeout_s)

    def counters(self) -> Counter[str]:
        """Reads its kernel's counters. A `dropped` frame reached the port, and met a full queue."""
        links, snmp = self.namespace.shell(_READ_COUNTERS, self.interface).splitlines()
        kernel, received = json.loads(snmp)["kernel"], json.loads(links)[0]["stats64"]["rx"]
        counts = Counter(dropped=received["dropped"] + received["over_errors"])
        for name, keys in _KERNEL_COUNTERS.items():
            counts[name] += sum(kernel.get(key, 0) for key in keys)
        return counts


def take_port(
    tester: Placement, index: int, cpus: tuple[int, ...], cleanup: ExitStack, warnings: list[str]
) -> Placement:
    """One of the tester's ports alone in a namespace, with its receiving done on these CPUs."""
    port = tester.ports[index]
    if port.namespace:
        own = Namespace(tester.machine, beside=port.namespace)
        cleanup.callback(own.close)
        port.namespace.ip([f"link set dev {port.address} netns {own.pid}"])
        own.ip([f"link set dev {port.address} up"])
        # From here on it is an interface like any other. Only a DUT's veth must be decoupled.
        port = replace(port, namespace=own, config=Port(link=port.name, interface=port.address))
    ports = KernelPorts(replace(tester, ports=(port,), cpus=cpus), 0, cleanup, warnings)
    ports.steer()
    taken = replace(ports.placement.ports[0], config=tester.ports[index].config)
    return replace(ports.placement, ports=(taken,))


def give_address(end: Endpoint, side: int, gateway: Address | None, mac: str | None) -> None:
    """All that it sends goes to `mac`, or else to the `gateway`, whose MAC its kernel asks for."""
    name, version, own = end.interface, end.address.version, end.placement.ports[0].config.ip
    settings = list(_MANY_CONNECTIONS)
    if version == 6:
        settings += [f"ipv6/conf/{name}/{key}=0" for key in ("accept_dad", "disable_ipv6")]
    end.namespace.shell(_SET, *settings)
    next_hop = gateway or link_addresses(side, version)[0].partition("/")[0]
    addresses = {end.address: str(end.address)} | ({own.ip: str(own)} if own else {})
    at_once = {4: "", 6: "nodad"}
    lines = [
        f"address add {text} dev {name} {at_once[ip.version]}" for ip, text in addresses.items()
    ]
    if mac:
        lines += [f"neighbour add {next_hop} lladdr {mac} dev {name} nud permanent"]
    lines += [f"route add default via {next_hop} dev {name} onlink src {end.address}"]
    end.namespace.ip(lines)
