"""Composite Gauss-Legendre rules on [0, 1] that also integrate up to each of their nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from estimators._input import Array

ORDER = 32
MOST_PANELS = 128


@dataclass(frozen=True, eq=False)
class Rule:
    """`ORDER` nodes in each panel between neighbouring `breaks`. The node axis runs over all."""

    breaks: Array

    @cached_property
    def nodes(self) -> Array:
        return self.place(gauss(ORDER)[0]).ravel()

    @cached_property
    def weights(self) -> Array:
        return np.outer(np.diff(self.breaks), gauss(ORDER)[1]).ravel()

    @property
    def panels(self) -> int:
        return len(self.breaks) - 1

    def place(self, fractions: Array) -> Array:
        """The points at these fractions of every panel, with axes (panel, fraction)."""
        return self.breaks[:-1, None] + np.outer(np.diff(self.breaks), fractions)

    def joined(self, other: "Rule") -> "Rule":
        """The rule with the breaks of both. Two that differ only by rounding count as one."""
        breaks = np.union1d(self.breaks, other.breaks)
        return Rule(breaks[np.diff(breaks, prepend=-1) > 1e-15])

    def primitive(self, values: Array, t: Array) -> Array:
        """The integral from 0 to each `t` of the function with these values at the nodes."""
        widths = np.diff(self.breaks)
        series = values.reshape(-1, ORDER) @ to_legendre(ORDER)
        integrals = legendre.legint(series, lbnd=-1, axis=1) * widths[:, None] / 2
        before = np.r_[0, np.cumsum(series[:, 0] * widths)]
        panel = np.searchsorted(self.breaks[1:-1], t)
        local = 2 * (t - self.breaks[panel]) / widths[panel] - 1
        return before[panel] + legendre.legval(local, integrals.T[:, panel], tensor=False)


@cache
def graded_rule(panels: int) -> Rule:
    """Panels that narrow towards both ends, where a polynomial can change fastest."""
    return Rule(np.sin(np.pi / 2 * np.arange(panels + 1) / panels) ** 2)


def finer_rules() -> Iterator[Rule]:
    """Graded rules of 1, 2, 4, ... panels: an integral is trusted when two in a row agree."""
    return (graded_rule(2**level) for level in range(MOST_PANELS.bit_length()))


@cache
def gauss(order: int) -> tuple[Array, Array]:
    """The nodes and weights of one panel [0, 1]."""
    nodes, weights = legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


@cache
def to_legendre(order: int) -> Array:
    """The matrix (node, degree) from values at a panel's nodes to Legendre coefficients."""
    nodes, weights = gauss(order)
    norms = 2 * np.arange(order) + 1
    return weights[:, None] * legendre.legvander(2 * nodes - 1, order - 1) * norms


def interpolation(order: int, t: Array) -> Array:
    """The matrix (node, point) from values at one panel's nodes to their interpolant at `t`."""
    return to_legendre(order) @ legendre.legvander(2 * t - 1, order - 1).T


@cache
def share_below() -> Array:
    """The matrix whose entry [a, b] is the share of node a's weight that lies below node b.

    Its transpose gives the shares above, since the two add up to one.
    """
    nodes, weights = gauss(ORDER)
    integrals = legendre.legint(to_legendre(ORDER), lbnd=-1, scl=0.5, axis=1)
    return integrals @ legendre.legvander(2 * nodes - 1, ORDER).T / weights[:, None]
