"""Finds the most that the tester can offer."""

from nodrop.procedures.session import Session

SHORTFALL_TOLERANCE = 0.05

_CEILING_TRIAL_S = 0.1
_CEILING_TRIES = 3
# A tester that stretches its trials, as TRex does, is never asked for much more than it can do.
_CEILING_GROWTH = 4


def find_ceiling_pps(session: Session, load_pps: float) -> float:
    """The most that the tester offers, or the maximum load if it can offer that."""
    max_pps = session.loads.max_pps
    best_pps = 0.0
    while True:
        load_pps = min(load_pps * _CEILING_GROWTH, max_pps)
        # One short trial may be a stall of the machine.
        for _ in range(_CEILING_TRIES):
            trial = session.trial(load_pps, _CEILING_TRIAL_S, "ceiling")
            best_pps = max(best_pps, trial.offered_pps or 0)
            if best_pps >= load_pps * (1 - SHORTFALL_TOLERANCE):
                break
        else:
            return best_pps
        if load_pps == max_pps:
            return max_pps
