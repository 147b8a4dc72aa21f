"""Whether the links at the tester's ports are up, and have stayed up."""

import json
import time
from collections.abc import Callable
from dataclasses import replace

from nodrop.errors import Outage
from nodrop.hosts.tools import find_tool
from nodrop.testers.interface import LinkState, Tester

_POLL_S = 0.02


class LinkWatch:
    def __init__(self, tester: Tester) -> None:
        self._tester = tester
        self._ports = tester.placement.ports
        self._drops = [0] * len(self._ports)

    def wait(self, timeout_s: float, meanwhile: Callable[[], None]) -> list[LinkState]:
        """Returns once all are up. Drops until then no longer count."""
        deadline = time.monotonic() + timeout_s
        while True:
            links = self._read()
            if not (down := self._name([not link.up for link in links])):
                self._drops = [link.drops for link in links]
                return links
            meanwhile()
            if time.monotonic() > deadline:
                raise Outage(
                    f"the tester's port {down} was still down after {timeout_s:g} s: "
                    "check the cable and its other end"
                )
            time.sleep(_POLL_S)

    def check(self, count_drops: bool = True) -> None:
        """Raises an outage if a link is down, or with `count_drops` if one has been."""
        links, advice = self._read(), "check the cable and its other end"
        if down := self._name([not link.up for link in links]):
            raise Outage(f"the tester's port {down} went down: {advice}")
        dropped = [link.drops > drops for link, drops in zip(links, self._drops, strict=True)]
        if count_drops and (names := self._name(dropped)):
            raise Outage(f"the tester's port {names} went down and came back: {advice}")

    def _name(self, chosen: list[bool]) -> str:
        ports = (port for port, is_chosen in zip(self._ports, chosen, strict=True) if is_chosen)
        return " and ".join(f"{port.name} (link {port.config.link})" for port in ports)

    def _read(self) -> list[LinkState]:
        """DPDK may call an interface up when it has no carrier, so there the kernel is asked."""
        links = self._tester.links()
        if not any(port.kind == "interface" for port in self._ports):
            return links
        placement = self._tester.placement
        ip = find_tool(placement.machine, "ip", "iproute2")
        argv = [ip, "-json", "-statistics", "-statistics", "link", "show"]
        if placement.namespace:
            argv = placement.namespace.command(argv)
        shown = json.loads(placement.machine.host.run(argv).stdout)
        by_name = {name: i for i in shown for name in (i["ifname"], *i.get("altnames", ()))}
        for index, port in enumerate(self._ports):
            if port.kind != "interface":
                continue
            if interface := by_name.get(port.address):
                changes = interface["stats64"]["tx"]["carrier_changes"]
                up = "LOWER_UP" in interface["flags"]
                links[index] = replace(links[index], up=up, drops=changes // 2)
            else:
                links[index] = replace(links[index], up=False)
        return links
