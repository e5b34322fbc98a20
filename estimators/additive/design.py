"""The bases of an additive model, which any number of responses and penalties can share."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import combinations
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from estimators._input import Array
from estimators.additive.gcv import PenaltySearch
from estimators.additive.results import AdditiveFit
from estimators.additive.system import System, consecutive
from estimators.additive.term import Term

Level = Literal["centre", "ridge"]

# Every term has a constant. This ridge on each tells them apart until they are set exactly.
CONSTANT_RIDGE = 1e-10


class AdditiveDesign:
    """The part of `fit_additive` that depends on the covariates alone. It checks no input.

    `covariates` each have axes (sample, row), and any ties at the same ranks in every sample.
    """

    def __init__(
        self, covariates: Sequence[Array], derivatives: Sequence[int], basis_size: int
    ) -> None:
        pairs = zip(covariates, derivatives, strict=True)
        self.terms = [Term(x, derivative, basis_size) for x, derivative in pairs]

    def only(self, covariate: int) -> Self:
        """The design of one covariate, sharing its basis with this one."""
        design = copy(self)
        design.__dict__ = {"terms": [self.terms[covariate]]}
        return design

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
        coefficients = [solution[:, block] for block in system.blocks]
        if level == "centre":
            constants, intercept = np.zeros(weights.shape), mean
        else:
            constants, intercept = self._share_level(mean, coefficients, weights), np.zeros(len(y))
        solution[:, [block.start for block in system.blocks]] = constants
        components = tuple(map(Term.component, self.terms, coefficients))
        return AdditiveFit(components, intercept, weights)

    def system(self, level: Level) -> System:
        """The quadratic form of the criterion."""
        penalties = [t.roughness if level == "centre" else t.ridged_roughness for t in self.terms]
        return System(self._gram, penalties)

    @cached_property
    def _gram(self) -> Array:
        blocks = consecutive([term.size for term in self.terms])
        gram = np.empty((len(self.terms[0].gram), blocks[-1].stop, blocks[-1].stop))
        placed = list(zip(blocks, self.terms, strict=True))
        for block, term in placed:
            gram[:, block, block] = term.gram
            gram[:, block.start, block.start] += CONSTANT_RIDGE
        for (rows, first), (columns, second) in combinations(placed, 2):
            gram[:, rows, columns] = cross = first.cross(second)
            gram[:, columns, rows] = cross.mT
        return gram

    def _share_level(self, mean: Array, coefficients: list[Array], weights: Array) -> Array:
        """The constants (sample, term) that make weight_j * integral(f_j) the mean residual."""
        lengths = np.column_stack([term.integrals[:, 0] for term in self.terms])
        pairs = zip(self.terms, coefficients, strict=True)
        areas = np.column_stack([np.vecdot(t.integrals[:, 1:], c[:, 1:]) for t, c in pairs])
        offsets, give = areas / lengths, 1 / (weights * lengths)
        residual = (mean + offsets.sum(axis=1)) / (1 + give.sum(axis=1))
        return residual[:, None] * give - offsets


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
