"""Forwarding rates at a fixed load: MRR, and a single trial."""

from dataclasses import asdict
from statistics import median

from nodrop.procedures.backlog import leave_out_backlog
from nodrop.procedures.ceiling import raise_ceiling
from nodrop.procedures.drift import flat_out_trial
from nodrop.procedures.hops import record_hops
from nodrop.procedures.limits import limit_of_forwarding_rate
from nodrop.procedures.session import Session
from nodrop_results import Result, Trial
from nodrop_results.run import Mrr, Rate


def measure_mrr(session: Session) -> None:
    record_mrr(session, [mrr_trial(session) for _ in range(session.settings.mrr_trials)])


def mrr_trial(session: Session) -> Trial:
    return flat_out_trial(session, "mrr")


def record_mrr(session: Session, trials: list[Trial]) -> None:
    result = session.result
    _record_work(result, trials)
    session.loads = raise_ceiling(session.loads, trials)
    result.max_load_pps = session.loads.max_pps
    samples_pps = [trial.forwarded_pps for trial in trials]
    searched = any(rate and rate.limited_by == "dut" for rate in (result.ndr, result.pdr))
    limit = limit_of_forwarding_rate(session.loads, trials, dut_limited_search=searched)
    result.mrr = Mrr(pps=median(samples_pps), samples_pps=samples_pps, **asdict(limit))
    leave_out_backlog(session, result.mrr, trials)


def measure_one_trial(session: Session) -> None:
    settings = session.settings
    assert settings.load
    load_pps = session.loads.to_pps(settings.load)
    trial = session.trial(
        load_pps, settings.trial_s, "trial", latency=session.result.unit == "frames"
    )
    _record_work(session.result, [trial])
    limit = limit_of_forwarding_rate(session.loads.capped(load_pps, "max_load"), [trial])
    session.result.forwarded = Rate(pps=trial.forwarded_pps, **asdict(limit))
    leave_out_backlog(session, session.result.forwarded, [trial])
    session.result.latency = trial.latency


def _record_work(result: Result, trials: list[Trial]) -> None:
    if cycles := [trial.cycles_per_frame for trial in trials if trial.cycles_per_frame]:
        result.cycles_per_frame = median(cycles)
    if shares := [trial.busy_share for trial in trials if trial.busy_share is not None]:
        result.busy_share = median(shares)
    if result.chains:
        record_hops(result.chains, trials)
