"""Address caching capacity and learning rate: RFC 2889 sections 5.7 and 5.8.

The first port teaches the switch some MACs, the second then sends a frame to each, and the others
watch for copies. A frame that is flooded or lost was for a MAC that the switch does not hold.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

from nodrop.config.addresses import mac_number
from nodrop.config.headers import Series
from nodrop.duts.abilities import Learns
from nodrop.errors import LabFault
from nodrop.procedures.bench import MAX_ATTEMPTS
from nodrop.procedures.limits import Blame, blame_testers_loss, limit_of_load, lost_by_dut
from nodrop.procedures.loads import falls_short
from nodrop.procedures.rfc2889.traffic import FIRST_MAC, SwitchTraffic, with_macs
from nodrop.testbed.bed import Action
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop_results import Trial
from nodrop_results.run import Measurement
from nodrop_results.wording import format_pps

AGE_TIME_S = 300
"""A switch that nodrop cannot make forget is given this long by default, as IEEE 802.1D has it."""
_CHECK_FRAMES = 8


@dataclass(frozen=True)
class AddressPlan:
    most: int
    load_pps: float
    """A rate at which the switch is sure to learn."""
    age_time_s: float | None
    width: float


@dataclass(frozen=True)
class _Attempt:
    learning: Trial
    lookup: Trial

    @property
    def unknown(self) -> int:
        """At least so many frames were flooded or lost."""
        return self.lookup.lost + self.lookup.streams[0].flooded


class AddressTests:
    def __init__(self, traffic: SwitchTraffic, plan: AddressPlan) -> None:
        self._traffic, self._bench, self._plan = traffic, traffic.bench, plan
        traffic.begin("addresses", [traffic.between(0, 1)])
        self._sure_pps = min(plan.load_pps, self._bench.loads.max_pps)

    def capacity(self) -> Measurement:
        held, count, failed = 0, self._plan.most, None
        while count > held:
            if self._attempt(count, self._sure_pps).unknown:
                failed = count
            else:
                held = count
            count = (held + (failed or held)) // 2
        found = Measurement(name="caching capacity", value=held or None, unit="addresses")
        found.evidence = (
            f"With {failed or 0:,} MACs on one port, besides one on another, frames were "
            "flooded or lost."
        )
        if not failed:
            found.limited_by = "max_load"
            found.evidence = "The switch held every MAC that it was taught: see --max-addresses."
        return found

    def learning_rate(self, count: int) -> Measurement:
        """The fastest that it learns as many MACs as it can hold."""
        figure = partial(Measurement, name="learning rate", unit="pps", resolution=self._plan.width)
        if not count:
            return figure(value=None, evidence="The switch held no MAC.")
        loads = self._bench.loads
        low_pps = learnt_pps = self._sure_pps
        load_pps = high_pps = loads.max_pps
        blame = None
        while True:
            attempt = self._attempt(count, load_pps)
            offered_pps = min(load_pps, attempt.learning.sent_pps)
            if attempt.unknown:
                high_pps = load_pps
                blame = Blame(
                    "dut", f"Taught {count:,} MACs at {format_pps(offered_pps)}, it missed some."
                )
            else:
                low_pps, learnt_pps = load_pps, max(learnt_pps, offered_pps)
            if low_pps >= high_pps * (1 - self._plan.width):
                break
            load_pps = math.sqrt(low_pps * high_pps)
        if not blame:
            blame = limit_of_load(loads, learnt_pps, 0)
        elif falls_short(learnt_pps, low_pps):
            blame = Blame("tester", f"{blame.evidence} The tester could not close in on its limit.")
        return figure(value=learnt_pps, **vars(blame))

    def _attempt(self, count: int, learning_pps: float) -> _Attempt:
        """Tries again if frames were lost but none was flooded, since a stall may cause that."""
        bench = self._bench
        for _ in range(MAX_ATTEMPTS):
            # The teaching is part of the sending, so that a resumed run never looks up MACs that
            # were taught to an earlier start of the switch.
            bench.send = partial(self._teach_and_look_up, count, learning_pps)
            lookup = bench.run(_one_frame_each(count, self._sure_pps), "lookup")
            trials = bench.result.trials
            place = next(index for index, trial in enumerate(trials) if trial is lookup)
            attempt = _Attempt(trials[place - 1], lookup)
            if lookup.streams[0].flooded or not lookup.lost:
                return attempt
        if lost_by_dut(lookup):
            return attempt
        raise LabFault(
            f"the address tests cannot go on. {blame_testers_loss(bench.loads, [lookup]).evidence}"
        )

    def _teach_and_look_up(
        self, count: int, learning_pps: float, plan: TrialPlan, purpose: str, action: Action | None
    ) -> Trial:
        traffic, bed = self._traffic, self._bench.bed
        forth, back = traffic.between(0, 1), traffic.between(1, 0)
        # Always the same MACs, since a hash table holds more of one set than of another.
        macs = Series(mac_number(FIRST_MAC), count)
        if not self._flush():
            bed.wait(self._plan.age_time_s or AGE_TIME_S)
        self._check_forgotten(plan)
        self._flush()  # a switch with a cache of flows would go on flooding what the check sent
        traffic.teach([back])
        bed.load(traffic.workload([with_macs(forth, "learning", src=macs)]))
        teaching = replace(plan, steps=_one_frame_each(count, learning_pps).steps, full_drain=False)
        self._bench.keep(learning := bed.trial(teaching, "learning"))
        bed.load(traffic.workload([with_macs(back, "lookup", dst=macs)]))
        lookup = traffic.send_untaught(plan, purpose, action)
        lookup.void = lookup.void or learning.void
        return lookup

    def _flush(self) -> bool:
        """Makes the switch forget its MACs. Returns False if it must be left to do so by itself."""
        [dut] = self._bench.bed.duts
        if self._plan.age_time_s or not (dut.plan.learns and isinstance(dut, Learns)):
            return False
        dut.forget_addresses()
        return True

    def _check_forgotten(self, plan: TrialPlan) -> None:
        """The first MAC must fare as one that was never taught."""
        bed, back, first = self._bench.bed, self._traffic.between(1, 0), mac_number(FIRST_MAC)
        macs = {"taught": first, "new": first + self._plan.most}
        bed.load(self._traffic.workload(with_macs(back, n, dst=Series(macs[n])) for n in macs))
        steps = _one_frame_each(_CHECK_FRAMES, self._sure_pps).steps
        taught, new = self._bench.bed.trial(replace(plan, steps=steps), "learning").streams
        if (new.flooded or not new.received) and not (taught.flooded or taught.lost):
            raise LabFault("the switch has not forgotten its MACs: give a longer --age-time")


def _one_frame_each(count: int, load_pps: float) -> TrialPlan:
    return TrialPlan((LoadStep(load_pps, count / load_pps),), counted=True, full_drain=True)
