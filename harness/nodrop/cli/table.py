"""A run as a person reads it, in 80 columns."""

from collections.abc import Iterator, Sequence
from functools import partial

from nodrop.cli.printing import print_heading, print_table, print_wrapped
from nodrop.cli.summaries import print_summaries
from nodrop_results import Result, Run, Trial
from nodrop_results.collect import gather
from nodrop_results.directions import direction_shares, format_directions
from nodrop_results.run import Latency, LossPoint, Rate, Soak, Throughput, layer1_bps
from nodrop_results.wording import (
    FIGURES,
    LIMITS,
    UNSTEADY,
    describe_chains,
    describe_figure,
    describe_sessions,
    format_goal,
    format_pps,
    format_ratio,
    format_supported,
    in_unit,
    is_rfc2544_throughput,
    rate_name,
)


def print_run(run: Run) -> None:
    # --precision may take dozens of starts. The table below has them all.
    for result in run.results:
        if not run.precision or result.repeat == 1 or result.fault:
            print()
            _print_result(run, result)
    if len(run.results) > 1:
        print()
        _print_summary(run.results)
    rows = [row for r in run.results if r.rfc2544 for row in r.rfc2544.conformance]
    if departures := [(row.section, row.asked, row.done) for row in rows if not row.conforms]:
        print()
        print_table(("RFC 2544", "asks for", "this run departs"), dict.fromkeys(departures))
    print_summaries(run)


def _print_result(run: Run, result: Result) -> None:
    environment = run.environment
    print_heading(result.name)
    unsteady = [warning for warning in result.warnings if warning.startswith(UNSTEADY)]
    for warning in unsteady:
        print_wrapped(warning)
    print_wrapped("; ".join(_describe_setup(run, result)) + ".")
    if environment.simulated:
        print("Simulated: no frame was sent.")
    if result.quick:
        print("Quick: short trials, for a first look.")
    if result.rates:
        print()
        rows = [("", in_unit(">Mpps", result.unit), ">per direction", ">Gb/s (L1)", "limited by")]
        rows += [_rate_row(result, name, rate) for name, rate in result.rates.items()]
        headings, *body = (row if result.unit == "frames" else row[:2] + row[4:] for row in rows)
        print_table(headings, body)
    if result.latency:
        print()
        print_table(
            ("Latency, us", "direction", ">min", ">p50", ">p90", ">p99", ">p99.9", ">max"),
            map(_latency_row, result.latency),
        )
    if result.rfc2544 and result.rfc2544.loss:
        print()
        print_table(
            (">Offered Mpps", ">of line rate", ">loss", ""), map(_loss_row, result.rfc2544.loss)
        )
    print()
    for name, rate in result.rates.items():
        print_wrapped(
            f"{rate_name(result, name)}: {in_unit(' '.join(_explain(rate)), result.unit)}"
        )
    for name, figure in result.figures.items():
        print_wrapped(f"{FIGURES[name]}: {describe_figure(figure)}")
    if result.cycles_per_frame and result.busy_share:
        print_wrapped(
            f"Work: {result.cycles_per_frame:.0f} cycles a frame; the DUT's workers were busy "
            f"{result.busy_share:.0%} of the time."
        )
    if result.chains:
        print_wrapped(f"Chains: {describe_chains(result.chains)}")
    if result.sessions:
        print_wrapped(f"Sessions: {describe_sessions(result.sessions)}")
    if result.forwarded:
        print_wrapped(f"{result.unit.capitalize()}: {_describe_ledger(result.trials[-1])}")
    if result.drift is not None and not unsteady:
        moved = f"{result.drift:.1%}" if result.drift >= 0.001 else "none beyond the trials' noise"
        print_wrapped(f"Drift of the DUT's speed: {moved}.")
    for warning in result.warnings[len(unsteady) :]:
        print_wrapped(f"Warning: {warning}")
    if result.fault:
        kind = "The DUT failed" if result.fault.dut_crashed else "Lab fault"
        print_wrapped(f"{kind}: {result.fault.message.splitlines()[0]}")


def _describe_setup(run: Run, result: Result) -> Iterator[str]:
    yield f"{result.dut} on {run.environment.test_bed}, profile {result.profile}"
    if any(other.repeat > 1 for other in run.results):
        yield f"start {result.repeat}"
    if len(result.frame_mix) > 1:
        sizes, counts = (
            "/".join(map(str, part)) for part in zip(*result.frame_mix.items(), strict=True)
        )
        yield f"{sizes} B at {counts.replace('/', ':')}, mean {result.mean_frame_size:.2f} B"
    if result.tunnel_bytes:
        yield f"sizes and Gb/s leave out the tunnel's {result.tunnel_bytes} B"
    if result.added_bytes:
        yield f"sizes and Gb/s leave out the {result.added_bytes} B added between the SUTs"
    if result.line_rate_pps:
        yield f"{'nominal ' * result.line_rate_nominal}line rate {result.line_rate_pps:,.0f} pps"
    yield "rates are totals over both directions" if result.directions > 1 else "one direction"


