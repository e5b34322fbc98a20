"""The power of the t test and the rank-sum test, under normal and heavy-tailed noise.

SciPy's tests take a whole stack of samples, so the study is batched. Under normal noise the
t test's power has a formula, which the report sets beside the simulation.
"""

import numpy as np
from scipy import stats

from harness import Reference, Study, batched

LEVEL = 0.05
NOISE = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "t3": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
}


@batched
def generate(rng, n, shift, noise):
    """Two samples of shape (replicates, n)."""
    return NOISE[noise](rng, n) + shift, NOISE[noise](rng, n)


@batched
def t_test(samples):
    return {"power": stats.ttest_ind(*samples, axis=1).pvalue < LEVEL}


@batched
def rank_sum(samples):
    return {"power": stats.ranksums(*samples, axis=1).pvalue < LEVEL}


def exact_power(n, shift, noise):
    if noise != "normal":
        return None
    df = 2 * n - 2
    # The squared statistic is F(1, df), with this noncentrality.
    return stats.ncf.sf(stats.f.isf(LEVEL, 1, df), 1, df, n * shift**2 / 2) if shift else LEVEL


study = Study(
    grid={"n": [20, 50], "shift": [0, 0.25, 0.5, 0.75], "noise": list(NOISE)},
    generate=generate,
    methods={"t": t_test, "rank-sum": rank_sum},
    references=[Reference("power", exact_power, method="t", label="exact")],
    replicates=4000,
)
