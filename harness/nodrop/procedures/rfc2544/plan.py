"""The durations and repeat counts of the RFC 2544 tests. The defaults are the RFC's."""

from dataclasses import dataclass

from nodrop.config.profile import Profile
from nodrop.config.sizes import default_size

TESTS = ("throughput", "latency", "loss", "back-to-back", "recovery", "reset")
MAX_BURST_S = 30  # RFC 9004
_SIZES = (64, 128, 256, 512, 1024, 1280, 1518)  # section 9.1


def standard_sizes(profile: Profile) -> list[int]:
    """Returns RFC 2544's sizes, with the smallest raised to what the profile's headers need."""
    return list(dict.fromkeys(max(size, default_size(profile)) for size in _SIZES))


@dataclass(frozen=True)
class Plan:
    tests: tuple[str, ...] = TESTS
    settle_s: float = 2  # section 23
    """The wait after the routing update, and again after the learning frames."""
    drain_s: float | None = 2
    """None adapts it to the DUT's delay."""
    rest_s: float = 5
    trial_s: float = 60  # section 24
    latency_s: float = 120  # section 26.2
    latency_repeats: int = 20
    burst_repeats: int = 50  # section 26.4
    burst_width: float = 0.005
    burst_retries: int = 0
    max_burst_s: float = 2
    bursts_may_grow: bool = True
    overload_s: float = 60  # section 26.5, which leaves the number of repeats open
    recovery_repeats: int = 3
    before_reset_s: float = 15  # RFC 6201
    reset_repeats: int = 3


RFC = Plan()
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
