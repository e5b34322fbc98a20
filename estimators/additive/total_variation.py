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
    smooth: AdditiveDesign | None, z: Array, y: Array, penalties: Array, level: Level
) -> AdditiveFit:
    """Fit one sample: `z` and `y` have axes (row,), and `smooth` is a stack of one or absent."""
    values, rank = np.unique(z, return_inverse=True)
    mean = y.mean()
    basis, whiten = _whitened_basis(smooth, penalties[:-1], level, len(y))
    starts, heights = _minimise(basis, whiten, rank, y - mean, penalties[-1])

    rest = y - np.repeat(heights, np.diff(starts, append=len(values)))[rank]
    components: list[Component] = []
    if smooth is not None:
        # The steps carry the level. Under the ridge that leaves each spline with integral zero.
        components = [f[0] for f in smooth.fit(rest[None] - mean, penalties[:-1], level).components]
    heights += np.mean(rest - sum(f.fitted for f in components))
    fitted = np.repeat(heights, np.diff(starts, append=len(values)))[rank]
    intercept = fitted.mean() if level == "centre" else np.float64(0)
    breaks = np.r_[values[0], (values[starts[1:] - 1] + values[starts[1:]]) / 2, values[-1]]
    steps = Component(fitted - intercept, breaks, heights[:, None] - intercept)
    return AdditiveFit((*components, steps), intercept, penalties)


def _whitened_basis(
    smooth: AdditiveDesign | None, weights: Array, level: Level, rows: int
) -> tuple[sparse.csr_array, Array]:
    """The B-splines (row, function), and a change of basis that makes gram + penalty = I."""
    if smooth is None:
        return sparse.csr_array((rows, 0)), np.empty((0, 0))
    system = smooth.system(level)
    inverse = invert(system.factor(weights[None]))[0]
    bases, changes = [], []
    for term, block in zip(smooth.terms, system.blocks, strict=True):
        table = term.values()
        points, order = table.shape[2:]
        values = table.reshape(-1, order)[term.slot[0]].ravel()
        functions = term.functions[term.slot[0] // points].ravel()
        bases.append(sparse.csr_array((values, functions, order * np.arange(rows + 1))))
        changes.append(term.columns[0] @ inverse.T[block])
    return sparse.hstack(bases, format="csr"), np.concatenate(changes)


def _minimise(
    basis: sparse.csr_array, whiten: Array, rank: Indices, y: Array, penalty: float
) -> tuple[Indices, Array]:
    """The steps' first ranks and heights. `rank` (row,) numbers the distinct values of z."""
    rows = len(y)
    pool = sparse.csr_array((np.full(rows, 1 / rows), (rank, np.arange(rows))))
    share, response, pooled = pool.sum(axis=1), pool @ y, pool @ basis
    b = whiten.T @ (basis.T @ y) / rows
    slack = 1e-10 * (penalty + y.std())
    starts, signs, heights = np.zeros(1, np.intp), np.zeros(1), np.zeros(1)
    for _ in range(ROUNDS):
        lengths = np.diff(starts, append=len(share))
        merge = sparse.csr_array(
            (np.ones(len(share)), np.arange(len(share)), np.r_[starts, len(share)])
        )
        sums = np.column_stack([merge @ share, merge @ response, (merge @ pooled) @ whiten])
        kept, heights, c = _descend(sums, b, signs * penalty, heights)
        starts, signs = starts[kept], signs[kept]

        # Raising all steps from a rank on lowers the mean square at the rate `pull`. At the optimum
        # that is at most the penalty in size, and equal to it at the jumps.
        lengths = np.diff(starts, append=len(share))
        stairs = np.repeat(heights, lengths)
        pull = 2 * np.cumsum((response - share * stairs - pooled @ (whiten @ c))[::-1])[::-1]
        pull[starts] = 0
        worst = np.repeat(np.maximum.reduceat(abs(pull), starts), lengths)
        new = np.flatnonzero((abs(pull) == worst) & (worst > penalty + slack))
        if not new.size:
            return starts, heights
        order = np.argsort(np.r_[starts, new])
        starts, signs = np.r_[starts, new][order], np.r_[signs, np.sign(pull[new])][order]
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
        c = np.linalg.solve(identity - basis.T @ means, b - alone @ basis)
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
