"""Latency at shares of PDR, or at a given load."""

from nodrop.procedures.session import Session
from nodrop.procedures.throughput import search
from nodrop_results.run import Latency
from nodrop_results.wording import format_pps, format_ratio

PERCENTS_OF_PDR = (0, 10, 50, 90)
# "0%" still needs frames to time.
_IDLE_PER_DIRECTION_PPS = 9000
_MAX_IDLE_SHARE = 0.05
_NOTABLE_LOSS = 0.005


def measure_latency(session: Session) -> None:
    if session.settings.load:
        session.result.latency = _time_frames(session, session.loads.to_pps(session.settings.load))
        return
    session.result.pdr = search(session, {"PDR": session.settings.search_goals()[1]})["PDR"]
    measure_latency_at_pdr(session)


def measure_latency_at_pdr(session: Session) -> None:
    pdr_pps = session.result.pdr and session.result.pdr.pps
    if not pdr_pps:
        session.result.warnings.append("Latency was not measured, because there is no PDR.")
        return
    idle_pps = min(_IDLE_PER_DIRECTION_PPS * session.loads.directions, pdr_pps * _MAX_IDLE_SHARE)
    session.result.latency = [
        latency.model_copy(update={"percent_of_pdr": percent})
        for percent in PERCENTS_OF_PDR
        for latency in _time_frames(session, pdr_pps * percent / 100 or idle_pps)
    ]


def _time_frames(session: Session, load_pps: float) -> list[Latency]:
    trial = session.trial(load_pps, session.settings.latency_trial_s, "latency", latency=True)
    if trial.loss_ratio > _NOTABLE_LOSS:
        session.result.warnings.append(
            f"The latency trial at {format_pps(load_pps)} lost {format_ratio(trial.loss_ratio)}; "
            "lost frames have no latency."
        )
    return trial.latency
