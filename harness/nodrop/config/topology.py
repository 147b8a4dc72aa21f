"""Which machines, ports and cables exist."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyInterface, model_validator

from nodrop.config.addresses import Mac, Pci
from nodrop.config.bundled import find_file
from nodrop.config.model import ErrorAt, Model, Place
from nodrop.config.ssh import Ssh
from nodrop.config.trex import TrexOptions
from nodrop.config.units import Count, Cpus, MemoryMb, Pps, Ratio, Seconds, SpeedBps
from nodrop.config.yamlfile import load_yaml

Arguments = Annotated[
    list[str],
    BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value),
]
Descriptors = Annotated[Count, Field(ge=64, le=16384)]


class Port(Model):
    link: str
    pci: Pci | None = None
    interface: str | None = None
    virtual: Literal["memif", "vhost", "veth", "simulated"] | None = None
    speed_bps: SpeedBps | None = Field(None, alias="speed")
    max_pps: Pps | None = None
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
        return self


class Simulation(Model):
    """How the simulated tester behaves."""

    ceiling_pps: Pps | None = Field(None, alias="ceiling")
    shortfall: Ratio = 0
    real_time: bool = False


class Node(Model):
    role: Literal["tester", "sut"]
    ports: dict[str, Port]
    driver: str = "builtin"
    trex_dir: str | None = None
    trex: TrexOptions = TrexOptions()
    ssh: Ssh | None = None
    cores: Cpus | None = None
    memory_mb: Annotated[MemoryMb, Field(ge=64)] | None = Field(None, alias="memory")
    extra_args: Arguments = []
    lock: str = "machine"
    simulation: Simulation = Simulation()


@dataclass(frozen=True)
class Hop:
    """A node on the frames' path, with the names of its two ports there: west, then east."""

    name: str
    node: Node
    ports: tuple[str, str]


class Topology(Model):
    name: str
    description: str = ""
    link_timeout_s: Seconds = Field(60, alias="link_timeout")
    nodes: dict[str, Node]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        testers = [name for name, node in self.nodes.items() if node.role == "tester"]
        if len(testers) != 1:
            raise ErrorAt(f"exactly one node must be the tester, not {len(testers)}", ("nodes",))
        self._check_addresses()
        self._check_links()
        self.path()
        return self

    def _ports(self) -> Iterator[tuple[Place, Node, Port]]:
        for node_name, node in self.nodes.items():
            for port_name, port in node.ports.items():
                yield ("nodes", node_name, "ports", port_name), node, port

    def _check_addresses(self) -> None:
        seen: dict[object, Place] = {}
        for place, node, port in self._ports():
            host = node.ssh and (node.ssh.host, node.ssh.port or 22)
            for key, scope in (("mac", None), ("pci", host), ("interface", host)):
                if (address := getattr(port, key)) is None:
                    continue
                other = seen.setdefault((key, scope, address), place)
                if other != place:
                    message = f"{address} also belongs to {_label(other)}"
                    raise ErrorAt(message, (*place, key), (*other, key))

    def _check_links(self) -> None:
        ends: defaultdict[str, list[tuple[Place, Port]]] = defaultdict(list)
        for place, _, port in self._ports():
            ends[port.link].append((place, port))
        loose = [(link, *found[0]) for link, found in ends.items() if len(found) == 1]
        # With no SUT, the tester's cables lead to a DUT that nodrop does not manage.
        for link, place, port in loose:
            if len(self.nodes) > 1 or port.virtual:
                message = f"link {link!r} has only this end"
                if other := next((end for end in loose if end[0] != link), None):
                    message += f", and {other[0]!r} has only {_label(other[1])}"
                raise ErrorAt(message, (*place, "link"), other and (*other[1], "link"))
        for link, found in ends.items():
            (first_place, first), (place, port) = found[0], found[-1]
            if len(found) > 2:
                message = f"link {link!r} already joins {_label(found[1][0])} and"
            elif first.virtual != port.virtual:
                message = f"both ends of link {link!r} must be the same kind of port: see"
            elif first.speed_bps and port.speed_bps and first.speed_bps != port.speed_bps:
                message = f"link {link!r} has another speed at"
            else:
                continue
            raise ErrorAt(f"{message} {_label(first_place)}", place, first_place)

    def _far_end(self, node_name: str, port_name: str) -> tuple[str, str] | None:
        link = self.nodes[node_name].ports[port_name].link
        ends = [(str(place[1]), str(place[3])) for place, _, p in self._ports() if p.link == link]
        return next((end for end in ends if end != (node_name, port_name)), None)

    def _walk(
        self, hops: list[Hop], tester: str, start: str, leaving: tuple[str, str]
    ) -> list[Hop] | None:
        name, arrived = self._far_end(*leaving) or ("", "")
        if name == tester:
            is_whole = bool(hops) or len(self.nodes) == 1
            return [Hop(tester, self.nodes[tester], (start, arrived)), *hops] if is_whole else None
        if not name or any(hop.name == name for hop in hops):
            return None
        for port in self.nodes[name].ports:
            hop = Hop(name, self.nodes[name], (arrived, port))
            if port != arrived and (path := self._walk([*hops, hop], tester, start, (name, port))):
                return path
        return None

    def path(self) -> list[Hop]:
        """The tester, then each SUT that a frame passes from west to east."""
        tester = next(name for name, node in self.nodes.items() if node.role == "tester")
        ports = list(self.nodes[tester].ports)
        if len(ports) >= 2 and not (
            self._far_end(tester, ports[0]) or self._far_end(tester, ports[1])
        ):
            return [Hop(tester, self.nodes[tester], (ports[0], ports[1]))]
        for start in ports:
            if path := self._walk([], tester, start, (tester, start)):
                return path
        raise ErrorAt(
            "no links lead from one of the tester's ports back to another",
            ("nodes", tester, "ports"),
        )

    @property
    def simulated(self) -> bool:
        return self.path()[0].node.driver == "simulated"


def _label(place: Place) -> str:
    return f"{place[1]}.{place[3]}"


def load_topology(name_or_path: str) -> Topology:
    return load_yaml(find_file("topologies", name_or_path), Topology)
