"""How fast do two scikit-learn models learn a linear signal? Needs scikit-learn.

Least squares should reach the parametric rate 1/n. For nearest neighbours with k of order
n^(2/(2+d)), theory bounds the excess risk on a Lipschitz signal by n^(-2/(2+d)), so a verdict of
`faster` is no contradiction.
"""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from harness import Rate, Study


def signal(x):
    return x.sum(axis=1)


def held_out_points(rng, d):
    """Built once for each d, and shared by its replicates."""
    return rng.random((500, d))


def generate(rng, n, d):
    x = rng.random((n, d))
    return x, signal(x) + rng.normal(scale=0.5, size=n)


def linear(data):
    return LinearRegression().fit(*data)


def neighbours(data, n, d):
    return KNeighborsRegressor(round(n ** (2 / (2 + d)))).fit(*data)


def score(model, setup):
    return {"excess_risk": np.mean((model.predict(setup) - signal(setup)) ** 2)}


study = Study(
    grid={"n": [100, 200, 400, 800, 1600], "d": [2, 6]},
    setup=held_out_points,
    generate=generate,
    methods={"linear": linear, "neighbours": neighbours},
    score=score,
    rates=[
        Rate("excess_risk", -1, method="linear"),
        Rate("excess_risk", lambda d: -2 / (2 + d), method="neighbours"),
    ],
    replicates=200,
)
