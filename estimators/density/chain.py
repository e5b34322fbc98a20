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
        peaks = np.maximum(logs.max(axis=-1), LOG_ZERO)
        shifts = np.empty_like(peaks)
        self._conversions = []
        unit = np.zeros_like(peaks[0])
        for i, peak in enumerate(peaks):
            previous, unit = unit, np.maximum.accumulate(unit + peak, axis=-1)
            if i < self.dimension - 1:
                self._conversions.append(_conversion(unit))
            else:
                unit = unit[:, -1:]  # the last integral is not cumulative, so one unit serves
            shifts[i] = np.minimum(previous - unit, -peak)

        # masses[i] is g_i times the rule's weights; heads[i] has x_1 .. x_(i-1) integrated out.
        self.masses = np.exp(logs + shifts[..., None]).reshape(log_factors.shape) * rule.weights
        self._heads = [self.masses[0]]
        for i in range(1, self.dimension):
            self._heads.append(self.masses[i] * self._below(i - 1, self._heads[-1]))
        self._total = self._heads[-1].sum(axis=-1, keepdims=True)
        self.log_mass = (np.log(self._total) + unit)[:, 0]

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
            following = self.masses[i + 1] * tails[0]
            tails.insert(0, _cumulate(following, share_below().T, self._conversions[i].mT))
        return tails

    def _below(self, i: int, masses: Array) -> Array:
        """Integrate over x_i from 0 to each node. The axes are (..., sample, node)."""
        return _cumulate(masses, share_below(), self._conversions[i])


def _conversion(unit: Array) -> Array:
    """What one of panel a's units is worth in a later panel b, with axes (sample, a, b)."""
    panel = np.arange(unit.shape[-1])
    return np.exp(np.where(panel[:, None] < panel, unit[:, :, None] - unit[:, None], -np.inf))


def _cumulate(masses: Array, shares: Array, conversion: Array) -> Array:
    """At each node, add up the `shares` of its own panel and the converted totals of the others."""
    panels = masses.reshape(-1, ORDER)
    totals = (panels @ np.ones(ORDER)).reshape(*masses.shape[:-1], 1, -1)
    sums = panels @ shares
    sums += (totals @ conversion).reshape(-1, 1)
    return sums.reshape(masses.shape)
