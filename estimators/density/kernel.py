"""The paper's competitor: a Gaussian product kernel, truncated to the simplex and renormalised."""

from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, pi
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from estimators._input import Array, FitError
from estimators.density.chain import Chain
from estimators.density.chunks import chunks
from estimators.density.quadrature import Rule
from estimators.density.support import Density, Support, unit_columns, which_sample

NORMAL_IQR = 1.3489795003921634
NARROWEST = 1e-3  # bandwidth, as a share of the support
PANEL_BANDWIDTHS = 8  # a panel of this many bandwidths integrates a Gaussian to about 1e-13


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelDensity(Density):
    """The mean of Gaussians about `centres`, divided by its `mass` on the simplex.

    `centres` has axes ([sample,] coordinate, row). It and `widths`, the Gaussians' standard
    deviations, refer to the support mapped to [0, 1]; `bandwidths` is in the data's units.
    """

    centres: Array = field(repr=False)
    widths: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.widths.shape

    @property
    def bandwidths(self) -> Array:
        return self.widths * (self.support[1] - self.support[0])

    @cached_property
    def mass(self) -> Array:
        """The share of the untruncated estimate that lies in the simplex."""
        masses = [_mass(self.centres[s], self.widths[s]) for s in np.ndindex(self.shape[:-1])]
        return np.reshape(masses, self.shape[:-1])

    def log_sums_on_grid(self, nodes: Array) -> Array:
        """log of the sum of the kernels on a tensor grid: the log-density up to a constant.

        The grid has `nodes` on each axis, so it leaves the simplex. The result has axes
        ([sample,] node_1, ..., node_d).
        """
        fits = self.stack()
        logs = _log_sums_on_grid(nodes, fits.centres, fits.widths)
        underflow = np.isneginf(logs)
        for s in np.flatnonzero(underflow.reshape(len(logs), -1).any(axis=1)):
            far = nodes[np.array(underflow[s].nonzero())]
            logs[s, underflow[s]] = _log_sums(far, fits.centres[s], fits.widths[s])
        return logs.reshape(self.shape[:-1] + logs.shape[1:])

    def _unit_logpdf(self, columns: Array) -> Array:
        *samples, dimension, n = self.centres.shape
        logs = np.empty((*samples, columns.shape[1]))
        for s in np.ndindex(*samples):
            logs[s] = _log_sums(columns, self.centres[s], self.widths[s])
        volume = n * self.mass * self.widths.prod(axis=-1) * (2 * pi) ** (dimension / 2)
        return logs - np.log(volume)[..., None]


def fit_kernel(
    x: ArrayLike, scale: Literal["iqr", "sd"] = "iqr", *, support: Support = (0, 1)
) -> KernelDensity:
    """Fit the kernel estimator, with Scott's bandwidths: each column's scale times n^(-1/(d+4)).

    `x` is as for `fit_series`. The scale is the interquartile range over a standard normal's, or
    the standard deviation, which also stands in where ties make that range zero.
    """
    if scale not in ("iqr", "sd"):
        raise ValueError(f'scale must be "iqr" or "sd", not {scale!r}.')
    columns, stacked = unit_columns(x, support)
    _, dimension, n = columns.shape
    if n < 2:
        raise FitError("A bandwidth needs at least two rows.")
    scales = (
        _quartile_range(columns) / NORMAL_IQR if scale == "iqr" else np.zeros(columns.shape[:2])
    )
    scales[scales == 0] = columns[scales == 0].std(axis=-1, ddof=1)
    widths = scales * n ** (-1 / (dimension + 4))
    if (narrow := widths < NARROWEST).any():
        raise FitError(
            f"Column {np.argwhere(narrow)[0, 1]} of {which_sample(narrow.any(axis=1), stacked)} "
            f"varies too little: its bandwidth is under {NARROWEST:g} of the support."
        )
    fits = KernelDensity(centres=columns, widths=widths, support=support)
    return fits if stacked else fits[0]


def _quartile_range(columns: Array) -> Array:
    """Along the last axis, by linear interpolation. Sorting is much faster than `quantile`."""
    ordered = np.sort(columns, axis=-1)
    below, fraction = np.divmod(np.array([1, 3]) * (ordered.shape[-1] - 1), 4)
    lower, upper = ordered[..., below], ordered[..., below + 1]
    return np.diff(lower + (upper - lower) * fraction / 4)[..., 0]


def _log_sums_on_grid(nodes: Array, centres: Array, widths: Array) -> Array:
    """log of the sum of a stack's kernels, by matrix products; -inf where these underflow."""
    count, dimension, n = centres.shape
    scales = -0.5 / widths[..., None] ** 2
    # Dividing each node's kernels by a bound on them keeps far nodes from underflowing.
    nearest = np.clip(nodes, centres.min(axis=2)[..., None], centres.max(axis=2)[..., None])
    bounds = scales * (nodes - nearest) ** 2
    # As a quadratic in the centre, the exponent takes one matrix product instead of three passes.
    quadratics = np.vander(nodes, 3) * [1, -2, 1] * scales[..., None]
    quadratics[..., 0] -= bounds
    powers = np.stack([np.ones_like(centres), centres, centres**2], axis=2)

    sums = np.zeros((count, len(nodes) ** (dimension - 1), len(nodes)))
    for part in chunks(count, n * sum(sums.shape[1:])):
        for rows in chunks(n, min(sum(sums.shape[1:]), 1024)):
            kernels = quadratics[part] @ powers[part, ..., rows]
            first, *middle, last = np.exp(kernels, out=kernels).swapaxes(0, 1)
            for factor in middle:  # all have axes (sample, node, row)
                first = (first[:, :, None] * factor[:, None]).reshape(len(last), -1, last.shape[2])
            sums[part] += first @ last.mT

    sums[sums < 1e-290] = 0  # too close to underflow to be exact
    with np.errstate(divide="ignore"):
        logs = np.log(sums, out=sums)
    for i in range(dimension):
        logs.reshape(count, len(nodes) ** i, len(nodes), -1)[...] += bounds[:, i, None, :, None]
    return logs.reshape(count, *[len(nodes)] * dimension)


def _log_sums(columns: Array, centres: Array, widths: Array) -> Array:
    """log of the sum of one sample's kernels, at points with axes (coordinate, point)."""
    points, centres = columns / widths[:, None], centres / widths[:, None]
    logs = np.empty(points.shape[1])
    for part in chunks(len(logs), centres.size):
        exponents = -0.5 * np.square(points[:, part, None] - centres[:, None]).sum(axis=0)
        nearest = exponents.max(axis=1)
        logs[part] = nearest + np.log(np.exp(exponents - nearest[:, None]).sum(axis=1))
    return logs


def _mass(centres: Array, widths: Array) -> float:
    """One sample's mass on the simplex. Each kernel has product form, and so is a chain."""
    rule = Rule(np.linspace(0, 1, 1 + ceil(1 / (PANEL_BANDWIDTHS * widths.min()))))
    dimension, n = centres.shape
    total = 0.0
    for rows in chunks(n, dimension * len(rule.nodes)):
        distances = (rule.nodes - centres[:, rows, None]) / widths[:, None, None]
        total += np.exp(Chain(rule, -0.5 * distances**2).log_mass).sum()
    return total / (n * widths.prod() * (2 * pi) ** (dimension / 2))
