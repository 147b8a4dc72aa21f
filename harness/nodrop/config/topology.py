"""Which machines, ports and cables exist."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal, NamedTuple, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyInterface,
    PrivateAttr,
    model_validator,
)

from nodrop.config.addresses import InterfaceName, Mac, Pci
from nodrop.config.model import ErrorAt, Model
from nodrop.config.ssh import Ssh
from nodrop.config.units import Count, Cpus, MemoryMb, Pps, Seconds, SpeedBps
from nodrop.errors import InputError, Place
from nodrop_results.collect import gather

MAX_NODES = 8
MAX_PORTS = 64
MAX_TESTER_PORTS = 16

M = TypeVar("M", bound=Model)


def _split_arguments(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _not_a_count(value: object) -> object:
    if isinstance(value, str) and value.strip().isdigit():
        raise InputError(
            f"is {value.strip()} a count or a CPU? List the CPUs, as in [{value.strip()}] or 2-5"
        )
    return value


Arguments = Annotated[list[str], BeforeValidator(_split_arguments)]
Descriptors = Annotated[Count, Field(ge=64, le=16384)]


class VirtualFunction(Model):
    """An SR-IOV function of the port's `pci` device, which exists for the length of a run."""

    index: Annotated[int, Field(ge=0, le=255)] = 0
    vlan: Annotated[int, Field(ge=1, le=4094)] | None = None
    trust: bool = True
    spare: Annotated[int, Field(ge=0, le=255)] = 0
    """How many further functions follow it, for those of a service chain."""

    @property
    def indexes(self) -> range:
        return range(self.index, self.index + self.spare + 1)


def spare_vf_mac(port_index: int, number: int) -> str:
    """The MACs of one port's spares are consecutive, so that the tester can count through them."""
    return f"02:70:{port_index:02x}:00:00:{number:02x}"


class Port(Model):
    link: str
    pci: Pci | None = None
    vf: VirtualFunction | None = None
    interface: InterfaceName | None = None
    virtual: Literal["memif", "vhost", "veth", "simulated"] | None = None
    speed_bps: SpeedBps | None = Field(None, alias="speed")
    max_pps: Pps | None = None
    max_bps: SpeedBps | None = None
    mac: Mac | None = None
    ip: IPvAnyInterface | None = None
    mtu: Annotated[Count, Field(ge=68, le=16000)] | None = None
    rx_descriptors: Descriptors | None = None
    tx_descriptors: Descriptors | None = None
    devargs: str | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.pci, self.interface, self.virtual)) != 1:
            raise ErrorAt("a port needs exactly one of pci, interface and virtual", ())
        if self.vf and not self.pci:
            raise ErrorAt("a virtual function needs the pci address of its NIC", ("vf",))
        return self

    @property
    def device(self) -> str:
        """The PCI address or the interface's name. A virtual port has none."""
        return self.pci or self.interface or ""


class Node(Model):
    role: Literal["tester", "sut"]
    ports: Annotated[dict[str, Port], Field(max_length=MAX_PORTS)]
    driver: Annotated[str, AfterValidator(str.lower)] = "builtin"
    ssh: Ssh | None = None
    cores: Annotated[Cpus, BeforeValidator(_not_a_count), Field(min_length=1)] | None = None
    memory_mb: Annotated[MemoryMb, Field(ge=64, le=2**22)] | None = Field(None, alias="memory")
    extra_args: Arguments = []
    lock: Annotated[str, Field(max_length=20)] = "machine"

    def options(self, model: type[M]) -> M:
        """The keys that a tester's `options_model` adds to its node."""
        return self if isinstance(self, model) else model()


class End(NamedTuple):
    """One end of a link: the name of a node, and that of its port."""

    node: str
    port: str

    def __str__(self) -> str:
        return f"{self.node}.{self.port}"

    @property
    def place(self) -> Place:
        return ("nodes", self.node, "ports", self.port)


