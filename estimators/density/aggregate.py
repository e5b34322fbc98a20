"""The adaptive estimator of Section 4: a convex combination of series fits' log-densities."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import floor
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimators._input import Array, FitError
from estimators.density.basis import mean_basis
from estimators.density.degrees import Degrees, per_coordinate, theorem_degrees
from estimators.density.likelihood import cumulants, log_normaliser
from estimators.density.newton import Proposal, Rows, maximise
from estimators.density.quadrature import Rule
from estimators.density.series import SeriesDensity, maximum_likelihood
from estimators.density.support import Support, unit_columns, which_sample
from estimators.density.weights import best_weights


@dataclass(frozen=True, eq=False, kw_only=True)
class AggregateDensity(SeriesDensity):
    """A series density whose theta is a weighted mean of the candidates'.

    `weights` and `dropped` have one entry for each of the `candidates`' degrees. A candidate is
    dropped, with weight 0, when it cannot be fitted.
    """

    candidates: tuple[tuple[int, ...], ...]
    weights: Array
    dropped: NDArray[np.bool_]


def fit_aggregate(
    x: ArrayLike,
    degrees: Iterable[Degrees] | Literal["theorem"] = (1, 2, 3, 4),
    split: float = 0.8,
    shuffle: bool = True,
    *,
    support: Support = (0, 1),
) -> AggregateDensity:
    """Fit a series for each of `degrees` to a share `split` of the rows; weight them on the rest.

    `x` is as for `fit_series`. `degrees="theorem"` takes the candidates of equation (14). Unless
    `shuffle` is false, the rows are first put in a pseudo-random order that depends only on their
    number. Raises `FitError` if no candidate can be fitted.
    """
    columns, stacked = unit_columns(x, support)
    _, dimension, n = columns.shape
    candidates = _candidates(degrees, n, dimension)
    first = _fitting_rows(n, split)
    if shuffle:
        columns = columns.take(np.random.default_rng(0).permutation(n), axis=-1)
    highest = max(map(max, candidates))
    thetas, psis = _fit_candidates(mean_basis(columns[..., :first], highest), candidates)
    dropped = np.isnan(psis)
    if (failed := dropped.all(axis=1)).any():
        raise FitError(
            f"No candidate can be fitted to {first} rows of {which_sample(failed, stacked)}: they "
            "are too few, or fill too little of the simplex; lower the degrees or use fit_ridge."
        )

    held_out = (thetas * mean_basis(columns[..., first:], highest)[:, None]).sum(axis=(2, 3))
    criterion = _Criterion(thetas, np.where(dropped, 0, 2 * held_out - psis), ~dropped)
    best = np.nanargmax(held_out - psis, axis=1)
    weights, maxima, _ = maximise(criterion, np.eye(len(candidates))[best])
    if (failed := np.isnan(maxima)).any():
        raise FitError(
            f"The weights for {which_sample(failed, stacked)} did not converge; lower the degrees."
        )
    fits = AggregateDensity(
        theta=_blend(weights, thetas),
        psi=np.vecdot(weights, criterion.scores) - maxima,
        support=support,
        candidates=candidates,
        weights=weights,
        dropped=dropped,
    )
    return fits if stacked else fits[0]


@dataclass(frozen=True)
class _Criterion:
    """Twice the criterion (17), as an objective of the weights w.

    The penalty is sum(w psi_m) - psi_w, which leaves w . scores - psi_w, where a candidate's score
    is 2 theta_m . (held-out moments) - psi_m. `thetas` has axes (sample, candidate, coordinate, k).
    """

    thetas: Array
    scores: Array
    allowed: NDArray[np.bool_]

    def value(self, rule: Rule, rows: Rows, points: Array) -> Array:
        psi = log_normaliser(rule, _blend(points, self.thetas[rows]))
        return np.vecdot(points, self.scores[rows]) - psi

    def propose(self, rule: Rule, rows: Rows, points: Array) -> Proposal:
        thetas, scores = self.thetas[rows], self.scores[rows]
        psi, mean, covariance = cumulants(rule, _blend(points, thetas))
        flat = thetas.reshape(*points.shape, -1)
        slope = scores - np.vecdot(flat, mean[:, None])
        curvature = flat @ covariance @ flat.mT
        step = best_weights(points, slope, curvature, self.allowed[rows]) - points
        gain = np.vecdot(step, slope - np.vecdot(curvature, step[:, None]) / 2)
        return Proposal(np.vecdot(points, scores) - psi, step, gain)


def _blend(weights: Array, thetas: Array) -> Array:
    return np.einsum("sm,smik->sik", weights, thetas)


def _fit_candidates(moments: Array, candidates: tuple[tuple[int, ...], ...]) -> tuple[Array, Array]:
    """Each candidate's theta (sample, candidate, coordinate, k) and psi, NaN if it has no fit."""
    thetas = np.zeros((len(moments), len(candidates), *moments.shape[1:]))
    psis = np.empty(thetas.shape[:2])
    latest = np.zeros_like(moments)  # the last fit found is a good start for the next
    for m, degrees in sorted(enumerate(candidates), key=lambda pair: pair[1]):
        used = np.s_[..., : max(degrees)]
        theta, psis[:, m] = maximum_likelihood(moments[used], degrees, latest[used])
        found = ~np.isnan(psis[:, m])
        thetas[found, m, :, : max(degrees)] = theta[found]
        latest[found] = thetas[found, m]
    return thetas, psis


def _candidates(
    degrees: Iterable[Degrees] | str, n: int, dimension: int
) -> tuple[tuple[int, ...], ...]:
    if isinstance(degrees, str) and degrees == "theorem":
        degrees = theorem_degrees(n, dimension)
    if isinstance(degrees, str) or not isinstance(degrees, Iterable):
        raise ValueError(f'degrees must list the candidates or be "theorem", not {degrees!r}.')
    candidates = tuple(per_coordinate(entry, dimension) for entry in degrees)
    if not candidates or len(set(candidates)) < len(candidates):
        raise ValueError("degrees must list at least one candidate, and none of them twice.")
    return candidates


def _fitting_rows(n: int, split: float) -> int:
    """floor(split * n), for the decimal that was typed: in floating point 0.29 * 100 < 29."""
    if not 0 < split < 1:
        raise ValueError(f"split must lie strictly between 0 and 1, not {split!r}.")
    first = floor(Fraction(float(split)).limit_denominator() * n)
    if not 0 < first < n:
        raise FitError(f"A split of {split} leaves one part of {n} row(s) empty; use fit_ridge.")
    return first
