"""The algebra of B-splines, for a stack of knot sequences at once.

On each piece, with u running from 0 to 1 and v = 1 - u, a polynomial of degree d is written in the
monomials u^k v^(d-k). B-splines have non-negative coefficients in them, so sums over data or
integrals never cancel, however unequal the pieces are.
"""

from functools import cache
from math import comb

import numpy as np
from numpy.typing import NDArray

from estimators._input import Array


class BSplines:
    """The B-splines of one degree between `breaks` (sample, piece + 1), clamped at both ends.

    functions: (piece, local), the numbers of the B-splines that live on each piece.
    polynomials: (sample, piece, monomial, local), what they are there.
    """

    def __init__(self, breaks: Array, degree: int) -> None:
        pieces = breaks.shape[1] - 1
        self.breaks, self.degree, self.size = breaks, degree, pieces + degree
        self.knots = breaks.take(np.arange(-degree, self.size + 1), axis=1, mode="clip")
        self.functions = np.arange(pieces)[:, None] + np.arange(degree + 1)
        self._by_degree = _cox_de_boor(self.knots, degree)
        self.polynomials = np.ascontiguousarray(self._by_degree[degree].transpose(2, 3, 1, 0))

    def pieces(self, coefficients: Array) -> Array:
        """A spline's polynomials: (sample, function) to (sample, piece, monomial)."""
        return (self.polynomials @ coefficients.take(self.functions, axis=1)[..., None])[..., 0]

    def integrals(self) -> Array:
        """Each B-spline's integral. Axes (sample, function)."""
        order = self.degree + 1
        return (self.knots[:, order:] - self.knots[:, :-order]) / order

    def derivative(self, count: int, coefficients: Array) -> Array:
        """Differentiate the splines in the columns of `coefficients` (sample, function, column).

        Each derivative is a spline of one degree less, whose coefficients are scaled differences.
        """
        for lost in range(count):
            spans = self.knots[:, self.degree + 1 : -1 - lost] - self.knots[:, 1 + lost : self.size]
            coefficients = coefficients[:, 1:] - coefficients[:, :-1]
            coefficients = coefficients * ((self.degree - lost) / spans)[..., None]
        return coefficients

    def mass(self, degree: int) -> Array:
        """Integrated products of the B-splines of a degree. Axes (sample, function, function)."""
        polynomials = self._by_degree[degree]
        weighted = _monomial_mass(degree) @ polynomials.reshape(degree + 1, degree + 1, -1)
        weighted = weighted.reshape(polynomials.shape) * np.diff(self.breaks)
        blocks = np.einsum("aksp,bksp->absp", polynomials, weighted)
        return assemble(blocks.transpose(2, 3, 0, 1), self.functions[:, : degree + 1])

    def powers(self, count: int) -> Array:
        """Coefficients (sample, function, power) of multiples of (x - middle break)^power.

        By Marsden's identity they are the symmetric polynomials in each B-spline's inner knots.
        """
        middle = self.breaks[:, [self.breaks.shape[1] // 2]]
        knots = (self.knots - middle) / (self.breaks[:, -1:] - self.breaks[:, :1])
        symmetric = np.zeros((count, len(knots), self.size))
        symmetric[0] = 1
        for inner in range(1, self.degree + 1):
            symmetric[1:] += knots[:, inner : inner + self.size] * symmetric[:-1]
        return symmetric.transpose(1, 2, 0)


def monomials(u: Array, v: Array, degree: int) -> Array:
    """u^k v^(degree - k) for a positive degree, with k on a new first axis."""
    result = np.empty((degree + 1, *u.shape))
    result[0], result[1] = v, u
    for k in range(1, degree):
        np.multiply(result[k], u, out=result[k + 1, ...])
    for k in range(degree - 1, 0, -1):
        result[k] *= result[0]
        result[0] *= v
    return result


def assemble(blocks: Array, functions: NDArray[np.intp]) -> Array:
    """Add `blocks` (sample, piece, local, local) into matrices (sample, function, function)."""
    samples, size = len(blocks), functions[-1, -1] + 1
    entry = (functions[:, :, None] * size + functions[:, None]).ravel()
    target = np.arange(samples)[:, None] * size**2 + entry
    matrices = np.zeros((samples, size, size))
    np.add.at(matrices.ravel(), target.ravel(), blocks.ravel())
    return matrices


@cache
def _monomial_mass(degree: int) -> Array:
    """The integrals over [0, 1] of the monomials' products, which are beta functions."""
    ks = range(degree + 1)
    return 1 / np.array([[(2 * degree + 1) * comb(2 * degree, j + k) for k in ks] for j in ks])


def _cox_de_boor(knots: Array, degree: int) -> list[Array]:
    """The B-splines of each degree up to `degree`, as (local, monomial, sample, piece)."""
    pieces = knots.shape[1] - 1 - 2 * degree
    around = np.stack([knots[:, k : k + pieces] for k in range(2 * degree + 2)])
    start, end = around[degree], around[degree + 1]
    levels = [np.ones((1, 1, *start.shape))]
    for d in range(1, degree + 1):
        low = around[degree + 1 - d : degree + 1, None]
        high = around[degree + 1 : degree + 1 + d, None]
        share = levels[-1] / (high - low)
        # Each B-spline passes (high - x) to one successor and (x - low) to the next, where
        # x = v start + u end. A factor u raises the monomial's index and a factor v keeps it.
        level = np.zeros((d + 1, d + 1, *start.shape))
        level[:-1, :-1] = (high - start) * share
        level[:-1, 1:] += (high - end) * share
        level[1:, :-1] += (start - low) * share
        level[1:, 1:] += (end - low) * share
        levels.append(level)
    return levels
