"""Links to guests that pass through the host's kernel: a tap for each port of a function."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from nodrop.config.sizes import ETHERNET_BYTES
from nodrop.duts.counters import DutCounters
from nodrop.duts.isolation import isolate, needs_hosts_network
from nodrop.errors import CannotRun
from nodrop.hosts.placement import Attachment, Placement

# For each kind of link: the device that it needs, and the kernel's name for what provides it.
_NEEDS = {
    "tap": {"/dev/net/tun": "tun (CONFIG_TUN)"},
    "vhost-net": {
        "/dev/net/tun": "tun (CONFIG_TUN)",
        "/dev/vhost-net": "vhost_net (CONFIG_VHOST_NET)",
    },
}
TAP_LINKS = tuple(_NEEDS)


class Taps:
    """They are in a network namespace with the switch and the QEMUs, and vanish with it."""

    def __init__(self, placement: Placement, link: str, cleanup: ExitStack) -> None:
        host = placement.machine.host
        for device, module in _NEEDS[link].items():
            if not host.succeeds(["test", "-c", device]):
                raise CannotRun(
                    f"--dut chain: link={link} needs {device}, and the kernel of {host.name} "
                    f"lacks {module}. If that is a module, run: sudo modprobe {module.split()[0]}"
                )
        if needs_hosts_network(placement):
            raise CannotRun(
                f"--dut chain: link={link} puts the switch in a network namespace, where DPDK "
                "cannot open a NIC that it shares with the kernel"
            )
        self.placement = isolate(placement, cleanup)
        assert self.placement.namespace
        self.namespace = self.placement.namespace
        self._names: list[str] = []

    def make(self, ports: Sequence[Attachment], queues: int) -> None:
        self._names = [port.address for port in ports]
        mtu = max(1500, self.placement.frame_bytes - ETHERNET_BYTES)
        lines = []
        for port in ports:
            # QEMU asks for a tap of several queues only if it has several.
            lines += [f"tuntap add {port.address} mode tap{' multi_queue' * (queues > 1)}"]
            lines += [
                f"link set {port.address} up mtu {mtu} txqueuelen {port.config.tx_descriptors}"
            ]
        self.namespace.ip(lines)

    def counters(self) -> DutCounters:
        """What the switch has sent, and a tap had no room for."""
        links = json.loads(self.namespace.run("ip", "iproute2", "-json", "-stats", "link"))
        own = (link["stats64"] for link in links if link["ifname"] in self._names)
        return DutCounters(dropped=Counter(tap_full=sum(each["tx"]["dropped"] for each in own)))
