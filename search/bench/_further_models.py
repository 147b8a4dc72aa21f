"""SUTs unlike the eight of nodrop_search.simulated, to show whether a selector is general."""

import math

from nodrop_search.simulated import MODELS

hard = MODELS["hard"]


def noisy_vm(load, duration, capacity, rng):
    """Half of the 1 s trials lose a burst at a third of the capacity."""
    bursts = rng.poisson(duration * math.log(2) * (3 * min(load / capacity, 1)) ** 2)
    return hard(load, duration, capacity * rng.normal(1, 0.02), rng) + 2000 * bursts


def deep_buffer(load, duration, capacity, rng):
    """A buffer of 50 ms hides overload from short trials."""
    return max(0, (load - capacity) * duration - 0.05 * capacity)


def throttling(load, duration, capacity, rng):
    """The clock drops by 12% after five seconds."""
    return hard(load, min(duration, 5), capacity, rng) + hard(
        load, max(duration - 5, 0), 0.88 * capacity, rng
    )


def two_bands(load, duration, capacity, rng):
    """Three trials in ten run 10% slower."""
    return hard(load, duration, capacity * (0.9 if rng.random() < 0.3 else 1), rng)


def wide_knee(load, duration, capacity, rng):
    spread = 0.03 * capacity
    return rng.poisson(duration * spread * math.log1p(math.exp((load - capacity) / spread)))


def rare_bursts(load, duration, capacity, rng):
    """One burst a minute, whatever the load."""
    return hard(load, duration, capacity, rng) + 300 * rng.poisson(duration / 60)


def leak(load, duration, capacity, rng):
    """A steady 0.1% is lost from 60% of the capacity upward."""
    return hard(load, duration, capacity, rng) + (load > 0.6 * capacity) * 0.001 * load * duration


def jitter_5(load, duration, capacity, rng):
    return hard(load, duration, capacity * rng.normal(1, 0.05), rng)


FURTHER_MODELS = {
    model.__name__.replace("_", "-"): model
    for model in (
        noisy_vm,
        deep_buffer,
        throttling,
        two_bands,
        wide_knee,
        rare_bursts,
        leak,
        jitter_5,
    )
}
