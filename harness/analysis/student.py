"""Student's t for any real degrees of freedom, without the cost of importing SciPy.

Both functions rest on P(|T| > t) = 1/pi * integral of (1 + t^2 (1 + e^2u) / df)^(-df/2) / cosh(u)
over the real line, which the trapezoid rule gets to about ten digits.
"""

import numpy as np
from numpy.typing import ArrayLike

from harness.analysis.records import Array

Z95 = 1.959963984540054
_NODES = np.arange(-24, 24, 0.2)
_WEIGHTS = 1 / np.cosh(_NODES) / np.sum(1 / np.cosh(_NODES))
_STRETCH = 1 + np.exp(2 * _NODES)


def _integrand(t: Array, df: Array) -> tuple[Array, Array]:
    """Its values along a new last axis, and their logarithmic derivatives in t."""
    t, df = t[..., None], df[..., None]
    ratio = t**2 / df * _STRETCH
    return np.exp(-df / 2 * np.log1p(ratio)), -df * ratio / (1 + ratio)


@np.errstate(all="ignore")
def p_value(estimate: ArrayLike, mcse: ArrayLike, df: ArrayLike) -> Array:
    """The two-sided test of zero. An estimate with no error is either zero or certainly not."""
    t = np.where(np.equal(estimate, 0) & np.equal(mcse, 0), 0, np.divide(estimate, mcse))
    return np.minimum(_integrand(t, np.asarray(df, float))[0] @ _WEIGHTS, 1)


@np.errstate(all="ignore")
def critical(df: ArrayLike) -> Array:
    """The half-width of a 95% interval in standard errors; NaN below one degree of freedom."""
    distinct, position = np.unique(np.asarray(df, float), return_inverse=True)
    t = np.where(distinct >= 1, Z95 * np.exp(1.2 / distinct + 0.6 / distinct**2), np.nan)
    for _ in range(2):  # Newton on log P against log t, which is nearly straight
        values, derivatives = _integrand(t, distinct)
        tail = values @ _WEIGHTS
        t *= np.exp(np.log(0.05 / tail) * tail / ((values * derivatives) @ _WEIGHTS))
    return t[position]
