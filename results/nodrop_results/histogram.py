"""Reading the latency histograms that runs hold."""

from collections.abc import Sequence

import numpy as np
from hdrh.histogram import HdrHistogram

from nodrop_results.run import Latency


def read_buckets(latency: Latency) -> list[tuple[float, int]]:
    """Each bucket's upper end in microseconds, and its count. Empty without a sound histogram."""
    if not latency.hdrh_ns:
        return []
    try:
        histogram = HdrHistogram.decode(latency.hdrh_ns)
    except Exception:  # hdrh raises its own kinds, zlib's and base64's, with no common base
        return []
    counts = np.ctypeslib.as_array(histogram.counts)
    return [
        (
            histogram.get_highest_equivalent_value(histogram.get_value_from_index(index)) / 1e3,
            int(counts[index]),
        )
        for index in np.flatnonzero(counts).tolist()
    ]


def percentiles_us(latency: Latency, wanted: Sequence[float]) -> dict[float, float]:
    """Those of `wanted` that the histogram has the frames for, or else the stored percentiles."""
    if not wanted or not (buckets := read_buckets(latency)):
        return {float(key): value for key, value in latency.percentiles_us.items()}
    totals = np.cumsum([count for _, count in buckets])
    return {
        percentile: buckets[np.searchsorted(totals, totals[-1] * percentile / 100)][0]
        for percentile in wanted
        if totals[-1] * (1 - percentile / 100) >= 1
    }
