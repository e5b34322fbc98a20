"""The polynomials phi_(i,k) of Definition 6.1, orthonormal for the simplex's i-th marginal."""

from collections.abc import Iterator
from functools import cache
from math import factorial, sqrt

import numpy as np

from estimators._input import Array
from estimators.density.chunks import chunks


def basis(t: Array, degree: int) -> Array:
    """phi_(i,k)(t[i]) for k = 1..degree: axes (coordinate, point) become (coordinate, k, point)."""
    return np.stack(list(_monic(t, degree)), axis=1) * _recurrence(len(t), degree)[2][..., None]


def mean_basis(columns: Array, degree: int) -> Array:
    """The empirical moments (8): axes (sample, coordinate, row) become (sample, coordinate, k)."""
    count, dimension, n = columns.shape
    sums = np.empty((count, dimension, degree))
    for part in chunks(count, 4 * dimension * n):
        for k, values in enumerate(_monic(columns[part], degree)):
            sums[part, :, k] = values.sum(axis=-1)
    return sums * _recurrence(dimension, degree)[2] / n


def _monic(t: Array, degree: int) -> Iterator[Array]:
    """Yield p_1, ..., p_degree at `t`, whose axes are (..., coordinate, point)."""
    centres, ratios, _ = _recurrence(t.shape[-2], degree)
    previous: Array | float = 1.0
    current = t - centres[:, :1]
    yield current
    for k in range(1, degree):
        following = t - centres[:, k, None]
        following *= current
        following -= ratios[:, k - 1, None] * previous
        previous, current = current, following
        yield current


@cache
def _recurrence(dimension: int, degree: int) -> tuple[Array, Array, Array]:
    """The a_k, b_(k+1) and c_(k+1), each with axes (coordinate, k), of Jacobi's recurrence

    p_(k+1) = (t - a_k) p_k - b_k p_(k-1),    phi_k = c_k p_k,

    for the weight (1 - t)^alpha t^beta on [0, 1], where alpha = d - i and beta = i - 1.
    """
    beta = np.arange(dimension, dtype=float)[:, None]
    alpha = dimension - 1 - beta
    k = np.arange(1, degree + 1)
    s = 2 * k + alpha + beta
    centres = (1 + (beta**2 - alpha**2) / ((s - 2) * s)) / 2
    ratios = k * (k + alpha) * (k + beta) * (k + alpha + beta) / (s**2 * (s**2 - 1))
    return centres, ratios, sqrt(factorial(dimension)) / np.sqrt(ratios).cumprod(axis=1)
