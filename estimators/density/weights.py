"""The step of Newton's method for weights that must stay non-negative and sum to one."""

import numpy as np
from numpy.typing import NDArray

from estimators._input import Array
from estimators.density.newton import solve_each

SLACK = 1e-13  # a candidate enters only if its slope beats that of the others by this much


def best_weights(
    weights: Array, slope: Array, curvature: Array, allowed: NDArray[np.bool_]
) -> Array:
    """Maximise slope . s - s' curvature s / 2 over `weights + s` in the probability simplex.

    The axes are (sample, candidate[, candidate]). This is the active-set method: move towards the
    best point of the current face; drop the candidate whose weight reaches 0 on the way, or on
    arrival admit the `allowed` one with the steepest slope, until none would help.
    """
    weights, slope, face = weights.copy(), slope.copy(), weights > 0
    rows = np.arange(len(weights))
    for _ in range(10 * weights.shape[1]):
        step, common_slope = _step_on_face(slope[rows], curvature[rows], face[rows])
        room = np.divide(weights[rows], -step, out=np.full_like(step, np.inf), where=step < 0)
        length = np.minimum(room.min(axis=1), 1)
        step *= length[:, None]
        weights[rows] = np.maximum(weights[rows] + step, 0)
        slope[rows] -= (curvature[rows] @ step[..., None])[..., 0]

        blocked = length < 1
        leaving = rows[blocked], room.argmin(axis=1)[blocked]
        weights[leaving], face[leaving] = 0, False
        excess = np.where(allowed[rows] & ~face[rows], slope[rows] - common_slope, 0)
        improvable = ~blocked & (excess.max(axis=1) > SLACK)
        face[rows[improvable], excess.argmax(axis=1)[improvable]] = True
        rows = rows[blocked | improvable]
        if not rows.size:
            break
    weights[rows] = np.nan  # cycling, which only a curvature that is not positive can cause
    return weights


def _step_on_face(slope: Array, curvature: Array, face: NDArray[np.bool_]) -> tuple[Array, Array]:
    """The best step that sums to 0 within the face, and the slope that its members then share."""
    system = np.where(face[:, :, None] & face[:, None], curvature, np.eye(face.shape[1]))
    sides = np.stack([slope * face, face], axis=-1)
    # A constant added within the face changes nothing for steps that sum to 0, and keeps the system
    # regular when the candidates are proportional.
    system += sides[:, :, None, 1] * sides[:, None, :, 1]
    free, correction = np.moveaxis(solve_each(system, sides), -1, 0)
    common_slope = free.sum(axis=1, keepdims=True) / correction.sum(axis=1, keepdims=True)
    return free - common_slope * correction, common_slope
