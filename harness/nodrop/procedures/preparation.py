"""What comes before any measurement: a probe, a warm-up, and the tester's ceiling."""

import time

from nodrop.errors import LabFault
from nodrop.procedures.ceiling import find_ceiling
from nodrop.procedures.session import LEARNING_PPS, Session
from nodrop_results import Trial
from nodrop_results.wording import format_pps

_PROBE_PPS = 2000
_PROBE_S = 0.05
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


def probe_links(session: Session) -> Trial:
    """Send a few frames until some return in each direction. A switch may need a while for that."""
    topology = session.bed.topology
    deadline = time.monotonic() + (0 if topology.simulated else topology.link_timeout_s)
    while True:
        load_pps = min(_PROBE_PPS, session.loads.max_pps)
        probe = session.trial(load_pps, _PROBE_S, "probe", latency=session.result.unit == "frames")
        # Port counters may have seen a stray frame or two.
        least = 1 + 2 * probe.port_counters_only
        dead = [d.direction for d in probe.directions if d.received < min(least, d.sent)]
        if not dead:
            return probe
        if time.monotonic() >= deadline:
            raise LabFault(f"no frame returned {' or '.join(dead)}: {_explain(probe)}")


def _explain(probe: Trial) -> str:
    if probe.misdelivered:
        return "they came back on the port that sent them, so the cables may be crossed"
    if probe.ledger and probe.ledger.dropped:
        return f"the DUT dropped them ({', '.join(probe.ledger.dropped)})"
    return "check the cables, and that the DUT forwards the profile's addresses"
