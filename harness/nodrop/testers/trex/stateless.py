"""Trials of frames with TRex, whoever made their streams."""

from abc import abstractmethod
from dataclasses import replace

from nodrop.errors import CannotRun, LabFault
from nodrop.hosts.leash import Message
from nodrop.testers.trex.connection import TrexConnection
from nodrop.testers.trex.counts import Report, port_change
from nodrop.testers.trex.server import is_low_end
from nodrop.testers.trex.streams import Streams
from nodrop.testers.trial import Counts, TrialPlan
from nodrop.traffic.binding import Traffic

_CANNOT_PARSE = "Failed parsing given packet for flow stat"
_NO_COUNTER = "Failed allocating statistic counter"
_NIC_CANNOT_TIME = (
    "on this NIC, TRex cannot time frames with these headers. Start it with --software, or on an "
    "82599 with --vlan for one tag"
)


class StatelessTester(TrexConnection):
    _trials = 0

    def use(self, traffic: Traffic, *, tagged: bool, smallest_size: int) -> None:
        """With `tagged`, flow statistics count every frame. Otherwise the ports' counters do."""
        self.traffic, self.tagged, self._smallest_size = traffic, tagged, smallest_size
        self._can_time = True
        self._last_groups: Message = {}

    @abstractmethod
    def make_streams(self, plan: TrialPlan, slot: int) -> Streams: ...

    def start(self, plan: TrialPlan) -> None:
        self._trials += 1
        self._plan = plan
        try:
            self._start_streams(replace(plan, latency=plan.latency and self._can_time))
        except LabFault as fault:
            # What a NIC's filters can see past, and how many it has, is known only to the server.
            if _NO_COUNTER in str(fault) or (_CANNOT_PARSE in str(fault) and self.tagged):
                raise CannotRun(
                    "on this NIC, TRex cannot count these streams apart. Start it with "
                    f"--software ({fault})"
                ) from fault
            if _CANNOT_PARSE not in str(fault) or not plan.latency:
                raise
            self._can_time = False
            self._start_streams(replace(plan, latency=False))

    def _start_streams(self, plan: TrialPlan) -> None:
        slot = self._trials % 2
        self.streams = self.make_streams(plan, slot)
        streams = self.traffic.workload.streams
        traffic = {
            "slot": f"nodrop{slot}",
            "senders": self.streams.senders,
            "groups": [group.number for group in self.streams.groups],
            "tagged": self.tagged,
            "duration_s": self.streams.duration_s,
            "drains_fully": plan.full_drain or any(s.dropped or s.flooded for s in streams),
        }
        self.begin(plan, traffic, can_remind=self.streams.duration_s is None)

    def wait(self) -> Counts:
        counts = self.count(self.report())
        # The probe times frames too, but no result has its latency.
        if self._trials > 1 and any(group.timed for group in self.streams.groups):
            self.warnings += self.streams.timing_warnings
            if not self.options.attach and is_low_end(self.placement):
                self.warnings.append(
                    "TRex ran in low_end mode, where it sleeps: that adds up to 1 ms to a latency."
                )
        if self._plan.counted:
            self.warnings.append("TRex cannot show that a burst of a few ms kept to its rate.")
        return counts

    def count(self, message: Message) -> Counts:
        report = Report(
            message,
            self.traffic.streams,
            self.streams,
            self._last_groups,
            self.tagged,
            shares_ring=all(port.shares_ring for port in self.placement.ports),
            smallest_size=self._smallest_size,
        )
        self._last_groups = report.own_groups
        return report.counts(self._plan, self._why_untimed(report))

    def _why_untimed(self, report: Report) -> str | None:
        if not self._can_time:
            return _NIC_CANNOT_TIME
        timed = [report.own_groups[str(g.number)] for g in self.streams.groups if g.timed]
        if any(sum(group["received"]) for group in timed):
            return None if any(g["hdrh"] for g in timed) else "start the TRex server with --hdrh"
        if 0 < sum(group["sent"] for group in timed) <= port_change(report.message, "ipackets"):
            return "TRex recognised no timed frame: the DUT may change their IP ID, or their end"
        return None
