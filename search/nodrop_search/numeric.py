"""Checks of the numbers that callers pass, and their exact values."""

import math
from fractions import Fraction
from functools import lru_cache
from numbers import Real


def require_positive(**values: float) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 < value < math.inf):
            raise ValueError(f"{name} must be a finite number above 0, not {value!r}")


def require_not_negative(**values: float) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 <= value < math.inf):
            raise ValueError(f"{name} must be a finite number of 0 or more, not {value!r}")


def require_ratio(**values: float) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 <= value < 1):
            raise ValueError(
                f"{name} must be at least 0 and below 1 (0.5% is 0.005), not {value!r}"
            )


@lru_cache(maxsize=256)
def exact(value: float) -> Fraction:
    """The decimal that was typed: 0.7 is 7/10, so that ten times it is 7 and not a hair less."""
    return Fraction(repr(float(value)))
