"""Chooses the penalties by generalised cross-validation (GCV).

The GCV score often has a second and lower minimum, at a fit that chases a few outlying rows.
Restricted maximum likelihood (REML) seldom does. So the search takes the best penalties by REML,
and from there descends to the nearest minimum of GCV. Both stages change one penalty at a time.
"""

from collections.abc import Callable
from math import sqrt

import numpy as np
from scipy import linalg

from estimators._input import Array, FitError
from estimators.additive.system import System, consecutive, invert

# What a step may multiply a penalty by, heaviest first, so that ties go to the smoother fit.
FACTORS = 10 ** np.linspace(5, -5, 201)
STAY = len(FACTORS) // 2
# A smaller factor costs so many digits that the problem is whitened afresh.
FAR = 1e-3
# A smaller share of y's mean square is an exact fit, as far as a subtraction can tell.
EXACT = 1e-12
SWEEPS = 100


class Line:
    """The fits as the penalty in the rows `block` of the root is multiplied by each of `FACTORS`.

    root: (sample, row, column), and solution: (sample, column), are in whitened coordinates, where
    gram + root' root = I, and y has mean square 1. A factor t turns the inverse I into
    I - Z diag(k) Z', where Z Z' is that penalty, Z' Z = diag(e) and k = (t - 1) / (1 + (t - 1) e).
    The results have axes (sample, factor).
    """

    def __init__(self, root: Array, solution: Array, block: slice) -> None:
        self.root, self.solution, self.block = root, solution, block
        e, vectors = np.linalg.eigh(root[:, block] @ root[:, block].mT)
        self.e = e.clip(0, 1)[:, None]
        self.z = root[:, block].mT @ vectors
        self.root_z, self.along = root @ self.z, solution[:, None] @ self.z
        self.stretch = 1 + (FACTORS[:, None] - 1) * self.e
        self.k = (FACTORS[:, None] - 1) / self.stretch

    def criterion(self) -> Array:
        """The mean squared residual plus the penalty."""
        now = 1 - np.vecdot(self.solution, self.solution)
        return np.maximum(now[:, None] + np.vecdot(self.k, self.along**2), EXACT)

    def residual_and_shrinkage(self) -> tuple[Array, Array]:
        """The mean squared residual, and the degrees of freedom that the penalties take away."""
        data = self.e * np.eye(self.e.shape[2]) - self.root_z.mT @ self.root_z  # Z' gram Z
        pull, change = self.solution[:, None] @ self.root.mT, self.k * self.along
        now = self.criterion()[:, [STAY]] - np.vecdot(pull, pull)
        residual = now + np.vecdot(change, 2 * pull @ self.root_z + change @ data)
        shrinkage = np.einsum("src,src->s", self.root, self.root)[:, None]
        return np.maximum(residual, EXACT), shrinkage + np.einsum("sfd,sdd->sf", self.k, data)

    def move(self, factor: Array) -> tuple[Array, Array]:
        """The root and the solution after a `factor` (sample,), whitened again."""
        t = factor[:, None, None]
        # (I - Z diag(shrink) Z')^2 is the new inverse.
        stretch = np.sqrt(1 + (t - 1) * self.e)
        shrink = (t - 1) / (stretch * (1 + stretch))
        root = self.root - (self.root_z * shrink) @ self.z.mT
        root[:, self.block] *= np.sqrt(t)
        return root, self.solution - ((self.along * shrink) @ self.z.mT)[:, 0]


class PenaltySearch:
    """The search for a stack of samples, from the penalties `start` (sample, block).

    `b` (sample, column) is the system's right side for the response `y` (sample, row), and
    `unpenalised` counts the functions that no penalty touches.
    """

    def __init__(self, system: System, b: Array, y: Array, start: Array, unpenalised: int) -> None:
        scale = np.array([[linalg.norm(row)] for row in y]) / sqrt(y.shape[1])  # never underflows
        self.system, self.b = system, b / np.where(scale > 0, scale, 1)
        self.weights, self.rows, self.unpenalised = start.copy(), y.shape[1], unpenalised
        shapes = [penalty.root.shape[1:] for penalty in system.penalties]
        self.blocks = consecutive([rows for rows, _ in shapes])
        self.ranks = [min(shape) for shape in shapes]
        self.root, self.solution = self._whiten(np.arange(len(y)))

    def run(self) -> Array:
        """The chosen penalties. On both scores' scale, one degree of freedom is worth about 2."""
        self._minimise(self._reml, tolerance=0.1)
        self._minimise(self._nearby_gcv, tolerance=1e-3)
        return self.weights

    def _minimise(self, score: Callable[[Line, int], Array], tolerance: float) -> None:
        # A sample is settled once every block in turn has nothing to gain.
        settled = np.zeros(len(self.b), int)
        for step in range(SWEEPS * len(self.blocks)):
            active, j = np.flatnonzero(settled < len(self.blocks)), step % len(self.blocks)
            if not active.size:
                return
            line = Line(self.root[active], self.solution[active], self.blocks[j])
            rounding = self.rows * EXACT / 100 / line.criterion()[:, [STAY]]
            factor = _best_factor(score(line, j), tolerance + rounding)
            self.weights[active, j] *= factor
            self.root[active], self.solution[active] = line.move(factor)
            if (far := active[factor < FAR]).size:
                self.root[far], self.solution[far] = self._whiten(far)
            # A block that moved has nothing more to gain, unless it went a long way.
            settled[active] = np.where(factor == 1, settled[active] + 1, abs(np.log10(factor)) < 3)
        raise FitError("The search for penalties did not settle; give them as `penalties`.")

    def _reml(self, line: Line, block: int) -> Array:
        """Minus twice the restricted log-likelihood, up to a constant."""
        determinants = np.log(line.stretch).sum(axis=2) - self.ranks[block] * np.log(FACTORS)
        return (self.rows - self.unpenalised) * np.log(line.criterion()) + determinants

    def _nearby_gcv(self, line: Line, block: int) -> Array:
        """n log GCV at the factors that can be reached downhill, and infinity at the others."""
        residual, shrinkage = line.residual_and_shrinkage()
        freedom = self.unpenalised + sum(self.ranks) - shrinkage
        score = self.rows * np.log(residual / np.maximum(1 - freedom / self.rows, EXACT) ** 2)
        # In a small sample the score may fall all the way to interpolation. It is not followed
        # beyond half the rows.
        score[(FACTORS < 1) & (freedom > self.rows / 2)] = np.inf
        for outwards in score[:, STAY:], score[:, STAY::-1]:
            uphill = outwards[:, 1:] > outwards[:, :-1]
            outwards[:, 1:][np.logical_or.accumulate(uphill, axis=1)] = np.inf
        return score

    def _whiten(self, samples: np.ndarray) -> tuple[Array, Array]:
        """The penalty's root and the solution, in coordinates that make gram + penalty = I."""
        system, weights = self.system[samples], self.weights[samples]
        inverse = invert(system.factor(weights))
        return system.whitened_root(weights, inverse), np.vecdot(inverse, self.b[samples, None])


def _best_factor(score: Array, tolerance: Array) -> Array:
    """The heaviest of the factors with the lowest `score`, or 1 if too little is to be gained."""
    gain = score[:, [STAY]] - score
    best = gain.max(axis=1, keepdims=True)
    choice = np.argmax(gain >= best - tolerance / 2, axis=1)
    return np.where((best > tolerance)[:, 0], FACTORS[choice], 1)
