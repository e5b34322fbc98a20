"""Slopes of a statistic on log-log axes, and the verdict on the rate that was claimed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from harness.analysis import sentences
from harness.analysis.logs import Logs, log_mean, log_median, weighted_sums
from harness.analysis.moments import ROUNDING, Counts, Mask, in_common, padded
from harness.analysis.records import (
    Array,
    Fit,
    LocalSlope,
    Point,
    Slope,
    SlopeGap,
    Summary,
    Verdict,
)
from harness.design import Cell, Claim, Design, identity
from harness.rows import Key

LOGS = {"mean": log_mean, "median": log_median}
NO_SLOPE = Slope(*[math.nan] * 5)
BEND_LEVEL = 0.01
MOST_LOCAL_SLOPES = 8


def fit_claim(design: Design, claim: Claim, samples: Mapping[Key, Array]) -> Iterator[Fit]:
    """A fit for each method and each combination of the factors that the claim holds fixed."""
    held = [factor for factor in design.factors if factor not in claim.across]
    data = data_sets(design)
    for group in _agreeing(design, held):
        cells = np.array(group)[np.argsort(_axis(claim, group), kind="stable")]
        levels = {factor: design.cells[group[0]][factor] for factor in held}
        for method in design.methods:
            if claim.method in (None, method) and (group[0], method) in samples:
                values = padded([samples[cell, method] for cell in cells])
                yield _fit(claim, method, levels, cells, values, data[cells])


def explained(design: Design, fit: Fit, summaries: Mapping[Key, Summary]) -> Fit:
    """The fit with what its cells' summaries hold against it, and its sentence."""
    used = {point.cell: summaries[point.cell, fit.method] for point in fit.points if point.fitted}
    flagged = [cell for cell in used if used[cell].dominated and fit.claim.statistic == "mean"]
    fit = replace(fit, dominated=flagged, failed=sum(each.failed for each in used.values()))
    return replace(fit, sentence=sentences.of_fit(design, fit))


def slope_gap(fit: Fit, versus: str, samples: Mapping[Key, Array], data: Counts) -> SlopeGap:
    """The slope of the two methods' ratio, which is the difference of their slopes."""
    stacks = (padded([samples[cell, each] for cell in fit.cells]) for each in (fit.method, versus))
    ours, theirs = map(LOGS[fit.claim.statistic], in_common(*stacks))
    ratio = ours.over(theirs)
    x = _axis(fit.claim, fit.cells)
    used = np.flatnonzero(_usable(x, ratio, fit.log_power) & _started(fit.claim, x))
    difference = NO_SLOPE
    if len(used):
        weights = _weights(x[used], np.unique(x[used]), 1)
        (difference,) = weighted_sums(ratio.take(used), weights[None], data[fit.cells][used])
    if abs(difference.value) + difference.mcse < ROUNDING:
        difference = Slope(0, 0, 0, 0, 1)
    return SlopeGap(fit, versus, difference, sentences.of_gap(fit, versus, difference))


def data_sets(design: Design) -> Counts:
    """For each cell, a number that it shares with the cells that see the same data."""
    numbers = np.empty(len(design.cells), np.intp)
    for number, cells in enumerate(_agreeing(design, design.data_factors)):
        numbers[cells] = number
    return numbers


def judge(slope: Slope, theory: float, tolerance: float) -> Verdict:
    """Where the interval lies against the band theory +- tolerance. Steeper is faster."""
    below, above = theory - tolerance, theory + tolerance
    if below <= slope.low and slope.high <= above:
        return "matches"
    if slope.high < below:
        return "faster" if theory <= 0 else "slower"
    if slope.low > above:
        return "slower" if theory <= 0 else "faster"
    return "inconclusive"


@np.errstate(all="ignore")
def _fit(claim: Claim, method: str, held: Cell, cells: Counts, values: Array, data: Counts) -> Fit:
    """`values` has the axes (cell, replicate), with the cells by increasing x."""
    theory, log_power = claim.exponent[cells[0]], claim.log_power[cells[0]]
    x, logs = _axis(claim, cells), LOGS[claim.statistic](values)
    usable, started = _usable(x, logs, log_power), _started(claim, x)
    lost = np.flatnonzero(started & ~usable)
    left_out = dict(zip(cells[lost].tolist(), _reasons(claim, logs.take(lost)), strict=True))

    kept = np.flatnonzero(usable)
    x, logs, fitted = x[kept], logs.take(kept), started[kept]
    columns = cells[kept], x, logs.statistic, *logs.interval()[1:], fitted
    if log_power:
        logs = logs._replace(value=logs.value - log_power * np.log(np.log(x)))
    sizes = np.unique(x[fitted])
    slope, bends, local = _shape(x, logs, data[kept], sizes)

    tolerance = claim.tolerance
    if tolerance is None:
        tolerance = max(0.02, abs(slope.value if theory is None else theory) / 10)
    overall, upper = (bend.p_value < BEND_LEVEL and abs(bend.value) > tolerance for bend in bends)
    judged = slope if len(sizes) > 2 else NO_SLOPE
    return Fit(
        claim=claim,
        method=method,
        held=held,
        cells=cells.tolist(),
        points=[Point(*row) for row in zip(*(each.tolist() for each in columns), strict=True)],
        left_out=left_out,
        slope=slope,
        intercept=float(np.sum(logs.value - slope.value * np.log(x), where=fitted) / fitted.sum()),
        log_power=log_power,
        theory=theory,
        tolerance=tolerance,
        verdict=None if theory is None else judge(judged, theory, tolerance),
        bends=overall,
        still_bends=overall and upper,
        local=local,
    )


