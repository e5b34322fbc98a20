"""Sorts a covariate's rows into spline pieces, so that sums over rows become matrix products."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from estimators._input import Array

Indices = NDArray[np.intp]


def rises(ordered: Array) -> NDArray[np.bool_]:
    """Where sorted values go up along the last axis, which says how they are tied."""
    return ordered[..., 1:] > ordered[..., :-1]


class Layout:
    """The rows of `x` (sample, row) in order of size, as a table with axes (sample, run, point).

    There are `size` B-splines, or one for each distinct value if that is less, and their degree
    is lowered if they are too few for it. The breaks between their pieces lie at equally spaced
    ranks of the distinct values. So each piece nearly fills one run, unless ties make it need
    more. The samples share this arrangement, and must therefore be tied alike.

    breaks: (sample, piece + 1).
    piece: (run,), the piece that each run lies in.
    row: (sample, run, point), the index of each place in the flattened `x`.
    slot: (sample, row), the index of each row in the flattened table.
    u, v: (sample, run, point), the relative distances from the piece's start and to its end.
        Both are 0 at a place that is left over.
    """

    def __init__(self, x: Array, size: int, degree: int) -> None:
        samples, rows = x.shape
        # The stable sort is far the quicker on rows that are in order already, and else the slower.
        order = np.argsort(x, kind="stable" if rises(x[0]).all() else None)
        order += rows * np.arange(samples)[:, None]
        ordered = x.take(order)
        pattern = rises(ordered)
        if (pattern != pattern[0]).any():
            raise ValueError("The samples of one design must have their ties at the same ranks.")
        firsts = np.flatnonzero(np.append(True, pattern[0]))
        size = min(size, len(firsts))
        self.degree = min(degree, size - 1)
        pieces = size - self.degree
        edges = firsts[(2 * np.arange(pieces + 1) * (len(firsts) - 1) + pieces) // (2 * pieces)]
        self.breaks = ordered[:, edges]

        self.piece, rank, filled = _runs([*edges[:-1].tolist(), rows])
        self.row = order.take(rank, axis=1)
        self.slot = np.empty(x.shape, np.intp)
        self.slot.ravel()[order] = np.flatnonzero(filled) + rank.size * np.arange(samples)[:, None]
        start, end = self.breaks[:, self.piece, None], self.breaks[:, self.piece + 1, None]
        self.u = ordered.take(rank, axis=1)
        self.u -= start
        self.u /= end - start
        self.v = filled.astype(float) - self.u


def _runs(edges: list[int]) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """Cut the ranks between each two `edges` into runs of one length.

    Returns each run's piece, its ranks (run, point), and which of those it really has. The others
    repeat the piece's first rank.
    """
    length = 2 + edges[-1] // (len(edges) - 1)
    runs = [
        (piece, first, start, end)
        for piece, (start, end) in enumerate(pairwise(edges))
        for first in range(start, end, length)
    ]
    piece, first, start, end = np.array(runs).T[..., None]
    rank = first + np.arange(length)
    filled = rank < end
    return piece[:, 0], np.where(filled, rank, start), filled
