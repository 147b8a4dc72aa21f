"""Proves that a DUT's features are on. A tunnel that passes plain frames gives a wrong number."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from nodrop.duts.abilities import Proves, Taps
from nodrop.duts.driver import DutDriver
from nodrop.duts.overlays.base import EAST, UNWRAPPED, WEST, WRAPPED, Overlay
from nodrop.duts.overlays.sample import check_sample
from nodrop.duts.sniffer import sniff
from nodrop.errors import LabFault
from nodrop.procedures.bench import Bench
from nodrop.procedures.probe import PROBE_PPS
from nodrop.testbed.bed import Action, TestBed
from nodrop.testers.trial import LoadStep, TrialPlan
from nodrop_results import Trial
from nodrop_results.collect import gather

_SAMPLE_FRAMES = 64
_Evidence = dict[tuple[str, str], int]
"""The DUTs' counts, keyed by the node and by what is counted."""


@contextmanager
def proving(bench: Bench) -> Iterator[None]:
    """Encloses the first traffic, which must raise every count that the DUTs give as evidence."""
    before = read_evidence(bench.bed)
    yield
    for (node, what), count in risen_evidence(bench.bed, before).items():
        if what in (WRAPPED, UNWRAPPED):
            continue
        if count <= 0:
            raise LabFault(f"frames came through {node}, but it counted no {what}")
        bench.result.proofs.append(f"Before measuring, {node} counted {count:,} {what}.")
    prove_overlay(bench)
    if overlay := bench.bed.scenario.overlay:
        _watch_sequence_numbers(bench, overlay)


def prove_overlay(bench: Bench) -> None:
    """Sends a few frames, looks at them on the tunnels' link, and reads the DUTs' counts."""
    bed = bench.bed
    if not (overlay := bed.scenario.overlay):
        return
    before = read_evidence(bed)
    if overlay.one_way and not bed.tester.captured(EAST)[1]:
        bed.tester.start_capture(_SAMPLE_FRAMES)
    with ExitStack() as stack:
        # What one side sends is seen where the other receives it.
        samples = {
            1 - side: stack.enter_context(_watch(dut, 1 - side))
            for side, dut in enumerate(bed.duts)
            if not overlay.one_way
        }
        trial = bench.run(TrialPlan((_sample_step(bench),)), "probe")
    if overlay.one_way:
        samples = {WEST: [frame for _, frame in bed.tester.captured(EAST)[1]]}
    nodes, arrived = list(bed.scenario.plans), _arrived(bed, trial)
    for side in sorted(arrived):
        seen = check_sample(overlay, side, bed.traffic.workload, samples[side], nodes[side])
        bench.result.proofs.append(seen)
    bench.result.proofs += _check_counts(overlay, nodes, arrived, risen_evidence(bed, before))


def _sample_step(bench: Bench) -> LoadStep:
    """Each direction gets the same share, however small its own is in the profile."""
    load_pps, workload = min(PROBE_PPS, bench.loads.max_pps), bench.bed.traffic.workload
    duration_s = 2 * _SAMPLE_FRAMES / load_pps
    ways = gather((s for s in workload.streams if not s.dropped), lambda s: s.direction).values()
    if not (workload.profile.streams and ways):
        return LoadStep(load_pps, duration_s)
    rates_pps = {s.name: load_pps / len(ways) / len(way) for way in ways for s in way}
    return LoadStep.of_streams(rates_pps, duration_s)


def _watch_sequence_numbers(bench: Bench, overlay: Overlay) -> None:
    """A tunnel that has used up its numbers drops every frame, which would pass for overload."""
    send, most = bench.send, overlay.most_frames * overlay.tunnels
    sent = sum(trial.sent for trial in bench.result.trials)

    def watched(plan: TrialPlan, purpose: str, action: Action | None) -> Trial:
        nonlocal sent
        trial = send(plan, purpose, action)
        sent += trial.sent
        if sent < most:
            return trial
        for (node, what), count in read_evidence(bench.bed).items():
            if what == WRAPPED and count >= most:
                raise LabFault(
                    f"{node} has used up the {overlay.most_frames:,} sequence numbers of each "
                    f"{overlay.title} tunnel: use more tunnels, or a shorter test"
                )
        return trial

    bench.send = watched


def _watch(dut: DutDriver[Any], port: int) -> AbstractContextManager[list[bytes]]:
    if (attachment := dut.placement.ports[port]).kind == "interface":
        return sniff(dut.placement, attachment.address, _SAMPLE_FRAMES)
    assert isinstance(dut, Taps), "a DUT that ends tunnels on such a port can tap it"
    return dut.tap(port, _SAMPLE_FRAMES)


def _arrived(bed: TestBed, trial: Trial) -> dict[int, int]:
    """Counts the frames that came through, for each side that sends."""
    workload = bed.traffic.workload
    sides = {s.direction: workload.site(s.source).port for s in workload.streams if not s.dropped}
    return {sides[d.direction]: d.received for d in trial.directions if d.direction in sides}


def _check_counts(
    overlay: Overlay, nodes: list[str], arrived: dict[int, int], risen: _Evidence
) -> Iterator[str]:
    for side, node in enumerate(nodes):
        for what, sender in ((WRAPPED, side), (UNWRAPPED, 1 - side)):
            if (count := risen.get((node, what))) is None or sender not in arrived:
                continue
            if count < max(1, arrived[sender]):
                raise LabFault(
                    f"{overlay.title} is not proven: {arrived[sender]} frames came through, and "
                    f"{node} counted {count} {what}"
                )
            yield f"{node} counted {count} {what}, and {arrived[sender]} came through."


def read_evidence(bed: TestBed) -> _Evidence:
    duts = zip(bed.scenario.plans, bed.duts, strict=True)
    each = ((node, dut.evidence()) for node, dut in duts if isinstance(dut, Proves))
    return {(node, what): count for node, counts in each for what, count in counts.items()}


def risen_evidence(bed: TestBed, before: _Evidence) -> _Evidence:
    return {key: count - before.get(key, 0) for key, count in read_evidence(bed).items()}
