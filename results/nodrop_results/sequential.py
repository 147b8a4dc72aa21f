"""Bounds on a mean that may be looked at after every sample.

Student's interval holds only for a number of samples that was fixed beforehand. Whoever stops as
soon as it excludes a value is wrong several times as often as it says. These bounds exclude a mean
once the Bayes factor against it has passed 1 / `miss_chance`. For the true mean that factor is a
martingale, whatever the variance, so by Ville's inequality it ever gets there with at most that
chance.
"""

import math
import statistics
from collections.abc import Sequence

MIN_SAMPLES = 4
# Of the prior on the effect, in units of the noise. It sets where the bounds are tightest, here at
# about ten samples, and has no bearing on whether they hold.
_EFFECT_VARIANCE = 2.0


def margin(values: Sequence[float], miss_chance: float) -> float:
    """How far the true mean may be from that of the values, on one side. It may be infinite."""
    count = len(values)
    if count < MIN_SAMPLES:
        return math.inf
    shrink = 1 + count * _EFFECT_VARIANCE
    # A prior on one side only gives twice the factor of one on both, to within 1% at a bound.
    needed = (math.sqrt(shrink) / (2 * miss_chance)) ** (2 / count)
    if needed >= shrink:
        return math.inf
    t_squared = (count - 1) * (needed - 1) / (1 - needed / shrink)
    return math.sqrt(t_squared * statistics.variance(values) / count)
