"""One covariate's spline basis, evaluated at a stack of samples."""

from functools import cached_property

import numpy as np
from scipy import sparse

from estimators._input import Array
from estimators.additive.bsplines import BSplines, assemble, monomials
from estimators.additive.layout import Indices, Layout
from estimators.additive.results import Component
from estimators.additive.system import Penalty

DEGREE = 5
# Cross products jump about in memory, so they take about this many rows at a time.
CACHED_ROWS = 2**14


class Term:
    """A basis of at most `size` splines for the covariate `x` (sample, row).

    The columns of the basis are B-splines, except that the polynomials which the penalty leaves
    free replace as many of them: no penalty, however heavy, can then reach those by rounding.
    Column 0 is the constant, and the others have mean zero over the sample.

    functions: (run, local), the B-splines that live on each run of the `Layout`.
    columns: (sample, function, column), the columns' coefficients in the B-splines.
    gram: (sample, column, column), the columns' mean products over the sample.
    """

    def __init__(self, x: Array, derivative: int, size: int) -> None:
        layout = Layout(x, size, DEGREE)
        self.piece, self.row, self.slot = layout.piece, layout.row, layout.slot
        self.splines = splines = BSplines(layout.breaks, layout.degree)
        self.derivative, self.size, self.rows = derivative, splines.size, x.shape[1]
        self.functions = splines.functions[self.piece]
        self._owner = np.eye(self.size)[self.functions.ravel()]  # sums (run, local) by function
        # Axes (sample, run, monomial, point) and (sample, run, monomial, local).
        self._monomials = monomials(layout.u, layout.v, layout.degree).transpose(1, 2, 0, 3)
        self._polynomials = splines.polynomials.take(self.piece, axis=1)

        products = self._products()
        self._free = (self.size - 1) * np.arange(min(derivative, self.size))
        self._free //= max(1, len(self._free) - 1)
        self.columns = _columns(splines, self._free, means=np.ones(self.size) @ products)
        self.gram = self.columns.mT @ products @ self.columns

    @cached_property
    def roughness(self) -> Penalty:
        """The integral of the squared derivative."""
        return Penalty(self._derivative_part())

    @cached_property
    def ridged_roughness(self) -> Penalty:
        """That, and the integral of the square itself."""
        square = self.columns, self.splines.mass(self.splines.degree)
        return Penalty(self._derivative_part(), square)

    @cached_property
    def integrals(self) -> Array:
        """The columns' integrals over the sample's range. Axes (sample, column)."""
        return (self.splines.integrals()[:, None] @ self.columns)[:, 0]

    def project(self, y: Array) -> Array:
        """Mean products of the columns with `y`: (sample, row) to (sample, column)."""
        local = self._moments(y.take(self.row))[:, :, None] @ self._polynomials
        by_function = local.reshape(len(y), -1) @ self._owner / self.rows
        return (by_function[:, None] @ self.columns)[:, 0]

    def cross(self, other: "Term") -> Array:
        """Mean products of the columns with another term's. Axes (sample, column, other column)."""
        step = max(1, CACHED_ROWS // self.rows)
        parts = [slice(first, first + step) for first in range(0, len(self.gram), step)]
        products = np.concatenate([self._cross_sums(other, part) for part in parts])
        return self.columns.mT @ products @ (other.columns / self.rows)

    def values(self, samples: slice = slice(None)) -> Array:
        """The B-splines at the table of rows. Axes (sample, run, point, local)."""
        return self._monomials[samples].mT @ self._polynomials[samples]

    def component(self, coefficients: Array) -> Component:
        """The function with these coefficients (sample, column)."""
        pieces = self.splines.pieces((self.columns @ coefficients[..., None])[..., 0])
        table = pieces.take(self.piece, axis=1)[:, :, None] @ self._monomials
        return Component(table.take(self.slot), self.splines.breaks, pieces)

    def _moments(self, weights: Array) -> Array:
        """Weighted sums of the monomials: (sample, run, point) to (sample, run, monomial)."""
        return (self._monomials @ weights[..., None])[..., 0]

    def _products(self) -> Array:
        """The B-splines' mean products over the sample. Axes (sample, function, function)."""
        # A product of two monomials depends only on the sum of their indices, so the products
        # with the first and with the last monomial are all that there are.
        low, high = (self._moments(self._monomials[:, :, end]) for end in (0, -1))
        sums, k = np.concatenate([low, high[..., 1:]], axis=2) / self.rows, np.arange(low.shape[2])
        blocks = self._polynomials.mT @ (sums.take(k[:, None] + k, axis=2) @ self._polynomials)
        return assemble(blocks, self.functions)

    def _cross_sums(self, other: "Term", samples: slice) -> Array:
        """Sums over the rows of both terms' B-splines. Axes (sample, function, other function)."""
        theirs = other.values(samples)
        count, runs, points, order = theirs.shape
        slot = other.slot.take(self.row[samples]) - samples.start * runs * points
        theirs = theirs.reshape(-1, order).take(slot.ravel(), axis=0)
        # A row adds the other term's B-splines, times each of its own, to the sum for that function
        # and the other term's run. A sparse matrix with a column per row makes all those additions.
        ours = self.values(samples)
        first = (slot // points + count * runs * self.piece[:, None]).astype(np.int32)
        target = np.empty(ours.shape, np.int32)
        for local in range(ours.shape[3]):
            np.add(first, local * count * runs, out=target[..., local])
        starts = np.arange(0, ours.size + 1, ours.shape[3], dtype=np.int32)
        shape = (self.size * count * runs, slot.size)
        sums = sparse.csc_array((ours.ravel(), target.ravel(), starts), shape=shape) @ theirs
        sums = sums.reshape(-1, runs * order) @ other._owner
        return sums.reshape(self.size, count, other.size).swapaxes(0, 1)

    def _derivative_part(self) -> tuple[Array, Array]:
        """The columns' derivatives as a part of a `Penalty`; it is empty if they all vanish."""
        degree = self.splines.degree - self.derivative
        if degree < 0:
            return self.columns[:, :0], self.columns[:, :0, :0]
        penalised = np.eye(self.size)[None]
        penalised[:, self._free, self._free] = 0
        return self.splines.derivative(self.derivative, penalised), self.splines.mass(degree)


def _columns(splines: BSplines, free: Indices, means: Array) -> Array:
    """The identity with polynomials in the columns `free`, centred by the B-splines' `means`."""
    powers = splines.powers(len(free))
    # Lagrange's form keeps the polynomials apart even where one outlier dominates every power.
    polynomials = powers @ np.linalg.inv(powers[:, free])
    columns = np.eye(splines.size) - means[:, None]
    columns[:, :, free] = polynomials - means[:, None] @ polynomials
    columns[:, :, 0] = 1
    return columns
