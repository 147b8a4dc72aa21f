"""How many frames a trial loses, given the mean: geometric, as in FD.io CSIT's PLRsearch.

The draft says Poisson. The geometric variance is so much wider that real SUTs stay inside it.
"""

import math

import numpy as np

from nodrop_search.fitting import Array, softplus

# How often the checks below may reject a model that is right, each.
_FALSE_ALARM = 0.002
_FALSE_ALARM_DEVIATIONS = 2.9


def ln_likelihood(lost: Array, ln_mean: Array, burst_frames: float) -> Array:
    """Summed over the last axis. With larger bursts the same mean is lost in fewer trials.

    A trial is lossless with probability burst / (mean + burst), and otherwise loses a geometric
    count whose mean is mean + burst. A burst of 1 gives the plain geometric distribution.
    """
    ln_odds = softplus(math.log(burst_frames) - ln_mean)
    ln_size = ln_mean + ln_odds
    if burst_frames == 1:
        return np.asarray(-(lost * ln_odds + ln_size).sum(axis=-1))
    lossy = (lost - 1) * np.log1p(-np.exp(-ln_size)) - ln_odds - ln_size
    return np.asarray(np.where(lost > 0, lossy, math.log(burst_frames) - ln_size).sum(axis=-1))


def chance_of_at_least(lost: Array, ln_mean: Array) -> Array:
    return np.asarray(np.exp(-lost * softplus(-ln_mean)))


def explains(lost: Array, ln_mean: Array) -> bool:
    """Whether no trial lost far too much or too little, and not too many lost nothing."""
    too_much = chance_of_at_least(lost, ln_mean)
    too_little = 1 - chance_of_at_least(lost + 1, ln_mean)
    if np.any(np.minimum(too_much, too_little) * len(lost) < _FALSE_ALARM):
        return False
    lossless = np.exp(-softplus(ln_mean))
    excess = np.sum(lost == 0) - lossless.sum() - 0.5
    return bool(excess <= _FALSE_ALARM_DEVIATIONS * np.sqrt(np.sum(lossless * (1 - lossless))))