def _shape(
    x: Array, logs: Logs, data: Counts, sizes: Array
) -> tuple[Slope, list[Slope], list[LocalSlope]]:
    """The slope over `sizes`, its change over them and over their upper half, and local slopes."""
    stretches = _stretches(np.unique(x))
    if not stretches:
        return NO_SLOPE, [NO_SLOPE, NO_SLOPE], []
    upper = sizes[-max(3, (len(sizes) + 1) // 2) :]
    weights = [_weights(x, sizes, 1), _weights(x, sizes, 2), _weights(x, upper, 2)]
    weights += [_weights(x, stretch, 1) for stretch in stretches]
    slope, bend, upper_bend, *slopes = weighted_sums(logs, np.array(weights), data)
    local = [
        LocalSlope(float(stretch[0]), float(stretch[-1]), each.value, each.low, each.high)
        for stretch, each in zip(stretches, slopes, strict=True)
    ]
    return slope, [bend, upper_bend], local


def _weights(x: Array, sizes: Array, degree: int) -> Array:
    """Least squares on log x over the range of `sizes`, as weights; NaN with too few sizes.

    Degree 1 gives the line's slope, and degree 2 the change in the parabola's from end to end.
    """
    if len(sizes) <= degree:
        return np.full(len(x), np.nan)
    inside = (sizes[0] <= x) & (x <= sizes[-1])
    u = np.log(x[inside])
    u -= u.mean()
    weights = np.zeros(len(x))
    if degree == 1:
        weights[inside] = u / (u @ u)
    else:
        curve = u**2 - np.mean(u**2) - (u**2 @ u) / (u @ u) * u  # orthogonal to every line
        weights[inside] = 2 * np.ptp(u) * curve / (curve @ curve)
    return weights


def _stretches(sizes: Array) -> list[Array]:
    """Pairs of neighbouring sizes; in a fine grid, runs of about equal length on the log axis."""
    ends = np.arange(len(sizes))
    if len(sizes) > MOST_LOCAL_SLOPES + 1:
        u = np.log(sizes)
        targets = np.linspace(u[0], u[-1], MOST_LOCAL_SLOPES + 1)
        ends = np.unique(np.abs(u - targets[:, None]).argmin(axis=1))
    return [sizes[first : last + 1] for first, last in pairwise(ends)]


def _agreeing(design: Design, factors: list[str]) -> list[list[int]]:
    """The cells, grouped by their levels of these factors."""
    groups = defaultdict(list)
    for index, cell in enumerate(design.cells):
        groups[tuple(identity(cell[factor]) for factor in factors)].append(index)
    return list(groups.values())


def _axis(claim: Claim, cells: Iterable[int]) -> Array:
    return np.array([_rounded(claim.x[cell]) for cell in cells])


def _rounded(x: float) -> float:
    """Two values of a formula that differ only by rounding are one size."""
    return float(f"{x:.12g}")


def _started(claim: Claim, x: Array) -> Mask:
    return x >= (-np.inf if claim.start is None else _rounded(claim.start))


def _usable(x: Array, logs: Logs, log_power: float) -> Mask:
    """A lone replicate has no error to carry, so it counts only where no cell has more."""
    on_axis = np.isfinite(x) & (x > (1 if log_power else 0))
    return on_axis & np.isfinite(logs.value) & (logs.ok >= min(2, logs.ok.max()))


def _reasons(claim: Claim, lost: Logs) -> list[str]:
    """Why each of these cells is not usable."""
    reasons = {
        "no usable value": lost.ok == 0,
        f"the {claim.statistic} is not positive": lost.statistic <= 0,
        f"the {claim.statistic} cannot be told from zero": np.isnan(lost.value),
        "only one usable value": lost.ok == 1,
    }
    off_axis = f"{claim.against} has no place on a log axis"
    return [
        next((why for why, holds in reasons.items() if holds[i]), off_axis)
        for i in range(len(lost.ok))
    ]
