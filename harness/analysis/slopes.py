"""Slopes of a statistic on log-log axes, and the verdict on the rate that was claimed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from harness.analysis import sentences
from harness.analysis.logs import Logs, log_mean, log_median, weighted_sums
from harness.analysis.moments import Counts, Mask, dominated, in_common, padded
from harness.analysis.records import Array, Fit, LocalSlope, Point, Slope, SlopeGap, Verdict
from harness.analysis.student import critical
from harness.design import Cell, Claim, Design, identity
from harness.rows import Key

LOGS = {"mean": log_mean, "median": log_median}
NO_SLOPE = Slope(*[math.nan] * 5)
BEND_LEVEL = 0.01
MOST_LOCAL_SLOPES = 8


def fit_claim(
    design: Design, claim: Claim, samples: Mapping[Key, Array], *, pseudo: bool = False
) -> Iterator[Fit]:
    """A fit for each method and each combination of the factors that the claim holds fixed."""
    held = [factor for factor in design.factors if factor not in claim.across]
    data = data_sets(design)
    for cells in _agreeing(design, held):
        cells.sort(key=claim.x.__getitem__)
        for method in design.methods:
            if claim.method in (None, method) and (cells[0], method) in samples:
                values = padded([samples[cell, method] for cell in cells])
                levels = {factor: design.cells[cells[0]][factor] for factor in held}
                fit = _fit(claim, method, levels, np.array(cells), values, data[cells])
                fit = replace(fit, dominated=[]) if pseudo else fit
                yield replace(fit, sentence=sentences.of_fit(design, fit))


def slope_gap(fit: Fit, versus: str, samples: Mapping[Key, Array], data: Counts) -> SlopeGap:
    """The slope of the two methods' ratio, which is the difference of their slopes."""
    stacks = (padded([samples[cell, each] for cell in fit.cells]) for each in (fit.method, versus))
    ours, theirs = map(LOGS[fit.claim.statistic], in_common(*stacks))
    ratio = ours.over(theirs)
    cells = np.array(fit.cells)
    x = np.array([fit.claim.x[cell] for cell in cells], float)
    used = np.flatnonzero(_usable(fit.claim, cells, x, ratio) & _started(fit.claim, x))
    difference = NO_SLOPE
    if len(set(x[used])) > 1:
        weights = _slope_weights(np.log(x[used]))[None]
        (difference,) = weighted_sums(ratio.take(used), weights, data[cells[used]])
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
    x = np.array([claim.x[cell] for cell in cells], float)
    logs = LOGS[claim.statistic](values)
    usable, started = _usable(claim, cells, x, logs), _started(claim, x)
    left_out = {
        int(cells[i]): _reason(claim, logs.take(i)) for i in np.flatnonzero(started & ~usable)
    }
    flagged = usable & started & dominated(values) & (claim.statistic == "mean")
    all_cells, flagged_cells = cells.tolist(), cells[flagged].tolist()
    theory, log_power = claim.exponent[cells[0]], claim.log_power[cells[0]]

    kept = np.flatnonzero(usable)
    logs, cells, x, data, fitted = logs.take(kept), cells[kept], x[kept], data[kept], started[kept]
    spread = np.exp(critical(logs.ok - 1) * logs.mcse)
    columns = cells, x, logs.statistic, logs.statistic / spread, logs.statistic * spread, fitted
    points = [Point(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]

    u = np.log(x)
    if log_power:
        logs = logs._replace(value=logs.value - log_power * np.log(u))
    sizes = np.unique(x[fitted])
    stretches = _stretches(np.unique(x))
    upper = sizes[min(len(sizes) // 2, len(sizes) - 3) :] if len(sizes) > 2 else sizes
    questions = [
        (_slope_weights, sizes),
        (_bend_weights, sizes),
        (_bend_weights, upper),
        *((_slope_weights, stretch) for stretch in stretches),
    ]
    weights = np.zeros((len(questions), len(x)))
    for row, (weigh, chosen) in zip(weights, questions, strict=True):
        if len(chosen) > 1:
            inside = (chosen[0] <= x) & (x <= chosen[-1])
            row[inside] = weigh(u[inside])
    slope, bend, upper_bend, *local = (
        weighted_sums(logs, weights, data) if len(x) else [NO_SLOPE] * 3
    )
    slope = slope if len(sizes) > 1 else NO_SLOPE

    tolerance = claim.tolerance
    if tolerance is None:
        tolerance = max(0.02, abs(slope.value if theory is None else theory) / 10)
    enough = len(sizes) > 2
    bends, still_bends = (
        enough and change.p_value < BEND_LEVEL and abs(change.value) > tolerance
        for change in (bend, upper_bend)
    )
    return Fit(
        claim=claim,
        method=method,
        held=held,
        cells=all_cells,
        points=points,
        left_out=left_out,
        dominated=flagged_cells,
        slope=slope,
        intercept=float(np.sum(logs.value - slope.value * u, where=fitted) / fitted.sum()),
        log_power=log_power,
        theory=theory,
        tolerance=tolerance,
        verdict=None if theory is None else judge(slope if enough else NO_SLOPE, theory, tolerance),
        bends=bends,
        still_bends=bends and still_bends,
        local=[
            LocalSlope(float(stretch[0]), float(stretch[-1]), each.value, each.low, each.high)
            for stretch, each in zip(stretches, local, strict=True)
        ],
    )


def _agreeing(design: Design, factors: list[str]) -> list[list[int]]:
    """The cells, grouped by their levels of these factors."""
    groups = defaultdict(list)
    for index, cell in enumerate(design.cells):
        groups[tuple(identity(cell[factor]) for factor in factors)].append(index)
    return list(groups.values())


def _started(claim: Claim, x: Array) -> Mask:
    return ~(x < (-np.inf if claim.start is None else claim.start))


def _usable(claim: Claim, cells: Counts, x: Array, logs: Logs) -> Mask:
    """A lone replicate has no error to carry, so it counts only where no cell has more."""
    on_axis = np.isfinite(x) & (x > (1 if claim.log_power[cells[0]] else 0))
    return on_axis & np.isfinite(logs.value) & (logs.ok >= min(2, logs.ok.max()))


def _reason(claim: Claim, cell: Logs) -> str:
    if cell.ok == 0:
        return "no usable value"
    if not cell.statistic > 0:
        return f"the {claim.statistic} is not positive"
    if np.isnan(cell.value):
        return f"the {claim.statistic} cannot be told from zero"
    return "only one usable value" if cell.ok == 1 else f"{claim.against} is off the log axis"


def _slope_weights(u: Array) -> Array:
    """The least-squares slope of y on u is these weights times y."""
    centred = u - u.mean()
    return centred / (centred @ centred)


def _bend_weights(u: Array) -> Array:
    """Likewise for how much the least-squares parabola's slope changes from end to end."""
    square = (u - u.mean()) ** 2
    curve = square - square.mean() - (_slope_weights(u) @ square) * (u - u.mean())
    return 2 * (u[-1] - u[0]) * curve / (curve @ curve)


def _stretches(sizes: Array) -> list[Array]:
    """Pairs of neighbouring sizes; in a fine grid, runs of about equal length on the log axis."""
    ends = np.arange(len(sizes))
    if len(sizes) > MOST_LOCAL_SLOPES + 1:
        u = np.log(sizes)
        targets = np.linspace(u[0], u[-1], MOST_LOCAL_SLOPES + 1)
        ends = np.unique(np.abs(u - targets[:, None]).argmin(axis=1))
    return [sizes[first : last + 1] for first, last in pairwise(ends)]
