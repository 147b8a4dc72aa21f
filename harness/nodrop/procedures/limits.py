"""Says what limited a number, and gives the evidence in one sentence."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

from nodrop.procedures.loads import Loads
from nodrop_results import Trial
from nodrop_results.run import LimitedBy, Throughput
from nodrop_results.wording import format_pps, format_ratio
from nodrop_search import Goal, TrialResult, Verdict, classify

# Below these loss ratios the DUT was not saturated. At the tester's ceiling the figure is higher,
# because there a DUT with capacity to spare loses that much to the machine's stalls.
_SATURATED_LOSS = 0.001
_SATURATED_LOSS_AT_CEILING = 0.02
# Once a search has seen the DUT lose frames at a lower load, this much is no accident.
_SATURATED_LOSS_ABOVE_NDR = 0.005
_NOTABLE_SHORTFALL = 0.001

NO_THROUGHPUT = "no load passed, so there is no throughput to hold"


@dataclass(frozen=True)
class Blame:
    limited_by: LimitedBy
    evidence: str


def missed(trial: Trial) -> int:
    """Frames that the DUT forwarded, and that were lost on the way into the tester."""
    return trial.ledger.missed_by_tester + trial.ledger.corrupt if trial.ledger else 0


def lost_by_dut(trial: Trial) -> int:
    """Returns the loss, less the tester's own part if that may be half of it or more."""
    own = min(trial.lost, missed(trial) + trial.lost_in_catch_up)
    return trial.lost - own if 2 * own >= trial.lost else trial.lost


def saturates(trial: Trial) -> bool:
    """Whether the DUT lost so much that what it forwarded is its speed."""
    fell_short = trial.unsent > _NOTABLE_SHORTFALL * trial.sent
    least = _SATURATED_LOSS_AT_CEILING if fell_short else _SATURATED_LOSS
    return trial.lost - missed(trial) > max(least * trial.judged, missed(trial))


def _where_lost(trials: list[Trial]) -> str:
    places: Counter[str] = Counter()
    for ledger in (trial.ledger for trial in trials if trial.ledger):
        places["at its full receive ring"] += ledger.refused
        places["with no counter to say where"] += ledger.unexplained
        places.update({f"by its own counter {cause}": n for cause, n in ledger.dropped.items()})
    place, frames = max(places.items(), key=lambda item: item[1], default=("", 0))
    return place if frames == places.total() else f"mostly {place}"


def _offered_pps(trials: list[Trial]) -> float:
    return median(trial.sent_pps for trial in trials)


def blame_dut(loads: Loads, trials: list[Trial]) -> Blame:
    """Quotes one trial, since a load and a loss from different trials would not fit together."""
    typical_pps = median(trial.forwarded_pps for trial in trials)
    lossy = (trial for trial in trials if trial.lost)
    trial = min(lossy, key=lambda trial: abs(trial.forwarded_pps - typical_pps))
    offered, lost = loads.format(trial.sent_pps), format_ratio(trial.loss_ratio)
    return Blame("dut", f"Offered {offered}, the DUT lost {lost}, {_where_lost(trials)}.")


def blame_testers_loss(loads: Loads, trials: list[Trial]) -> Blame:
    missed_frames = sum(map(missed, trials))
    caught_up = sum(trial.lost_in_catch_up for trial in trials)
    lost = sum(trial.lost for trial in trials)
    corrupt = sum(trial.ledger.corrupt for trial in trials if trial.ledger)
    of_lost = f"of the {lost} lost {loads.unit}"
    if 2 * corrupt > missed_frames + caught_up:
        cause = f"{corrupt} {of_lost} arrived corrupt: check the cables"
    elif 2 * missed_frames >= min(lost, caught_up + missed_frames):
        cause = f"the tester's receive side missed {missed_frames} {of_lost}"
    else:
        cause = (
            f"{caught_up} {of_lost} were sent while the tester caught up after a stall, so the "
            "loss may be its own"
        )
    at = "At" if len(trials) == 1 else f"Over {len(trials)} trials at about"
    return Blame("tester", f"{at} {loads.format(_offered_pps(trials))}, {cause}.")


