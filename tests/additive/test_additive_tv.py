"""The total-variation fit meets the optimality conditions of its convex criterion."""

import numpy as np
import pytest
from additive import oracles
from numpy.testing import assert_allclose

from estimators import fit_additive_tv


def draw(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((n, p))
    x[:, -1] = 0.4 * x[:, 0] + 0.6 * x[:, -1]
    return x, 3 + np.sin(4 * x[:, :-1]).sum(axis=1) + 2 * (x[:, -1] > 0.4) + rng.normal(size=n)


@pytest.mark.parametrize("level", ["centre", "ridge"])
@pytest.mark.parametrize("penalty", [1e-5, 3e-3, 0.05, 10])
@pytest.mark.parametrize("decimals", [1, 15])
@pytest.mark.parametrize("p", [1, 2, 3])
def test_optimality_conditions(p, decimals, penalty, level):
    x, y = draw(300, p)
    x = x.round(decimals)
    weights = [1e-6] * (p - 1) + [penalty]
    fit = fit_additive_tv(x, y, 3, penalties=weights, basis_size=10, level=level)
    residual = y - fit.fitted
    assert_allclose(fit.predict(x), fit.fitted, atol=1e-10)

    # No jump can be made or changed with profit.
    values, rank = np.unique(x[:, -1], return_inverse=True)
    pull = 2 * np.cumsum(np.bincount(rank, residual)[::-1])[::-1] / len(y)
    jumps = np.diff(fit.components[-1](values))
    assert abs(pull[0]) < 1e-12
    assert abs(pull).max() < penalty + 1e-9
    assert_allclose(pull[1:][jumps != 0], penalty * np.sign(jumps[jumps != 0]), rtol=0, atol=1e-9)

    # The criterion is stationary in each spline.
    for column, component in zip(x.T[:-1], fit.components, strict=False):
        basis, root = oracles.basis_and_root(column, 3, 10, ridge=level == "ridge")
        c = np.linalg.lstsq(basis.toarray(), component.fitted)[0]
        assert_allclose(basis.T @ residual / len(y), 1e-6 * root.T @ (root @ c), atol=1e-9)


def test_one_jump_is_shrunk_by_the_known_amount():
    # Each level moves by penalty * n / (2 * its number of rows).
    fit = fit_additive_tv([0, 0, 0, 1], [0, 1, 2, 9], penalties=1.5)
    assert_allclose(fit.predict([-5, 0.49, 0.51, 5]), [2, 2, 6, 6])
    assert fit.intercept == pytest.approx(3)
    assert np.isnan(fit.components[0](np.nan))


def test_no_penalty_gives_the_means_of_tied_rows():
    fit = fit_additive_tv([3, 1, 2, 1, 3], [5, 1, -4, 2, 7], penalties=0)
    assert_allclose(fit.fitted, [6, 1.5, -4, 1.5, 6])


def test_with_the_ridge_the_steps_carry_the_level():
    x, y = draw(500, 2)
    fit = fit_additive_tv(x, y + 100, 3, penalties=(1e-9, 0.02), level="ridge")
    grid = np.linspace(x[:, 0].min(), x[:, 0].max(), 20_001)
    assert fit.intercept == 0
    assert abs(np.trapezoid(fit.components[0](grid), grid)) < 1e-7


def test_a_stack_equals_its_samples():
    x, y = map(np.array, zip(*(draw(100, 2, seed) for seed in range(3)), strict=True))
    stack = fit_additive_tv(x, y, penalties=(1e-4, 0.02))
    for i in range(3):
        alone = fit_additive_tv(x[i], y[i], penalties=(1e-4, 0.02))
        assert_allclose(stack.predict(x[0])[i], alone.predict(x[0]))
