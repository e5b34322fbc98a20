"""A series of high degree under a Gaussian prior, whose size and decay the data choose."""

from dataclasses import dataclass
from math import factorial, sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimators._input import Array, FitError
from estimators.density.basis import mean_basis
from estimators.density.chunks import chunks
from estimators.density.likelihood import Likelihood, cumulants
from estimators.density.quadrature import graded_rule
from estimators.density.series import SeriesDensity
from estimators.density.support import Support, unit_columns, which_sample

DEGREE = 14
LEAST_SD = 1e-12

# A prior gives theta_(i,k) the standard deviation size * decay^((k - 1)^1.2), here for d = 2.
# Each size comes with its odds: the large ones are for data that fill little of the support.
SIZES = {0.3: 1, 0.6: 1, 3: 0.01, 15: 0.01, 75: 0.01}
DECAYS = (0.03, 0.06, 0.12, 0.2, 0.3, 0.45, 0.6, 0.75, 0.85, 0.92)
FIRST_PRIOR = 3, 0.45
CONCAVITY = 0.5  # most margins have a mode: theta_(i,2) is centred this many deviations below 0
KINSHIP = 0.8  # the chance that a coordinate's decay is like the other coordinates'
KINSHIP_WIDTH = 0.55  # how far apart in log(decay) two decays are still alike

MOST_ROUNDS = 8
SETTLED = 0.5  # a round that moves no log standard deviation of degree 1 to 3 further is the last


@dataclass(frozen=True, eq=False, kw_only=True)
class RidgeDensity(SeriesDensity):
    """The posterior mode. `prior_sd` has the standard deviation chosen for each of `theta`."""

    prior_sd: Array


