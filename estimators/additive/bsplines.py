"""The algebra of B-splines, for a stack of knot sequences at once.

On each piece, with u running from 0 to 1 and v = 1 - u, a polynomial of degree d is written in the
monomials u^k v^(d-k). B-splines have non-negative coefficients in them, so sums over data or
integrals never cancel, however unequal the pieces are.
"""

from math import comb

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estimators._input import Array


class BSplines:
    """The B-splines of one degree between `breaks` (sample, piece + 1), clamped at both ends."""

    def __init__(self, breaks: Array, degree: int) -> None:
        self.breaks, self.degree = breaks, degree
        self.size = breaks.shape[1] - 1 + degree
        self.widths = np.diff(breaks)
        self.knots = breaks.take(np.arange(-degree, self.size + 1), axis=1, mode="clip")
        self._by_degree = _cox_de_boor(self.knots, degree)
        self.polynomials = self._polynomials(degree)

    def _polynomials(self, degree: int) -> Array:
        """The B-splines that live on each piece. Axes (sample, piece, function, monomial)."""
        return np.ascontiguousarray(self._by_degree[degree].transpose(2, 3, 0, 1))

    def pieces(self, coefficients: Array) -> Array:
        """A spline's polynomials: (sample, function) to (sample, piece, monomial)."""
        local = sliding_window_view(coefficients, self.degree + 1, axis=1)
        return (local[:, :, None] @ self.polynomials)[:, :, 0]

    def penalty_root(self, derivative: int, coefficients: Array) -> Array:
        """A matrix R such that |R c|^2 integrates the squared derivative of `coefficients @ c`.

        `coefficients` has axes (sample, function, column), and R (sample, row, column).
        """
        if derivative > self.degree:
            return coefficients[:, :0]
        # A spline's derivative is a spline of one degree less, with differenced coefficients.
        for lost in range(derivative):
            spans = self.knots[:, self.degree + 1 : -1 - lost] - self.knots[:, 1 + lost : self.size]
            coefficients = np.diff(coefficients, axis=1) * ((self.degree - lost) / spans)[..., None]
        degree = self.degree - derivative
        mass = gram(self._polynomials(degree), self.widths[..., None] * integrals(2 * degree))
        return np.linalg.cholesky(mass).mT @ coefficients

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


def monomials(u: Array, degree: int) -> Array:
    """u^k (1 - u)^(degree - k), with k on a new first axis."""
    result = np.empty((degree + 1, *u.shape))
    result[0] = 1
    v = 1 - u
    for k in range(degree):
        np.multiply(result[k], u, out=result[k + 1])
    power = v
    for k in reversed(range(degree)):
        result[k] *= power
        power = power * v if k else power
    return result


def integrals(degree: int) -> Array:
    """The integrals of the monomials over [0, 1]."""
    return np.array([1 / ((degree + 1) * comb(degree, k)) for k in range(degree + 1)])


def gram(polynomials: Array, moments: Array) -> Array:
    """The inner products of B-splines under a measure, with axes (sample, function, function).

    `moments` (sample, piece, monomial) integrates the monomials of twice the degree on each piece.
    """
    samples, pieces, order, _ = polynomials.shape
    size, local = pieces + order - 1, np.arange(order)
    hankel = moments.take(local[:, None] + local, axis=2)
    blocks = polynomials @ hankel @ polynomials.mT
    function = np.arange(pieces)[:, None] + local
    entry = (function[:, :, None] * size + function[:, None]).ravel()
    target = np.arange(samples)[:, None] * size**2 + entry
    return np.bincount(target.ravel(), blocks.ravel()).reshape(samples, size, size)


def overlap_add(local: Array) -> Array:
    """Sum over each B-spline's pieces: (sample, piece, function, ...) to (sample, function, ...)."""
    samples, pieces, order, *rest = local.shape
    total = np.zeros((samples, pieces + order - 1, *rest))
    for k in range(order):
        total[:, k : k + pieces] += local[:, :, k]
    return total


def _cox_de_boor(knots: Array, degree: int) -> list[Array]:
    """The B-splines of each degree up to `degree`, as (function, monomial, sample, piece)."""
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
