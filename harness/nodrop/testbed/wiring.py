"""Turns the ports on a topology's path into attachments that programs can open."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from nodrop.config.topology import Hop, Port
from nodrop.errors import InputError
from nodrop.hosts.machine import Machine
from nodrop.hosts.namespace import Namespace
from nodrop.hosts.placement import Attachment

End = tuple[int, int]
"""A place on the path, and 0 for the west port or 1 for the east."""

_SIDES = ("west", "east")
_VETH_MTU = 16000


def _far_end(path: list[Hop], end: End) -> End | None:
    index, side = end
    if len(path) == 1:
        west, east = (path[0].node.ports[name] for name in path[0].ports)
        return (0, 1 - side) if west.link == east.link else None
    if index == 0:
        return (1, 0) if side == 0 else (len(path) - 1, 1)
    neighbour = (index + (1 if side else -1)) % len(path)
    return (neighbour, 1 - side) if neighbour else (0, side)


def _mac(path: list[Hop], end: End) -> str:
    """Known before anything starts. Ports are promiscuous, so a made-up one works."""
    index, side = end
    return _port(path, end).mac or f"02:6e:{index:02x}:{side * 0x80:02x}:00:01"


def _ends(path: list[Hop]) -> list[End]:
    return [(index, side) for index, hop in enumerate(path) for side in range(len(hop.ports))]


def _port(path: list[Hop], end: End) -> Port:
    hop = path[end[0]]
    return hop.node.ports[hop.ports[end[1]]]


def _check_links(path: list[Hop], machines: dict[str, Machine]) -> None:
    for end in _ends(path):
        port, far, name = _port(path, end), _far_end(path, end), path[end[0]].name
        if port.virtual and far:
            other = path[far[0]].name
            if machines[name].inventory.boot_id != machines[other].inventory.boot_id:
                raise InputError(f"link {port.link!r} is virtual, but joins two machines")
        hop = path[end[0]]
        if port.virtual == "veth" and any(hop.node.ports[key].interface for key in hop.ports):
            raise InputError(f"{name}: a veth port and a host's interface cannot share a node")


def _lay_veths(
    path: list[Hop], machines: dict[str, Machine], stack: ExitStack
) -> dict[int, Namespace]:
    """Each node with a veth port gets a namespace, in which its ports are `west` and `east`."""
    ends = [end for end in _ends(path) if _port(path, end).virtual == "veth"]
    root = any(_port(path, end).pci for end in _ends(path))
    namespaces: dict[int, Namespace] = {}
    first_on: dict[str, Namespace] = {}
    for index in dict.fromkeys(index for index, _ in ends):
        machine = machines[path[index].name]
        boot_id = machine.inventory.boot_id
        namespaces[index] = Namespace(machine, root=root, beside=first_on.get(boot_id))
        stack.callback(namespaces[index].close)
        first_on.setdefault(boot_id, namespaces[index])

    def settings(end: End) -> str:
        mtu = _port(path, end).mtu or _VETH_MTU
        return f"name {_SIDES[end[1]]} address {_mac(path, end)} mtu {mtu}"

    for end in ends:
        if (far := _far_end(path, end)) and end < far:
            peer = f"peer {settings(far)} netns {namespaces[far[0]].pid}"
            namespaces[end[0]].ip([f"link add {settings(end)} type veth {peer}"])
    for index, side in ends:
        namespaces[index].ip([f"link set {_SIDES[side]} up"])
    return namespaces


@contextmanager
def wire(
    path: list[Hop], machines: dict[str, Machine], scratch: dict[str, str], tester_first: bool
) -> Iterator[dict[str, tuple[Attachment, ...]]]:
    """Lays the virtual links, for as long as one case runs."""
    _check_links(path, machines)
    with ExitStack() as stack:
        yield _attach(path, scratch, _lay_veths(path, machines, stack), tester_first)


def _attach(
    path: list[Hop], scratch: dict[str, str], namespaces: dict[int, Namespace], tester_first: bool
) -> dict[str, tuple[Attachment, ...]]:
    """DUTs start from west to east, and the end that starts earlier listens."""

    def attachment(end: End) -> Attachment:
        index, side = end
        port, far = _port(path, end), _far_end(path, end)
        listens, address = False, port.pci or port.interface or _SIDES[side]
        if port.virtual in ("memif", "vhost") and far:
            owner = min(end, far, key=lambda end: (end[0] == 0 and not tester_first, end))
            listens = owner == end
            address = f"{scratch[path[owner[0]].name]}/link{owner[1]}.sock"
        return Attachment(
            name=path[index].ports[side],
            config=port,
            kind="interface" if port.virtual == "veth" or port.interface else port.virtual or "pci",
            address=address,
            mac=_mac(path, end),
            peer_mac=far and _mac(path, far),
            listens=listens,
            faces_tester=far is not None and far[0] == 0,
            namespace=namespaces[index] if port.virtual == "veth" else None,
        )

    return {
        hop.name: tuple(attachment((index, side)) for side in range(len(hop.ports)))
        for index, hop in enumerate(path)
    }
