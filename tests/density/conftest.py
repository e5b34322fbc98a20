"""Slow, direct counterparts of the density code, and the golden samples."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from scenarios.density import named_truth

GOLDEN = Path(__file__).parents[1] / "golden" / "density"
CASES = json.loads((GOLDEN / "golden.json").read_text())["cases"]
MODELS = {"beta_d2_n200": "beta", "normal_mix_d2_n500": "normal_mix", "mixed_d3_n400": "mixed_d3"}


@pytest.fixture(params=CASES)
def golden(request):
    """A fixed sample `x` from `truth`, with the answers of a plain SciPy implementation."""
    case = CASES[request.param]
    x = np.loadtxt(GOLDEN / case["csv"], delimiter=",", skiprows=1)
    return SimpleNamespace(x=x, truth=named_truth(MODELS[request.param]), **case)


@pytest.fixture(scope="session")
def simplex_rule():
    """Points and weights from a tensor Gauss rule, with x_i = u_i u_(i+1) ... u_d."""

    def rule(dimension, order):
        t, w = np.polynomial.legendre.leggauss(order)
        index = np.indices([order] * dimension).reshape(dimension, -1).T
        points = np.cumprod((t[index[:, ::-1]] + 1) / 2, axis=1)[:, ::-1]
        return points, (w[index] / 2).prod(axis=1) * points[:, 1:].prod(axis=1)

    return rule


@pytest.fixture(scope="session")
def draw():
    """A stack of samples from a truth, or from the truth of that name."""

    def stack(truth, samples, n, seed=0):
        truth = named_truth(truth) if isinstance(truth, str) else truth
        return truth.sample(samples * n, np.random.default_rng(seed)).reshape(samples, n, -1)

    return stack
