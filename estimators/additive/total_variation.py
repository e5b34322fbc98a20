"""An additive fit whose last component is a step function with a total-variation penalty.

The method is an active set, as in Lawson and Hanson's non-negative least squares. Given where the
steps jump and in which direction, the criterion is quadratic and its minimiser is exact. Jumps are
added where the optimality conditions fail, and removed when they shrink to nothing.
"""

import numpy as np
from scipy import sparse

from estimators._input import Array, FitError
from estimators.additive.design import AdditiveDesign, Level
from estimators.additive.layout import Indices
from estimators.additive.results import AdditiveFit, Component
from estimators.additive.system import invert

ROUNDS = 1000


def fit_steps(
    smooth: AdditiveDesign, z: Array, y: Array, penalties: Array, level: Level
) -> AdditiveFit:
    """Fit one sample: `z` and `y` have axes (row,), and `smooth` is a stack of one."""
    values, rank = np.unique(z, return_inverse=True)
    basis, to_columns, to_splines = _whitened_basis(smooth, penalties[:-1], level, len(y))
    starts, heights, c = _minimise(basis, to_splines, rank, y - y.mean(), penalties[-1])

    components: list[Component] = []
    if smooth.terms:
        # The steps carry the level, so the ridge leaves each spline with integral zero.
        solution = (to_columns @ c)[None]
        means = 0 if level == "centre" else -smooth.offsets(solution)
        components = [f[0] for f in smooth.components(solution, means)]
    stairs = heights[np.searchsorted(starts, rank, side="right") - 1]
    lift = np.mean(y - stairs - sum(f.fitted for f in components))
    intercept = lift + stairs.mean() if level == "centre" else 0.0
    breaks = np.r_[values[0], (values[starts[1:] - 1] + values[starts[1:]]) / 2, values[-1]]
    steps = Component(stairs + (lift - intercept), breaks, heights[:, None] + (lift - intercept))
    return AdditiveFit((*components, steps), np.array(intercept)[()], penalties)


def _whitened_basis(
    smooth: AdditiveDesign, weights: Array, level: Level, rows: int
) -> tuple[sparse.csr_array, Array, Array]:
    """The B-splines (row, function), and coordinates in which the splines' gram + penalty is I.

    The two matrices take such coordinates to the design's columns and to the B-splines.
    """
    if not smooth.terms:
        return sparse.csr_array((rows, 0)), np.empty((0, 0)), np.empty((0, 0))
    to_columns = invert(smooth.system(level).factor(weights[None]))[0].T
    bases, to_splines = [], []
    for term, block in zip(smooth.terms, smooth.blocks, strict=True):
        run, point = np.unravel_index(term.slot[0], term.row.shape[1:])
        values, functions = term.values()[0, run, point], term.functions[run]
        starts = np.arange(0, values.size + 1, values.shape[1])
        bases.append(sparse.csr_array((values.ravel(), functions.ravel(), starts)))
        to_splines.append(term.columns[0] @ to_columns[block])
    return sparse.hstack(bases, format="csr"), to_columns, np.concatenate(to_splines)


def _minimise(
    basis: sparse.csr_array, to_splines: Array, rank: Indices, y: Array, penalty: float
) -> tuple[Indices, Array, Array]:
    """The steps' first ranks and heights, and the splines' whitened coordinates.

    `rank` (row,) numbers the distinct values of z. Tied rows are pooled from the start.
    """
    rows = len(y)
    pool = sparse.csr_array((np.full(rows, 1 / rows), (rank, np.arange(rows))))
    share, response, pooled = pool.sum(axis=1), pool @ y, pool @ basis
    b = (y @ basis) @ to_splines / rows
    slack = 1e-10 * y.std()
    ranks = np.arange(len(share))
    starts, signs, heights = ranks[:1], np.zeros(1), np.zeros(1)
    for _ in range(ROUNDS):
        merge = sparse.csr_array((np.ones(len(ranks)), ranks, np.append(starts, len(ranks))))
        sums = np.column_stack([merge @ share, merge @ response, (merge @ pooled) @ to_splines])
        kept, heights, c = _descend(sums, b, signs * penalty, heights)
        starts, signs = starts[kept], signs[kept]

        # Raising all steps from a rank on lowers the mean square at the rate `pull`. At the optimum
        # that is at most the penalty in size, and equal to it at the jumps.
        lengths = np.diff(starts, append=len(ranks))
        stairs = heights.repeat(lengths)
        pull = 2 * np.cumsum((response - share * stairs - pooled @ (to_splines @ c))[::-1])[::-1]
        pull[starts] = 0
        worst = np.maximum.reduceat(abs(pull), starts).repeat(lengths)
        new = np.flatnonzero((abs(pull) == worst) & (worst > penalty + slack))
        if not new.size:
            return starts, heights, c
        order = np.argsort(np.append(starts, new))
        starts, signs = np.append(starts, new)[order], np.append(signs, np.sign(pull[new]))[order]
        heights = stairs[starts]
    raise FitError("The total-variation fit did not converge.")


def _descend(sums: Array, b: Array, slopes: Array, heights: Array) -> tuple[Indices, Array, Array]:
    """Move to the best heights whose jumps keep their directions, merging steps that meet.

    sums: (step, 2 + column), each step's share of the rows, then its sums of y and of the whitened
        basis over the number of rows.
    slopes: (step,), the penalty's derivative in the jump at each step's start.

    Returns the steps that are left, their heights, and the splines' whitened coefficients.
    """
    kept = np.arange(len(sums))
    # The small ridge keeps the splines finite where the steps can imitate them.
    identity = (1 + 1e-12) * np.eye(len(b))
    while True:
        share, basis = sums[:, 0], sums[:, 2:]
        alone = (sums[:, 1] + np.diff(slopes, append=0) / 2) / share
        means = basis / share[:, None]
        c = np.linalg.solve(identity - basis.T @ means, b - alone @ basis).astype(float)
        target = alone - means @ c
        now, then = np.diff(heights), np.diff(target)
        wrong = np.flatnonzero(then * slopes[1:] < 0)
        if not wrong.size:
            return kept, target, c
        reach = now[wrong] / (now[wrong] - then[wrong])
        heights = heights + reach.min() * (target - heights)
        left = np.delete(np.arange(len(kept)), 1 + wrong[reach == reach.min()])
        kept, slopes, heights = kept[left], slopes[left], heights[left]
        sums = np.add.reduceat(sums, left)
