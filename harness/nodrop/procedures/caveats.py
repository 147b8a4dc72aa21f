"""Warnings that any result may need, drawn from its trials and its test bed."""

from collections.abc import Iterator

from nodrop.dpdk.rings import descriptors
from nodrop.procedures.backlog import warn_of_backlog
from nodrop.procedures.bench import Bench
from nodrop.procedures.trial_log import PREPARATION
from nodrop_results import Trial
from nodrop_results.collect import gather
from nodrop_results.run import Jitter
from nodrop_results.wording import format_ratio

_ODD_FRAMES = {
    "late": "arrived after their trial's drain, and count as lost there: try a longer --drain",
    "duplicate": "arrived twice; they offset no loss",
    "reordered": "arrived out of order",
    "stray": "arrived that were not test frames; they offset no loss",
}


def caveats(bench: Bench, jitter: Jitter | None) -> Iterator[str]:
    yield from dict.fromkeys(bench.bed.warnings + bench.bed.tester.warnings)
    yield from bench.bed.workers.warnings()
    top_pps = max((t.forwarded_pps for t in bench.result.trials if not t.void), default=0)
    yield from (text for text, pps in bench.bed.warnings_from_pps.items() if top_pps >= pps)
    if void := [trial.void for trial in bench.result.trials if trial.void]:
        yield f"Void trials, which were repeated: {len(void)}. The first: {void[0]}."
    trials = [t for t in bench.result.trials if not t.void and t.purpose not in PREPARATION]
    if any(trial.port_counters_only for trial in trials):
        yield "The tester had only port counters: a stray or duplicate frame can hide a lost one."
    if bench.bed.traffic.esp_spis:
        yield "The tester counted ESP by its SPIs and sequence numbers, and opened only a sample."
    for key, text in _ODD_FRAMES.items():
        if frames := sum(getattr(trial, key) for trial in trials):
            yield f"{frames} {bench.result.unit} {text}."
    yield from _stream_caveats(bench, trials)
    if frames := sum(trial.ledger.corrupt for trial in trials if trial.ledger):
        yield f"{frames} frames arrived corrupt, and count as lost: check the cables and optics."
    for reason in dict.fromkeys(each.reason for trial in trials for each in trial.latency):
        if reason:
            yield f"Latency has no data: {reason}."
    yield from warn_of_backlog(bench)
    if jitter:
        yield from _jitter_caveat(bench, jitter)


def _stream_caveats(bench: Bench, trials: list[Trial]) -> Iterator[str]:
    # A test that looks for flooded frames reports them itself.
    trials = [trial for trial in trials if trial.purpose != "lookup"]
    if frames := sum(min(trial.misdelivered, trial.lost) for trial in trials):
        yield f"{frames} frames came back on the wrong port, and count as lost."
    if frames := sum(max(0, trial.misdelivered - trial.lost) for trial in trials):
        yield f"{frames} copies of frames arrived at other ports than their own: the DUT floods."
    streams = gather((each for trial in trials for each in trial.streams), lambda each: each.name)
    for name, counts in streams.items():
        if leaked := sum(each.leaked for each in counts):
            sent = sum(each.sent for each in counts)
            yield f"Leak: {leaked:,} of {sent:,} frames of {name} arrived. None was meant to."
    if any(each.received and not each.mean_frame_size for each in bench.result.streams):
        yield (
            "The tester could not count bytes, so bandwidths take the lost frames to have the "
            "mean size. They are too high if the DUT dropped the large ones first."
        )
    if any(trial.counted_by_dut for trial in trials):
        yield (
            "Nothing was meant to return, so the rates are of the frames that the DUT took from "
            "its ports, by its own counters."
        )


def _jitter_caveat(bench: Bench, jitter: Jitter) -> Iterator[str]:
    """Stalls explain a loss if one can fill the DUT's ring, and they last long enough in all."""
    ndr = bench.result.ndr
    if not (ndr and ndr.upper_pps and bench.bed.scenario.dut.kind.needs_sut):
        return
    placement = bench.bed.dut_placements[0]
    ring_frames = descriptors(placement, placement.ports[0])[0] * len(placement.cpus)
    fills_ring_s = ring_frames * bench.loads.directions / ndr.upper_pps
    lossy = [t for t in bench.searched() if t.lost and t.sent_pps <= ndr.upper_pps]
    if (
        jitter.longest_stall_s > fills_ring_s
        and lossy
        and min(trial.loss_ratio for trial in lossy) <= jitter.stalled_share
    ):
        yield (
            f"The DUT's core stalls for up to {jitter.longest_stall_s * 1e3:.2g} ms, "
            f"{format_ratio(jitter.stalled_share)} of the time, and at "
            f"{bench.loads.format(ndr.upper_pps)} its ring fills in {fills_ring_s * 1e3:.2g} ms: "
            "that can explain the loss above NDR."
        )
