"""How numbers are put into words, the same in the terminal and in reports."""

from nodrop_results.run import LimitedBy, Rate, SearchGoal

LIMITS: dict[LimitedBy, str] = {
    "dut": "DUT",
    "tester": "tester",
    "line_rate": "line rate",
    "max_load": "max load",
}


def format_pps(pps: float) -> str:
    if pps >= 1e6:
        return f"{pps / 1e6:.3f} Mpps"
    return f"{pps / 1e3:.4g} kpps" if pps >= 1e3 else f"{pps:.4g} pps"


def format_rate(rate: Rate) -> str:
    if rate.pps is None:
        return "none"
    return ("" if rate.limited_by == "dut" else "at least ") + format_pps(rate.pps)


def format_ratio(ratio: float) -> str:
    """A ratio above zero never reads as 0, nor one below one as 100%."""
    if 0 < ratio < 1e-5:
        return f"{ratio:.2e}"
    return ">99.9%" if 0.999 < ratio < 1 else f"{ratio * 100:.3g}%"


def format_goal(goal: SearchGoal) -> str:
    return (
        f"loss {format_ratio(goal.loss_ratio)}, exceed {format_ratio(goal.exceed_ratio)}, "
        f"trials {goal.final_trial_s:g} s, sum {goal.duration_sum_s:g} s, "
        f"width {format_ratio(goal.width)}"
    )


def is_rfc2544_throughput(goal: SearchGoal) -> bool:
    """RFC 2544 sections 24 and 26.1: no frame lost in any trial, and trials of 60 s."""
    return goal.loss_ratio == 0 and goal.exceed_ratio == 0 and goal.final_trial_s >= 60
