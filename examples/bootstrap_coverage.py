"""Do bootstrap intervals for a skewed mean cover 95 times in 100?

With a `truth`, the report gives each interval's coverage with its Monte Carlo error.
"""

import numpy as np
from scipy.special import stdtrit

from harness import Study

RESAMPLES = 499


def generate(rng, n, sigma):
    return rng.lognormal(sigma=sigma, size=n)


def standard_error(x):
    return x.std(axis=-1, ddof=1) / np.sqrt(x.shape[-1])


def interval(x, lower, upper):
    return {"estimate": x.mean(), "lower": lower, "upper": upper}


def student(x):
    half = stdtrit(len(x) - 1, 0.975) * standard_error(x)
    return interval(x, x.mean() - half, x.mean() + half)


def percentile(x, rng):
    means = rng.choice(x, (RESAMPLES, len(x))).mean(axis=1)
    return interval(x, *np.quantile(means, [0.025, 0.975]))


def studentised(x, rng):
    resamples = rng.choice(x, (RESAMPLES, len(x)))
    pivots = (resamples.mean(axis=1) - x.mean()) / standard_error(resamples)
    return interval(x, *x.mean() - np.quantile(pivots, [0.975, 0.025]) * standard_error(x))


study = Study(
    grid={"n": [10, 30, 100], "sigma": [0.5, 1.0]},
    generate=generate,
    methods={"student": student, "percentile": percentile, "studentised": studentised},
    truth=lambda sigma: np.exp(sigma**2 / 2),
    replicates=2000,
)
