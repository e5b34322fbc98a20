"""The losses of a kernel fit, which has no product form and so needs a grid in d dimensions.

On a tensor grid the fit is one matrix product. It is smooth in the whole cube, so its interpolant
through Gauss nodes is integrated over the simplex instead, by weights that are computed once.
"""

from functools import cache, lru_cache
from math import ceil, factorial, log

import numpy as np
from numpy.polynomial import legendre

from estimators.density import KernelDensity
from estimators.density.chain import Chain
from estimators.density.chunks import chunks
from estimators.density.quadrature import gauss, graded_rule, interpolation, to_legendre
from scenarios.density.truth import Array, Truth

ORDERS = (*range(20, 48, 4), 48, 56, 64, 72, 84, 96, 128, 160, 224, 320, 448, 640, 896, 1280)
MOST_NODES = 48**4

# Calibrated on the paper's models against far finer grids, as tests/density/test_losses.py checks.
NODES_PER_DIGIT = 0.38  # the first grid's order, times the smallest bandwidth
KINK_ERROR = 20
EVENNESS = 0.9


def kernel_losses(fits: KernelDensity, truth: Truth, tolerance: float) -> tuple[Array, Array]:
    """KL and squared distance of a stack, each sample on the first grid that is fine enough."""
    if not 0 < tolerance < 1:
        raise ValueError(f"tolerance must lie strictly between 0 and 1, not {tolerance!r}.")
    count, dimension = fits.shape
    kl, l2sq = np.empty((2, count))
    needed = -NODES_PER_DIGIT * log(tolerance, 10) / fits.widths.min(axis=1)
    orders = [order for order in ORDERS if order**dimension <= MOST_NODES]
    for order in orders:
        if (needed > orders[-1]).any():
            break
        pending = np.flatnonzero(needed <= order)
        for part in chunks(len(pending), 4 * order**dimension):
            rows = pending[part]
            kl[rows], l2sq[rows], error = _on_grid(fits[rows], truth, order)
            again = min(1.3 * order, max(orders[-1], order + 1))
            needed[rows] = np.where(error < tolerance * kl[rows], np.nan, again)
        if np.isnan(needed).all():
            return kl, l2sq
    raise ValueError(
        f"The losses of this kernel fit in {dimension} dimensions need too large a grid for a "
        f"relative error of {tolerance:g}; pass a larger tolerance, or use fewer dimensions."
    )


def _on_grid(fits: KernelDensity, truth: Truth, order: int) -> tuple[Array, Array, Array]:
    """Both losses with `order` nodes per axis, and an estimate of the quadrature error in KL."""
    count, dimension = fits.shape
    logs = fits.log_sums_on_grid(_spread(gauss(order)[0])).reshape(count, -1)
    volume = _weights(_uniform(dimension), order) / factorial(dimension)
    probability = _weights(truth, order)
    sums = np.exp(logs)
    mass = np.vecdot(sums, volume)
    kl = np.log(mass) - np.vecdot(logs, probability) - truth.entropy
    overlap, square = np.vecdot(sums, probability) / mass, np.vecdot(sums**2, volume) / mass**2
    error = _error(logs, np.abs(probability), order, dimension)
    return kl, truth.squared_norm - 2 * overlap + square, error


def _spread(s: Array) -> Array:
    """Kosloff and Tal-Ezer's map of [0, 1], which evens out Gauss nodes: a fifth fewer suffice."""
    return (1 + np.arcsin(EVENNESS * (2 * s - 1)) / np.arcsin(EVENNESS)) / 2


def _gather(t: Array) -> Array:
    """The inverse of `_spread`."""
    return (1 + np.sin(np.arcsin(EVENNESS) * (2 * t - 1)) / EVENNESS) / 2


def _error(logs: Array, weights: Array, order: int, dimension: int) -> Array:
    """Estimate the error in the integral of `logs` (sample, node) from its finest ripples.

    Between isolated data points the log-density has near-kinks. Along one axis Gauss's rule is
    exact to twice the degree that it interpolates, so a ripple counts by its square. Across a face
    x_i = x_(i+1) it is not, so a ripple along both of those axes counts in full.
    """
    errors = np.zeros(len(logs))
    for axis in range(dimension):
        ripples = _high_pass(logs, order, dimension - 1 - axis)
        errors += KINK_ERROR * np.vecdot(ripples**2, weights)
        if axis:
            errors += np.vecdot(np.abs(_high_pass(ripples, order, dimension - axis)), weights)
    return errors


def _high_pass(values: Array, order: int, later_axes: int) -> Array:
    """Keep the highest Legendre degrees along one axis of flattened grids."""
    matrix = _high_pass_matrix(order)
    if later_axes:
        return (matrix.T @ values.reshape(-1, order, order**later_axes)).reshape(values.shape)
    return (values.reshape(-1, order) @ matrix).reshape(values.shape)


@cache
def _high_pass_matrix(order: int) -> Array:
    """Fading in over the top third of the degrees keeps a ripple near the kink that caused it."""
    fade = np.clip(3 * np.arange(1, order + 1) / order - 2, 0, 1) ** 2
    return (to_legendre(order) * fade) @ legendre.legvander(2 * gauss(order)[0] - 1, order - 1).T


@lru_cache(maxsize=24)
def _weights(truth: Truth, order: int) -> Array:
    """The truth's mean of each node's interpolating polynomial, over the flattened grid."""
    rule = truth.rule.joined(graded_rule(ceil(order / 12)))
    chain = Chain(rule, truth.logs(rule.nodes)[:, None])
    polynomials = interpolation(order, _gather(rule.nodes))
    others = [polynomials] * (chain.dimension - 1)
    parts = chunks(order, len(rule.nodes) * order ** (chain.dimension - 2))
    return np.concatenate([chain.product_means([polynomials[p], *others]) for p in parts]).ravel()


@cache
def _uniform(dimension: int) -> Truth:
    return Truth(lambda t: np.zeros((dimension, len(t))))