def blame_dut_in_sum(loads: Loads, trials: list[Trial]) -> Blame:
    """A soak's losses are so rare that only their sum over the trials means anything."""
    sent_pps, offered = sorted(t.sent_pps for t in trials), loads.format(_offered_pps(trials))
    if sent_pps[0] < sent_pps[-1] * (1 - _NOTABLE_SHORTFALL):
        low, high = loads.format(sent_pps[0]), loads.format(sent_pps[-1])
        offered = f"{low} to {high} in {len(trials)} trials together"
    lost = format_ratio(sum(t.lost for t in trials) / sum(t.judged for t in trials))
    return Blame("dut", f"Offered {offered}, the DUT lost {lost}, {_where_lost(trials)}.")


def blame_most(
    loads: Loads,
    lossy: list[Trial],
    allowed_ratio: float,
    of_dut: Callable[[Loads, list[Trial]], Blame] = blame_dut,
) -> Blame:
    """Blames the DUT if most of these trials would have lost too much without the tester's part."""
    theirs = [trial for trial in lossy if lost_by_dut(trial) > allowed_ratio * trial.judged]
    if 2 * len(theirs) > len(lossy):
        return of_dut(loads, theirs)
    return blame_testers_loss(loads, [trial for trial in lossy if trial not in theirs])


def limit_of_upper_bound(loads: Loads, goal: Goal, trials: list[Trial]) -> Blame:
    """Whose loss made a load fail: would it still fail without the tester's?"""
    without = [(t.duration_s, TrialResult(t.judged, lost_by_dut(t))) for t in trials]
    bad = [trial for trial in trials if trial.loss_ratio > goal.loss_ratio] or trials
    if classify(goal, without) is Verdict.upper:
        return blame_dut(loads, [t for t in bad if lost_by_dut(t) > goal.loss_ratio * t.judged])
    # The search stops as soon as a load fails, so a single excused trial would leave it undecided.
    return blame_most(loads, bad, goal.loss_ratio)


def limit_of_load(loads: Loads, offered_pps: float, loss_ratio: float) -> Blame:
    """The highest load did not saturate the DUT: what set that load?"""
    offered = loads.format(offered_pps)
    did = f"The DUT lost only {format_ratio(loss_ratio)}" if loss_ratio else "The DUT kept up"
    at = f"{did} {'at' if loss_ratio else 'with'}"
    if loads.limit == "tester":
        return Blame("tester", f"{did}, and the tester offered only {offered} when asked for more.")
    if offered_pps < loads.max_pps * (1 - _NOTABLE_SHORTFALL):
        asked = loads.format(loads.max_pps)
        return Blame("tester", f"{did}, but the tester offered {offered} of {asked}.")
    if loads.limit == "line_rate":
        return Blame("line_rate", f"{at} the {loads.line_rate_name} of {offered}.")
    why = "the highest load allowed"
    if "load" in loads.given_pps:
        why = "the load that was asked for. It may forward more"
    elif not any(stream.weight for stream in loads.workload.streams):
        why = "which is all that the profile's fixed rates send. It may forward more"
    return Blame("max_load", f"{at} {offered}, {why}.")


def limit_of_forwarding_rate(
    loads: Loads, trials: list[Trial], *, dut_limited_search: bool = False
) -> Blame:
    """Says what limited trials at the highest load."""
    missed_ratio = median(missed(trial) / (trial.judged or 1) for trial in trials)
    dut_ratio = median((trial.lost - missed(trial)) / (trial.judged or 1) for trial in trials)
    unsaturated = limit_of_load(loads, _offered_pps(trials), dut_ratio)
    saturated = _SATURATED_LOSS
    if unsaturated.limited_by == "tester":
        saturated = _SATURATED_LOSS_ABOVE_NDR if dut_limited_search else _SATURATED_LOSS_AT_CEILING
    # What the tester missed was forwarded: the rate is too low by that much.
    if missed_ratio > (_SATURATED_LOSS_AT_CEILING if dut_ratio > saturated else dut_ratio):
        return blame_testers_loss(
            loads, [t.model_copy(update={"lost_in_catch_up": 0}) for t in trials]
        )
    return blame_dut(loads, trials) if dut_ratio > saturated else unsaturated


def at_throughput(throughput: Throughput) -> dict[str, Any]:
    """What limits a figure that is measured while the throughput is held."""
    assert throughput.pps
    held = f"Measured at {format_pps(throughput.pps)}"
    if throughput.limited_by not in ("dut", "line_rate"):
        held += ", which may be below the DUT's throughput"
    return {"load_pps": throughput.pps, "limited_by": throughput.limited_by, "evidence": f"{held}."}
