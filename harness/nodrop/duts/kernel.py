"""Ports on which the kernel forwards: it must do that work on the DUT's cores, and count it."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from nodrop.config.sizes import ETHERNET_BYTES
from nodrop.duts.counters import DutCounters
from nodrop.duts.isolation import isolate
from nodrop.duts.linux_counters import frames_by_cpu, read_counters
from nodrop.errors import LabFault
from nodrop.hosts.leash import Leashed
from nodrop.hosts.namespace import Namespace
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import locate

_BACKLOG = "/proc/sys/net/core/netdev_max_backlog"

# The host's sysfs shows the host's interfaces, so this mounts the namespace's own.
_STEER = """
set -e
mount -t sysfs sysfs /sys
mask=$1
shift
for name; do
    for queue in "/sys/class/net/$name"/queues/rx-*; do echo "$mask" > "$queue/rps_cpus"; done
done
"""


class KernelPorts:
    """A placement's interfaces, in a network namespace of their own and under their own names."""

    def __init__(
        self, placement: Placement, added_bytes: int, cleanup: ExitStack, warnings: list[str]
    ) -> None:
        self._warnings = warnings
        self._interrupts = _watch_interrupts(placement, cleanup)
        self.placement = isolate(placement, cleanup)
        assert self.placement.namespace
        self.namespace = self.placement.namespace
        self.names = [port.address for port in placement.ports]
        self._mtus: dict[str, int] = {}
        """This has an entry for each port that is a veth, and for no other."""
        self._queues = {name: name for name in self.names}
        """For each port, the interface whose steering queue its frames wait in."""
        self._unforwarded = 0
        for port in placement.ports:
            needed = max(1500, placement.frame_bytes - ETHERNET_BYTES)
            mtu = port.config.mtu or needed + (0 if port.faces_tester else added_bytes)
            if port.config.virtual:
                self.namespace.decouple(port.address, mtu)
                self._mtus[port.address] = mtu
            self.namespace.ip([f"link set dev {port.address} address {port.mac} mtu {mtu}"])

    def _queue_before_xdp(self, name: str) -> None:
        """A veth runs XDP before it steers, on the sender's core. So its frames queue earlier."""
        wire, cable, entry, queue = (f"{name}-{end}" for end in ("wire", "cable", "entry", "queue"))
        self.namespace.add_veths(entry, queue, self._mtus[name])
        self.namespace.run("tc", "iproute2", "qdisc", "del", "dev", wire, "ingress")
        self.namespace.divert({queue: f"redirect dev {cable}", wire: f"mirror dev {entry} drop"})
        # A veth takes the frames of XDP_TX and XDP_REDIRECT only while it polls, as GRO makes it.
        self.namespace.run("ethtool", "ethtool", "--features", cable, "gro", "on")
        self._queues[name] = queue

    def steer(self) -> dict[str, object]:
        """Call it once the ports are set up. Returns what the run should record.

        Left alone, the kernel forwards on whichever core a frame reaches it: on veth, the
        tester's. Receive packet steering moves that work to the DUT's cores.
        """
        cpus, host = self.placement.cpus, self.placement.machine.host
        for link in json.loads(self.namespace.run("ip", "iproute2", "-json", "link")):
            name = link["ifname"]
            if "xdp" in link and name in self._mtus and self._queues[name] == name:
                self._queue_before_xdp(name)
        config: dict[str, object] = {"rps": True}
        try:
            self._set_rps(list(self._queues.values()), cpus)
            config["delivers"] = delivered = self._deliver_on_own_cores()
            # Any other frame would wait on the DUT's cores in the queue that overload fills, and
            # be dropped after it had been forwarded.
            if others := [cpu for cpu in self.placement.main_cpus if cpu not in cpus]:
                cables = [f"{name}-cable" for name in self._mtus if name not in delivered]
                self._set_rps(cables, others[:1])
        except LabFault as fault:
            config["rps"] = False
            self._warnings.append(
                "The kernel forwarded on the core where each frame arrived, not on the DUT's: "
                f"on veth that slows the tester, and hides loss. Steering failed: {fault}"
            )
        self.steer_interrupts()
        # The steering queue is the host's setting, and acts as this DUT's receive ring.
        if backlog := host.run(["cat", _BACKLOG], check=False).stdout.strip():
            config["netdev_max_backlog"] = int(backlog)
        return config

    def _deliver_on_own_cores(self) -> list[str]:
        """Lets the DUT's cores carry frames up to the tester's socket. Gives the ports that do.

        A DPDK program on veth pays for that too. If the tester's core did it, the tester could
        not outrun a plain bridge.
        """
        tester = self.placement.tester
        if not (tester and tester.namespace and locate(tester.machine, "ethtool")):
            return []
        # Linux and iproute2 know this size since 5.17.
        if "gro_max_size" not in self.namespace.run("ip", "iproute2", "-details", "link"):
            return []
        far_ends = {port.config.link: port.address for port in tester.ports}
        ports = [p for p in self.placement.ports if p.faces_tester and p.address in self._mtus]
        for port in ports:
            name = port.address
            _give_ring(tester.namespace, far_ends[port.config.link], self.namespace, f"{name}-wire")
            _give_ring(self.namespace, f"{name}-cable", self.namespace, name)
        return [port.address for port in ports]

    def steer_interrupts(self) -> None:
        """A driver works where its interrupt lands, and may move that when its port comes up."""
        if self._interrupts:
            reply = self._interrupts.request("steer", cpus=self.placement.cpus)
            self._warnings += [
                f"The NIC's driver may have worked on other cores than the DUT's: {problem}."
                for problem in reply["problems"]
            ]

    def _set_rps(self, names: list[str], cpus: Sequence[int]) -> None:
        mask = sum(1 << cpu for cpu in cpus)
        words = mask.to_bytes(max(cpus) // 32 * 4 + 4).hex(",", 4)
        argv = ["unshare", "--mount", "sh", "-c", _STEER, "sh", words, *names]
        self.placement.machine.host.run(self.namespace.command(argv, root=True))

    def counters(self) -> DutCounters:
        placement = self.placement
        to_tester = [p.address for p in placement.ports if p.faces_tester and p.config.virtual]
        counters = read_counters(self.namespace, self._queues, to_tester)
        cpus = placement.cpus
        by_worker = frames_by_cpu(placement.machine.host, cpus) if len(cpus) > 1 else ()
        return counters + DutCounters(by_worker=by_worker)

    def with_unforwarded(self, counters: DutCounters) -> DutCounters:
        """A user's rules or XDP program may drop frames that no counter names."""
        gone = counters.sent + counters.tester_ring_full + counters.dropped.total()
        # A NIC, unlike a veth, also counts as received what then finds the queue full.
        gone += 0 if self._mtus else counters.refused
        # A flooded frame, or one of the kernel's own, must not make this run backwards.
        self._unforwarded = max(self._unforwarded, counters.received - gone)
        return counters + DutCounters(dropped=Counter(not_forwarded=self._unforwarded))


def _give_ring(namespace: Namespace, veth: str, peers_namespace: Namespace, peer: str) -> None:
    """Makes a veth receive through a ring of its own, on the sender's core.

    That takes GRO, and a peer without TSO. With a size of 0, GRO merges no frames.
    """
    namespace.ip([f"link set dev {veth} gro_max_size 0"])
    namespace.run("ethtool", "ethtool", "--features", veth, "gro", "on")
    peers_namespace.run("ethtool", "ethtool", "--features", peer, "tso", "off")


def _watch_interrupts(placement: Placement, cleanup: ExitStack) -> Leashed | None:
    """Call this before the interfaces move. It notes their interrupts, and puts them back."""
    names = [port.address for port in placement.ports if not port.namespace]
    if not names:
        return None
    machine, host = placement.machine, placement.machine.host
    command = host.as_root(host.onhost("interrupts", machine.root))
    keeper = Leashed(host, "the keeper of interrupts", command)
    cleanup.callback(keeper.close)
    keeper.request("watch", names=names)
    return keeper
