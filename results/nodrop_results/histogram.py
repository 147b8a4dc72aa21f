"""Reads the HdrHistograms that runs hold, and that TRex makes."""

from collections.abc import Sequence

import numpy as np
from hdrh.histogram import HdrHistogram

from nodrop_results.run import Latency


def decode(encoded: str) -> list[tuple[int, int]]:
    """Each bucket's upper end and its count. hdrh's own iterator takes 20 ms for this."""
    histogram = HdrHistogram.decode(encoded)
    counts = np.ctypeslib.as_array(histogram.counts)
    filled = np.flatnonzero(counts).tolist()
    tops = (histogram.get_value_from_index(index + 1) - 1 for index in filled)
    return list(zip(tops, counts[filled].tolist(), strict=True))


def read_buckets(latency: Latency) -> list[tuple[float, int]]:
    """In microseconds. Empty without a sound histogram."""
    try:
        return [(ns / 1e3, count) for ns, count in decode(latency.hdrh_ns or "")]
    except Exception:  # hdrh raises its own kinds, zlib's and base64's, with no common base
        return []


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
