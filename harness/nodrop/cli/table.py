"""A run as a person reads it, in 80 columns."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from nodrop.cli.figures import (
    explain_measurements,
    print_histograms,
    print_latency,
    print_measurements,
    print_streams,
)
from nodrop.cli.printing import print_heading, print_table, print_wrapped
from nodrop.cli.summaries import print_summaries
from nodrop_results import Result, Run, Trial
from nodrop_results.directions import direction_shares, format_directions
from nodrop_results.run import LossPoint, Rate, Soak, Throughput, layer1_bps
from nodrop_results.summary import starts_of
from nodrop_results.sweep import line_title, sweep_keys
from nodrop_results.wording import (
    FIGURES,
    LIMITS,
    MOST_SIZES,
    UNSTEADY,
    bound_prefix,
    counted,
    describe_chains,
    describe_figure,
    describe_leaving,
    describe_sessions,
    format_goal,
    format_pps,
    format_rate,
    format_ratio,
    format_supported,
    frame_size_of,
    is_rfc2544_throughput,
    ledger_entries,
    line_rate_name,
    rate_name,
    rate_unit,
    scale_for,
)


def print_run(run: Run) -> None:
    # --precision may take dozens of starts. Only the first is shown in full.
    warned: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for result in run.results:
        if not run.precision or result.repeat == 1 or result.fault:
            print()
            _print_result(run, result, warned[result.name, result.dut])
            warned[result.name, result.dut].update(result.warnings)
    if len(run.results) > 1:
        _print_every_start(run)
    rows = [row for each in run.results for row in (each.rfc2544 or each).conformance]
    if departures := [(row.section, row.asked, row.done) for row in rows if not row.conforms]:
        standard = "RFC 2544" if run.results[0].test == "rfc2544" else "Section"
        print()
        print_table((standard, "asks for", "this run departs"), dict.fromkeys(departures))
    print_summaries(run)


def _print_result(run: Run, result: Result, warned: set[str]) -> None:
    """`warned` has the warnings that were printed for earlier starts of the same test."""
    unit = rate_unit(result)
    print_heading(result.name)
    unsteady = [warning for warning in result.warnings if warning.startswith(UNSTEADY)]
    for warning in unsteady:
        print_wrapped(warning)
    print_wrapped("; ".join(_describe_setup(run, result)) + ".")
    if run.environment.simulated:
        print("Simulated: no frame was sent.")
    if result.quick:
        print("Quick: short trials, for a first look.")
    if result.rates:
        _print_rates(result)
    if result.measurements:
        print_measurements(result.measurements)
    if result.histograms:
        print_histograms(result)
    if result.latency:
        print_latency(result.latency)
    if result.streams:
        print_streams(result)
    if result.rfc2544 and result.rfc2544.loss:
        print()
        print_table((">Offered", ">of line rate", ">loss", ""), map(_loss_row, result.rfc2544.loss))
    print()
    for name, rate in result.rates.items():
        print_wrapped(f"{rate_name(result, name)}: {' '.join(_explain(rate, unit))}")
    for name, figure in result.figures.items():
        print_wrapped(f"{FIGURES[name]}: {describe_figure(figure)}")
    for line in explain_measurements(result):
        print_wrapped(line)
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
        print_wrapped(f"{result.unit.capitalize()}: {describe_ledger(result.forwarded_trial)}")
    if result.drift is not None and not unsteady:
        moved = f"{result.drift:.1%}" if result.drift >= 0.001 else "none beyond the trials' noise"
        print_wrapped(f"Drift of the DUT's speed: {moved}.")
    if result.proofs:
        print_wrapped(f"Proof: {' '.join(result.proofs)}")
    warnings = result.warnings[len(unsteady) :]
    for warning in warnings:
        if warning not in warned:
            print_wrapped(f"Warning: {warning}")
    if repeated := warned.intersection(warnings):
        print(f"Also {counted(len(repeated), 'warning')} of an earlier start.")
    if result.fault:
        kind = "The DUT failed" if result.fault.dut_crashed else result.fault.other_kind
        print_wrapped(f"{kind}: {result.fault.message.splitlines()[0]}")


def _describe_setup(run: Run, result: Result) -> Iterator[str]:
    profile = result.profile and f", profile {result.profile}"
    yield f"{result.dut} on {run.environment.test_bed}{profile}"
    if any(other.repeat > 1 for other in run.results):
        yield f"start {result.repeat}"
    if len(mix := result.frame_mix) > MOST_SIZES:
        sizes = f"{len(mix):,} sizes of {min(mix)} to {max(mix)}"
        yield f"{sizes} B, mean {result.mean_frame_size:.2f} B"
    elif len(mix) > 1:
        sizes, counts = "/".join(map(str, mix)), ":".join(map(str, mix.values()))
        yield f"{sizes} B at {counts}, mean {result.mean_frame_size:.2f} B"
    if fixed := result.fixed_rates:
        yield f"also {format_pps(fixed.pps)} at fixed rates, of {fixed.mean_frame_size:.4g} B"
    if result.tunnel_bytes:
        yield f"sizes and Gb/s leave out the tunnel's {result.tunnel_bytes} B"
    if result.added_bytes:
        amount = "up to" if len(mix) > 1 else "the"
        yield f"sizes and Gb/s leave out {amount} {result.added_bytes} B added between the SUTs"
    if result.line_rate_pps:
        yield f"{line_rate_name(result)} {result.line_rate_pps:,.0f} pps"
    if not result.directions:
        return
    over = "both" if result.directions == 2 else f"all {result.directions}"
    yield f"rates are totals over {over} directions" if result.directions > 1 else "one direction"


def _in_scale(value: float, divisor: float, uncertainty: float | None) -> str:
    value /= divisor
    if value and uncertainty:
        return format_supported(value, uncertainty)
    if value >= 1000:
        return f"{value:.0f}"
    return f"{value:.3f}" if divisor >= 1e6 and 1 <= value < 100 else f"{value:#.4g}"


def _print_rates(result: Result) -> None:
    bandwidths = {
        name: layer1_bps(rate.pps or 0, frame_size_of(result, rate) or 0)
        for name, rate in result.rates.items()
    }
    found = [rate.pps for rate in result.rates.values() if rate.pps]
    divisor, prefix = scale_for(found) if found else (1e6, "M")
    bps_divisor, bps_prefix = scale_for(bandwidths.values())
    units = (f">{prefix}{rate_unit(result)}", ">per direction", f">{bps_prefix}b/s (L1)")
    rows = [("", *units, "limited by")]
    for name, rate in result.rates.items():
        figures = ("none", "", "")
        if rate.pps is not None:
            show = partial(_in_scale, divisor=divisor, uncertainty=rate.uncertainty)
            shares = direction_shares(result, name)
            figures = (
                bound_prefix(rate.limited_by) + show(rate.pps),
                "\n".join(format_directions(rate.pps, shares, result.directions, show)),
                show(bandwidths[name], divisor=bps_divisor),
            )
        rows.append((rate_name(result, name), *figures, LIMITS[rate.limited_by]))
    headings, *body = (row if result.unit == "frames" else row[:2] + row[4:] for row in rows)
    print()
    print_table(headings, body)
    for name, rate in result.rates.items():
        if result.growth_bytes and rate.pps and (size := frame_size_of(result, rate)):
            leaving = describe_leaving(rate.pps, size, result.growth_bytes)
            print_wrapped(f"{rate_name(result, name)}: {bound_prefix(rate.limited_by)}{leaving}")


def _loss_row(point: LossPoint) -> Sequence[str]:
    percent = "-" if point.percent_of_line_rate is None else f"{point.percent_of_line_rate:.1f}%"
    whose = "mostly the tester's own" if point.limited_by == "tester" else ""
    return format_pps(point.offered_pps), percent, format_ratio(point.loss_ratio), whose


def _explain(rate: Rate, unit: str) -> Iterator[str]:
    yield rate.evidence
    if rate.reason:
        yield f"Irregular: {rate.reason}."
    if isinstance(rate, Throughput) and rate.goal:
        if rate.lower_pps and rate.upper_pps:
            seen = rate.uncertainty if rate.estimated else None
            lower, upper = (format_pps(pps, seen, unit) for pps in (rate.lower_pps, rate.upper_pps))
            yield f"{'Range' if rate.estimated else 'Bounds: offered'} {lower} to {upper}."
        yield f"Goal: {format_goal(rate.goal)}."
        if rate.goal.loss_ratio == 0 and not is_rfc2544_throughput(rate.goal):
            yield "This is not RFC 2544 throughput."
    if isinstance(rate, Soak) and rate.lower_pps and rate.upper_pps and rate.probability:
        ends = " to ".join(format_pps(pps, unit=unit) for pps in (rate.lower_pps, rate.upper_pps))
        yield f"Loss ratio {rate.target_loss_ratio:g}; {rate.probability:.0%} interval {ends}."
        if rate.model_fits:
            yield f"Loss model: {rate.loss_model}."


def describe_ledger(trial: Trial) -> str:
    assert trial.ledger
    lost = "".join(
        f" + {frames:,} {cause}" for cause, frames in ledger_entries(trial.ledger).items()
    )
    return (
        f"{trial.sent:,} offered = {trial.ledger.received:,} received{lost}. "
        f"Loss {format_ratio(trial.loss_ratio)}; {trial.unsent:,} unsent."
    )


def _print_every_start(run: Run) -> None:
    names = {name: rate_name(result, name) for result in run.results for name in result.rates}
    if not names:
        return
    keys, is_repeated = sweep_keys(run.results), any(result.repeat > 1 for result in run.results)

    def describe(result: Result) -> list[str]:
        start = [str(result.repeat)] if is_repeated else []
        if keys:  # the name and the DUT would repeat the keys' values, and leave no room for them
            return [line_title(result, *keys), *(result.sweep[key] for key in keys), *start]
        return [result.name.removesuffix(f"-{result.test}"), result.dut, *start]

    rows = []
    for starts in starts_of(run).values():
        columns = [_alike([r.rates.get(name) for r in starts], starts[0]) for name in names]
        rows += [[*describe(each), *rates] for each, *rates in zip(starts, *columns, strict=True)]
    headings = ["", *(f">{key}" for key in keys)] if keys else ["", "DUT"]
    headings += [">start"] if is_repeated else []
    print()
    print_table([*headings, *(f">{title}" for title in names.values())], rows)


def _alike(rates: list[Rate | None], result: Result) -> list[str]:
    """Gives the starts of one test the same unit and decimals: those of the least certain start."""
    known = [(rate.pps, rate.uncertainty) for rate in rates if rate and rate.pps]
    divisor, prefix = scale_for(pps for pps, _ in known)
    own = (_in_scale(pps, divisor, uncertainty) for pps, uncertainty in known)
    decimals = min((len(text.partition(".")[2]) for text in own), default=0)
    # The lowest rate still keeps two digits.
    decimals = max([decimals, *(1 - math.floor(math.log10(pps / divisor)) for pps, _ in known)])

    def text(rate: Rate | None) -> str:
        if not rate:
            return "fault"
        if not rate.pps or len(known) == 1:
            return format_rate(rate, rate_unit(result))
        amount = f"{rate.pps / divisor:.{decimals}f} {prefix}{rate_unit(result)}"
        return bound_prefix(rate.limited_by) + amount

    return [text(rate).replace("at least ", ">=") for rate in rates]
