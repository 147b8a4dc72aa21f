"""How numbers are put into words, the same in the terminal and in reports."""

import math
from collections.abc import Iterable

from nodrop_results.run import (
    BackToBack,
    Chains,
    HeldSessions,
    Latency,
    Ledger,
    LimitedBy,
    Rate,
    Result,
    SearchGoal,
    Timing,
    layer1_bps,
)

LIMITS: dict[LimitedBy, str] = {
    "dut": "DUT",
    "tester": "tester",
    "line_rate": "line rate",
    "max_load": "max load",
}
FIGURES = {
    "latency": "Latency",
    "back_to_back": "Back-to-back",
    "recovery": "Recovery",
    "reset": "Reset",
    "blocked": "Blocked",
}
UNSTEADY = "The DUT's speed was not steady"
"""How a result's first warning begins, where its drift is well over its search's width."""
MOST_SIZES = 6
"""A mix of more is not spelt out. A range of sizes, or a capture, may have thousands."""
_RATES = {"ndr": "NDR", "pdr": "PDR", "mrr": "MRR", "soak": "Soak", "forwarded": "Forwarded"}


def rate_name(result: Result, field: str) -> str:
    return "Throughput" if result.test == "rfc2544" else _RATES[field]


def rate_unit(result: Result) -> str:
    return "pps" if result.unit == "frames" else "tps"


def describe_leaving(pps: float, size: float, growth_bytes: int) -> str:
    """The bandwidth of frames whose size the DUT changes, on their way out."""
    leaving = size + growth_bytes
    return f"{format_bps(layer1_bps(pps, leaving))} leave the DUT, at {round(leaving, 2):g} B"


def frame_size_of(result: Result, rate: Rate) -> float | None:
    """For its bandwidth. A DUT that favours some streams forwards another mix than was offered."""
    size = rate.mean_frame_size or result.mean_frame_size_at(rate.pps)
    return size if result.unit == "frames" else None


def line_rate_name(result: Result) -> str:
    return "nominal line rate" if result.line_rate_nominal else "line rate"


def counted(count: int, noun: str) -> str:
    """Such as "1 start" or "2 starts"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def in_one_line(fault: str) -> str:
    """A fault's first line, with the end of the log that follows it."""
    first, *log = (line.strip() for line in fault.split("\n"))
    return f"{first} ({joined(' / ', *log[-3:])})" if any(log) else first


def joined(separator: str, *parts: str) -> str:
    """Empty parts are left out."""
    return separator.join(filter(None, parts))


def listed(names: Iterable[str], plural: str) -> str:
    """Each name once, or only their number if there are many."""
    distinct = list(dict.fromkeys(filter(None, names)))
    return ", ".join(distinct) if len(distinct) <= 3 else f"{len(distinct):,} {plural}"


def bound_prefix(limited_by: str) -> str:
    """What goes before a rate. Unless the DUT was the limit, the DUT may be faster."""
    return "" if limited_by == "dut" else "at least "


def format_supported(value: float, uncertainty: float) -> str:
    """Rounds away the digits that this relative uncertainty makes meaningless, but keeps two."""
    magnitude = math.floor(math.log10(value))
    last = min(math.floor(math.log10(value * max(uncertainty, 1e-3))), magnitude - 1)
    return f"{round(value, -last):.{max(0, -last)}f}"


def scale_for(rates: Iterable[float | None]) -> tuple[float, str]:
    """The divisor and prefix that suit the highest rate, unless the lowest would fall below 0.1."""
    known = [rate for rate in rates if rate] or [0]
    prefixes = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
    fitting = (each for each in prefixes if each[0] <= min(max(known), 10 * min(known)))
    return next(fitting, (1, ""))


def format_pps(pps: float, uncertainty: float | None = None, unit: str = "pps") -> str:
    if pps and uncertainty:
        size, prefix = (1e6, "M") if pps >= 1e6 else (1e3, "k") if pps >= 1e3 else (1, "")
        return f"{format_supported(pps / size, uncertainty)} {prefix}{unit}"
    if pps >= 1e6:
        return f"{pps / 1e6:.3f} M{unit}"
    return f"{pps / 1e3:.4g} k{unit}" if pps >= 1e3 else f"{pps:.4g} {unit}"


def format_bounds(lower_pps: float | None, upper_pps: float | None) -> str:
    """As short as can be, for a line of progress: such as "2.874-2.932M" or "950-?k"."""
    divisor, prefix = scale_for((lower_pps, upper_pps))
    ends = (f"{pps / divisor:.4g}" if pps else "?" for pps in (lower_pps, upper_pps))
    return "-".join(ends) + prefix


def format_rate(rate: Rate, unit: str = "pps") -> str:
    if rate.pps is None:
        return "none"
    return bound_prefix(rate.limited_by) + format_pps(rate.pps, rate.uncertainty, unit)


def format_ratio(ratio: float) -> str:
    """A ratio above zero never reads as 0, nor one below one as 100%."""
    if 0 < ratio < 1e-5:
        return f"{ratio:.2e}"
    return ">99.9%" if 0.999 < ratio < 1 else f"{ratio * 100:.3g}%"