def _mpps(pps: float, uncertainty: float | None = None) -> str:
    if pps and uncertainty:
        return format_supported(pps / 1e6, uncertainty)
    return f"{pps / 1e6:.3f}" if pps >= 1e6 else f"{pps / 1e6:#.4g}"


def _mpps_of(rate: Rate) -> str:
    return (
        "none"
        if rate.pps is None
        else "at least " * (rate.limited_by != "dut") + _mpps(rate.pps, rate.uncertainty)
    )


def _rate_row(result: Result, name: str, rate: Rate) -> tuple[str, str, str, str, str]:
    if rate.pps is None:
        return rate_name(result, name), "none", "", "", LIMITS[rate.limited_by]
    gbps = layer1_bps(rate.pps, result.mean_frame_size or 0) / 1e9
    bandwidth = format_supported(gbps, rate.uncertainty) if rate.uncertainty else f"{gbps:.3f}"
    mpps = partial(_mpps, uncertainty=rate.uncertainty)
    shares = direction_shares(result, name)
    per_direction = "\n".join(format_directions(rate.pps, shares, result.directions, mpps))
    limit = LIMITS[rate.limited_by]
    return rate_name(result, name), _mpps_of(rate), per_direction, bandwidth, limit


def _loss_row(point: LossPoint) -> Sequence[str]:
    percent = "-" if point.percent_of_line_rate is None else f"{point.percent_of_line_rate:.1f}%"
    whose = "mostly the tester's own" * (point.limited_by == "tester")
    return _mpps(point.offered_pps), percent, format_ratio(point.loss_ratio), whose


def _latency_row(latency: Latency) -> Sequence[str]:
    percent = latency.percent_of_pdr
    load = format_pps(latency.load_pps) if percent is None else f"{percent:g}% of PDR"
    if not latency.count:
        return load, latency.direction, "no data"
    percentiles_us = map(latency.percentiles_us.get, ("50", "90", "99", "99.9"))
    figures_us = (latency.min_us, *percentiles_us, latency.max_us)
    return (
        load,
        latency.direction,
        *("-" if us is None else f"{us:.{us < 100:d}f}" for us in figures_us),
    )


def _explain(rate: Rate) -> Iterator[str]:
    yield rate.evidence
    if rate.reason:
        yield f"Irregular: {rate.reason}."
    if isinstance(rate, Throughput) and rate.goal:
        if rate.lower_pps and rate.upper_pps:
            seen = rate.uncertainty if rate.estimated else None
            lower, upper = (format_pps(pps, seen) for pps in (rate.lower_pps, rate.upper_pps))
            yield f"{'Range' if rate.estimated else 'Bounds'} {lower} to {upper}."
        yield f"Goal: {format_goal(rate.goal)}."
        if rate.goal.loss_ratio == 0 and not is_rfc2544_throughput(rate.goal):
            yield "This is not RFC 2544 throughput."
    if isinstance(rate, Soak) and rate.lower_pps and rate.upper_pps and rate.probability:
        yield (
            f"Loss ratio {rate.target_loss_ratio:g}; {rate.probability:.0%} interval "
            f"{format_pps(rate.lower_pps)} to {format_pps(rate.upper_pps)}."
        )


def _describe_ledger(trial: Trial) -> str:
    assert trial.ledger
    ledger = trial.ledger
    entries = {
        "refused by the DUT's full ring": ledger.refused,
        **{f"dropped ({cause})": frames for cause, frames in ledger.dropped.items()},
        "missed by the tester": ledger.missed_by_tester,
        "corrupt on arrival": ledger.corrupt,
        "unexplained": ledger.unexplained,
    }
    lost = "".join(f" + {frames:,} {name}" for name, frames in entries.items() if frames)
    return (
        f"{trial.sent:,} offered = {ledger.received:,} received{lost}. "
        f"Loss {format_ratio(trial.loss_ratio)}; {trial.unsent:,} unsent."
    )


def _print_summary(results: list[Result]) -> None:
    names = list(dict.fromkeys(name for result in results for name in result.rates))
    rows = [
        (
            result.name.removesuffix(f"-{result.test}"),
            result.dut,
            *(
                _mpps_of(result.rates[name]).replace("at least ", ">=")
                if name in result.rates
                else "fault"
                for name in names
            ),
        )
        for repeats in gather(results, lambda result: (result.name, result.dut)).values()
        for result in repeats
    ]
    if names:
        print_table(
            (
                in_unit("Mpps", results[0].unit),
                "DUT",
                *(f">{rate_name(results[0], name)}" for name in names),
            ),
            rows,
        )
