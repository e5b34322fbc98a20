"""The linear algebra of a penalised least-squares problem, for a stack of samples."""

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import accumulate, pairwise

import numpy as np
from scipy.linalg import lapack

from estimators._input import Array, FitError

# Forming the sum of a Gram matrix and a penalty costs about as many digits as their ratio has.
STIFF = 1e10
# Enough to keep a matrix positive definite against that rounding, relative to its diagonal.
SHIFT = 1e-13
# Each pass wins back up to 13 digits, and the last must find the identity to within WHITE.
PASSES, WHITE = 5, 1e-3
# Less than this share of a column's sum of squares is lost in the rounding of the Gram matrix.
UNDETERMINED = 1e-11


class Penalty:
    """A sum of integrated squares, as a quadratic form in the coefficients of a basis.

    Each part pairs the columns' coefficients (sample, function, column) in some B-splines with
    those B-splines' integrated products (sample, function, function).
    """

    def __init__(self, *parts: tuple[Array, Array]) -> None:
        self.parts = parts
        self.matrix = reduce(np.add, (columns.mT @ mass @ columns for columns, mass in parts))

    def __getitem__(self, samples: np.ndarray) -> "Penalty":
        return Penalty(*((columns[samples], mass[samples]) for columns, mass in self.parts))

    @cached_property
    def root(self) -> Array:
        """R (sample, row, column) with R' R = `matrix`, and half its loss of digits."""
        roots = [np.linalg.cholesky(mass).mT @ columns for columns, mass in self.parts]
        return np.concatenate(roots, axis=1)


class System:
    """Minimise c' gram c - 2 c' b + sum_j weight_j penalty_j(c_j) over the coefficients c.

    gram: (sample, column, column). Its columns are split into `blocks`, one for each penalty.
    """

    def __init__(self, gram: Array, penalties: Sequence[Penalty]) -> None:
        self.gram, self.penalties = gram, penalties
        self.blocks = consecutive([penalty.matrix.shape[2] for penalty in penalties])

    def __getitem__(self, samples: np.ndarray) -> "System":
        return System(self.gram[samples], [penalty[samples] for penalty in self.penalties])

    def factor(self, weights: Array) -> Array:
        """The lower Cholesky factor of gram + penalty, for `weights` (sample, block).

        Under a stiff penalty the first factor has lost the data's digits, but it still whitens the
        problem. So the Gram matrix and the penalty's root are whitened apart, and factored again,
        until they add up to the identity.
        """
        matrix = self.gram.copy()
        for block, penalty, weight in zip(self.blocks, self.penalties, weights.T, strict=True):
            matrix[:, block, block] += weight[:, None, None] * penalty.matrix
        stiff = np.flatnonzero(np.any(diagonal(matrix) > STIFF * diagonal(self.gram), axis=1))
        diagonal(matrix)[stiff] *= 1 + SHIFT
        lower = _cholesky(matrix)
        for _ in range(PASSES):
            if not stiff.size:
                break
            inverse = invert(lower[stiff])
            root = self[stiff].whitened_root(weights[stiff], inverse)
            matrix = inverse @ self.gram[stiff] @ inverse.mT + root.mT @ root
            rough = ~(abs(matrix - np.eye(matrix.shape[1])).max(axis=(1, 2)) < WHITE)
            diagonal(matrix)[rough] *= 1 + SHIFT
            lower[stiff] = lower[stiff] @ _cholesky(matrix)
            stiff = stiff[rough]
        if stiff.size or not (diagonal(lower) ** 2 > UNDETERMINED * diagonal(self.gram)).all():
            raise _undetermined()
        return lower

    def whitened_root(self, weights: Array, inverse: Array) -> Array:
        """The whole penalty's root (sample, row, column), after whitening by an inverse factor."""
        rows = [
            np.sqrt(weight[:, None, None]) * penalty.root @ inverse[:, :, block].mT
            for block, penalty, weight in zip(self.blocks, self.penalties, weights.T, strict=True)
        ]
        return np.concatenate(rows, axis=1)

    def solve(self, weights: Array, b: Array) -> Array:
        """The minimiser. It and `b` have axes (sample, column)."""
        pairs = zip(self.factor(weights), b, strict=True)
        return np.array([lapack.dpotrs(lower.T, right)[0] for lower, right in pairs])


def consecutive(lengths: Sequence[int]) -> list[slice]:
    """Slices of the given lengths, end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]


def diagonal(matrices: Array) -> Array:
    """A writable view of the diagonals of a stack of matrices."""
    return np.einsum("sii->si", matrices)


def invert(lower: Array) -> Array:
    """The inverses of a stack of lower triangular matrices."""
    return np.array([lapack.dtrtri(matrix.T)[0].T for matrix in lower])


def _cholesky(matrices: Array) -> Array:
    """Overwrite a stack of symmetric matrices with their lower Cholesky factors."""
    for matrix in matrices:
        if lapack.dpotrf(matrix.T, overwrite_a=True)[1]:
            raise _undetermined()
    return matrices


def _undetermined() -> FitError:
    return FitError(
        "The data do not determine the components: the columns of x are collinear, or their values "
        "are too few or too unevenly spread for these derivatives and penalties."
    )
