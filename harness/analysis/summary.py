"""A metric's mean, spread and median in each cell, and its agreement with stated values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.analysis.moments import dominated, in_stacks, mean_and_mcse, order_statistics
from harness.analysis.records import Agreement, Array, Summary
from harness.analysis.student import critical
from harness.design import Expectation
from harness.rows import Key


@np.errstate(all="ignore")
def _describe(x: Array) -> Sequence[NDArray[Any]]:
    mean, mcse, ok = mean_and_mcse(x)
    (median,) = order_statistics(x, (ok + 1) / 2)
    reach = critical(ok - 1) * mcse
    return mean, mcse, ok * mcse**2, median, ok, mean - reach, mean + reach, dominated(x)


def summarize(samples: Mapping[Key, Array], attempted: Mapping[Key, int]) -> dict[Key, Summary]:
    """A replicate that was attempted and has no finite value has failed."""
    found = {}
    for key, row in zip(samples, in_stacks(_describe, list(samples.values())), strict=True):
        mean, mcse, variance, median, ok, *others = row
        found[key] = Summary(mean, mcse, variance, median, ok, attempted[key] - ok, *others)
    return found


@np.errstate(all="ignore")
def agreements(stated: Expectation, found: Mapping[Key, Summary]) -> list[tuple[int, Agreement]]:
    """Each cell that has a stated value, with z = (mean - value) / their combined error."""
    rows = []
    for cell, (value, error) in enumerate(zip(stated.value, stated.mcse, strict=True)):
        if value is not None and (cell, stated.method) in found:
            summary = found[cell, stated.method]
            mean, mcse = summary.mean, summary.mcse
            # A proportion of 0 or 1 has no error of its own, so it takes the stated one's.
            extreme = mcse == 0 and mean in (0, 1) and 0 < value < 1
            noise = math.sqrt(value * (1 - value) / summary.ok) if extreme else mcse
            z = 0.0 if mean == value else float((mean - value) / np.hypot(noise, error or 0))
            ratio = mean / value if value else math.nan
            reference = stated.label, value, math.nan if error is None else error
            rows.append(
                (cell, Agreement(stated.method, stated.metric, mean, mcse, *reference, z, ratio))
            )
    return rows
