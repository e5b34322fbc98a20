"""Draw from a product-form density on the ordered simplex, by inversion.

With F_0 = 1 and F_i(t) the integral of g_i F_(i-1) from 0 to t, the law of x_i given x_(i+1) has
the distribution function F_i / F_i(x_(i+1)). So d uniform numbers give a point, from x_d down.
"""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import NDArray

from estimators._input import Array
from estimators.density.chain import LOG_ZERO
from estimators.density.chunks import chunks
from estimators.density.quadrature import Rule, graded_rule

CELLS = 2**15
BUCKETS = 2**16
NEAR_ZERO = np.geomspace(1e-12, 1e-4, 15)  # more breaks, since log F bends ever faster towards 0


class Sampler:
    """Tables of each log F_i on about `CELLS` cells, linear within a cell.

    `log_factors` maps points to log g_i at them, with axes (coordinate, point). The cells are
    narrower wherever the panels of `rule` are.
    """

    def __init__(self, log_factors: Callable[[Array], Array], rule: Rule) -> None:
        panels = rule.joined(graded_rule(128)).joined(Rule(NEAR_ZERO))
        fractions = np.linspace(0, 1, CELLS // panels.panels, endpoint=False)
        self._edges = np.unique(np.r_[panels.place(fractions).ravel(), 1])
        self._widths = np.diff(self._edges)
        middles = np.minimum(self._edges[:-1] + self._widths / 2, np.nextafter(1, 0))
        self._tables = []
        earlier = np.zeros_like(middles)
        for logs in log_factors(middles):
            masses = np.maximum(logs + earlier + np.log(self._widths), LOG_ZERO)
            table = np.logaddexp.accumulate(np.r_[LOG_ZERO, masses])
            table -= table[-1]
            earlier = np.logaddexp(table[:-1], table[1:])
            self._tables.append(_Table(table))

    def transform(self, uniforms: Array) -> Array:
        """Map numbers in [0, 1) to points. Both have axes (..., coordinate, point)."""
        stack = uniforms.reshape(prod(uniforms.shape[:-2]), *uniforms.shape[-2:])
        points = np.empty_like(stack)
        for part in chunks(len(stack), 8 * max(1, stack.shape[-1])):
            level: Array | float = 0.0
            for i in reversed(range(len(self._tables))):
                cell, fraction = self._tables[i].invert(level + np.log(1 - stack[part, i]))
                points[part, i] = self._edges.take(cell) + fraction * self._widths.take(cell)
                if i:
                    level = self._tables[i - 1].at(cell, fraction)
        for i in reversed(range(len(self._tables) - 1)):  # rounding must not undo the order
            np.minimum(points[:, i], points[:, i + 1], out=points[:, i])
        return points.reshape(uniforms.shape)


class _Table:
    """One increasing log F, from its values at the cells' edges, of which the last is 0."""

    def __init__(self, values: Array) -> None:
        self._tops = values[1:]
        # F starts from 0, where its logarithm has no slope: let it grow e-fold over such a cell.
        self._rises = np.where(values[:-1] > LOG_ZERO / 2, np.diff(values), 1)
        # The first cell that reaches each of `BUCKETS` equally spaced values of F.
        self._guide = np.searchsorted(np.exp(self._tops), np.arange(BUCKETS + 1) / BUCKETS)

    def at(self, cell: NDArray[np.intp], fraction: Array) -> Array:
        return self._tops.take(cell) - (1 - fraction) * self._rises.take(cell)

    def invert(self, levels: Array) -> tuple[NDArray[np.intp], Array]:
        """The cell in which log F reaches each level, and the fraction of that cell."""
        cell = self._guide.take((np.exp(levels) * BUCKETS).astype(np.intp))
        cell += self._tops.take(cell) < levels
        late = self._tops.take(cell) < levels  # few: a binary search for all is five times slower
        cell[late] = np.searchsorted(self._tops, levels[late])
        return cell, np.maximum(0, 1 - (self._tops.take(cell) - levels) / self._rises.take(cell))
