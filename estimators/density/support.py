"""The ordered simplex on an interval: what a sample must satisfy, and a density's common face."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimators._input import Array, as_floats, as_stack, first_row

Support = tuple[float, float]

MOST_COORDINATES = 30
NUMPY_TYPES = (np.ndarray, np.generic)


def unit_columns(x: ArrayLike, support: Support) -> tuple[Array, bool]:
    """Check ordered rows and map them to [0, 1].

    Returns axes (sample, coordinate, row), and whether `x` had a sample axis.
    """
    ends = as_floats(support, "support")
    if ends.shape != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
        raise ValueError(f"support must be two finite numbers (low, high), not {support!r}.")
    stack, stacked = as_stack(x, "x", ndim=2)
    if not 2 <= stack.shape[2] <= MOST_COORDINATES:
        raise ValueError(
            f"x must have one column per coordinate, 2 to {MOST_COORDINATES} of them, "
            f"but has {stack.shape[2]}."
        )
    low, high = ends
    columns = np.ascontiguousarray(stack.mT)
    outside = ~_inside(columns, (low, high))
    if outside.any():
        raise ValueError(
            f"{first_row(outside, 'x', stacked)} is {stack[outside][0].tolist()}, but a row must "
            f"be in increasing order and within support=({low:g}, {high:g})."
        )
    return (columns - low) / (high - low), stacked


def which_sample(failed: ArrayLike, stacked: bool) -> str:
    """Name the first sample that failed, for a message."""
    return f"x[{np.argmax(failed)}]" if stacked else "x"


@dataclass(frozen=True, eq=False, kw_only=True)
class Density(ABC):
    """A density on low <= x_1 <= ... <= x_d <= high, or a stack of them.

    In a stack every array field has a leading sample axis, and `fit[i]` is one density.
    """

    support: Support = (0.0, 1.0)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """(d,) for one density, and (samples, d) for a stack."""

    @abstractmethod
    def _unit_logpdf(self, columns: Array) -> Array:
        """The log-density on [0, 1]: axes (coordinate, point) become ([sample,] point)."""

    def logpdf(self, points: ArrayLike) -> Array:
        """The log-density, -inf outside the simplex: axes (..., d) become ([sample,] ...)."""
        *samples, dimension = self.shape
        array = as_floats(points, "points")
        if array.shape[-1:] != (dimension,):
            raise ValueError(f"points must have the shape (..., {dimension}), not {array.shape}.")
        low, high = self.support
        columns = array.reshape(-1, dimension).T
        inside = _inside(columns, self.support)
        logs = np.full((*samples, len(inside)), -np.inf)
        logs[..., np.isnan(columns).any(axis=0)] = np.nan
        logs[..., inside] = self._unit_logpdf((columns[:, inside] - low) / (high - low))
        return logs.reshape((*samples, *array.shape[:-1])) - dimension * np.log(high - low)

    def pdf(self, points: ArrayLike) -> Array:
        """The density, 0 outside the simplex: axes (..., d) become ([sample,] ...)."""
        return np.exp(self.logpdf(points))

    def stack(self) -> Self:
        """The stack itself, or a stack of this one density."""
        return self if len(self.shape) > 1 else self._select(np.newaxis)

    def __getitem__(self, index: int | slice | NDArray[np.intp]) -> Self:
        if len(self.shape) == 1:
            raise TypeError("Only the fit to a stack of samples can be indexed.")
        return self._select(index)

    def _select(self, index: int | slice | NDArray[np.intp] | None) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, NUMPY_TYPES)}
        return replace(self, **{name: value[index] for name, value in arrays.items()})


def _inside(columns: Array, support: Support) -> NDArray[np.bool_]:
    """Whether points lie in the simplex: axes (..., coordinate, point) become (..., point)."""
    ordered = (columns[..., :-1, :] <= columns[..., 1:, :]).all(axis=-2)
    return ordered & (support[0] <= columns[..., 0, :]) & (columns[..., -1, :] <= support[1])
