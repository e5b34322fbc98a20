"""Chooses the penalties by generalised cross-validation (GCV)."""

import numpy as np

from estimators._input import Array, FitError
from estimators.additive.system import System, consecutive, invert

# What a step may multiply a penalty by, heaviest first, so that ties go to the smoother fit.
FACTORS = 10 ** np.linspace(6, -6, 241)
STAY = len(FACTORS) // 2
# Gains below this are ignored. One degree of freedom costs about 2 on the score's scale.
TOLERANCE = 1e-3
SWEEPS = 100
INFLATION = 1.0


def choose_penalties(system: System, b: Array, y: Array, start: Array) -> Array:
    """Minimise the GCV score over one penalty at a time, each over its whole range, until it stays.

    Axes: `b` (sample, column), `y` (sample, row), `start` and the result (sample, block).
    """
    weights = start.copy()
    inverse = invert(system.factor(weights))
    root = system.whitened_root(weights, inverse)
    scale = np.sqrt(np.mean(y**2, axis=1, keepdims=True))
    solution = (inverse @ (b / np.where(scale > 0, scale, 1))[..., None])[..., 0]
    blocks = consecutive([penalty.root.shape[1] for penalty in system.penalties])
    # A sample is settled once every block in turn has stayed, the last one to move included.
    stayed = np.zeros(len(y), int)
    for step in range(SWEEPS * len(blocks)):
        active, j = stayed < len(blocks), step % len(blocks)
        if not active.any():
            return weights
        factor, root[active], solution[active] = _step(
            root[active], solution[active], blocks[j], rows=y.shape[1]
        )
        weights[active, j] *= factor
        stayed[active] = np.where(factor == 1, stayed[active] + 1, 0)
    raise FitError("The search for penalties did not settle; give them as `penalties`.")


def _step(root: Array, solution: Array, block: slice, rows: int) -> tuple[Array, Array, Array]:
    """Rescale the penalty in `root[:, block]` by the best factor, and whiten the problem again.

    In whitened coordinates gram + root' root = I, and y has mean square 1. So the residuals' mean
    square is 1 - |solution|^2 - |root solution|^2, and the degrees of freedom are those of the
    basis less |root|^2. Multiplying the block's penalty by t turns the inverse I into
    I - Z diag(k) Z', where Z Z' is that penalty, Z' Z = diag(e) and k = (t - 1) / (1 + (t - 1) e).

    Axes: `root` (sample, row, column), `solution` (sample, column), k (sample, factor, direction).
    """
    e, vectors = np.linalg.eigh(root[:, block] @ root[:, block].mT)
    e = e.clip(0, 1)
    z = root[:, block].mT @ vectors
    root_z, pull = root @ z, root @ solution[..., None]
    along = solution[:, None] @ z
    data = e[:, None] * np.eye(e.shape[1]) - root_z.mT @ root_z  # Z' gram Z

    k = (FACTORS[:, None] - 1) / (1 + (FACTORS[:, None] - 1) * e[:, None])
    change = k * along
    residual = 1 - np.vecdot(solution, solution) - np.sum(pull**2, axis=(1, 2))
    residual = residual[:, None] + np.vecdot(change, 2 * pull.mT @ root_z + change @ data)
    freedom = root.shape[2] - np.einsum("src,src->s", root, root)
    freedom = freedom[:, None] - np.einsum("sfd,sdd->sf", k, data)
    factor = _best_factor(residual, freedom, rows)

    # (I - Z diag(shrink) Z')^2 is the new inverse.
    stretch = np.sqrt(1 + (factor[:, None] - 1) * e)
    shrink = ((factor[:, None] - 1) / (stretch * (1 + stretch)))[:, None]
    root = root - (root_z * shrink) @ z.mT
    root[:, block] *= np.sqrt(factor)[:, None, None]
    return factor, root, solution - ((along * shrink) @ z.mT)[:, 0]


def _best_factor(residual: Array, freedom: Array, rows: int) -> Array:
    """Pick a factor by the mean squared residuals and degrees of freedom (sample, factor)."""
    residual = np.maximum(residual, 1e-12)  # an exact fit, as far as the subtraction can tell
    left = 1 - INFLATION * freedom / rows
    score = rows * np.log(residual / np.maximum(left, 1e-3) ** 2)
    # Fits that use up the rows rank behind all others, and among themselves by their freedom.
    score = np.where(left > 1e-3, score, 100 * rows + freedom)
    tolerance = TOLERANCE + rows * 1e-14 / residual.min(axis=1, keepdims=True)
    gain = score[:, [STAY]] - score
    best = gain.max(axis=1, keepdims=True)
    choice = np.argmax(gain >= best - tolerance / 2, axis=1)
    return np.where((best > tolerance)[:, 0], FACTORS[choice], 1)
