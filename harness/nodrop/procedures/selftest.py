"""Measures the reference DUT, whose true values are known, to prove the instrument."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from nodrop.config.settings import parse_settings
from nodrop.errors import InputError, LabFault, unknown_name
from nodrop.procedures.batch import plan_batch
from nodrop.procedures.runner import run_batch
from nodrop.progress import Progress
from nodrop.testbed.lab import reserve
from nodrop_results import Result
from nodrop_results.run import Rate, layer1_bps
from nodrop_results.wording import format_pps

# Longer than the stalls of a busy machine, so that they lose nothing.
_BUFFER_S = 0.05
_TRIAL_S = 1
_GOAL = {"final_trial": _TRIAL_S, "width": 0.003}
_COUNTING_DEVIATIONS = 3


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


def _reference(capacity_pps: float, options: str = "") -> str:
    return f"reference:capacity={capacity_pps:.0f},buffer={capacity_pps * _BUFFER_S:.0f},{options}"


def _forwards_pps(capacity_pps: float) -> float:
    return capacity_pps * (1 + _BUFFER_S / _TRIAL_S)


def _rate(name: str, capacity_pps: float, rate: Rate | None) -> Reading:
    expected_pps = _forwards_pps(capacity_pps)
    measured_pps = rate.pps if rate and rate.limited_by == "dut" else None
    return Reading(name, "pps", capacity_pps, expected_pps, 0.01 * expected_pps, measured_pps)


def _capacity(capacity_pps: float, measure: Measure) -> Iterator[Reading]:
    dut, at = _reference(capacity_pps), f"at {format_pps(capacity_pps)}"
    for result in measure("mrr", dut, max_load=2 * capacity_pps, duration=_TRIAL_S, trials=3):
        yield _rate(f"MRR {at}", capacity_pps, result.mrr)
    for result in measure("ndrpdr", dut, max_load=2 * capacity_pps, duration_sum=3, **_GOAL):
        yield _rate(f"PDR {at}", capacity_pps, result.pdr)


def _loss(measure: Measure) -> Iterator[Reading]:
    ratio = 1e-4
    for result in measure("trial", _reference(1e6, f"loss={ratio}"), load=250e3, duration=4):
        trial = result.trials[-1]
        allowed = _COUNTING_DEVIATIONS * math.sqrt(ratio / trial.sent)
        yield Reading("Random loss", "ratio", ratio, ratio, allowed, trial.loss_ratio)


def _delay(measure: Measure) -> Iterator[Reading]:
    delay_s = 500e-6
    for result in measure("latency", _reference(1e6, f"delay={delay_s}"), load=100e3, duration=1):
        for latency in result.latency:
            median_us = latency.percentiles_us.get("50")
            name = f"Delay, {latency.direction}"
            yield Reading(
                name, "s", delay_s, delay_s, 0.05 * delay_s, median_us and median_us / 1e6
            )


def _rfc2544(measure: Measure) -> Iterator[Reading]:
    capacity_pps, line_rate_pps = 200e3, 1e6
    buffer_frames = capacity_pps * _BUFFER_S
    for result in measure(
        "rfc2544",
        _reference(capacity_pps),
        tests="throughput,loss,back-to-back",
        frame_size=64,
        speed=layer1_bps(line_rate_pps / 2, 64),
        duration=_TRIAL_S,
        max_burst=0.1,
        **_GOAL,
    ):
        found = result.rfc2544
        assert found and found.loss and found.back_to_back
        yield _rate("Throughput", capacity_pps, result.ndr)

        bursts = found.back_to_back
        buffer_s = bursts.corrected_buffer_s if bursts.limited_by == "dut" else None
        depth = buffer_s and buffer_s * line_rate_pps
        yield Reading("Buffer", "frames", buffer_frames, buffer_frames, 0.05 * buffer_frames, depth)

        errors = (
            point.loss_ratio - max(0, 1 - _forwards_pps(capacity_pps) / point.offered_pps)
            for point in found.loss
        )
        yield Reading("Loss curve, worst error", "ratio", 0, 0, 0.01, max(map(abs, errors)))


def _outage(measure: Measure) -> Iterator[Reading]:
    outage_s = 0.2
    dut = _reference(200e3, f"outage={outage_s}")
    # Below the capacity: above it a queue builds up, which still leaves during the outage.
    flags = {"tests": "reset", "frame_size": 64, "max_load": 100e3, "window": _TRIAL_S / 2}
    for result in measure("rfc2544", dut, **flags):
        assert result.rfc2544 and result.rfc2544.reset
        measured_s = result.rfc2544.reset.mean_s
        yield Reading("Outage", "s", outage_s, outage_s, 0.05 * outage_s, measured_s)


CHECKS: dict[str, Callable[[Measure], Iterator[Reading]]] = {
    "200kpps": partial(_capacity, 200e3),
    "1mpps": partial(_capacity, 1e6),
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
        if name not in CHECKS:
            raise InputError(unknown_name("check", name, CHECKS))
    first = plan_batch(parse_settings({"test": "mrr", "dut": "reference", **shared}))
    with reserve(first.topology, first.settings.wait_s, progress) as lab:

        def measure(test: str, dut: str, **flags: object) -> list[Result]:
            settings = parse_settings({"test": test, "dut": dut, "quick": True, **shared, **flags})
            results = run_batch(lab, plan_batch(settings), out, progress).results
            if fault := next((result.fault for result in results if result.fault), None):
                raise LabFault(fault.message)
            return results

        return [reading for name in checks or CHECKS for reading in CHECKS[name](measure)]
