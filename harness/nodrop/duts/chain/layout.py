"""The links of service chains, the MACs on them, and the rules of their switch."""

from dataclasses import dataclass, replace
from typing import Literal

from nodrop.config.topology import Port
from nodrop.hosts.placement import Attachment, Patch, Placement

WEST, EAST = 0, 1

Link = Literal["memif", "vhost", "tap", "vhost-net", "vf"]


@dataclass(frozen=True)
class Layout:
    """Chains and their functions count from 0, and functions from the west."""

    chains: int
    routers: tuple[bool, ...]
    """For each function of a chain, whether it takes only frames for its own MAC."""
    link: Link
    pipeline: bool
    ring: int

    @property
    def links_to_switch(self) -> int:
        return 2 * self.chains * (1 if self.pipeline else len(self.routers))

    def _mac(self, chain: int, function: int, side: int) -> str:
        """A port's MAC rises by one from chain to chain, so the tester can count through them."""
        return f"02:6f:{side:02x}:{function + 1:02x}:00:{chain:02x}"

    def _router_mac(self, chain: int, after: int, side: int) -> str | None:
        """The MAC of the next router that a frame meets, entering each function on this side."""
        onward = range(after + 1, len(self.routers)) if side == WEST else range(after - 1, -1, -1)
        return next((self._mac(chain, f, side) for f in onward if self.routers[f]), None)

    def entry_mac(self, chain: int, side: int) -> str:
        """Without a router this is no port's MAC, as a bridge would keep a frame for its own."""
        outside = -1 if side == WEST else len(self.routers)
        return self._router_mac(chain, outside, side) or self._mac(chain, -1, side)

    def next_hops(self, chain: int, function: int, beyond: tuple[str, ...]) -> tuple[str, str]:
        return (
            self._router_mac(chain, function, EAST) or beyond[0],
            self._router_mac(chain, function, WEST) or beyond[-1],
        )

    def _faces_switch(self, function: int, side: int) -> bool:
        return not self.pipeline or function == (0 if side == WEST else len(self.routers) - 1)

    def function_port(self, chain: int, function: int, side: int, sut: Placement) -> Attachment:
        """The switch starts first and the functions from the west, and the earlier end listens."""
        direct = not self._faces_switch(function, side)
        owner = (function - 1, EAST) if direct and side == WEST else (function, side)
        name = f"c{chain}f{owner[0]}{'we'[owner[1]]}"
        on_socket = self.link if self.link in ("memif", "vhost") else None
        # Past a queueing discipline, DPDK would keep what a full tap refuses for a later trial.
        keys = (
            {"virtual": on_socket}
            if on_socket
            else {"interface": name, "devargs": "qdisc_bypass=0"}
        )
        rings = {"rx_descriptors": self.ring, "tx_descriptors": self.ring}
        return Attachment(
            name=("west", "east")[side],
            config=Port.model_validate({"link": name, **keys, **rings}),
            kind=on_socket or "interface",
            address=f"{sut.scratch}/{name}.sock" if on_socket else name,
            namespace=None if on_socket else sut.namespace,
            mac=self._mac(chain, function, side),
            peer_mac=None,
            listens=direct and side == EAST,
            faces_tester=False,
        )

    def switch(self, sut: Placement) -> Placement:
        """The switch's placement: the SUT's ports, the links to the functions, and the patches."""
        wires = sut.ports
        ports, patches = list(wires), []
        by_mac = self.chains > 1 or len(wires) == 1
        for chain in range(self.chains):
            first = len(ports)
            for function in range(len(self.routers)):
                for side in (side for side in (WEST, EAST) if self._faces_switch(function, side)):
                    far = self.function_port(chain, function, side, sut)
                    own_mac = f"02:6f:ff:00:{len(ports).to_bytes(2).hex(':')}"
                    ports.append(
                        replace(far, name=far.config.link, mac=own_mac, listens=far.shares_ring)
                    )
            last = len(ports) - 1
            for side, wire, end in ((WEST, 0, first), (EAST, len(wires) - 1, last)):
                dst_mac = self.entry_mac(chain, side) if by_mac else None
                patches += [Patch(wire, end, dst_mac), Patch(end, wire)]
            for east in range(first + 1, last, 2):
                patches += [Patch(east, east + 1), Patch(east + 1, east)]
        return replace(sut, ports=tuple(ports), patches=tuple(patches))
