"""What a series does when nothing changes: scatter, outliers and bands.

Everything here works on logarithms, so a difference is a relative change.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Logs: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# Searches give values on a grid, so equal values do not prove that there is no noise.
MIN_DEVIATION = 0.002
FAR_DEVIATIONS = 4.0
MAX_OUTLIER_SHARE = 0.25
MIN_BAND_SHARE = 0.12
MIN_BAND_POINTS = 4
MIN_BAND_GAP_DEVIATIONS = 5.0
_MAD_TO_DEVIATION = 1.4826


def median(logs: Logs) -> float:
    # np.median takes five times as long on arrays this short, and is most of a trend's time.
    ordered = np.sort(logs)
    return float(ordered[len(logs) // 2] + ordered[(len(logs) - 1) // 2]) / 2


def deviation(residuals: Logs) -> float:
    """A standard deviation that outliers do not move, and that errs high on few points."""
    estimate = _MAD_TO_DEVIATION * median(np.abs(residuals)) * (1 + 4 / len(residuals))
    return max(estimate, MIN_DEVIATION)


@dataclass(frozen=True)
class Scatter:
    centre: float
    far: Mask
    core: Logs
    """The points without the outliers. Far points that are common are no outliers, and stay."""
    deviation: float

    @classmethod
    def of(cls, logs: Logs, min_deviation: float = 0.0) -> "Scatter":
        centre = median(logs)
        residuals = logs - centre
        spread = max(deviation(residuals), min_deviation)
        far = np.abs(residuals) > FAR_DEVIATIONS * spread
        rare = np.count_nonzero(far) <= MAX_OUTLIER_SHARE * len(logs)
        return cls(centre, far, logs[~far] if rare else logs, spread)


def without_spikes(logs: Logs) -> Logs:
    """The series with each excursion of one or two points replaced by its surroundings."""
    if len(logs) < 5:
        return logs
    medians = np.sort(np.lib.stride_tricks.sliding_window_view(logs, 5))[:, 2]
    local = medians[np.clip(np.arange(len(logs)) - 2, 0, len(medians) - 1)]
    spread = deviation(np.diff(logs) / np.sqrt(2))
    return np.where(np.abs(logs - local) > FAR_DEVIATIONS * spread, local, logs)


@dataclass(frozen=True)
class Bands:
    low: float
    high: float

    def nearest(self, logs: Logs) -> Logs:
        return np.where(logs > (self.low + self.high) / 2, self.high, self.low)

    def fold(self, logs: Logs) -> Logs:
        """Each point's distance from the nearer band."""
        return logs - self.nearest(logs)


def find_bands(logs: Logs) -> Bands | None:
    """Two levels that the series keeps switching between, if there are such."""
    trim = len(logs) // 12  # so that outliers do not pass for a band
    ordered = np.sort(logs)[trim : len(logs) - trim]
    count = len(ordered)
    if count < 3 * MIN_BAND_POINTS:
        return None
    # Otsu's threshold: the cut that leaves the least variance within the two groups.
    cut = int(np.argmax(split_scores(ordered))) + 1
    bands = Bands(median(ordered[:cut]), median(ordered[cut:]))
    spread = deviation(bands.fold(logs))
    if bands.high - bands.low < MIN_BAND_GAP_DEVIATIONS * spread:
        return None
    high = logs > (bands.low + bands.high) / 2
    fewer = min(int(np.count_nonzero(high)), int(np.count_nonzero(~high)))
    switches = np.count_nonzero(high[1:] != high[:-1])
    # A step also makes two groups, but it switches once. Chance would switch about `fewer` times.
    common = fewer >= max(MIN_BAND_POINTS, MIN_BAND_SHARE * len(logs))
    return bands if common and switches >= max(5, fewer / 3) else None


def split_scores(logs: Logs) -> Logs:
    """For a split before each of the points 1 to n - 1, the sum of squares that it explains."""
    count = len(logs)
    sizes = np.arange(1, count)
    sums = np.cumsum(logs - logs.mean())[:-1]
    scores: Logs = sums**2 * count / (sizes * (count - sizes))
    return scores
