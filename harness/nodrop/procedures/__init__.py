"""Procedures turn trials into a result. Each fills in `session.result`."""

from collections.abc import Callable

from nodrop.procedures.interruption import measure_reconf
from nodrop.procedures.latency import measure_latency, measure_latency_at_pdr
from nodrop.procedures.rates import measure_mrr, measure_one_trial, record_mrr
from nodrop.procedures.rfc2544 import measure_rfc2544
from nodrop.procedures.session import Session
from nodrop.procedures.soak import measure_soak
from nodrop.procedures.throughput import find_ndr_and_pdr


def _measure_ndrpdr(session: Session) -> None:
    measure_mrr(session)
    find_ndr_and_pdr(session)
    record_mrr(session, session.trials("mrr"))  # again, in the light of what the search found
    if session.result.unit == "frames":
        measure_latency_at_pdr(session)


PROCEDURES: dict[str, Callable[[Session], None]] = {
    "ndrpdr": _measure_ndrpdr,
    "mrr": measure_mrr,
    "latency": measure_latency,
    "soak": measure_soak,
    "rfc2544": measure_rfc2544,
    "reconf": measure_reconf,
    "trial": measure_one_trial,
}
