"""What a tester or a DUT is given to run with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from nodrop.config.topology import Node, Port
from nodrop.errors import LabFault
from nodrop.hosts.container import Container
from nodrop.hosts.leash import Leashed
from nodrop.hosts.machine import Machine
from nodrop.hosts.namespace import Namespace


@dataclass(frozen=True)
class Attachment:
    """A port, ready for a program to open."""

    name: str
    config: Port
    kind: Literal["pci", "interface", "memif", "vhost", "simulated"]
    address: str
    """A PCI address, an interface's name, or a socket's path."""
    mac: str
    peer_mac: str | None
    """The port at the other end of the link, if nodrop knows it."""
    listens: bool
    """This end of a virtual link is started first: memif's server, or vhost-user's back end.
    The back end waits for the virtio end to make the socket, as it would for QEMU."""
    faces_tester: bool
    namespace: Namespace | None = None
    """Where the interface is, if it is an end of a veth link."""
    in_guest: bool = False
    """A guest's virtio device, whose other end is a vhost-user port or a tap of the host."""

    @property
    def shares_ring(self) -> bool:
        """A full transmit ring here is the other end's full receive ring."""
        return self.kind in ("memif", "vhost") or self.in_guest


@dataclass(frozen=True)
class Patch:
    """One rule of a switch. Ports are indexes into its placement's."""

    in_port: int
    out_port: int
    dst_mac: str | None = None
    """A port has one patch for all its frames, or one for each MAC. Other frames are dropped."""


@dataclass(frozen=True)
class Placement:
    machine: Machine
    node: Node
    ports: tuple[Attachment, ...]
    """The west comes first. A switch has more than two, and a tester on a single link has one."""
    cpus: tuple[int, ...]
    """There is one CPU for each worker."""
    main_cpus: tuple[int, ...]
    """Where a control thread may run."""
    frame_bytes: int
    """The largest frame, without its FCS."""
    scratch: str
    """A private folder for sockets and files."""
    repeat: int = 1
    patches: tuple[Patch, ...] = ()
    """The switch of a service chain does this and nothing else."""
    function_cpus: tuple[int, ...] = ()
    """The functions of a service chain run on these."""
    hypervisor: Machine | None = None
    """A program in a guest has the files and the CPU of this machine."""
    container: Container | None = None
    """Programs that come from an image run in this."""
    tester: "Placement | None" = None
    """A DUT has the tester's placement here, if a tester of frames is going to face it."""
    programs: list[Leashed] = field(default_factory=list, compare=False, repr=False)
    """These have been started here, and a run keeps their logs."""

    @property
    def builds_on(self) -> Machine:
        return self.hypervisor or self.machine

    @property
    def installed_on(self) -> Machine:
        """Where to look for somebody else's program."""
        return self.container.machine if self.container else self.machine

    @property
    def has_nic(self) -> bool:
        return any(port.kind == "pci" for port in self.ports)

    @property
    def namespace(self) -> Namespace | None:
        return next((port.namespace for port in self.ports if port.namespace), None)

    @property
    def needs_root(self) -> bool:
        if self.namespace:
            return self.namespace.root
        return any(port.kind in ("pci", "interface") for port in self.ports)

    @property
    def own_sockets(self) -> list[str]:
        """The sockets that its program makes."""
        ends = (("memif", True), ("vhost", False))
        return [port.address for port in self.ports if (port.kind, port.listens) in ends]

    def remove_own_sockets(self) -> None:
        """Not every program removes its sockets as it ends, and none replaces one."""
        if self.own_sockets:
            self.machine.host.run(self.command(["rm", "-f", *self.own_sockets]))

    def command(self, argv: Sequence[str]) -> list[str]:
        """The command, run where it can open these ports, with DPDK's files in the scratch."""
        argv = ["env", f"RUNTIME_DIRECTORY={self.scratch}", *argv]
        if self.namespace:
            return self.namespace.command(argv, root=bool(self.container))
        return self.machine.host.as_root(argv) if self.needs_root or self.container else argv

    def inside(self, argv: Sequence[str]) -> list[str]:
        """For command() or supervise(): the program, from the container if there is one."""
        return self.container.command(argv) if self.container else list(argv)

    def supervise(
        self, name: str, argv: Sequence[str], ended: type[LabFault] = LabFault
    ) -> Leashed:
        """Somebody else's program on these ports. Its leash has the rights to end it."""
        host = self.machine.host
        program = Leashed(host, name, self.command(host.onhost("supervisor", *argv)), ended)
        self.programs.append(program)
        return program
