"""The durations and repeat counts of the RFC 2544 tests."""

from dataclasses import dataclass, replace

from nodrop.config.settings import Settings


@dataclass(frozen=True)
class Plan:
    settle_s: float
    """After the routing update, and again after the learning frames."""
    drain_s: float | None
    """None adapts it to the DUT's delay."""
    rest_s: float
    trial_s: float
    latency_s: float
    latency_repeats: int
    burst_repeats: int
    burst_width: float
    max_burst_s: float
    overload_s: float
    recovery_repeats: int
    before_reset_s: float
    reset_repeats: int


RFC = Plan(
    settle_s=2,  # section 23
    drain_s=2,
    rest_s=5,
    trial_s=60,  # section 24
    latency_s=120,  # section 26.2
    latency_repeats=20,
    burst_repeats=50,  # section 26.4
    burst_width=0.005,
    max_burst_s=2,
    overload_s=60,  # section 26.5, which leaves the number of repeats open
    recovery_repeats=3,
    before_reset_s=15,  # RFC 6201
    reset_repeats=3,
)
QUICK = Plan(
    settle_s=0,
    drain_s=None,
    rest_s=0,
    trial_s=0.5,
    latency_s=0.5,
    latency_repeats=3,
    burst_repeats=3,
    burst_width=0.01,
    max_burst_s=0.25,
    overload_s=1,
    recovery_repeats=2,
    before_reset_s=0.5,
    reset_repeats=2,
)


def make_plan(settings: Settings) -> Plan:
    plan = QUICK if settings.quick else RFC
    if settings.drain_s is not None:
        plan = replace(plan, drain_s=settings.drain_s)
    if seconds := settings.duration_s:
        plan = replace(plan, trial_s=seconds, latency_s=seconds, overload_s=seconds)
    if count := settings.trials:
        plan = replace(plan, latency_repeats=count, burst_repeats=count)
        plan = replace(plan, recovery_repeats=count, reset_repeats=count)
    return replace(plan, max_burst_s=settings.max_burst_s or plan.max_burst_s)