@dataclass(frozen=True)
class Hop:
    """A node on the frames' path, with the names of its ports there.

    With one SUT, its ports and the tester's are cabled to each other in this order. Several SUTs
    form a ring, in which each has a west and an east port, and then any others of a bond.
    """

    name: str
    node: Node
    ports: tuple[str, ...]

    @property
    def ends(self) -> list[End]:
        return [End(self.name, port) for port in self.ports]

    @property
    def configs(self) -> list[Port]:
        return [self.node.ports[port] for port in self.ports]

    @property
    def has_nic(self) -> bool:
        return any(port.pci for port in self.configs)


class Topology(Model):
    name: str
    description: str = ""
    link_timeout_s: Seconds = Field(60, alias="link_timeout")
    nodes: Annotated[dict[str, Node], Field(max_length=MAX_NODES)]

    _bond_links: int = PrivateAttr(1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        testers = [name for name, node in self.nodes.items() if node.role == "tester"]
        if not testers:
            raise ErrorAt("no node has the role tester", ("nodes",))
        if len(testers) > 1:
            first, second = (("nodes", name, "role") for name in testers[:2])
            raise ErrorAt(f"there can be one tester, and that is {testers[0]}", second, first)
        self._check_addresses()
        self._check_links()
        for end in self._ends():
            if (self.port(end).virtual == "simulated") != self.simulated:
                raise ErrorAt("simulated ports and the simulated tester go together", end.place)
        self.path()
        return self

    def _ends(self) -> list[End]:
        return [End(name, port) for name, node in self.nodes.items() for port in node.ports]

    def _links(self) -> dict[str, list[End]]:
        return gather(self._ends(), lambda end: self.port(end).link)

    def port(self, end: End) -> Port:
        return self.nodes[end.node].ports[end.port]

    def _check_addresses(self) -> None:
        seen: dict[object, End] = {}
        for end in self._ends():
            port, ssh = self.port(end), self.nodes[end.node].ssh
            host = ssh and (ssh.host, ssh.port or 22)
            # They would have the MACs of the SUT's, and the tester's NIC would keep their frames.
            if port.vf and port.vf.spare and self.nodes[end.node].role == "tester":
                raise ErrorAt("only a SUT has spare functions", (*end.place, "vf", "spare"))
            for key, scope in (("mac", None), ("pci", host), ("interface", host)):
                if (address := getattr(port, key)) is None:
                    continue
                indexes = port.vf.indexes if key == "pci" and port.vf else ()
                for name in [f"{address} function {index}" for index in indexes] or [address]:
                    other = seen.setdefault((key, scope, name), end)
                    if other != end:
                        message = f"{name} also belongs to {other}"
                        raise ErrorAt(message, (*end.place, key), (*other.place, key))

    def _check_links(self) -> None:
        links = self._links()
        loose = {link: ends[0] for link, ends in links.items() if len(ends) == 1}
        # With no SUT, the tester's cables lead to a DUT that nodrop does not manage.
        for link, end in loose.items():
            if len(self.nodes) > 1 or self.port(end).virtual:
                message = f"link {link!r} has only this end"
                if other := next((each for each in loose.values() if each != end), None):
                    message += f", and {self.port(other).link!r} has only {other}"
                raise ErrorAt(message, (*end.place, "link"), other and (*other.place, "link"))
        for link, ends in links.items():
            first, last = self.port(ends[0]), self.port(ends[-1])
            if len(ends) > 2:
                message = f"link {link!r} already joins {ends[1]} and"
            elif first.virtual != last.virtual:
                message = f"both ends of link {link!r} must be the same kind of port: see"
            elif first.speed_bps and last.speed_bps and first.speed_bps != last.speed_bps:
                message = f"link {link!r} has another speed at"
            else:
                continue
            raise ErrorAt(f"{message} {ends[0]}", ends[-1].place, ends[0].place)

    def cables(self) -> dict[End, End]:
        """Maps each port to the one at the other end of its cable, if the topology has that."""
        ends, links = self._ends(), self._links()
        return {near: far for near in ends for far in links[self.port(near).link] if far != near}

    def path(self) -> list[Hop]:
        """The tester, and then each SUT from west to east."""
        tester = next(name for name, node in self.nodes.items() if node.role == "tester")
        node, cables = self.nodes[tester], self.cables()
        own = [End(tester, port) for port in node.ports]
        if len(self.nodes) == 1 and len(own) >= 2:
            ordered = dict.fromkeys([own[0], cables.get(own[0], own[1]), *own])
            return [Hop(tester, node, tuple(end.port for end in ordered)[:MAX_TESTER_PORTS])]
        to_sut = [end for end in own if end in cables and cables[end].node != tester]
        if len(self.nodes) != 2 or not to_sut:
            return self._ring(tester)
        # The second port is the first other one that the SUT lists, as it is in a ring.
        sut = cables[to_sut[0]].node
        listed = [cables[End(sut, port)] for port in self.nodes[sut].ports]
        second = [end for end in listed if end in to_sut[1:]][:1]
        ends = list(dict.fromkeys([to_sut[0], *second, *to_sut]))[:MAX_TESTER_PORTS]
        return [
            Hop(tester, node, tuple(end.port for end in ends)),
            Hop(sut, self.nodes[sut], tuple(cables[end].port for end in ends)),
        ]

    def _ring(self, tester: str) -> list[Hop]:
        """Follows the first ports that lead from the tester through every SUT, and back."""
        cables = self.cables()

        @cache
        def exits_from(arrival: End, left: frozenset[str]) -> list[End] | None:
            """The ports by which a frame leaves this node and each later one."""
            for near, far in cables.items():
                if near.node != arrival.node or near == arrival:
                    continue
                if not left and far.node == tester:
                    return [near]
                if far.node in left and (rest := exits_from(far, left - {far.node})):
                    return [near, *rest]
            return None

        exits = exits_from(End(tester, ""), frozenset(self.nodes) - {tester})
        if not exits:
            raise ErrorAt(
                "no links lead from one of the tester's ports, through every SUT, to another",
                ("nodes", tester, "ports"),
            )
        entries = dict(cables[end] for end in exits)
        others = self._bond_ends(exits[1])
        suts = [
            Hop(
                name,
                self.nodes[name],
                (entries[name], port, *(e.port for e in others if e.node == name)),
            )
            for name, port in exits[1:]
        ]
        return [Hop(tester, self.nodes[tester], (exits[0].port, entries[tester])), *suts]

    def _bond_ends(self, first: End) -> list[End]:
        """Both ends of each further link that runs beside this port's, as far as a bond needs."""
        cables = self.cables()
        beside = [
            near
            for near, far in cables.items()
            if near != first and (near.node, far.node) == (first.node, cables[first].node)
        ][: self._bond_links - 1]
        return [*beside, *(cables[near] for near in beside)]

    def bonded(self, links: int) -> Self:
        """A copy whose path has up to that many of the links between its first two SUTs."""
        copy = self.model_copy()
        copy._bond_links = max(1, links)
        return copy

    def narrowed(self, port_count: int) -> Self:
        """A copy in which each node keeps only its first ports on the path."""
        path = self.path()
        if len(path[0].ports) <= port_count:
            return self
        nodes = {
            hop.name: hop.node.model_copy(
                update={"ports": {name: hop.node.ports[name] for name in hop.ports[:port_count]}}
            )
            for hop in path
        }
        return self.model_copy(update={"nodes": nodes})

    def with_ports(self, ports: Mapping[End, Port]) -> Self:
        """A copy in which these ports are replaced."""
        nodes = {
            name: node.model_copy(
                update={"ports": {k: ports.get(End(name, k), p) for k, p in node.ports.items()}}
            )
            for name, node in self.nodes.items()
        }
        return self.model_copy(update={"nodes": nodes})

    @property
    def one_port(self) -> bool:
        """Both directions share one link, and a switch tells them apart by destination MAC."""
        return len(self.path()[0].ports) == 1

    @property
    def simulated(self) -> bool:
        return any(n.role == "tester" and n.driver == "simulated" for n in self.nodes.values())
