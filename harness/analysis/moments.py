"""Means and their errors for many samples at once.

An array here has the axes (sample, replicate), and NaN marks a replicate without a value.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.analysis.records import Array

Counts = NDArray[np.intp]
Mask = NDArray[np.bool_]
ROUNDING = 1e-9  # a relative difference below this is no finding, however steady it is
STACK_SIZE = 2**16  # numbers in a stack: small enough to stay in the processor's cache


def in_stacks(
    kernel: Callable[..., Sequence[NDArray[Any]]], *samples: Sequence[Array]
) -> list[tuple[Any, ...]]:
    """Apply a kernel to samples of unequal length, and return its outputs sample by sample."""
    by_length = defaultdict(list)
    for index, sample in enumerate(samples[0]):
        by_length[len(sample)].append(index)
    found: dict[int, tuple[Any, ...]] = {}
    for length, indices in by_length.items():
        step = STACK_SIZE // max(length, 256) + 1
        for start in range(0, len(indices), step):
            chosen = indices[start : start + step]
            outputs = kernel(*(padded([each[i] for i in chosen]) for each in samples))
            rows = zip(*(output.tolist() for output in outputs), strict=True)
            found.update(zip(chosen, rows, strict=True))
    return [found[index] for index in range(len(found))]


def padded(samples: Sequence[Array]) -> Array:
    stack = np.full((len(samples), max(1, *map(len, samples))), np.nan)
    for row, sample in zip(stack, samples, strict=True):
        row[: len(sample)] = sample
    return stack


def finite(x: Array) -> Array:
    """x itself, with NaN written over its infinities."""
    x[np.isinf(x)] = np.nan
    return x


def in_common(a: Array, b: Array) -> tuple[Array, Array]:
    """Both, without the replicates that either lacks."""
    missing = np.isnan(a) | np.isnan(b)
    return (np.where(missing, np.nan, a), np.where(missing, np.nan, b)) if missing.any() else (a, b)


@np.errstate(all="ignore")
def centre(x: Array) -> tuple[Array, Array, Counts]:
    """The mean, each replicate's distance from it (zero if missing), and the count."""
    missing = np.isnan(x)
    count = x.shape[-1] - missing.sum(axis=-1)
    deviations = x / count[..., None]  # divided first, so that the sum cannot overflow
    deviations[missing] = 0
    # Clipped, so that rounding leaves a constant its value and no variance.
    mean = np.clip(deviations.sum(axis=-1), np.fmin.reduce(x, axis=-1), np.fmax.reduce(x, axis=-1))
    np.subtract(x, mean[..., None], out=deviations, where=~missing)
    return mean, deviations, count


@np.errstate(all="ignore")
def norm(x: Array) -> Array:
    """The root of the sum of squares, also where the squares would leave the range of a float."""
    scale = np.maximum(np.abs(x).max(axis=-1), np.finfo(float).tiny)
    scaled = x / scale[..., None]
    return scale * np.sqrt(np.einsum("...r,...r", scaled, scaled))


@np.errstate(all="ignore")
def mean_and_mcse(x: Array) -> tuple[Array, Array, Counts]:
    """The mean, its standard error (NaN below two replicates), and the count."""
    mean, deviations, count = centre(x)
    return mean, norm(deviations) / np.sqrt(count * (count - 1.0)), count


def order_statistics(x: Array, *ranks: Array) -> list[Array]:
    """The values at ranks that count from 1; halfway between two ranks lies their average."""
    ordered, rows = np.sort(x), np.arange(len(x))
    sides = [(np.floor(rank).astype(int) - 1, np.ceil(rank).astype(int) - 1) for rank in ranks]
    return [ordered[rows, below] / 2 + ordered[rows, above] / 2 for below, above in sides]


@np.errstate(all="ignore")
def largest_and_rest(x: Array) -> tuple[Counts, Array, Array]:
    """The largest value's replicate, the value, and the sum of the others without cancellation."""
    missing, rows = np.isnan(x), np.arange(len(x))
    filled = np.where(missing, -np.inf, x)
    top = filled.argmax(axis=-1)
    filled[missing] = filled[rows, top] = 0
    return top, x[rows, top], filled.sum(axis=-1)


@np.errstate(all="ignore")
def dominated(x: Array) -> Mask:
    """Whether one replicate outweighs all the others together, and their average twenty times."""
    _, largest, rest = largest_and_rest(np.abs(x))
    others = np.sum(~np.isnan(x), axis=-1) - 1
    return (rest > 0) & (largest > rest * np.maximum(1, 20 / others))
