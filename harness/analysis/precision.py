"""How many replicates a cell needs for a chosen Monte Carlo error."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from harness.analysis.measures import error_part
from harness.analysis.moments import finite, mean_and_mcse
from harness.analysis.names import estimands, part
from harness.analysis.records import Array
from harness.design import Precision

MARGIN = 1.1  # aims past the estimated need, so that one more round usually ends it
RAREST = 1e-3  # events are looked for down to at least this probability
MOST_GROWTH = 4  # a few skewed replicates say little about a far larger count


def watched(metrics: Mapping[str, Array], truth: float | None) -> list[Array]:
    """What must be precise, of one method in one cell: its metrics, and each estimand's errors."""
    errors = [
        metrics[part(name, "estimate")] - metrics.get(part(name, "truth"), truth or 0)
        for name in estimands(metrics, truth is not None)
    ]
    return [*metrics.values(), *(each[:, None] for each in errors)]


def next_count(samples: list[Array], precision: Precision) -> int:
    """The count to run a cell to: its present one if it is done, and at most the cap.

    `samples` has an array for each method and metric, over all replicates so far, with NaN for a
    failure. A vector metric has a second axis, and its mean squared error is what counts.
    """
    count = max(map(len, samples), default=precision.floor)
    if count < precision.floor:
        return precision.floor
    factor = shortfall(samples, precision)
    if factor <= 1 or count >= precision.cap:
        return count
    return min(precision.cap, math.ceil(count * min(MARGIN * factor, MOST_GROWTH)))


def shortfall(samples: Iterable[Array], precision: Precision) -> float:
    """How many times more replicates the least precise mean needs; at most 1 if none does."""
    return max((_shortfall(sample, precision) for sample in samples), default=0)


@np.errstate(all="ignore")
def _shortfall(sample: Array, precision: Precision) -> float:
    values = error_part(sample, "mse") if sample.ndim > 1 else finite(sample.astype(float))
    mean, mcse, ok = mean_and_mcse(values)
    relative, absolute = precision.relative or 0, precision.absolute or 0
    if ok < 2:  # more replicates cannot help a method that always fails
        return math.inf if ok else 0
    if mean == 0 and mcse == 0:  # perhaps a rare event that has yet to occur
        return float(1 / (ok * max(min(relative**2, RAREST), absolute)))
    return float((mcse / max(relative * abs(mean), absolute)) ** 2)
