"""What comes before any measurement: a probe, a warm-up, each flow, and the tester's ceiling."""

from nodrop.errors import LabFault
from nodrop.procedures.bench import LEARNING_PPS, Bench
from nodrop.procedures.ceiling import find_ceiling
from nodrop.procedures.flows import check_flows
from nodrop.procedures.marks import check_marks
from nodrop.procedures.probe import probe_links
from nodrop.procedures.proof import proving

_MIN_DRAIN_S = 0.1
_WARM_UP_TPS = 5000


def prepare(bench: Bench) -> None:
    given_pps = bench.loads.given_pps
    top_pps = given_pps.get("load", bench.loads.max_pps)
    load_pps = warm_up(bench, top_pps)
    check_flows(bench, top_pps)
    if "load" not in given_pps:
        bench.loads = find_ceiling(bench, load_pps)
        least_pps = {
            "--min-load": given_pps.get("min_load", 0),
            "the profile's fixed rates": bench.loads.workload.fixed_pps,
        }
        for what, pps in least_pps.items():
            if pps > bench.loads.max_pps:
                ceiling = bench.loads.format(bench.loads.max_pps)
                raise LabFault(f"the tester's ceiling of {ceiling} is below {what}")
        bench.result.min_load_pps = bench.loads.min_pps
        bench.result.max_load_pps = bench.loads.max_pps


def warm_up(bench: Bench, top_pps: float) -> float:
    """Probes the links, and warms the DUT up. Returns the load, which is at most `top_pps`."""
    with proving(bench):
        probe = probe_links(bench)
        if bench.settings.drain_s is None:
            # Most DUTs hold a frame for microseconds, so a drain of seconds would be wasted.
            delays_s = [latency.percentiles_us.get("50", 0) / 1e6 for latency in probe.latency]
            bench.drain_s = _MIN_DRAIN_S + 2 * max(delays_s, default=0)

        # Learning and page faults happen here, and count against nothing.
        load_pps = min(LEARNING_PPS if bench.result.unit == "frames" else _WARM_UP_TPS, top_pps)
        learning_s = bench.learning_frames / load_pps
        bench.trial(load_pps, max(0.3 if bench.settings.quick else 1, learning_s), "warm-up")
        check_marks(bench)
    return load_pps
