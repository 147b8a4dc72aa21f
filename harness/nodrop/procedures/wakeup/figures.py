"""Turns cyclictest's counts into measurements, each with what limited it."""

from nodrop.procedures.wakeup.cyclictest import HISTOGRAM_US, Wakeups
from nodrop_results.run import Measurement
from nodrop_results.wording import counted, joined

_PERCENTILES = (50, 99, 99.9)
_COARSEST_RESOLUTION = 0.2
_NOTABLE_THEFT = 0.005


def measurements(
    wakeups: Wakeups, subject: str, interval_us: int, *, emulated: bool
) -> list[Measurement]:
    """Where the instrument was the limit, the machine itself may do better."""
    # The 99.9th percentile of a few hundred wake-ups would only be their maximum.
    supported = [p for p in _PERCENTILES if round(wakeups.counts.total() * (100 - p), 6) >= 100]
    figures_us: dict[str, float] = {f"p{p}": wakeups.percentile_us(p) for p in supported}
    figures_us |= {"max": max(wakeups.counts), "mean": wakeups.mean_us}
    found = []
    for name, value_us in figures_us.items():
        is_bound = name.startswith("p") and value_us >= HISTOGRAM_US
        bound = f"It is beyond the histogram's {HISTOGRAM_US // 1000} ms: this is a maximum."
        found.append(
            Measurement(
                name=f"wakeup {name}",
                subject=subject,
                value=value_us,
                unit="us",
                limited_by="tester" if emulated or is_bound else "dut",
                evidence=bound if is_bound else "",
                resolution=1 / max(value_us, 1 / _COARSEST_RESOLUTION) if name != "mean" else 0,
            )
        )
    # The evidence is the same for all the figures, so only the first carries it.
    found[0].evidence = joined(" ", found[0].evidence, _evidence(wakeups, interval_us, emulated))
    return found


def _evidence(wakeups: Wakeups, interval_us: int, emulated: bool) -> str:
    # After a stall cyclictest skips the periods that are over, so a long stall is only one sample.
    skipped = sum(us // interval_us * count for us, count in wakeups.counts.items())
    stolen = f", and a hypervisor took {wakeups.stolen_share:.1%} of it"
    return joined(
        " ",
        "QEMU's emulation was the limit." if emulated else "The machine was the limit.",
        f"Of {wakeups.counts.total():,} wake-ups, the latest was on CPU {wakeups.worst_cpu}.",
        f"Stalls covered {counted(skipped, 'further period')}, with no sample." if skipped else "",
        f"The CPU was busy {wakeups.busy_share:.0%} of the time"
        f"{stolen if wakeups.stolen_share >= _NOTABLE_THEFT else ''}.",
    )
