"""Forwarding rates at a fixed load: MRR, and a single trial."""

from dataclasses import asdict
from statistics import median

from nodrop.procedures.limits import limit_of_forwarding_rate
from nodrop.procedures.session import Session
from nodrop_results.run import Mrr, Rate


def measure_mrr(session: Session) -> None:
    settings = session.settings
    count = settings.trials or (5 if settings.quick else 10)
    duration_s = settings.duration_s or (0.2 if settings.quick else 1)
    trials = [session.trial(session.loads.max_pps, duration_s, "mrr") for _ in range(count)]
    samples_pps = [trial.forwarded_pps for trial in trials]
    limit = limit_of_forwarding_rate(session.loads, trials)
    session.result.mrr = Mrr(pps=median(samples_pps), samples_pps=samples_pps, **asdict(limit))


def measure_one_trial(session: Session) -> None:
    settings = session.settings
    assert settings.load
    load_pps = session.loads.to_pps(settings.load)
    duration_s = settings.duration_s or (0.2 if settings.quick else 1)
    trial = session.trial(load_pps, duration_s, "trial", latency=True)
    limit = limit_of_forwarding_rate(session.loads.capped(load_pps, "max_load"), [trial])
    session.result.forwarded = Rate(pps=trial.forwarded_pps, **asdict(limit))
    session.result.latency = trial.latency