def fit_ridge(x: ArrayLike, *, support: Support = (0, 1)) -> RidgeDensity:
    """Fit a shrunken series to all the rows, with nothing to tune. `x` is as for `fit_series`.

    Each round fits under the current prior, and then for each coordinate averages the log standard
    deviations of all priors, weighted by their evidence in Laplace's approximation.
    """
    columns, stacked = unit_columns(x, support)
    count, dimension, n = columns.shape
    moments = mean_basis(columns, DEGREE)
    unit = sqrt(2 / factorial(dimension))  # the basis has variance d! under the uniform law
    priors = unit * np.array([[_deviations(size, decay) for decay in DECAYS] for size in SIZES])
    free = _resolved_degrees(columns)
    sd = np.where(free, unit * _deviations(*FIRST_PRIOR), LEAST_SD)
    theta, psi = np.zeros_like(moments), np.empty(count)

    rows, moving = np.arange(count), np.ones(count, dtype=bool)
    for rounds_left in reversed(range(MOST_ROUNDS + 1)):
        theta[rows], psi[rows], panels = _posterior(moments[rows], n, sd[rows]).solve(theta[rows])
        if (failed := np.isnan(psi)).any():
            raise FitError(
                f"The rows of {which_sample(failed, stacked)} fill too little of the simplex for a "
                "density to be computed; narrow the support."
            )
        rows, panels = rows[moving], panels[moving]
        if not rounds_left or not rows.size:
            break
        before = sd[rows]
        for size in np.unique(panels):
            alike = rows[panels == size]
            for part in chunks(len(alike), priors.size * DEGREE // 4):
                some = alike[part]
                linear, information = _log_likelihood_near(theta[some], moments[some], n, size)
                heard = free[some].reshape(linear.shape)
                quadratic = linear * heard, information * heard[:, None] * heard[..., None]
                chosen = _average_prior(_log_evidence(*quadratic, sd[some], priors), priors)
                sd[some] = np.where(free[some], chosen, LEAST_SD)
        moving = np.abs(np.log(sd[rows] / before)[..., :3]).max(axis=(1, 2)) > SETTLED
    fits = RidgeDensity(theta=theta, psi=psi, prior_sd=sd, support=support)
    return fits if stacked else fits[0]


def _resolved_degrees(columns: Array) -> NDArray[np.bool_]:
    """Those up to half a column's distinct values, with axes (sample, coordinate, k).

    On rounded data, higher ones would put a spike on each value.
    """
    distinct = 1 + np.count_nonzero(np.diff(np.sort(columns)), axis=-1)
    return np.arange(1, DEGREE + 1) <= np.maximum(distinct // 2, 2)[..., None]


def _deviations(size: float, decay: float) -> Array:
    return np.maximum(size * decay ** (np.arange(DEGREE) ** 1.2), LEAST_SD)


def _centre() -> Array:
    """The prior's mean at each degree, in standard deviations."""
    return np.where(np.arange(1, DEGREE + 1) == 2, -CONCAVITY, 0)


def _posterior(moments: Array, n: int, sd: Array) -> Likelihood:
    """The log-posterior over n. The prior's mean acts as a shift of the moments."""
    return Likelihood(moments + _centre() / (n * sd), 1 / (n * sd**2))


def _log_likelihood_near(theta: Array, moments: Array, n: int, panels: int) -> tuple[Array, Array]:
    """b and A such that the log-likelihood is b . t - t' A t / 2 for flat t near `theta`."""
    _, mean, covariance = cumulants(graded_rule(panels), theta)
    shift = np.vecdot(covariance, theta.reshape(len(theta), 1, -1))
    return n * (moments.reshape(mean.shape) - mean + shift), n * covariance


def _log_evidence(linear: Array, information: Array, sd: Array, priors: Array) -> Array:
    """Each prior's log evidence as one coordinate's, while the others keep their `sd`.

    `priors` has axes (size, decay, k), and the result (sample, coordinate, size, decay).
    """
    count, dimension, _ = sd.shape
    precision = information + np.eye(sd[0].size) / sd.reshape(count, 1, -1) ** 2
    centred = linear + (_centre() / sd).reshape(count, -1)
    evidence = []
    for own in np.repeat(np.eye(dimension, dtype=bool), DEGREE, axis=1):
        # Integrating out the other coordinates leaves a Schur complement.
        cross = information[:, ~own][..., own]
        regression = np.linalg.solve(precision[:, ~own][..., ~own], cross).mT
        own_information = information[:, own][..., own] - regression @ cross
        own_linear = linear[:, own] - np.vecdot(regression, centred[:, None, ~own])
        evidence.append(_gaussian_evidence(own_linear, own_information, priors.reshape(-1, DEGREE)))
    return np.stack(evidence, axis=1).reshape(count, dimension, *priors.shape[:2])


def _gaussian_evidence(linear: Array, information: Array, priors: Array) -> Array:
    """log E exp(b . t - t' A t / 2) under each prior, up to a constant. Axes (sample, prior).

    With S the prior's deviations, B = I + S A S and c = S b + centre, it is (c' B^-1 c - log |B|)
    / 2. One Cholesky factor of B bordered by c holds both terms.
    """
    bordered = np.zeros((len(linear), len(priors), DEGREE + 1, DEGREE + 1))
    bordered[..., :-1, :-1] = information[:, None] * (priors[:, :, None] * priors[:, None])
    bordered[..., -1, :-1] = linear[:, None] * priors + _centre()
    np.einsum("...ii->...i", bordered)[...] += np.r_[np.ones(DEGREE), 1e300]
    root = np.linalg.cholesky(bordered)
    diagonal, border = np.einsum("...ii->...i", root)[..., :-1], root[..., -1, :-1]
    return np.vecdot(border, border) / 2 - np.log(diagonal).sum(axis=-1)


def _average_prior(log_evidence: Array, priors: Array) -> Array:
    """The posterior geometric mean of the priors' deviations, with axes (sample, coordinate, k)."""
    odds = np.array([*SIZES.values()])[:, None]
    weights = _normalised(odds * np.exp(log_evidence - log_evidence.max((2, 3), keepdims=True)))
    decays = weights.sum(axis=2)
    others = (decays.sum(axis=1, keepdims=True) - decays) / (decays.shape[1] - 1)
    alike = np.exp(-0.5 * (np.log(np.divide.outer(DECAYS, DECAYS)) / KINSHIP_WIDTH) ** 2)
    borrowed = others @ (alike / alike.sum(axis=1, keepdims=True))
    weights *= (KINSHIP * borrowed + (1 - KINSHIP) / len(DECAYS))[:, :, None]
    return np.exp(np.tensordot(_normalised(weights), np.log(priors)))


def _normalised(weights: Array) -> Array:
    return weights / weights.sum(axis=(2, 3), keepdims=True)
