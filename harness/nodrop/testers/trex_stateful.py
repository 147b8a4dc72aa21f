"""TRex as the tester, opening connections (ASTF). Loads and counts are of transactions."""

from nodrop.config.sizes import FCS_BYTES, header_bytes
from nodrop.config.traffic import Traffic
from nodrop.errors import CannotRun
from nodrop.hosts.leash import Message
from nodrop.testers.base import Arrivals, Counts, TrialPlan
from nodrop.testers.trex_connection import TrexConnection
from nodrop.testers.trex_counts import counter_change, port_change, sending_s

# What TCP's header, with its timestamps, has more than UDP's.
_TCP_EXTRA_BYTES = 24
_SERVER_PORTS = range(20_000, 60_000)
_MAX_TRANSACTIONS = 2**32 - 1


def read_report(report: Message, plan: TrialPlan) -> Counts:
    """A transaction that needed a retransmission met loss, although TCP repaired it."""
    after = report["after"]
    passed = max(0, after["done"] - after["repeated"])
    return Counts(
        (Arrivals("west-east", after["opened"], passed),),
        sending_s(plan, report),
        # Each of these cost one transaction at most.
        missed=port_change(report, "ierrors") + port_change(report, "oerrors") + after["no_room"],
        pause_frames=counter_change(report, "pause_frames"),
        drain_s=report["drain_s"],
    )


class StatefulTrexTester(TrexConnection):
    stateful = True

    def load(self, traffic: Traffic) -> None:
        profile = traffic.profile
        if any(port.kind == "memif" for port in self.placement.ports):
            raise CannotRun("TRex's stateful mode does not work on memif: use veth or a NIC")
        if profile.protocol != "ip4" or profile.vlan or len(set(traffic.pattern)) > 1:
            raise CannotRun("transactions need IPv4 without VLAN tags, and one frame size")
        size = len(traffic.directions[0].templates[0]) + FCS_BYTES
        payload_bytes = size - FCS_BYTES - header_bytes(profile)
        if profile.transactions == "tcp":
            payload_bytes = max(1, payload_bytes - _TCP_EXTRA_BYTES)
        clients, servers = ([str(ip), str(ip + profile.hosts - 1)] for ip in profile.ips)
        self.request(
            "load",
            # The servers answer to the MAC that a request came from.
            next_hop=traffic.directions[0].templates[0][:6].hex(":"),
            protocol=profile.transactions,
            exchanges=profile.exchanges,
            payload_bytes=payload_bytes,
            clients=clients,
            servers=servers,
        )
        self._trials = 0
        self._is_described = False

    def start(self, plan: TrialPlan) -> None:
        if len(plan.steps) > 1 or plan.frames > _MAX_TRANSACTIONS:
            raise CannotRun("a trial of transactions has one load, and fewer than 2^32 of them")
        self._plan = plan
        self._trials += 1
        # With a port of its own, no trial finds its connections already known to the DUT.
        port = _SERVER_PORTS[self._trials % len(_SERVER_PORTS)]
        self.begin(plan, {"per_s": plan.load_pps, "count": plan.frames, "port": port})

    def wait(self) -> Counts:
        report = self.report()
        counts = read_report(report, self._plan)
        sent, passed = counts.directions[0].sent, counts.directions[0].received
        if sent == passed > 0 and not self._is_described:
            self._is_described = True
            frames, size = (port_change(report, key) / sent for key in ("opackets", "obytes"))
            self.warnings.append(
                f"Rates are transactions per second. One takes {frames:.3g} frames and "
                f"{size:.0f} B, over both directions."
            )
        return counts
