"""Measures of an estimator against its truth, and the split of an error into bias and variance.

Each measure is written as one number per replicate, whose mean is the measure and whose standard
error is its Monte Carlo error. So a measure has slopes and paired comparisons like any metric.
"""

import math

import numpy as np

from harness.analysis.moments import Mask, centre, finite, mean_and_mcse
from harness.analysis.records import Array, Estimates, Measure
from harness.analysis.student import Z95

Relative = tuple[float, Array, int]  # a mean, each replicate's share in its relative error, a count
HEAVY_TAILS = 1.2  # an error this far above normal theory's means a kurtosis of about 4


@np.errstate(all="ignore")
def error_part(errors: Array, name: str) -> Array:
    """Per replicate, the "mse", "variance" or "bias2" of errors with the axes (replicate, entry).

    The last two are jackknife pseudo-values. Their means are unbiased, and add up to the first's.
    """
    if name == "bias2":
        return error_part(errors, "mse") - error_part(errors, "variance")
    if name == "mse":
        squares = np.einsum("re,re->r", errors, errors)
        squares /= errors.shape[1]
        return finite(squares)
    ok = ~np.isnan(error_part(errors, "mse"))
    count = int(ok.sum())
    if count < 3:
        return np.full(len(errors), np.nan)
    centred = errors - errors[ok.argmax()]  # so that a constant leaves no rounding behind
    centred[~ok] = np.nan
    centred -= centred.mean(axis=0, where=ok[:, None])
    spread = error_part(centred, "mse")
    spread -= spread.sum(where=ok) / (count * (count - 1))
    spread *= count / (count - 2)
    return spread


def checked(
    estimate: Array, truth: Array, se: Array | None, lower: Array | None, upper: Array | None
) -> Estimates:
    """An interval may be unbounded; any other infinite value, or a negative `se`, is missing."""
    estimate = finite(estimate)
    if se is not None:
        se = np.where((se >= 0) & np.isfinite(se + estimate), se, np.nan)
    return Estimates(estimate, truth, se, lower, upper)


def interval(said: Estimates) -> tuple[Array, Array] | None:
    """The method's own ends, of which one may be left open, or else normal ones from `se`."""
    if said.lower is None and said.upper is None:
        if said.se is None:
            return None
        return said.estimate - Z95 * said.se, said.estimate + Z95 * said.se
    return (
        np.broadcast_to(-np.inf, len(said.estimate)) if said.lower is None else said.lower,
        np.broadcast_to(np.inf, len(said.estimate)) if said.upper is None else said.upper,
    )


@np.errstate(all="ignore")
def per_replicate(said: Estimates, measure: str) -> Array | None:
    """The measure's numbers, or None if the method does not return what it needs."""
    match measure:
        case "bias":
            return _errors(said)
        case "empirical_se":
            return _root(_variance(_errors(said)))
        case "model_se":
            return None if said.se is None else _root(finite(said.se**2))
        case "coverage":
            return _covers(said, said.truth)
        case "debiased_coverage":
            return _covers(said, said.truth + centre(_errors(said))[0])
        case "interval_width":
            if said.lower is None or said.upper is None:
                return None
            return finite(said.upper - said.lower)
        case "rejection":
            covers = _covers(said, np.zeros(1))
            return None if covers is None else 1 - covers
        case _:
            return error_part(_errors(said)[:, None], measure)


@np.errstate(all="ignore")
def assess(said: Estimates, baseline: Estimates | None) -> dict[str, Measure]:
    """The standard measures of one method in one cell."""
    found = _averages(said, "bias", "empirical_se", "mse", "model_se", "interval_width")
    spread = found["empirical_se"]
    spread_noise = 1 / np.sqrt(2.0 * (spread.ok - 1))  # relative, for normal errors
    found["empirical_se"] = _customary(spread, spread.value * spread_noise)
    if said.se is not None:
        reported, actual = _relative(finite(said.se**2)), _relative(_variance(_errors(said)))
        excess, model = _percent_above(reported, actual, power=0.5), found["model_se"]
        noise = np.hypot(np.divide(model.mcse, model.value), spread_noise)
        found["model_se_error"] = _customary(excess, (100 + excess.value) * noise)
        del reported, actual
    if baseline is not None:
        found["precision_gain"] = _precision_gain(baseline, said)
    for name, (p, _, ok) in _averages(said, "coverage", "debiased_coverage", "rejection").items():
        found[name] = Measure(p, math.sqrt(p * (1 - p) / ok) if ok else math.nan, ok)
    return found


def _errors(said: Estimates, missing: Mask | bool = False) -> Array:
    errors = finite(said.estimate - said.truth)
    errors[missing] = np.nan
    return errors


def _variance(errors: Array) -> Array:
    return error_part(errors[:, None], "variance")


def _averages(said: Estimates, *measures: str) -> dict[str, Measure]:
    found = {}
    for measure in measures:
        if (values := per_replicate(said, measure)) is not None:
            mean, mcse, ok = mean_and_mcse(values)
            found[measure] = Measure(float(mean), float(mcse), int(ok))
            del values
    return found


def _precision_gain(*pair: Estimates) -> Measure:
    """Of the second over the first, on the replicates where both have an estimate."""
    missing = np.isnan(_errors(pair[0])) | np.isnan(_errors(pair[1]))
    variances = (_relative(_variance(_errors(said, missing))) for said in pair)
    gain = _percent_above(next(variances), next(variances), power=1)
    a, b = (centre(_errors(said, missing))[1] for said in pair)
    unexplained = 1 - (a @ b) / (a @ a) * ((a @ b) / (b @ b))  # 1 - correlation^2
    noise = 2 * np.sqrt(np.maximum(unexplained, 0) / (gain.ok - 1))
    return _customary(gain, (100 + gain.value) * noise)


def _customary(robust: Measure, normal_theory: float) -> Measure:
    """Keep the error that the literature reports, unless the fourth moments show it too small."""
    adequate = robust.mcse <= HEAVY_TAILS * normal_theory
    return robust._replace(mcse=float(normal_theory)) if adequate else robust


def _root(values: Array) -> Array:
    """Numbers whose mean is the root of the mean of `values`, by the delta method."""
    root = np.sqrt(centre(values)[0])
    return (root + values / root) / 2 if root else values


def _covers(said: Estimates, target: Array) -> Array | None:
    if not (ends := interval(said)):
        return None
    missing = np.isnan(ends[0]) | np.isnan(ends[1]) | np.isnan(target)
    covers = (ends[0] <= target) & (target <= ends[1])
    del ends
    return np.where(missing, np.nan, covers)


def _relative(values: Array) -> Relative:
    mean, shares, ok = centre(values)
    shares /= (mean or 1) * np.sqrt(ok * (ok - 1.0))
    return float(mean), shares, int(ok)


def _percent_above(a: Relative, b: Relative, power: float) -> Measure:
    """100 ((a / b)^power - 1), by the delta method with the two means' covariance."""
    (top, above, ok), (bottom, below, other) = a, b
    if not (bottom > 0 and min(ok, other) > 1):
        return Measure(math.nan, math.nan, min(ok, other))
    ratio = (top / bottom) ** power
    mcse = power * ratio * float(np.linalg.norm(above - below))
    return Measure(100 * (ratio - 1), 100 * mcse, min(ok, other))
