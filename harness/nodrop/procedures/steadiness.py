"""Says how steady a result was, how many digits it supports, and why its rates are out of order."""

from collections.abc import Iterator

from nodrop.procedures.bench import Bench
from nodrop.procedures.drift import Speeds, speeds_so_far
from nodrop_results import Result
from nodrop_results.run import Mrr, Rate, Throughput
from nodrop_results.wording import UNSTEADY, format_ratio

_ROUNDING = 1e-5
# MRR comes from other trials than a search's bounds, so the two may differ a little by chance.
_MRR_SLACK = 0.002
# A tester whose worst trial offers less than this share of its best has no one ceiling.
_STEADY_CEILING = 0.9


def judge_steadiness(bench: Bench) -> None:
    """Records the drift and each rate's uncertainty, once the procedure has ended."""
    result, width = bench.result, bench.settings.resolution
    speeds = speeds_so_far(bench)
    result.drift = speeds.drift if speeds else None
    unsteady = bool(speeds and speeds.is_unsteady(width))
    if speeds and unsteady:
        slowest, fastest = (
            bench.loads.format(pps, width) for pps in (speeds.slowest_pps, speeds.fastest_pps)
        )
        result.warnings.insert(
            0,
            f"{UNSTEADY}: it moved by {speeds.drift:.0%} during this result, between {slowest} "
            f"and {fastest}, so another start may give other rates. --precision 3% repeats until "
            "their interval is narrow, and `nodrop gate` compares two builds on such a machine. "
            "Idle, isolated cores at a fixed frequency make it steady.",
        )
    for rate in result.rates.values():
        rate.uncertainty = _uncertainty(rate, speeds)
    result.warnings += _order_warnings(bench, speeds, unsteady)
    result.warnings += _ceiling_warnings(bench)


def _ceiling_warnings(bench: Bench) -> Iterator[str]:
    loads, rates = bench.loads, bench.result.rates.values()
    flat_out = (t for t in bench.log.answered if t.load_pps == loads.flat_out_pps)
    offered_pps = [trial.sent_pps for trial in flat_out if trial.purpose != "ceiling"]
    least_pps, most_pps = min(offered_pps, default=0), max(offered_pps, default=0)
    if least_pps < _STEADY_CEILING * most_pps and any(r.limited_by == "tester" for r in rates):
        yield (
            f"The tester's ceiling was not steady: asked for all that it could send, it offered "
            f"between {loads.format(least_pps)} and {loads.format(most_pps)}. So the rates that "
            "it limited differ, and each is only a lower bound."
        )


def _uncertainty(rate: Rate, speeds: Speeds | None) -> float | None:
    if not rate.pps or rate.limited_by != "dut":
        return None  # a bound is exact
    shares = [speeds.drift / 2] if speeds else []
    if isinstance(rate, Throughput) and rate.goal:
        shares.append(rate.goal.width)
        if rate.lower_pps and rate.upper_pps:
            shares.append((1 - rate.lower_pps / rate.upper_pps) / 2)
    elif isinstance(rate, Mrr) and speeds:
        shares.append(speeds.noise / 2)
    return max(shares, default=0) or None


def _order_warnings(bench: Bench, speeds: Speeds | None, unsteady: bool) -> Iterator[str]:
    result = bench.result
    ndr, pdr, mrr = (rate.pps if rate else None for rate in (result.ndr, result.pdr, result.mrr))
    moved = "the DUT's speed moved between their trials"
    if ndr and pdr and pdr < ndr * (1 - _ROUNDING):
        yield f"PDR is below NDR: {moved if unsteady else _why_pdr_is_lower(result)}."
    name, higher_pps = max(("PDR", pdr or 0), ("NDR", ndr or 0), key=lambda pair: pair[1])
    # A goal for some streams is met at a load of which the others lose much.
    is_comparable = result.mrr and not bench.goal_streams
    if is_comparable and mrr is not None and mrr < higher_pps * (1 - _MRR_SLACK):
        why = _why_mrr_is_lower(result, higher_pps)
        if unsteady and speeds and speeds.fastest_pps >= higher_pps * (1 - speeds.drift):
            why = moved
        yield f"MRR is {format_ratio(round(1 - mrr / higher_pps, 3))} below {name}: {why}."


def _why_pdr_is_lower(result: Result) -> str:
    ndr, pdr = result.ndr, result.pdr
    assert ndr and pdr
    if pdr.estimated or ndr.estimated or pdr.limited_by != ndr.limited_by:
        return "their searches ended for different reasons; see the evidence of each"
    if ndr.search == "binary":
        return "the two searches are separate, and the DUT did not behave alike in both"
    return f"each is what was forwarded at its lower bound, and PDR's may lose {result.unit}"


def _why_mrr_is_lower(result: Result, higher_pps: float) -> str:
    assert result.mrr
    if result.mrr.limited_by != "dut":
        return "it is only a lower bound, because the DUT did not limit it"
    if max(result.mrr.samples_pps) >= higher_pps * (1 - _MRR_SLACK):
        return "the DUT's speed differs from trial to trial, and MRR is their median"
    return "the DUT forwarded less in every trial that overloaded it"
