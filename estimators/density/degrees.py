"""The degrees of a series: as a user gives them, and as the theorems choose them."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, log

import numpy as np

Degrees = int | Sequence[int]

HIGHEST_DEGREE = 40


def per_coordinate(degrees: Degrees, dimension: int) -> tuple[int, ...]:
    """Check a choice of degrees, and spell it out for each coordinate."""
    array = np.asarray(degrees, dtype=object)
    allowed = range(1, HIGHEST_DEGREE + 1)
    if array.shape not in ((), (dimension,)) or any(entry not in allowed for entry in array.flat):
        raise ValueError(
            f"A degree must be a whole number from 1 to {HIGHEST_DEGREE}, or {dimension} of them "
            f"(one per column), not {degrees!r}."
        )
    return tuple(int(entry) for entry in np.broadcast_to(array, dimension))


def balanced_degree(n: int, smoothness: float, constant: float = 1) -> int:
    """floor(constant * n^(1 / (2 smoothness + 1))), the degree of Remark 3.4."""
    power = 2 * Fraction(str(smoothness)) + 1
    nearest = round(constant * n ** (1 / power))
    # In floating point 16384^(1/7) falls just short of 4, so exact arithmetic has the last word.
    return nearest if (nearest / Fraction(str(constant))) ** power <= int(n) else nearest - 1


def theorem_degrees(n: int, dimension: int, count: int | None = None) -> list[int]:
    """The candidates (14): the balanced degrees for smoothness d + 1 to d + `count`.

    `count` defaults to log n / (2 log log n), as in Remark 4.3, rounded up.
    """
    if count is None:
        count = ceil(log(n) / (2 * log(log(n)))) if n > 15 else 1
    return sorted({balanced_degree(n, dimension + j) for j in range(1, count + 1)})
