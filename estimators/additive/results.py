"""What an additive fit returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from estimators._input import Array, as_floats, as_stack
from estimators.additive.bsplines import monomials


@dataclass(frozen=True, eq=False, repr=False)
class Component:
    """A fitted function of one covariate, or a stack of them. Call it on points.

    It is a piecewise polynomial, continued along its tangents beyond the sample's range.

    fitted: ([sample,] row), its values at the sample.
    breaks: ([sample,] piece + 1), the ends of the pieces.
    polynomials: ([sample,] piece, k), the coefficients of u^k (1 - u)^(degree - k), where u runs
        from 0 to 1 over the piece.
    """

    fitted: Array
    breaks: Array | list[Array]
    polynomials: Array | list[Array]

    def __getitem__(self, sample: int) -> "Component":
        if self.fitted.ndim == 1:
            raise TypeError("Only the fit to a stack of samples can be indexed.")
        return Component(self.fitted[sample], self.breaks[sample], self.polynomials[sample])

    def __call__(self, points: ArrayLike) -> Array:
        """Evaluate at `points`. For a stack they are shared (point,), or (sample, point)."""
        at = as_floats(points, "points")
        if self.fitted.ndim == 1:
            return _evaluate(np.asarray(self.breaks), np.asarray(self.polynomials), at)
        samples = len(self.fitted)
        if at.ndim > 1 and len(at) not in (1, samples):
            raise ValueError(f"There are points for {len(at)} samples, but fits to {samples}.")
        at = np.broadcast_to(at, (samples, *(at.shape[1:] if at.ndim > 1 else at.shape)))
        return np.stack([self[sample](at[sample]) for sample in range(samples)])


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveFit:
    """An intercept and one component per covariate. For a stack, `fit[i]` is sample i's fit.

    intercept: ([sample]).
    penalties: ([sample,] component), as given or as chosen.
    names: the columns' names, if the covariates came as a data frame.
    """

    components: tuple[Component, ...]
    intercept: Array
    penalties: Array
    names: tuple[object, ...] = ()

    def __getitem__(self, sample: int) -> "AdditiveFit":
        components = tuple(component[sample] for component in self.components)
        return AdditiveFit(components, self.intercept[sample], self.penalties[sample])

    def __repr__(self) -> str:
        return f"AdditiveFit(intercept={self.intercept}, penalties={self.penalties})"

    @property
    def fitted(self) -> Array:
        """The fitted values at the sample. Axes ([sample,] row)."""
        return self.intercept[..., None] + sum(component.fitted for component in self.components)

    def predict(self, x: ArrayLike) -> Array:
        """Predict at the rows of `x` (row, column); a stack also takes (sample, row, column)."""
        if self.names and set(self.names) <= set(column_names(x)):
            x = x[list(self.names)]  # type: ignore[call-overload,index]
        stack, stacked = as_covariates(x)
        if stack.shape[2] != len(self.components):
            raise ValueError(
                f"x must have a column for each of the {len(self.components)} components, "
                f"but it has {stack.shape[2]}."
            )
        columns = np.moveaxis(stack if stacked else stack[0], -1, 0)
        parts = (f(column) for f, column in zip(self.components, columns, strict=True))
        return self.intercept[..., None] + sum(parts)


def as_covariates(x: ArrayLike) -> tuple[Array, bool]:
    """Check `x` as `as_stack` does, taking a flat list for a single column."""
    array = as_floats(x, "x")
    return as_stack(array[:, None] if array.ndim == 1 else array, "x", ndim=2)


def column_names(x: ArrayLike) -> tuple[object, ...]:
    """Those of a data frame, if they are distinct strings."""
    names = tuple(getattr(x, "columns", ()))
    named = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return names if named else ()


def stack_fits(fits: Sequence[AdditiveFit]) -> AdditiveFit:
    """Stack fits to single samples, whose numbers of pieces may differ."""
    components = tuple(
        Component(
            np.stack([f.fitted for f in same]),
            [np.asarray(f.breaks) for f in same],
            [np.asarray(f.polynomials) for f in same],
        )
        for same in zip(*(fit.components for fit in fits), strict=True)
    )
    intercepts = np.array([fit.intercept for fit in fits])
    return AdditiveFit(components, intercepts, np.stack([fit.penalties for fit in fits]))


def _evaluate(breaks: Array, polynomials: Array, points: Array) -> Array:
    degree, widths = polynomials.shape[1] - 1, np.diff(breaks)
    inside = np.clip(points, breaks[0], breaks[-1])
    piece = np.searchsorted(breaks[1:-1], inside, side="right")
    if degree == 0:
        return np.where(np.isnan(points), np.nan, polynomials[piece, 0])
    u = (inside - breaks[piece]) / widths[piece]
    values = np.einsum("k...,...k->...", monomials(u, 1 - u, degree), polynomials[piece])
    left = (polynomials[0, 1] - degree * polynomials[0, 0]) / widths[0]
    right = (degree * polynomials[-1, -1] - polynomials[-1, -2]) / widths[-1]
    return values + np.where(points < inside, left, right) * (points - inside)
