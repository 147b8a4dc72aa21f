"""Frames that a DUT delivered from its buffers after a trial had ended.

They count as forwarded, as RFC 2544 has it, so a rate that the DUT limited is its capacity +
buffer / duration. An "at least" is a promise about its capacity, and must leave them out.
"""

from collections.abc import Iterator, Sequence
from statistics import median

from nodrop.procedures.bench import Bench
from nodrop_results import Trial
from nodrop_results.run import Rate, Throughput
from nodrop_results.wording import format_ratio, format_time

# These are shares of a trial's length. A backlog below the first is within any search's width.
_NEGLIGIBLE = 0.005
_NOTABLE = 0.05
# A busy machine can stall a DUT that has capacity to spare for about this long.
_STALL_S = 0.05


def leave_out_backlog(bench: Bench, rate: Rate, trials: Sequence[Trial]) -> None:
    """Corrects a rate, given the trials that it rests on."""
    if not (rate.pps and trials):
        return
    # A DUT that is too slow leaves a backlog after every trial, and a stall only after some.
    backlog_s = min(_backlog_s(bench, trial) for trial in trials)
    best_pps = max(t.forwarded_pps / (1 + _backlog_s(bench, t) / t.duration_s) for t in trials)
    sustained_pps = min(rate.pps, best_pps)
    share = rate.pps / sustained_pps - 1 if backlog_s and sustained_pps else 0
    late = (
        f"{bench.result.unit} kept arriving for {format_time(backlog_s, digits=2)} after each trial"
    )
    if rate.limited_by == "dut":
        if share > _NOTABLE:
            rate.evidence += (
                f" Without its buffers it sustained {bench.loads.format(sustained_pps)}."
            )
    elif share > _NOTABLE and backlog_s > _STALL_S and len(trials) > 1:
        offered = bench.loads.format(median(trial.sent_pps for trial in trials))
        rate.pps, rate.limited_by = sustained_pps, "dut"
        rate.evidence = f"Offered {offered}, the DUT fell behind: {late}. That time is counted."
        if isinstance(rate, Throughput):
            rate.estimated = True
    elif share > _NEGLIGIBLE:
        rate.pps = sustained_pps
        rate.evidence = (
            rate.evidence.replace("kept up with", "took").replace("kept up", "took the load")
            + f" But {late}, which lowers the rate by {format_ratio(share / (1 + share))}."
        )


def warn_of_backlog(bench: Bench) -> Iterator[str]:
    """What a DUT delivers from its buffers after a trial counts, and so flatters a short one."""
    result, behind_rates = bench.result, [bench.trials("mrr"), bench.trials("trial")]
    for rate in (result.ndr, result.pdr):
        if rate and (bound_pps := rate.lower_pps) and not bench.goal_streams:
            searched = bench.trials("search")
            behind_rates.append([t for t in searched if abs(t.sent_pps / bound_pps - 1) < 1e-3])
    shares = [
        median(_backlog_s(bench, trial) / trial.duration_s for trial in trials)
        for trials in behind_rates
        if trials
    ]
    if (share := max(shares, default=0)) > _NOTABLE:
        yield (
            f"Buffered {result.unit} kept arriving after the trials, for up to {share:.0%} of "
            f"their length. A rate at which the DUT lost {result.unit} may be that much above "
            "what it sustains: use longer trials."
        )


def _backlog_s(bench: Bench, trial: Trial) -> float:
    """How long frames kept arriving, beyond the delay that the DUT has when it is idle."""
    delay_s = min((probe.tail_s or 0 for probe in bench.trials("probe")), default=0)
    return max(0, (trial.tail_s or 0) - delay_s)
