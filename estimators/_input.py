"""The check at the door of every fit, and the error that a fit raises when it has no answer."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


class FitError(RuntimeError):
    """The data are well formed, but the estimate does not exist or was not reached."""


def as_floats(values: ArrayLike, name: str) -> Array:
    """Convert lists, arrays or data frames; an entry that is masked or no number becomes NaN."""
    try:
        array = np.asanyarray(values)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length.") from None
    if array.dtype.kind in "biuf":
        return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))
    if array.dtype.kind in "OUS":
        return np.vectorize(_float_or_nan, otypes=[float])(np.ma.filled(array, "nan"))
    raise ValueError(f"{name} must hold real numbers, not {array.dtype}.")


def as_stack(values: ArrayLike, name: str, *, ndim: int) -> tuple[Array, bool]:
    """Check one sample, with axes (row,) or (row, column) as `ndim` says, or a stack of them.

    Returns finite floats with a leading sample axis, and whether the input had that axis.
    The result may be a view of the caller's array, so it must not be written to.
    """
    array = as_floats(values, name)
    if array.ndim not in (ndim, ndim + 1):
        axes = "rows" if ndim == 1 else "rows, columns"
        raise ValueError(
            f"{name} must have the shape ({axes}) or (samples, {axes}), not {array.shape}."
        )
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}.")
    stacked = array.ndim > ndim
    stack = array if stacked else array[None]
    finite = np.isfinite(stack)
    if not finite.all():
        bad = ~finite.reshape(*stack.shape[:2], -1).all(axis=2)
        raise ValueError(
            f"{first_row(bad, name, stacked)} has a value that is missing, infinite or no number."
        )
    return stack, stacked


def first_row(bad: ArrayLike, name: str, stacked: bool) -> str:
    """Name the first marked row, as the subject of a sentence. `bad` has axes (sample, row)."""
    sample, row = np.unravel_index(np.argmax(bad), np.shape(bad))
    return f"Row {row} (counting from 0) of {f'{name}[{sample}]' if stacked else name}"


def _float_or_nan(entry: str) -> float:
    try:
        return float(entry)
    except (TypeError, ValueError):
        return np.nan
