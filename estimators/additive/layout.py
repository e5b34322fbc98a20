"""Arranges a covariate's values by spline piece, so that sums over rows become matrix products."""

import numpy as np
from numpy.typing import NDArray

from estimators._input import Array

Indices = NDArray[np.intp]


def count_distinct(x: Array) -> Indices:
    """The number of distinct values along the last axis."""
    ordered = np.sort(x)
    return 1 + np.count_nonzero(ordered[..., 1:] > ordered[..., :-1], axis=-1)


class Ranks:
    """The distinct values of `x` (sample, row), of which every sample must have equally many."""

    def __init__(self, x: Array) -> None:
        samples, rows = self.shape = x.shape
        self.order = np.argsort(x)
        self.order += rows * np.arange(samples)[:, None]
        ordered = x.take(self.order)
        is_new = np.ones(x.shape, bool)
        np.greater(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
        first = np.flatnonzero(is_new)
        self.count = first.size // samples
        if first.size % samples or (first[:: self.count] % rows).any():
            raise ValueError("The samples of one design must have equally many distinct values.")
        self.values = ordered.take(first).reshape(samples, -1)
        self.ties = np.diff(first, append=x.size)


class Layout:
    """A table of the distinct values, with axes (sample, piece, point).

    The breaks between pieces lie at equally spaced ranks, so the values fill the table but for a
    last point in some pieces, which no row refers to.

    breaks: (sample, piece + 1).
    position: the table itself, each value scaled to [0, 1] on its piece.
    slot: (sample, row), each row's place in the flattened table.
    """

    def __init__(self, ranks: Ranks, pieces: int) -> None:
        samples, count = ranks.values.shape
        edges = (2 * np.arange(pieces + 1) * (count - 1) + pieces) // (2 * pieces)
        self.breaks = ranks.values[:, edges]
        lengths = np.diff(np.r_[edges[:-1], count])
        point = np.arange(lengths.max())
        rank = np.minimum(edges[:-1, None] + point, edges[1:, None])
        self.position = ranks.values.take(rank, axis=1)
        self.position -= self.breaks[:, :-1, None]
        self.position /= np.diff(self.breaks)[..., None]
        filled = np.flatnonzero(point < lengths[:, None]) + rank.size * np.arange(samples)[:, None]
        self.slot = np.empty(ranks.shape, np.intp)
        self.slot.ravel()[ranks.order.ravel()] = filled.repeat(ranks.ties)

    def collect(self, y: Array | None = None) -> Array:
        """Sum `y` (sample, row), or count the rows, at each place of the table."""
        weights = None if y is None else y.ravel()
        sums = np.bincount(self.slot.ravel(), weights, self.position.size)
        return sums.reshape(self.position.shape).astype(float, copy=False)
