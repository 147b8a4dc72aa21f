"""What comes before any measurement: a probe, a warm-up, each flow, and the tester's ceiling."""

from nodrop.errors import LabFault
from nodrop.procedures.ceiling import find_ceiling
from nodrop.procedures.flows import check_flows
from nodrop.procedures.probe import probe_links
from nodrop.procedures.session import LEARNING_PPS, Session
from nodrop_results.wording import format_pps

_MIN_DRAIN_S = 0.1
_WARM_UP_TPS = 5000


def prepare(session: Session) -> None:
    probe = probe_links(session)
    if session.settings.drain_s is None:
        # Most DUTs hold a frame for microseconds, and need not be waited for for seconds.
        delays_s = [latency.percentiles_us.get("50", 0) / 1e6 for latency in probe.latency]
        session.drain_s = _MIN_DRAIN_S + 2 * max(delays_s, default=0)

    # Learning and page faults happen here, and count against nothing.
    given = session.settings.load
    top_pps = session.loads.to_pps(given) if given else session.loads.max_pps
    load_pps = min(LEARNING_PPS if session.result.unit == "frames" else _WARM_UP_TPS, top_pps)
    learning_s = session.learning_frames / load_pps
    session.trial(load_pps, max(0.3 if session.settings.quick else 1, learning_s), "warm-up")
    check_flows(session, top_pps)

    if not given:
        session.loads = find_ceiling(session, load_pps)
        if (session.loads.given_min_pps or 0) > session.loads.max_pps:
            raise LabFault(
                f"the tester's ceiling of {format_pps(session.loads.max_pps)} is below --min-load"
            )
        session.result.min_load_pps = session.loads.min_pps
        session.result.max_load_pps = session.loads.max_pps
    session.result.line_rate_pps = session.loads.line_rate_pps
    session.result.line_rate_nominal = session.loads.line_rate_nominal
