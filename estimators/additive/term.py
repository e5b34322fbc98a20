"""One covariate's spline basis, evaluated at a stack of samples."""

from functools import cached_property

import numpy as np
from scipy import sparse

from estimators._input import Array
from estimators.additive.bsplines import BSplines, gram, integrals, monomials, overlap_add
from estimators.additive.layout import Indices, Layout, Ranks
from estimators.additive.results import Component

DEGREE = 5


class Term:
    """A basis of at most `size` splines for the covariate `x` (sample, row).

    The columns of the basis are B-splines, except that the polynomials which the penalty leaves
    free replace as many of them: no penalty, however heavy, can then reach those by rounding.
    Column 0 is the constant, and the others have mean zero over the sample.

    columns: (sample, function, column), the columns' coefficients in the B-splines.
    gram: (sample, column, column), their mean products over the sample.
    roughness: (sample, row, column), a root of the integrated products of their derivatives.
    """

    def __init__(self, x: Array, derivative: int, size: int) -> None:
        ranks = Ranks(x)
        self.size, self.derivative, self.rows = min(size, ranks.count), derivative, x.shape[1]
        degree = min(DEGREE, self.size - 1)
        self.layout = Layout(ranks, self.size - degree)
        self.splines = BSplines(self.layout.breaks, degree)
        self._monomials = monomials(self.layout.position, degree)

        # The monomials of twice the degree are these, times the first or the last of them.
        share = self.layout.collect() / self.rows
        low, high = (self._moments(share * self._monomials[end]) for end in (0, -1))
        products = gram(self.splines.polynomials, np.concatenate([low, high[..., 1:]], axis=2))

        free = np.linspace(0, self.size - 1, min(derivative, self.size)).round().astype(int)
        self.columns = _columns(self.splines, free, means=products.sum(axis=1))
        self.gram = self.columns.mT @ products @ self.columns
        penalised = np.eye(self.size)[None]
        penalised[:, free, free] = 0
        self.roughness = self.splines.penalty_root(derivative, penalised)

    @cached_property
    def ridged_roughness(self) -> Array:
        """`roughness`, with further rows for the integrated products of the columns themselves."""
        return np.concatenate([self.roughness, self.splines.penalty_root(0, self.columns)], axis=1)

    @cached_property
    def integrals(self) -> Array:
        """The columns' integrals over the sample's range. Axes (sample, column)."""
        return self._by_column(self.splines.widths[..., None] * integrals(self.splines.degree))

    def project(self, y: Array) -> Array:
        """Mean products of the columns with `y`: (sample, row) to (sample, column)."""
        return self._by_column(self._moments(self.layout.collect(y))) / self.rows

    def cross(self, other: "Term") -> Array:
        """Mean products of the columns with another term's. Axes (sample, column, other column)."""
        piece, values = self.at_rows()
        other_piece, other_values = other.at_rows()
        (samples, pieces), order = self.splines.widths.shape, other_values.shape[-1]
        # A row adds the outer product of its two sets of B-spline values to the block for its two
        # pieces. A sparse matrix with a column per row makes all those additions in one product.
        first = (np.arange(samples)[:, None] * pieces + piece) * other.size + other_piece
        first = first.astype(np.int32).ravel()
        targets = np.stack([first + k for k in range(order)], axis=1).ravel()
        starts = np.arange(0, targets.size + 1, order, dtype=np.int32)
        shape = (samples * pieces * other.size, first.size)
        spread = sparse.csc_array((other_values.ravel(), targets, starts), shape=shape)
        blocks = spread @ values.reshape(first.size, -1)
        products = overlap_add(blocks.reshape(samples, pieces, other.size, -1).mT)
        return self.columns.mT @ products @ other.columns / self.rows

    def at_rows(self) -> tuple[Indices, Array]:
        """Each row's piece (sample, row), and its B-splines there (sample, row, function)."""
        table = self._monomials.transpose(1, 2, 3, 0) @ self.splines.polynomials.mT
        samples, pieces, points, order = table.shape
        slot = self.layout.slot
        piece = slot // points - pieces * np.arange(samples)[:, None]
        return piece, table.reshape(-1, order).take(slot, axis=0)

    def component(self, coefficients: Array) -> Component:
        """The function with these coefficients (sample, column)."""
        pieces = self.splines.pieces((self.columns @ coefficients[..., None])[..., 0])
        table = pieces[:, :, None] @ self._monomials.transpose(1, 2, 0, 3)
        return Component(table.take(self.layout.slot), self.splines.breaks, pieces)

    def _moments(self, weights: Array) -> Array:
        """Weighted sums of the monomials: (sample, piece, point) to (sample, piece, monomial)."""
        return (self._monomials.transpose(1, 2, 0, 3) @ weights[..., None])[..., 0]

    def _by_column(self, moments: Array) -> Array:
        """A linear functional at the columns, from its values (sample, piece, monomial)."""
        by_function = overlap_add(self.splines.polynomials @ moments[..., None])
        return (self.columns.mT @ by_function)[..., 0]


def _columns(splines: BSplines, free: Indices, means: Array) -> Array:
    """The identity with polynomials in the columns `free`, centred by the B-splines' `means`."""
    powers = splines.powers(len(free))
    columns = np.tile(np.eye(splines.size), (len(means), 1, 1))
    # Lagrange's form keeps the polynomials apart even where one outlier dominates every power.
    columns[:, :, free] = powers @ np.linalg.inv(powers[:, free])
    columns -= means[:, None] @ columns
    columns[:, :, 0] = 1
    return columns
