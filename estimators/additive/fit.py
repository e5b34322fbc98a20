"""The two additive estimators: their input checks, and the split of a stack into batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil, sqrt
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimators._input import Array, as_floats, as_stack
from estimators.additive.design import AdditiveDesign, Level
from estimators.additive.layout import rises
from estimators.additive.results import AdditiveFit, as_covariates, column_names, stack_fits
from estimators.additive.term import DEGREE
from estimators.additive.total_variation import fit_steps

Ties = NDArray[np.bool_]  # where the sorted covariates rise, with axes (column, sample, row - 1)

LEAST_DEFAULT_SIZE = 20
# The matrices are dense, so memory grows with the square of this and time with its cube.
MOST_COEFFICIENTS = 5000
# Samples are fitted together until their covariates and Gram matrices hold this many numbers.
BATCH = 2**19


def fit_additive(
    x: ArrayLike,
    y: ArrayLike,
    derivatives: int | Sequence[int] = 2,
    penalties: ArrayLike | None = None,
    basis_size: int | None = None,
    level: Level = "centre",
) -> AdditiveFit:
    """Fit y = intercept + f_1(x_1) + ... + f_p(x_p) with quintic splines, by minimising

        mean(residual^2) + sum_j penalty_j * integral((derivative_j-th derivative of f_j)^2).

    x: ([sample,] row, column). A flat list is one column.
    y: ([sample,] row).
    derivatives: from 1 to 5; one for all columns or one for each.
    penalties: one for all columns or one for each, in the units of x. None chooses them by GCV.
    basis_size: B-splines per column; by default `paper_basis_size(n)`, but at least 20. A column
        never gets more than it has distinct values.
    level: "centre" gives each component mean zero over the sample. "ridge" has no intercept, and
        adds integral(f_j^2) to each penalised integral, as van de Geer and Muro do.
    """
    covariates, response, stacked = _check_data(x, y)
    count, _, rows = covariates.shape
    orders, size = _check_splines(derivatives, basis_size, count, rows)
    weights = None if penalties is None else _check_penalties(penalties, count, level)
    _check_level(level)
    fits = {}
    for batch in _batches(_check_distinct(covariates, stacked, size), size):
        design = AdditiveDesign.of(covariates[:, batch], orders, size)
        fit = design.fit(response[batch], weights, level)
        fits.update({sample: fit[i] for i, sample in enumerate(batch)})
    return stack_fits([fits[sample] for sample in sorted(fits)]) if stacked else _named(fits[0], x)


def fit_additive_tv(
    x: ArrayLike,
    y: ArrayLike,
    derivatives: int | Sequence[int] = 2,
    *,
    penalties: ArrayLike,
    basis_size: int | None = None,
    level: Level = "centre",
) -> AdditiveFit:
    """As `fit_additive`, but the last column's component is a step function.

    Its term in the criterion is penalties[-1] * sum(|jumps|). `derivatives` concerns the other
    columns, of which there may be none. With level="ridge" the step function carries the level.
    """
    covariates, response, stacked = _check_data(x, y)
    count, _, rows = covariates.shape
    orders, size = _check_splines(derivatives, basis_size, count - 1, rows)
    weights = _check_penalties(penalties, count, level)
    _check_level(level)
    _check_distinct(covariates, stacked, size, splines=count - 1)
    fits = []
    for sample, values in enumerate(response):
        smooth = AdditiveDesign.of(covariates[:-1, [sample]], orders, size)
        fits.append(fit_steps(smooth, covariates[-1, sample], values, weights, level))
    return stack_fits(fits) if stacked else _named(fits[0], x)


def paper_basis_size(n: int) -> int:
    """Van de Geer and Muro's number of B-splines: ceil(3 sqrt(n) / 5), and at least 6."""
    return max(DEGREE + 1, ceil(3 * sqrt(n) / 5))


def _named(fit: AdditiveFit, x: ArrayLike) -> AdditiveFit:
    return replace(fit, names=column_names(x))


def _batches(ties: Ties, size: int) -> Iterator[list[int]]:
    """Group the samples that are tied alike, which without ties is all of them."""
    count, samples, rows = ties.shape
    length = max(1, BATCH // (count * rows + (count * size) ** 2))
    groups = defaultdict(list)
    for sample in range(samples):
        groups[ties[:, sample].tobytes()].append(sample)
    for members in groups.values():
        yield from (members[start : start + length] for start in range(0, len(members), length))


def _check_data(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array, bool]:
    """Returns x as (column, sample, row), y as (sample, row), and whether they were stacked."""
    covariates, stacked = as_covariates(x)
    response = as_floats(y, "y")
    expected = covariates.shape[:2] if stacked else covariates.shape[1:2]
    if response.shape not in (expected, (*expected, 1)):
        raise ValueError(
            f"y must have one value for each row of x, so the shape {expected}, "
            f"not {response.shape}."
        )
    response, _ = as_stack(response.reshape(expected), "y", ndim=1)
    return covariates.transpose(2, 0, 1), response, stacked


def _check_distinct(
    covariates: Array, stacked: bool, size: int, splines: int | None = None
) -> Ties:
    """Check the counts of distinct values. The first `splines` columns get a spline basis."""
    ties = rises(np.sort(covariates))
    distinct = 1 + np.count_nonzero(ties, axis=2)
    if (distinct == 1).any():
        column, sample = np.argwhere(distinct == 1)[0]
        raise ValueError(
            f"Column {column} (counting from 0) of {f'x[{sample}]' if stacked else 'x'} "
            "takes only one value, so it has no effect to estimate."
        )
    coefficients = np.minimum(distinct[:splines], size).sum(axis=0).max()
    if coefficients > MOST_COEFFICIENTS:
        raise ValueError(
            f"The fit would have {coefficients:,} coefficients, and the limit is "
            f"{MOST_COEFFICIENTS:,}; give a smaller `basis_size`."
        )
    return ties


def _check_splines(
    derivatives: int | Sequence[int], basis_size: int | None, count: int, rows: int
) -> tuple[list[int], int]:
    orders = _one_each(derivatives, "derivatives", count)
    if not np.isin(orders, range(1, DEGREE + 1)).all():
        raise ValueError(f"derivatives must be whole numbers from 1 to 5, not {derivatives}.")
    if basis_size is None:
        basis_size = max(LEAST_DEFAULT_SIZE, paper_basis_size(rows))
    if not isinstance(basis_size, Integral) or basis_size < 2:
        raise ValueError(f"basis_size must be an integer of at least 2, not {basis_size!r}.")
    return [int(order) for order in orders], int(basis_size)


def _check_penalties(penalties: ArrayLike, count: int, level: Level) -> Array:
    weights = _one_each(penalties, "penalties", count)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"penalties must be finite and not negative, but they are {weights}.")
    if level == "ridge" and not weights.all():
        raise ValueError('With level="ridge" the penalties share out the level, so none may be 0.')
    return weights


def _check_level(level: str) -> None:
    if level not in ("centre", "ridge"):
        raise ValueError(f'level must be "centre" or "ridge", not {level!r}.')


def _one_each(values: ArrayLike, name: str, count: int) -> Array:
    array = as_floats(values, name)
    if array.shape not in ((), (count,)):
        raise ValueError(f"{name} must be one number or a list of {count}, not {array}.")
    return np.full(count, array)
