"""Measures of an estimator against its truth, and the split of an error into bias and variance.

Each measure is written as one number per replicate, whose mean is the measure and whose standard
error is its Monte Carlo error. So a measure has slopes and paired comparisons like any metric.
"""

import math

import numpy as np

from harness.analysis.moments import centre, finite, in_common, mean_and_mcse
from harness.analysis.records import Array, Estimates, Measure
from harness.analysis.student import Z95

HEAVY_TAILS = 1.2  # an error this far above normal theory's means a kurtosis of about 4


@np.errstate(all="ignore")
def error_part(errors: Array, name: str) -> Array:
    """Per replicate, the "mse", "variance" or "bias2" of errors with the axes (replicate, entry).

    The last two are jackknife pseudo-values. Their means are unbiased, and add up to the first's.
    """
    squares = finite(np.einsum("re,re->r", errors, errors) / errors.shape[1])
    if name == "mse":
        return squares
    ok = ~np.isnan(squares)
    count = int(ok.sum())
    variance = np.full(len(errors), np.nan)
    if count > 2:
        centred = errors[ok]
        centred -= centred[0].copy()  # so that a constant leaves no rounding behind
        centred -= centred.mean(axis=0)
        spread = np.einsum("re,re->r", centred, centred) / errors.shape[1]
        variance[ok] = (count * spread - spread.sum() / (count - 1)) / (count - 2)
    return variance if name == "variance" else squares - variance


def with_intervals(
    estimate: Array, truth: Array, se: Array | None, lower: Array | None, upper: Array | None
) -> Estimates:
    """An interval may be unbounded; any other infinite value, or a negative `se`, is missing."""
    estimate = finite(estimate)
    if se is not None:
        se = np.where((se >= 0) & np.isfinite(se + estimate), se, np.nan)
    if lower is None or upper is None:
        lower, upper = (None, None) if se is None else (estimate - Z95 * se, estimate + Z95 * se)
    return Estimates(estimate, truth, se, lower, upper)


@np.errstate(all="ignore")
def per_replicate(said: Estimates, measure: str) -> Array | None:
    """The measure's numbers, or None if the method does not return what it needs."""
    errors = _errors(said)
    match measure:
        case "bias":
            return errors
        case "empirical_se":
            return _root(error_part(errors[:, None], "variance"))
        case "model_se":
            return None if said.se is None else _root(finite(said.se**2))
        case "coverage":
            return _covers(said, said.truth)
        case "debiased_coverage":
            return _covers(said, said.truth + _mean(errors))
        case "rejection":
            covers = _covers(said, np.zeros_like(errors))
            return None if covers is None else 1 - covers
        case _:
            return error_part(errors[:, None], measure)


@np.errstate(all="ignore")
def assess(said: Estimates, baseline: Estimates | None) -> dict[str, Measure]:
    """The standard measures of one method in one cell."""
    found = {}
    for name in ("bias", "empirical_se", "mse", "model_se"):
        if (values := per_replicate(said, name)) is not None:
            found[name] = _average(values)
    errors = _errors(said)
    spread = found["empirical_se"]
    spread_noise = 1 / np.sqrt(2.0 * (spread.ok - 1))  # relative, for normal errors
    found["empirical_se"] = _customary(spread, spread.value * spread_noise)
    if said.se is not None:
        model, variance = found["model_se"], error_part(errors[:, None], "variance")
        excess = _percent_above(finite(said.se**2), variance, power=0.5)
        noise = np.hypot(np.divide(model.mcse, model.value), spread_noise)
        found["model_se_error"] = _customary(excess, (100 + excess.value) * noise)
    if baseline is not None:
        found["precision_gain"] = _precision_gain(_errors(baseline), errors)
    for name in ("coverage", "debiased_coverage", "rejection"):
        if (values := per_replicate(said, name)) is not None:
            p, _, ok = _average(values)
            found[name] = Measure(p, math.sqrt(p * (1 - p) / ok) if ok else math.nan, ok)
    return found


def _errors(said: Estimates) -> Array:
    return finite(said.estimate - said.truth)


def _precision_gain(theirs: Array, ours: Array) -> Measure:
    pair = in_common(theirs, ours)
    before, after = (error_part(errors[:, None], "variance") for errors in pair)
    gain = _percent_above(before, after, power=1)
    a, b = (centre(errors)[1] for errors in pair)
    unexplained = 1 - (a @ b) / (a @ a) * ((a @ b) / (b @ b))  # 1 - correlation^2
    noise = 2 * np.sqrt(np.maximum(unexplained, 0) / (gain.ok - 1))
    return _customary(gain, (100 + gain.value) * noise)


def _customary(robust: Measure, normal_theory: float) -> Measure:
    """Keep the error that the literature reports, unless the fourth moments show it too small."""
    adequate = robust.mcse <= HEAVY_TAILS * normal_theory
    return robust._replace(mcse=float(normal_theory)) if adequate else robust


def _average(values: Array) -> Measure:
    mean, mcse, ok = mean_and_mcse(values)
    return Measure(float(mean), float(mcse), int(ok))


def _mean(values: Array) -> Array:
    return centre(values)[0]


def _root(values: Array) -> Array:
    """Numbers whose mean is the root of the mean of `values`, by the delta method."""
    root = np.sqrt(_mean(values))
    return (root + values / root) / 2 if root else values


def _covers(said: Estimates, target: Array) -> Array | None:
    if said.lower is None or said.upper is None:
        return None
    missing = np.isnan(said.lower) | np.isnan(said.upper) | np.isnan(target)
    return np.where(missing, np.nan, (said.lower <= target) & (target <= said.upper))


def _percent_above(a: Array, b: Array, power: float) -> Measure:
    """100 ((mean(a) / mean(b))^power - 1), by the delta method with the two means' covariance."""
    (top, above, ok), (bottom, below, other) = centre(a), centre(b)
    if not (bottom > 0 and min(ok, other) > 1):
        return Measure(math.nan, math.nan, int(min(ok, other)))
    shares = above / (top * np.sqrt(ok * (ok - 1.0))) if top else 0
    shares = shares - below / (bottom * np.sqrt(other * (other - 1.0)))
    ratio = (top / bottom) ** power
    mcse = power * ratio * np.linalg.norm(shares)
    return Measure(float(100 * (ratio - 1)), float(100 * mcse), int(min(ok, other)))
