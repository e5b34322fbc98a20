"""A known density of product form on the ordered simplex in [0, 1]^d."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from estimators import FitError
from estimators.density.chain import Chain
from estimators.density.degrees import Degrees, per_coordinate
from estimators.density.likelihood import basis_at_nodes
from estimators.density.quadrature import ORDER, Rule, interpolation
from estimators.density.sampler import Sampler
from estimators.density.series import SeriesDensity, maximum_likelihood
from estimators.density.support import Density

Array = NDArray[np.float64]

FIRST_PANELS = 8
MOST_PANELS = 1024
NARROWEST_PANEL = 2.0**-42  # any narrower, and its last node would round to 1
PANEL_ERROR = 1e-10  # in units of probability


class Uniforms(Protocol):
    """A `numpy.random.Generator`, or the streams that a batched `generate` receives."""

    def random(self, size: tuple[int, ...], /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Truth(Density):
    """The density proportional to g_1(x_1) ... g_d(x_d) on 0 <= x_1 <= ... <= x_d <= 1.

    `log_factors` maps an array of points to log g_i at them, with axes (coordinate, point).
    Quadrature rule and sampler are built on first use.
    """

    log_factors: Callable[[Array], Array] = field(repr=False)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (len(self.logs(np.array([0.5]))),)

    @cached_property
    def rule(self) -> Rule:
        """A rule that resolves the density: panels are halved at peaks, kinks, jumps and poles."""
        rule = Rule(np.linspace(0, 1, FIRST_PANELS + 1))
        while rule.panels <= MOST_PANELS:
            rough = self._rough_panels(rule) & (np.diff(rule.breaks) > NARROWEST_PANEL)
            if not rough.any():
                return rule
            rule = Rule(np.union1d(rule.breaks, rule.place(np.array([0.5]))[rough]))
        raise ValueError(f"This density is too irregular to integrate in {MOST_PANELS} panels.")

    @cached_property
    def chain(self) -> Chain:
        """The density on its own rule, as a stack of one."""
        chain = self._integrate()
        if not chain.log_mass[0] > -1e20:
            raise ValueError("These margins put no mass on 0 <= x_1 <= ... <= x_d <= 1.")
        if not _is_resolved(chain):
            raise ValueError("This density has a pole that is too strong to integrate.")
        return chain

    def logs(self, t: Array) -> Array:
        """`log_factors` at `t`, checked."""
        with np.errstate(divide="ignore"):
            logs = np.asarray(self.log_factors(t), dtype=float)
        if np.isnan(logs).any():
            i, point = np.argwhere(np.isnan(logs))[0]
            raise ValueError(
                f"The log-density of margin {i} (counting from 0) is NaN at {t[point]:g}; it must "
                "be a number, or -inf, throughout [0, 1]."
            )
        return logs

    @cached_property
    def entropy(self) -> float:
        """Minus the integral of f log f."""
        logs = self.logs(self.rule.nodes)
        mean_log = np.vdot(self.chain.marginals, np.where(np.isneginf(logs), 0, logs))
        return float(self.chain.log_mass[0] - mean_log)

    @cached_property
    def squared_norm(self) -> float:
        """The integral of f^2, which is NaN at a pole too strong for it to be computed."""
        square = Truth(lambda t: 2 * self.logs(t))._integrate()
        norm = np.exp(square.log_mass[0] - 2 * self.chain.log_mass[0])
        return float(norm) if _is_resolved(square) else np.nan

    def moments(self, degree: int) -> Array:
        """The mean of each phi_(i,k) up to this degree, with axes (coordinate, k)."""
        return np.vecdot(basis_at_nodes(self.rule, *self.shape, degree), self.chain.marginals)

    def projection(self, degrees: Degrees) -> SeriesDensity:
        """The nearest series density in Kullback-Leibler divergence: the fit to endless data."""
        each = per_coordinate(degrees, *self.shape)
        moments = self.moments(max(each))[None]
        theta, psi = maximum_likelihood(moments, each, np.zeros_like(moments))
        if np.isnan(psi[0]):
            raise FitError(f"The projection at degrees {each} cannot be computed; lower them.")
        return SeriesDensity(theta=theta, psi=psi)[0]

    def sample(self, n: int, rng: Uniforms) -> Array:
        """Draw `n` points, with axes (row, coordinate); from streams, one such sample for each."""
        return self._sampler.transform(rng.random((*self.shape, n))).mT

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cached tables behind: they are large, and a study's identity is not in them."""
        return {"log_factors": self.log_factors, "support": self.support}

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.logs, self.chain.rule)

    def _unit_logpdf(self, columns: Array) -> Array:
        terms = [self.logs(column)[i] for i, column in enumerate(columns)]
        return np.sum(terms, axis=0) - self.chain.log_mass[0]

    def _integrate(self) -> Chain:
        with np.errstate(divide="ignore", invalid="ignore"):
            return Chain(self.rule, self.logs(self.rule.nodes)[:, None])

    def _rough_panels(self, rule: Rule) -> NDArray[np.bool_]:
        """Where interpolating some g_i or g_i log g_i could misplace `PANEL_ERROR` of mass."""
        # Probes next to a panel's ends see a jump that lies beyond its outermost nodes.
        fractions = np.linspace(1e-9, 1 - 1e-9, ORDER // 2)
        points = np.c_[rule.nodes.reshape(-1, ORDER), rule.place(fractions)]
        logs = self.logs(np.minimum(points.ravel(), np.nextafter(1, 0))).reshape(-1, *points.shape)
        zero = np.isneginf(logs)  # axes (coordinate, panel, node or probe)
        with np.errstate(all="ignore"):
            chain = Chain(rule, logs[..., :ORDER].reshape(len(logs), 1, -1))
            logs -= logs.max(axis=-1, keepdims=True)
            factors = np.exp(logs)
            curves = np.stack([factors, np.where(zero, 0, factors * logs)])
            interpolated = curves[..., :ORDER] @ interpolation(ORDER, fractions)
            misfit = np.abs(interpolated - curves[..., ORDER:]).max(axis=(0, -1))
            # The mass that a panel would have if its factor were at its peak throughout.
            ratios = chain.marginals.reshape(len(logs), -1, ORDER) / factors[..., :ORDER]
            leverage = np.abs(np.where(factors[..., :ORDER] > 0, ratios, 0)).sum(axis=-1)
            too_large = misfit * leverage > PANEL_ERROR
        # In a very narrow panel the points themselves are rounded, and halving only adds noise.
        widths = np.diff(rule.breaks)
        rounding = (widths < 1e-5) & (misfit * widths < 1e-14)
        support_ends = zero.any(axis=-1) & ~zero.all(axis=-1)
        return (support_ends | (too_large & ~rounding)).any(axis=0)


def _is_resolved(chain: Chain) -> bool:
    """Whether the narrowest panels, which miss about 2% of a pole, hold little of an integral."""
    narrowest = np.repeat(np.diff(chain.rule.breaks) <= 4 * NARROWEST_PANEL, ORDER)
    return bool(np.abs(chain.marginals[..., narrowest]).sum() < 2e-4)
