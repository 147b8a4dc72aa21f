"""Turns the ports on a topology's path into attachments that programs can open."""

from nodrop.config.topology import Hop
from nodrop.errors import InputError
from nodrop.hosts.machine import Machine
from nodrop.hosts.placement import Attachment

End = tuple[int, int]
"""A place on the path, and 0 for the west port or 1 for the east."""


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
    hop = path[index]
    return hop.node.ports[hop.ports[side]].mac or f"02:6e:{index:02x}:{side * 0x80:02x}:00:01"


def attach(
    path: list[Hop], machines: dict[str, Machine], scratch: dict[str, str]
) -> dict[str, tuple[Attachment, ...]]:
    """DUTs start from west to east and the tester last, so the earlier end listens."""

    def attachment(end: End) -> Attachment:
        index, side = end
        hop = path[index]
        port = hop.node.ports[hop.ports[side]]
        far = _far_end(path, end)
        listens, address = False, port.pci or port.interface or ""
        if port.virtual == "memif" and far:
            other = path[far[0]]
            if machines[hop.name].inventory.boot_id != machines[other.name].inventory.boot_id:
                raise InputError(f"link {port.link!r} is virtual, but joins two machines")
            owner = min(end, far, key=lambda end: (end[0] == 0, end))
            listens = owner == end
            address = f"{scratch[path[owner[0]].name]}/link{owner[1]}.sock"
        return Attachment(
            name=hop.ports[side],
            config=port,
            kind="interface" if port.virtual == "veth" or port.interface else port.virtual or "pci",
            address=address,
            mac=_mac(path, end),
            peer_mac=far and _mac(path, far),
            listens=listens,
            faces_tester=far is not None and far[0] == 0,
        )

    return {hop.name: (attachment((i, 0)), attachment((i, 1))) for i, hop in enumerate(path)}
