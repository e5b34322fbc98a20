"""Methods against each other, paired on the replicates where both succeeded."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.analysis.logs import log_mean
from harness.analysis.moments import ROUNDING, centre, finite, in_common, in_stacks, mean_and_mcse
from harness.analysis.records import Array, Comparison, Estimates, Summary, Winner
from harness.analysis.student import critical, p_value
from harness.rows import Key

WINNER_LEVEL = 0.05
LOSS_WORDS = frozenset(
    {"error", "err", "loss", "risk", "regret", "divergence", "kl", "l2sq", "seconds"}
    | {"mse", "rmse", "mspe", "mae", "ise", "mise", "imse"}
)
NO_LOSS_WORDS = frozenset(
    {"type", "type1", "familywise", "standard", "std"}
    | {"power", "rejection", "coverage", "accuracy", "efficiency"}
)


def is_loss(metric: str, falls: bool, summaries: Iterable[Summary]) -> bool:
    """Whether lower is better: true of "squared_error", but not of "power" or a signed "error".

    `falls` says that the metric has a rate of convergence, which marks it as an error.
    """
    name = metric.rpartition(".")[2]
    words = set(re.split(r"[\W_]+", name.lower()))
    if name in (*Estimates._fields, "bias", "model_se") or words & NO_LOSS_WORDS:
        return False
    signed = any(each.mean < 0 or each.median < 0 for each in summaries)
    # An estimate of a squared bias may be negative by chance.
    return name == "bias2" or (not signed and (falls or bool(words & LOSS_WORDS)))


def compare(samples: Mapping[Key, Array], baseline: str) -> dict[Key, Comparison]:
    """Each other method against the baseline, if that returns the metric."""
    keys = [key for key in samples if key[1] != baseline and (key[0], baseline) in samples]
    ours, theirs = [samples[key] for key in keys], [samples[cell, baseline] for cell, _ in keys]
    rows = in_stacks(lambda a, b: (*_ratio(a, b), *_difference(a, b)), ours, theirs)
    return {key: Comparison(*row) for key, row in zip(keys, rows, strict=True)}


def find_winners(
    samples: Mapping[Key, Array], summaries: Mapping[Key, Summary]
) -> dict[int, Winner]:
    """Test each cell's lowest mean against every other; it wins clearly if it passes all the tests.

    All must reject, so there is nothing to correct for their number, and their being two-sided pays
    for having picked the lowest after seeing the data.
    """
    ranked = defaultdict(list)
    for (cell, method), summary in summaries.items():
        if not math.isnan(summary.mean):
            ranked[cell].append((summary.mean, method))
    lowest = {cell: min(means)[1] for cell, means in ranked.items()}
    rivals = [(cell, m) for cell, means in ranked.items() for _, m in means if m != lowest[cell]]
    best = [samples[cell, lowest[cell]] for cell, _ in rivals]
    tests = in_stacks(_difference, best, [samples[key] for key in rivals])
    doubts = defaultdict(list)
    for (cell, rival), (difference, *_, p, _) in zip(rivals, tests, strict=True):
        # With failures, the lowest mean may be the higher one on the common replicates.
        lower = difference < -ROUNDING * abs(summaries[cell, rival].mean)
        doubts[cell].append((p if lower and not math.isnan(p) else 1.0, rival))
    hardest = {cell: max(each) for cell, each in doubts.items()}
    return {
        cell: Winner(lowest[cell], rival, p, p < WINNER_LEVEL)
        for cell, (p, rival) in hardest.items()
    }


@np.errstate(all="ignore")
def _ratio(a: Array, b: Array) -> Sequence[NDArray[Any]]:
    """The ratio of means; with an interval where both lie clearly on one side of zero."""
    a, b = in_common(a, b)
    sign = np.where(centre(b)[0] < 0, -1, 1)[:, None]
    logs = log_mean(sign * a).over(log_mean(sign * b))
    return finite(logs.statistic), *logs.interval()


@np.errstate(all="ignore")
def _difference(a: Array, b: Array) -> Sequence[NDArray[Any]]:
    """The paired t interval and test."""
    mean, mcse, ok = mean_and_mcse(a - b)
    reach = critical(ok - 1) * mcse
    return mean, mcse, mean - reach, mean + reach, p_value(mean, mcse, ok - 1), ok
