"""Maximise concave objectives that contain an integral, each sample of a stack on its own.

Newton's method happily converges on a rule too coarse for the density that it has reached, even
where the true objective has no maximum. So a maximum counts only once a finer rule confirms its
value, and is otherwise sought again on that rule.
"""

from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from estimators._input import Array
from estimators.density.chunks import chunks
from estimators.density.quadrature import Rule, finer_rules

Rows = NDArray[np.intp]

LAST_GAIN = 1e-10  # the step that promises less is the last, and leaves an error of this order
AGREEMENT = 1e-10  # between the values on two rules
MOST_TRIALS = 150
SHORTEST_STEP = 1e-7


class Proposal(NamedTuple):
    """The objective's value, Newton's step, and the gain that the step promises."""

    value: Array
    step: Array
    gain: Array


class Objective(Protocol):
    """A stack of objectives. `points` has axes (row, parameter), for the samples in `rows`."""

    def value(self, rule: Rule, rows: Rows, points: Array) -> Array: ...

    def propose(self, rule: Rule, rows: Rows, points: Array) -> Proposal: ...


def maximise(objective: Objective, start: Array) -> tuple[Array, Array, Rows]:
    """Return the maximisers, the maxima, and the number of panels that confirmed each.

    `start` has axes (sample, parameter). A maximum is NaN where none was found.
    """
    points, maxima = start.copy(), np.full(len(start), np.nan)
    panels = np.zeros(len(start), dtype=np.intp)
    for rule, finer in pairwise(finer_rules()):
        pending = np.flatnonzero(np.isnan(maxima))
        if not pending.size:
            break
        panels[pending] = finer.panels
        for part in chunks(len(pending), len(rule.nodes) * start.shape[1] // 2):
            rows = pending[part]
            with np.errstate(all="ignore"):  # a trial that overflows is rejected like any other
                summits, values = _climb(objective, rule, rows, points[rows])
                error = np.abs(objective.value(finer, rows, summits) - values)
            maxima[rows] = np.where(error < AGREEMENT, values, np.nan)
            close = error < 1e-2
            points[rows[close]] = summits[close]
    return points, maxima, panels


def solve_each(matrices: Array, sides: Array) -> Array:
    """`numpy.linalg.solve`, but a singular matrix gives NaN instead of stopping its whole stack."""
    try:
        return np.asarray(np.linalg.solve(matrices, sides))
    except np.linalg.LinAlgError:
        regular = np.isfinite(np.linalg.slogdet(matrices).logabsdet)
        solutions = np.full_like(sides, np.nan)
        solutions[regular] = np.linalg.solve(matrices[regular], sides[regular])
        return solutions


def _climb(objective: Objective, rule: Rule, rows: Rows, points: Array) -> tuple[Array, Array]:
    """Damped Newton on one rule, in place. Samples leave the loop as they converge or stall."""
    maxima = np.full(len(rows), np.nan)
    value, step, gain = objective.propose(rule, rows, points)
    length = np.ones(len(rows))
    for _ in range(MOST_TRIALS):
        active = np.flatnonzero((gain > LAST_GAIN) & (length > SHORTEST_STEP))
        if not active.size:
            break
        trials = points[active] + length[active, None] * step[active]
        proposal = objective.propose(rule, rows[active], trials)
        better = (proposal.value > value[active]) & (proposal.gain > -LAST_GAIN)
        moved = active[better]
        points[moved] = trials[better]
        value[moved], step[moved], gain[moved] = (field[better] for field in proposal)
        length[active] = np.minimum(1, length[active] * np.where(better, 2, 0.25))
    converged = np.abs(gain) <= LAST_GAIN
    points[converged] += step[converged]
    maxima[converged] = (value + gain)[converged]
    return points, maxima