def format_time(seconds: float, digits: int = 3) -> str:
    units = (("h", 3600, 7200), ("min", 60, 120), ("s", 1, 1), ("ms", 1e-3, 1e-3), ("us", 1e-6, 0))
    unit, size = next((unit, size) for unit, size, least in units if abs(seconds) >= least)
    return f"{float(f'{seconds / size:.{digits}g}'):g} {unit}" if seconds else "0 s"


def format_load(latency: Latency) -> str:
    if latency.percent_of_pdr is None:
        return format_pps(latency.load_pps)
    return f"{latency.percent_of_pdr:g}% of PDR"


def format_mix(mix: dict[int, int]) -> str:
    return " + ".join(f"{count} x {size} B" for size, count in sorted(mix.items()))


def format_us(time_us: float) -> str:
    return format_time(time_us / 1e6, digits=4).replace("us", "µs")


def shorten(text: str) -> str:
    return text.replace("at least ", "≥").replace("at most ", "≤")


def format_bps(bps: float) -> str:
    size, prefix = scale_for([float(f"{bps:.4g}")])  # 999,990 is 1 Mb/s, and not 1000 kb/s
    return f"{bps / size:.4g} {prefix}b/s"


def format_change(relative: float) -> str:
    return f"{relative:+.1%}" if abs(relative) >= 0.0005 else "0.0%"


def format_goal(goal: SearchGoal) -> str:
    loss = joined(" of ", format_ratio(goal.loss_ratio), " and ".join(goal.streams))
    return (
        f"loss {loss}, exceed {format_ratio(goal.exceed_ratio)}, "
        f"trials {goal.final_trial_s:g} s, sum {goal.duration_sum_s:g} s, "
        f"width {format_ratio(goal.width)}"
    )


def is_rfc2544_throughput(goal: SearchGoal) -> bool:
    """RFC 2544 sections 24 and 26.1: no frame lost in any trial, and trials of 60 s."""
    if goal.streams:
        return False
    return goal.loss_ratio == 0 and goal.exceed_ratio == 0 and goal.final_trial_s >= 60


def describe_figure(figure: Timing | BackToBack) -> str:
    if figure.reason:
        return f"not measured: {figure.reason}."
    if isinstance(figure, BackToBack):
        frames = figure.samples_frames
        return (
            f"{bound_prefix(figure.limited_by)}{figure.mean_frames:,.0f} frames, the "
            f"mean of {len(frames)} ({min(frames):,} to {max(frames):,}); corrected buffer time "
            f"{format_time(figure.corrected_buffer_s or 0)}. {figure.evidence}"
        )
    mean_s, samples_s = figure.mean_s or 0, figure.samples_s
    spread = f"{format_time(min(samples_s))} to {format_time(max(samples_s))}"
    text = f"{format_time(mean_s)}, the mean of {len(samples_s)} ({spread})"
    text += f", after {figure.action}" if figure.action else ""
    text += f". {figure.evidence} Method: {figure.method}"
    if figure.resolution_s is not None:
        text += f"; resolution {format_time(figure.resolution_s, digits=2)}"
        if mean_s <= figure.resolution_s:
            text += ", and the figure is within that"
    return f"{text}."


def describe_chains(chains: Chains) -> str:
    joint = "in a pipeline" if chains.pipeline else "through the switch"
    busy = "" if chains.switch_busy_share is None else f", busy {chains.switch_busy_share:.0%}"
    text = (
        f"{chains.chains} x {chains.functions} of {chains.function}, each run as "
        f"{'an' if chains.runs_as[0] == 'e' else 'a'} {chains.runs_as}, on {chains.link} {joint}. "
    )
    if cpus := ", ".join(map(str, chains.switch_cpus)):
        text += f"The switch ({chains.switch}) had CPU {cpus}{busy}."
    else:
        text += f"The switch was {chains.switch}."
    if chains.hop_sum_pps is not None:
        text += (
            f" Summed over the hops, the functions sent {format_pps(chains.hop_sum_pps)}: "
            "that is not a rate that the tester saw."
        )
    return text


def ledger_entries(ledger: Ledger) -> dict[str, int]:
    """Where the frames went that were not received. An entry of none is left out."""
    entries = {
        "refused by the DUT's full ring": ledger.refused,
        **{f"dropped ({cause})": frames for cause, frames in ledger.dropped.items()},
        "missed by the tester": ledger.missed_by_tester,
        "corrupt on arrival": ledger.corrupt,
        "unexplained": ledger.unexplained,
        "dropped as they were meant to be": ledger.meant_to_drop,
        "leaked": ledger.leaked,
    }
    return {cause: frames for cause, frames in entries.items() if frames}


def describe_sessions(sessions: HeldSessions) -> str:
    if sessions.method == "reset":
        return "cleared before each trial, and counted to be none."
    ramp_ups = counted(sessions.ramp_ups, "ramp-up")
    return f"{sessions.count:,} by the DUT's own count, opened by {ramp_ups}."
