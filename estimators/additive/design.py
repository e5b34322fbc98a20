"""The bases of an additive model, which any number of responses and penalties can share."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from estimators._input import Array
from estimators.additive.gcv import PenaltySearch
from estimators.additive.results import AdditiveFit, Component
from estimators.additive.system import System, consecutive
from estimators.additive.term import Term

Level = Literal["centre", "ridge"]

# Every term has a constant. This ridge on each tells them apart until they are set exactly.
CONSTANT_RIDGE = 1e-10


class AdditiveDesign:
    """The part of `fit_additive` that depends on the covariates alone. It checks no input."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms

    @classmethod
    def of(cls, covariates: Iterable[Array], derivatives: Iterable[int], basis_size: int) -> Self:
        """`covariates` have axes (sample, row), and any ties at the same ranks in every sample."""
        pairs = zip(covariates, derivatives, strict=True)
        return cls([Term(x, derivative, basis_size) for x, derivative in pairs])

    def only(self, covariate: int) -> "AdditiveDesign":
        """The design of one covariate, sharing its basis with this one."""
        return AdditiveDesign([self.terms[covariate]])

    def fit(self, y: Array, penalties: ArrayLike | None, level: Level) -> AdditiveFit:
        """Fit `y` (sample, row), with the arguments of `fit_additive`."""
        mean = y.mean(axis=1)
        response = y - mean[:, None] if level == "centre" else y
        system = self.system(level)
        b = np.concatenate([term.project(response) for term in self.terms], axis=1)
        if penalties is None:
            start = np.column_stack([_moderate_penalty(term, level) for term in self.terms])
            free = 1 + sum(min(term.derivative, term.size) - 1 for term in self.terms)
            weights = PenaltySearch(system, b, response, start, free * (level == "centre")).run()
        else:
            weights = np.full((len(y), len(self.terms)), penalties, float)
        solution = system.solve(weights, b)
        if level == "centre":
            return AdditiveFit(self.components(solution, 0), mean, weights)
        # At the minimum, weight_j * integral(f_j) equals the mean residual for every j.
        offsets = self.offsets(solution)
        give = 1 / (weights * np.column_stack([term.integrals[:, 0] for term in self.terms]))
        residual = (mean + offsets.sum(axis=1)) / (1 + give.sum(axis=1))
        components = self.components(solution, residual[:, None] * give - offsets)
        return AdditiveFit(components, np.zeros(len(y)), weights)

    def components(self, solution: Array, means: Array | float) -> tuple[Component, ...]:
        """The functions in a `solution` (sample, column), moved to `means` (sample, term)."""
        coefficients = solution.copy()
        coefficients[:, [block.start for block in self.blocks]] = means
        return tuple(term.component(coefficients[:, block]) for block, term in self._placed())

    def offsets(self, solution: Array) -> Array:
        """Each function's mean over its range, less its mean over the sample: (sample, term)."""
        return np.column_stack(
            [
                np.vecdot(term.integrals[:, 1:], solution[:, block][:, 1:]) / term.integrals[:, 0]
                for block, term in self._placed()
            ]
        )

    def system(self, level: Level) -> System:
        """The quadratic form of the criterion."""
        penalties = [t.roughness if level == "centre" else t.ridged_roughness for t in self.terms]
        return System(self._gram, penalties)

    @cached_property
    def blocks(self) -> list[slice]:
        """Each term's columns in the system."""
        return consecutive([term.size for term in self.terms])

    def _placed(self) -> Iterator[tuple[slice, Term]]:
        return zip(self.blocks, self.terms, strict=True)

    @cached_property
    def _gram(self) -> Array:
        size = self.blocks[-1].stop
        gram = np.empty((len(self.terms[0].gram), size, size))
        for block, term in self._placed():
            gram[:, block, block] = term.gram
            gram[:, block.start, block.start] += CONSTANT_RIDGE
        for (rows, first), (columns, second) in combinations(self._placed(), 2):
            gram[:, rows, columns] = cross = first.cross(second)
            gram[:, columns, rows] = cross.mT
        return gram


def _moderate_penalty(term: Term, level: Level) -> Array:
    """A penalty (sample,) that leaves about five degrees of freedom in the bulk of the data."""
    breaks = term.splines.breaks
    quartiles = np.quantile(breaks, [0.25, 0.75], axis=1)
    # Two measures of the bulk's length. The second is the smaller for data in clusters.
    length = np.array(
        [2 * (quartiles[1] - quartiles[0]), (breaks.shape[1] - 1) * np.median(np.diff(breaks), 1)]
    )
    # A smoothing spline acts like a kernel with bandwidth^(2 derivative) = weight * length.
    coarse, fine = (length / 12) ** (2 * term.derivative) / length
    weight = np.maximum(fine, 1e-8 * coarse)
    return weight if level == "centre" else np.minimum(weight, 0.01 / length[0])
