"""The additive exponential series estimator of Section 3."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from estimators._input import Array, FitError
from estimators.density.basis import basis, mean_basis
from estimators.density.chunks import chunks
from estimators.density.degrees import Degrees, per_coordinate
from estimators.density.likelihood import Likelihood
from estimators.density.quadrature import graded_rule
from estimators.density.sampler import Sampler
from estimators.density.support import Density, Support, unit_columns, which_sample

HELD_AT_ZERO = 1e200  # a penalty that leaves a coefficient out of the model


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesDensity(Density):
    """exp(theta . phi - psi), once the support is mapped to [0, 1].

    `theta[..., i, k]` multiplies phi_(i+1,k+1), and is 0 beyond the degree of coordinate i.
    """

    theta: Array
    psi: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.theta.shape[:-1]

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> Array:
        """Draw `n` points, with axes ([sample,] row, coordinate). `rng` may be a seed."""
        generator = np.random.default_rng(rng)
        if len(self.shape) > 1:
            return np.stack([self[i].sample(n, generator) for i in range(self.shape[0])])
        low, high = self.support
        points = self._sampler.transform(generator.random((*self.shape, n)))
        return np.minimum(low + (high - low) * points.T, high)

    def _unit_logpdf(self, columns: Array) -> Array:
        logs = np.empty((*self.shape[:-1], columns.shape[1]))
        for part in chunks(columns.shape[1], self.theta.shape[-2] * self.theta.shape[-1]):
            logs[..., part] = np.tensordot(
                self.theta, basis(columns[:, part], self.theta.shape[-1])
            )
        return logs - self.psi[..., None]

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(lambda t: series_factors(self.theta, t), graded_rule(1))


def fit_series(x: ArrayLike, degrees: Degrees, *, support: Support = (0, 1)) -> SeriesDensity:
    """Fit the series model by maximum likelihood (23).

    `x` has the shape (n, d), or (samples, n, d), with increasing rows inside `support`.
    `degrees` is one degree for all coordinates, or one for each. Raises `FitError` where the
    likelihood has no maximum, or none that can be computed.
    """
    columns, stacked = unit_columns(x, support)
    each = per_coordinate(degrees, columns.shape[1])
    moments = mean_basis(columns, max(each))
    theta, psi = maximum_likelihood(moments, each, np.zeros_like(moments))
    failed = np.isnan(psi)
    if failed.any():
        raise FitError(
            f"The likelihood of {which_sample(failed, stacked)} has no usable maximum at degrees "
            f"{each}: {_obstacle(columns[np.argmax(failed)], each)}."
        )
    fits = SeriesDensity(theta=theta, psi=psi, support=support)
    return fits if stacked else fits[0]


def series_factors(theta: Array, t: Array) -> Array:
    """theta_i . phi_i(t) for one `theta` (coordinate, k), with axes (coordinate, point)."""
    dimension, degree = theta.shape
    logs = np.empty((dimension, len(t)))
    for part in chunks(len(t), theta.size):
        logs[:, part] = (theta[:, None] @ basis(np.tile(t[part], (dimension, 1)), degree))[:, 0]
    return logs


def maximum_likelihood(
    moments: Array, degrees: tuple[int, ...], start: Array
) -> tuple[Array, Array]:
    """theta and psi of the series with these moments; psi is NaN where there is none.

    `moments`, `start` and theta have axes (sample, coordinate, k), with k up to `max(degrees)`.
    """
    free = np.arange(moments.shape[-1]) < np.array(degrees)[:, None]
    penalties = np.broadcast_to(np.where(free, 0, HELD_AT_ZERO), moments.shape)
    theta, psi, _ = Likelihood(moments, penalties).solve(start * free)
    return np.where(free, theta, 0), psi


def _obstacle(columns: Array, degrees: tuple[int, ...]) -> str:
    """Why one sample, with axes (coordinate, row), has no fit, and what to do."""
    for i, (column, degree) in enumerate(zip(columns, degrees, strict=True)):
        # The likelihood is unbounded if a polynomial of this degree can vanish at every value and
        # be negative elsewhere. That takes a double root inside, and a single one at an end.
        values = np.unique(column)
        roots = 2 * len(values) - np.isin(values, (0, 1)).sum()
        if roots <= degree:
            return (
                f"column {i} has {len(values)} distinct value(s), which allow a degree of at most "
                f"{roots - 1}; lower the degree or use fit_ridge"
            )
    return (
        "the rows are too few, or fill too little of the simplex; lower the degrees, narrow the "
        "support or use fit_ridge"
    )
