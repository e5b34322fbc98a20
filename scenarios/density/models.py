"""Ready-made truths: the paper's models and a few like them, and series of known smoothness."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from estimators.density.series import series_factors
from scenarios.density.margins import LogDensity, truncation
from scenarios.density.truth import Array, Truth

SMOOTH_TERMS = 64


def _beta(alpha: float, beta: float, t: Array) -> Array:
    """Shapes alpha and beta - alpha, on (-1, 2)."""
    return (alpha - 1) * np.log(t + 1) + (beta - alpha - 1) * np.log(2 - t)


def _gumbel(rate: float, location: float, t: Array) -> Array:
    return -rate * (t - location) - np.exp(-rate * (t - location))


def _normal_mix(means: Sequence[float], sd: float, t: Array) -> Array:
    return np.logaddexp.reduce([-0.5 * ((t - mean) / sd) ** 2 for mean in means])


def _exponential(rate: float, t: Array) -> Array:
    return -rate * t


def _cauchy(location: float, scale: float, t: Array) -> Array:
    return -np.log1p(((t - location) / scale) ** 2)


def _lomax(shape: float, scale: float, t: Array) -> Array:
    return -(shape + 1) * np.log1p(t / scale)


def _weibull(shape: float, location: float, scale: float, t: Array) -> Array:
    z = (t - location) / scale
    return (shape - 1) * np.log(z) - z**shape


MARGINS: dict[str, list[LogDensity]] = {
    # Table 1.
    "beta": [partial(_beta, 1, 6), partial(_beta, 3, 5)],
    "gumbel": [partial(_gumbel, 4, 0.3), partial(_gumbel, 2.4, 0.7)],
    "normal_mix": [partial(_normal_mix, [0.2, 0.6], 0.1), partial(_normal_mix, [0.8], 0.2)],
    # Remark 5.1: series of degree 2 and 1.
    "normal": [partial(_normal_mix, [0.3], 0.3), partial(_normal_mix, [0.7], 0.3)],
    "exponential": [partial(_exponential, 2), partial(_exponential, 1)],
    # These played no part in choosing the constants of fit_ridge.
    "cauchy": [partial(_cauchy, 0.3, 0.15), partial(_cauchy, 0.7, 0.25)],
    "lomax_weibull": [partial(_lomax, 1.5, 0.3), partial(_weibull, 3, -0.2, 0.9)],
    "mixed_d3": [partial(_gumbel, 4, 0.3), partial(_normal_mix, [0.5], 0.25), partial(_beta, 3, 5)],
}


@cache
def named_truth(name: str) -> Truth:
    """The random truncation model with the margins that `MARGINS` has under this name."""
    if name not in MARGINS:
        raise ValueError(f"There is no model {name!r}; choose from {', '.join(MARGINS)}.")
    return truncation(MARGINS[name])


def known_smoothness(smoothness: Sequence[float], *, amplitude: float, flat: int) -> Truth:
    """A series whose i-th log-factor has just `smoothness[i]` square-integrable derivatives.

    With p = smoothness + 0.05, the coefficients beyond any degree m >= `flat` have the sum of
    squares amplitude^2 (flat / m)^(2p), but for the cut at degree 64. The first `flat` are 0.
    """
    if len(smoothness) < 2 or min(smoothness) <= 0 or flat not in range(1, SMOOTH_TERMS):
        raise ValueError(
            "Give a positive smoothness for each of two or more coordinates, and a whole number "
            f"from 1 to {SMOOTH_TERMS - 1} as flat."
        )
    degrees = np.arange(SMOOTH_TERMS + 1)
    tails = (flat / np.maximum(degrees, flat)) ** (2 * (np.array(smoothness)[:, None] + 0.05))
    # With equal or alternating signs the terms would pile up into a singularity at one end.
    signs = np.where(degrees[1:] % 4 < 2, 1, -1)
    return Truth(partial(series_factors, amplitude * signs * np.sqrt(-np.diff(tails))))
