"""The exponential series model (6): its log-normaliser psi, and its log-likelihood (23)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from estimators._input import Array
from estimators.density.basis import basis
from estimators.density.chain import Chain
from estimators.density.newton import Proposal, Rows, maximise, solve_each
from estimators.density.quadrature import Rule


@lru_cache(maxsize=64)
def basis_at_nodes(rule: Rule, dimension: int, degree: int) -> Array:
    """phi_(i,k) at a rule's nodes, with axes (coordinate, k, node)."""
    return basis(np.tile(rule.nodes, (dimension, 1)), degree)


def log_factors(rule: Rule, theta: Array) -> Array:
    """theta_i . phi_i at the nodes: (sample, coordinate, k) becomes (coordinate, sample, node)."""
    return theta.swapaxes(0, 1) @ basis_at_nodes(rule, *theta.shape[1:])


def log_normaliser(rule: Rule, theta: Array) -> Array:
    """psi(theta), for `theta` with axes (sample, coordinate, k)."""
    return Chain(rule, log_factors(rule, theta)).log_mass


def cumulants(rule: Rule, theta: Array) -> tuple[Array, Array, Array]:
    """psi with its gradient and Hessian, whose axes run over the pairs (coordinate, k)."""
    chain = Chain(rule, log_factors(rule, theta))
    return chain.log_mass, *chain.moments(basis_at_nodes(rule, *theta.shape[1:]))


@dataclass(frozen=True)
class Likelihood:
    """theta . moments - psi(theta) - sum(penalties * theta^2) / 2, as an objective of flat theta.

    Both fields have axes (sample, coordinate, k).
    """

    moments: Array
    penalties: Array

    def solve(self, start: Array) -> tuple[Array, Array, Rows]:
        """The best theta, its psi (NaN where there is no maximum), and the panels that it needs."""
        points, maxima, panels = maximise(self, start.reshape(len(start), -1))
        theta = points.reshape(start.shape)
        linear_part = (theta * (self.moments - self.penalties * theta / 2)).sum(axis=(1, 2))
        return theta, linear_part - maxima, panels

    def value(self, rule: Rule, rows: Rows, points: Array) -> Array:
        psi = log_normaliser(rule, points.reshape(-1, *self.moments.shape[1:]))
        moments, penalties = self._flat(rows)
        return np.vecdot(points, moments - penalties * points / 2) - psi

    def propose(self, rule: Rule, rows: Rows, points: Array) -> Proposal:
        psi, mean, curvature = cumulants(rule, points.reshape(-1, *self.moments.shape[1:]))
        moments, penalties = self._flat(rows)
        slope = moments - mean - penalties * points
        np.einsum("sii->si", curvature)[...] += penalties
        step = solve_each(curvature, slope[..., None])[..., 0]
        value = np.vecdot(points, moments - penalties * points / 2) - psi
        return Proposal(value, step, np.vecdot(slope, step) / 2)

    def _flat(self, rows: Rows) -> tuple[Array, Array]:
        shape = len(rows), -1
        return self.moments[rows].reshape(shape), self.penalties[rows].reshape(shape)
