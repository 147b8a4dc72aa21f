"""Measures the reference DUT, whose true values are known, to prove the instrument."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from nodrop.errors import LabFault, known_name
from nodrop.procedures.batch import plan_batch
from nodrop.procedures.runner import run_batch
from nodrop.progress import Progress
from nodrop.testbed.lab import reserve
from nodrop_results import Result
from nodrop_results.run import Rate, layer1_bps
from nodrop_results.wording import format_pps

# The buffer outlasts the stalls of a busy machine, so that they lose nothing.
_BUFFER_S = 0.05
_TRIAL_S = 1
_GOAL = {"final_trial": _TRIAL_S, "width": 0.003}
_COUNTING_DEVIATIONS = 3
_LOST_FRAMES = 100
_TOP_LOAD_PPS = 2e6
_MIN_REACH_PPS = 200
_MIN_BUFFER_FRAMES = 200
_MAX_DELAY_S = 1
# Each direction's count is rounded, at both ends of a trial.
_ROUNDING_FRAMES = 4


@dataclass(frozen=True)
class Reading:
    """One start of the reference DUT, against what it was set to."""

    name: str
    unit: Literal["pps", "ratio", "s", "frames"]
    set_to: float
    expected: float
    """A trial also fills the buffer, so it measures capacity + buffer / duration."""
    allowed: float
    """The largest error, in the same unit."""
    measured: float | None
    """None where the DUT was not the limit, or nothing could be measured."""

    @property
    def passed(self) -> bool:
        return self.measured is not None and abs(self.measured - self.expected) <= self.allowed


Measure = Callable[..., list[Result]]


@dataclass(frozen=True)
class Reach:
    """What a test bed can do. The reference is scaled down to stay within it."""

    load_pps: float
    """The highest load that a check may use."""
    latency_s: float
    """What the test bed adds by itself."""


def _one_digit(value: float, rounding: Callable[[float], int]) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return rounding(value / unit) * unit


def _find_reach(measure: Measure) -> Reach:
    dut, load_pps = "reference:capacity=100Mpps", 1.25 * _TOP_LOAD_PPS
    (result,) = measure("mrr", dut, max_load=load_pps, duration=0.5, trials=2, repeat=1)
    trials = [trial for trial in result.trials if not trial.void]
    carried_pps = max(
        (trial.sent - trial.lost) / (trial.duration_s + (trial.tail_s or 0))
        for trial in trials
        if trial.purpose == "mrr"
    )
    if carried_pps < 2 * _MIN_REACH_PPS:
        raise LabFault(f"the test bed carries {format_pps(carried_pps)}: too little for a selftest")
    probe = [trial for trial in trials if trial.purpose == "probe"][-1]
    latency_us = max((each.percentiles_us.get("50", 0) for each in probe.latency), default=0)
    # A test bed that is saturated carries more than it does without loss.
    kept_up = carried_pps > 0.9 * load_pps
    reach_pps = _TOP_LOAD_PPS if kept_up else _one_digit(carried_pps / 2, math.floor)
    return Reach(reach_pps, latency_us / 1e6)


@dataclass(frozen=True)
class _ReferenceSetting:
    capacity_pps: float

    @property
    def buffer_s(self) -> float:
        """A slow test bed stalls for longer, and a few frames cannot be counted to 5%."""
        return min(max(_BUFFER_S, _MIN_BUFFER_FRAMES / self.capacity_pps), _TRIAL_S / 2)

    @property
    def buffer_frames(self) -> int:
        return round(self.capacity_pps * self.buffer_s)

    @property
    def forwards_pps(self) -> float:
        return self.capacity_pps + self.buffer_frames / _TRIAL_S

    def dut(self, options: str = "") -> str:
        return f"reference:capacity={self.capacity_pps:.0f},buffer={self.buffer_frames},{options}"

    def rate(self, name: str, rate: Rate | None) -> Reading:
        expected_pps = self.forwards_pps
        measured_pps = rate.pps if rate and rate.limited_by == "dut" else None
        allowed_pps = max(0.01 * expected_pps, _ROUNDING_FRAMES / _TRIAL_S)
        return Reading(name, "pps", self.capacity_pps, expected_pps, allowed_pps, measured_pps)


def _capacity(
    full_pps: float, share_of_reach: float, measure: Measure, reach: Reach
) -> Iterator[Reading]:
    reference = _ReferenceSetting(min(full_pps, share_of_reach * reach.load_pps))
    dut, at = reference.dut(), f"at {format_pps(reference.capacity_pps)}"
    max_load = 2 * reference.capacity_pps
    for result in measure("mrr", dut, max_load=max_load, duration=_TRIAL_S, trials=3):
        yield reference.rate(f"MRR {at}", result.mrr)
    for result in measure("ndrpdr", dut, max_load=max_load, duration_sum=3, **_GOAL):
        yield reference.rate(f"PDR {at}", result.pdr)


def _loss(measure: Measure, reach: Reach) -> Iterator[Reading]:
    load_pps, duration_s = min(250e3, reach.load_pps / 2), 4
    ratio = _one_digit(_LOST_FRAMES / (load_pps * duration_s), round)
    dut = _ReferenceSetting(4 * load_pps).dut(f"loss={ratio}")
    for result in measure("trial", dut, load=load_pps, duration=duration_s):
        trial = result.forwarded_trial
        allowed = _COUNTING_DEVIATIONS * math.sqrt(ratio / trial.sent)
        yield Reading("Random loss", "ratio", ratio, ratio, allowed, trial.loss_ratio)


def _delay(measure: Measure, reach: Reach) -> Iterator[Reading]:
    # The test bed's own latency may use up half of the error that is allowed.
    delay_s = min(_one_digit(max(500e-6, 40 * reach.latency_s), round), _MAX_DELAY_S)
    load_pps = min(100e3, reach.load_pps / 4)
    dut = _ReferenceSetting(10 * load_pps).dut(f"delay={delay_s}")
    for result in measure("latency", dut, load=load_pps, duration=1):
        for latency in result.latency:
            median_us = latency.percentiles_us.get("50")
            name = f"Delay, {latency.direction}"
            yield Reading(
                name, "s", delay_s, delay_s, 0.05 * delay_s, median_us and median_us / 1e6
            )


def _rfc2544(measure: Measure, reach: Reach) -> Iterator[Reading]:
    line_rate_pps = min(1e6, reach.load_pps)
    reference = _ReferenceSetting(line_rate_pps / 5)
    for result in measure(
        "rfc2544",
        reference.dut(),
        tests="throughput,loss,back-to-back",
        frame_size=64,
        speed=layer1_bps(line_rate_pps / 2, 64),
        duration=_TRIAL_S,
        max_burst=2 * reference.buffer_s,
        **_GOAL,
    ):
        found = result.rfc2544
        assert found and found.loss and found.back_to_back
        yield reference.rate("Throughput", result.ndr)

        bursts = found.back_to_back
        buffer_s = bursts.corrected_buffer_s if bursts.limited_by == "dut" else None
        depth = buffer_s and buffer_s * line_rate_pps
        # RFC 9004 corrects by the measured throughput, which the buffer has itself raised.
        expected = reference.buffer_frames * (line_rate_pps - reference.forwards_pps)
        expected /= line_rate_pps - reference.capacity_pps
        allowed = max(0.05 * expected, _ROUNDING_FRAMES)
        yield Reading("Buffer", "frames", reference.buffer_frames, expected, allowed, depth)

        errors = (
            point.loss_ratio - max(0, 1 - reference.forwards_pps / point.offered_pps)
            for point in found.loss
        )
        yield Reading("Loss curve, worst error", "ratio", 0, 0, 0.01, max(map(abs, errors)))


def _outage(measure: Measure, reach: Reach) -> Iterator[Reading]:
    # The load is below the capacity, or a queue would build up and leave during the outage.
    load_pps = min(100e3, reach.load_pps / 2)
    reference = _ReferenceSetting(2 * load_pps)
    outage_s = _one_digit(4 * _ReferenceSetting(load_pps).buffer_s, round)
    flags = {"tests": "reset", "frame_size": 64, "max_load": load_pps, "window": 2.5 * outage_s}
    for result in measure("rfc2544", reference.dut(f"outage={outage_s}"), **flags):
        assert result.rfc2544 and result.rfc2544.reset
        measured_s = result.rfc2544.reset.mean_s
        yield Reading("Outage", "s", outage_s, outage_s, 0.05 * outage_s, measured_s)


CHECKS: dict[str, Callable[[Measure, Reach], Iterator[Reading]]] = {
    "200kpps": partial(_capacity, 200e3, 1 / 4),
    "1mpps": partial(_capacity, 1e6, 1 / 2),
    "loss": _loss,
    "delay": _delay,
    "rfc2544": _rfc2544,
    "outage": _outage,
}


def selftest(
    checks: Sequence[str], out: Path, progress: Progress, **shared: object
) -> list[Reading]:
    """`shared` are flags of `nodrop measure` for every run, such as the topology."""
    for name in checks:
        known_name("check", name, CHECKS)
    first = plan_batch({"test": "mrr", "dut": "reference", **shared})
    with reserve(first.topology, first.settings.wait_s, progress) as lab:

        def measure(test: str, dut: str, **flags: object) -> list[Result]:
            batch = plan_batch({"test": test, "dut": dut, "quick": True, **shared, **flags})
            results = run_batch(lab, batch, out, progress).results
            if fault := next((result.fault for result in results if result.fault), None):
                raise LabFault(fault.message)
            return results

        reach = _find_reach(measure)
        if reach.load_pps < _TOP_LOAD_PPS:
            progress.note(
                f"The reference DUT is scaled down to loads of {format_pps(reach.load_pps)} at "
                "most, which is half of what this test bed carries."
            )
        return [reading for name in checks or CHECKS for reading in CHECKS[name](measure, reach)]
