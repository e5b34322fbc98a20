"""Truths from one distribution per coordinate: by random truncation, or by maximum entropy."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from estimators.density.quadrature import Rule
from scenarios.density.truth import NARROWEST_PANEL, Array, Truth

LogDensity = Callable[[Array], ArrayLike]


class Distribution(Protocol):
    """Such as a continuous distribution of `scipy.stats`."""

    def logpdf(self, t: Array, /) -> Any: ...


Margin = Distribution | LogDensity


def truncation(margins: Sequence[Margin]) -> Truth:
    """Independent variables with these margins, seen only when 0 <= z_1 <= ... <= z_d <= 1.

    A margin is a distribution with `logpdf`, or a log-density of an array, normalised or not.
    """
    return Truth(partial(_evaluate, _log_densities(margins)))


def maximum_entropy(marginals: Sequence[Margin]) -> Truth:
    """The law of order statistics that has these marginals and the greatest entropy.

    The marginals are given as in `truncation`, but must have mass 1 on [0, 1], and each
    distribution function must lie above the next. Then x_1 has its marginal law, and x_i is the
    first event after x_(i-1) of a process with the hazard f_i / (F_(i-1) - F_i).
    """
    densities = _log_densities(marginals)
    rule = _hazard_rule(densities)
    values = np.exp(_evaluate(densities, rule.nodes))
    hazards = [_Hazard(rule, *pair) for pair in pairwise(values)]
    for i, hazard in enumerate(hazards):
        gap = hazard.gap(rule.nodes)
        if gap.min() < -1e-7 or gap.max() < 1e-7:
            raise ValueError(
                f"Marginals {i} and {i + 1} (counting from 0) cannot be ordered: the distribution "
                "function of the first must lie above that of the second throughout."
            )
    truth = Truth(partial(_entropy_factors, densities, hazards))
    wanted = np.exp(_evaluate(densities, truth.rule.nodes)) * truth.rule.weights
    if not np.abs(truth.chain.marginals[:, 0] - wanted).sum(axis=1).max() < 1e-5:
        raise ValueError(
            "No density with these marginals can be computed: two neighbouring distribution "
            "functions touch, or nearly so."
        )
    return truth


class _Hazard(NamedTuple):
    """h = f_i / (F_(i-1) - F_i), from the two marginal densities at a rule's nodes."""

    rule: Rule
    earlier: Array
    later: Array

    def gap(self, t: Array) -> Array:
        """F_(i-1) - F_i, summed from the nearer tail, where both are close to 0 or to 1."""
        excess = self.earlier - self.later
        from_right = Rule(1 - self.rule.breaks[::-1]).primitive(-excess[::-1], 1 - t)
        median = np.searchsorted(np.cumsum((self.earlier + self.later) * self.rule.weights), 1)
        return np.where(t < self.rule.nodes[median], self.rule.primitive(excess, t), from_right)

    def log_gap(self, t: Array) -> Array:
        """log of the gap. Where that is lost in rounding, +inf makes the hazard 0."""
        gap = self.gap(t)
        known = (gap > 1e-300) & (np.minimum(t, 1 - t) > NARROWEST_PANEL)
        return np.log(np.where(known, gap, np.inf))

    def cumulative(self, t: Array) -> Array:
        return self.rule.primitive(self.later * np.exp(-self.log_gap(self.rule.nodes)), t)


def _entropy_factors(densities: Sequence[LogDensity], hazards: list[_Hazard], t: Array) -> Array:
    """log h_i - K_i + K_(i+1), where K_i is the cumulative hazard, h_1 = f_1 and K_1 = 0."""
    t = np.clip(t, 2 * NARROWEST_PANEL, 1 - 2 * NARROWEST_PANEL)
    logs = _evaluate(densities, t)
    for i, hazard in enumerate(hazards):
        cumulative = hazard.cumulative(t)
        logs[i] += cumulative
        logs[i + 1] -= hazard.log_gap(t) + cumulative
    return logs


def _hazard_rule(densities: Sequence[LogDensity]) -> Rule:
    """A rule for all marginals, whose panels halve towards the ends, where hazards have poles."""
    ends = NARROWEST_PANEL * 2.0 ** np.arange(35)
    breaks = [np.linspace(0, 1, 129), ends, 1 - ends]
    for i, density in enumerate(densities):
        chain = Truth(partial(_evaluate, [density])).chain
        if abs(chain.log_mass[0]) > 1e-6:
            raise ValueError(
                f"Marginal {i} (counting from 0) has mass {np.exp(chain.log_mass[0]):.7g} on "
                "[0, 1], not 1; truncate or normalise it."
            )
        breaks.append(chain.rule.breaks)
    return Rule(np.unique(np.concatenate(breaks)))


def _log_densities(margins: Sequence[Margin]) -> list[LogDensity]:
    densities: list[Any] = [getattr(margin, "logpdf", margin) for margin in margins]
    if len(densities) < 2 or not all(map(callable, densities)):
        raise ValueError(
            "Give two or more margins, each a continuous distribution with logpdf or a function "
            "that returns log-densities."
        )
    return densities


def _evaluate(densities: Sequence[LogDensity], t: Array) -> Array:
    return np.array([np.broadcast_to(density(t), t.shape) for density in densities], dtype=float)
