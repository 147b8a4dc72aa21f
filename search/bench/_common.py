"""What both benchmarks share."""

import numpy as np

MIN_LOAD_PPS, MAX_LOAD_PPS = 18_002, 29.76e6


def capacity_pps(seed):
    """Log-uniform from 5 to 15 Mpps."""
    return 5e6 * 3 ** np.random.default_rng(seed).random()


def verdict(value, target):
    return f"{round(value, 3):g} (target {target}: {'met' if value <= target else 'MISSED'})"
