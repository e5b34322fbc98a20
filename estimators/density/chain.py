"""Integrals of g_1(x_1) ... g_d(x_d) over 0 <= x_1 <= ... <= x_d <= 1, with no grid in d.

Integrating x_1 from 0 to x_2, then x_2 from 0 to x_3, and so on, takes one cumulative integral
per coordinate, and at a rule's nodes a cumulative integral is a matrix product.
"""

from functools import cached_property

import numpy as np

from estimators._input import Array
from estimators.density.quadrature import ORDER, Rule, share_below

LOG_ZERO = -1e30  # stands for log(0), and unlike it can be subtracted from itself


class Chain:
    """A stack of product-form densities, from log g_i at a rule's nodes.

    `log_factors` has axes (coordinate, sample, node), and need not be normalised.

    Near the diagonal one factor can be e^1000 where the next is e^-1000. So each panel holds its
    part of a cumulative integral in a unit of its own: the largest value of the integrand so far.
    """

    def __init__(self, rule: Rule, log_factors: Array) -> None:
        self.rule = rule
        self.dimension, self.count, _ = log_factors.shape
        logs = log_factors.reshape(self.dimension, self.count, rule.panels, ORDER)
        peaks = _panel_maxima(logs)
        self._units = np.empty_like(peaks)  # logarithms, with axes (coordinate, sample, panel)
        shifts = np.empty_like(peaks)
        previous: Array | float = 0.0
        for peak, unit, shift in zip(peaks, self._units, shifts, strict=True):
            np.maximum.accumulate(previous + peak, axis=-1, out=unit)
            np.minimum(previous - unit, -peak, out=shift)
            previous = unit
        log_unit = self._units[-1, :, -1:]  # the last integral is not cumulative: one unit serves
        shifts[-1] += self._units[-1] - log_unit

        # masses[i] is g_i times the rule's weights; heads[i] has x_1 .. x_(i-1) integrated out.
        self.masses = (logs + shifts[..., None]).reshape(log_factors.shape)
        np.exp(self.masses, out=self.masses)
        self.masses *= rule.weights
        self._heads = [self.masses[0]]
        for i in range(1, self.dimension):
            self._heads.append(self.masses[i] * self._below(i - 1, self._heads[-1]))
        self._total = self._heads[-1].sum(axis=-1, keepdims=True)
        self.log_mass = (np.log(self._total) + log_unit)[:, 0]

    @cached_property
    def marginals(self) -> Array:
        """The probability at each node, with axes (coordinate, sample, node)."""
        return np.stack([head * tail for head, tail in zip(self._heads, self._tails, strict=True)])

    def moments(self, features: Array) -> tuple[Array, Array]:
        """The mean and covariance of features of single coordinates, axes (coordinate, k, node).

        The results have axes (sample, feature) and (sample, feature, feature), where a feature is
        a pair (coordinate, k).
        """
        size, nodes = features.shape[1:]
        mean = np.concatenate(self.marginals @ features.mT, axis=-1)
        products = np.empty((self.count, self.dimension * size, self.dimension * size))
        carried = np.empty((0, self.count, nodes))  # earlier features, integrated up to x_i
        for i, values in enumerate(features):
            earlier, own = slice(i * size), slice(i * size, (i + 1) * size)
            squares = (values[:, None] * values).reshape(-1, nodes)
            products[:, own, own] = (self.marginals[i] @ squares.T).reshape(-1, size, size)
            carried *= self.masses[i]
            cross = ((carried * self._tails[i]) @ values.T).swapaxes(0, 1)
            products[:, earlier, own], products[:, own, earlier] = cross, cross.mT
            if i < self.dimension - 1:
                fresh = values[:, None] * self._heads[i]
                carried = self._below(i, np.concatenate([carried, fresh]))
        products -= mean[:, :, None] * mean[:, None]
        return mean, products

    def product_means(self, features: list[Array]) -> Array:
        """The mean of u_1(x_1) ... u_d(x_d) for every choice of one feature u_i per coordinate.

        `features[i]` has axes (k, node). The result has axes (k_1, ..., k_d, sample).
        """
        carried = np.ones_like(self.masses[0])
        for i, values in enumerate(features[:-1]):
            carried = self._below(i, carried[..., None, :, :] * self.masses[i] * values[:, None])
        return np.moveaxis((carried * self.masses[-1] / self._total) @ features[-1].T, -1, -2)

    @cached_property
    def _tails(self) -> list[Array]:
        """For each i, the integral over x_(i+1) .. x_d given x_i, divided by the whole mass."""
        tails = [1 / self._total]
        for i in reversed(range(self.dimension - 1)):
            tails.insert(0, self._above(i, self.masses[i + 1] * tails[0]))
        return tails

    def _below(self, i: int, masses: Array) -> Array:
        """Integrate over x_i from 0 to each node. The axes are (..., sample, node)."""
        sums = masses.reshape(-1, ORDER) @ share_below()
        if self.rule.panels > 1:
            sums += _other_panels(masses, self._conversions[i])
        return sums.reshape(masses.shape)

    def _above(self, i: int, masses: Array) -> Array:
        """Integrate over x_(i+1) from each node to 1, which is the transpose of `_below`."""
        sums = masses.reshape(-1, ORDER) @ share_below().T
        if self.rule.panels > 1:
            sums += _other_panels(masses, self._conversions[i].mT)
        return sums.reshape(masses.shape)

    @cached_property
    def _conversions(self) -> Array:
        """What panel a's unit is worth in a later panel b, with axes (coordinate, sample, a, b)."""
        units, panel = self._units[:-1], np.arange(self.rule.panels)
        ratios = units[..., :, None] - units[..., None, :]
        return np.exp(np.minimum(ratios, 0)) * (panel[:, None] < panel)


def _other_panels(masses: Array, conversions: Array) -> Array:
    """What each panel receives from the totals of the others, as one column."""
    totals = masses.reshape(-1, ORDER) @ np.ones(ORDER)
    return (totals.reshape(*masses.shape[:-1], 1, -1) @ conversions).reshape(-1, 1)


def _panel_maxima(logs: Array) -> Array:
    """The maxima along the last axis. On so short an axis, `max` is six times slower than this."""
    maxima = np.maximum.reduceat(logs.ravel(), np.arange(0, logs.size, ORDER))
    return np.maximum(maxima, LOG_ZERO).reshape(logs.shape[:-1])
