"""Print the seconds of one fit, or with no argument the fits that there are."""

import sys
import time
from functools import partial

import numpy as np

import estimators


def simplex(n, d):
    return (np.sort(np.random.default_rng(0).beta(2, 2, (n, d)), axis=1),)


def regression(n):
    rng = np.random.default_rng(0)
    x = rng.random((n, 2))
    return x, np.sin(3 * x[:, 0]) + (x[:, 1] > 0.4) + rng.normal(size=n)


series = partial(estimators.fit_series, degrees=4)
given = partial(estimators.fit_additive, penalties=(1e-5, 1e-6))
FITS = {
    "fit-series-d10-100000": (series, partial(simplex, 100_000, 10)),
    **{
        f"fit-{name}-{n}": (fit, partial(simplex, n, 2))
        for name, fit in {
            "series": series,
            "aggregate": estimators.fit_aggregate,
            "ridge": estimators.fit_ridge,
            "kernel": estimators.fit_kernel,
        }.items()
        for n in (1000, 1_000_000)
    },
    **{
        f"fit-{name}-{n}": (fit, partial(regression, n))
        for name, fit in {"additive": given, "additive-gcv": estimators.fit_additive}.items()
        for n in (1000, 1_000_000)
    },
}

if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*FITS, sep="\n")
    else:
        fit, draw = FITS[sys.argv[1]]
        data = draw()
        began = time.perf_counter()
        fit(*data)
        print(time.perf_counter() - began)
