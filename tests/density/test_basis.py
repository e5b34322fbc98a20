from math import factorial, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import eval_jacobi

from estimators.density.basis import basis, mean_basis
from estimators.density.chain import Chain
from estimators.density.likelihood import cumulants
from estimators.density.quadrature import graded_rule


@pytest.mark.parametrize("d", [2, 3, 10])
def test_basis_is_definition_6_1(d):
    t, f = np.linspace(0, 1, 9), factorial
    values = basis(np.tile(t, (d, 1)), 20)
    for i in range(1, d + 1):
        for k in range(1, 21):
            rho = sqrt((2 * k + d) * f(k) * f(k + d - 1) / (f(k + d - i) * f(k + i - 1)))
            expected = rho * sqrt(f(d - i) * f(i - 1)) * eval_jacobi(k, d - i, i - 1, 2 * t - 1)
            assert_allclose(values[i - 1, k - 1], expected, rtol=1e-10, atol=1e-11 * sqrt(f(d)))


@pytest.mark.parametrize("d", [2, 3, 6])
def test_scalar_products_are_lemma_6_3_with_the_eigenvalues_of_remark_6_5(d):
    f, degree = factorial, 5
    psi, mean, covariance = cumulants(graded_rule(2), np.zeros((1, d, degree)))
    assert_allclose(psi, -np.log(f(d)))
    assert_allclose(mean, 0, atol=1e-11)
    products = covariance.reshape(d, degree, d, degree) / f(d)
    expected = np.zeros_like(products)
    for k in range(1, degree + 1):
        for i in range(1, d + 1):
            for j in range(i, d + 1):
                ends = f(j - 1) * f(d - i) / (f(i - 1) * f(d - j))
                rest = f(k + d - j) * f(k + i - 1) / (f(k + d - i) * f(k + j - 1))
                expected[i - 1, k - 1, j - 1, k - 1] = sqrt(ends * rest)
                expected[j - 1, k - 1, i - 1, k - 1] = sqrt(ends * rest)
        i = np.arange(d, 0, -1)
        eigenvalues = np.linalg.eigvalsh(products[:, k - 1, :, k - 1])
        assert_allclose(eigenvalues, k * (k + d) / ((k + i) * (k + i - 1)), atol=1e-12)
    assert_allclose(products, expected, atol=1e-12)


def test_empirical_moments_are_golden(golden):
    assert_allclose(mean_basis(golden.x.T[None], 4)[0], golden.empirical_moments_whole_sample_m4)


@pytest.mark.parametrize("panels", [1, 4])
def test_cumulants_agree_with_a_grid_in_three_dimensions(simplex_rule, panels):
    theta = 0.1 * np.random.default_rng(0).standard_normal((1, 3, 3))
    points, weights = simplex_rule(3, 30)
    features = basis(points.T, 3).reshape(9, -1)
    masses = weights * np.exp(theta.ravel() @ features)
    psi, mean, covariance = cumulants(graded_rule(panels), theta)
    assert_allclose(psi, np.log(masses.sum()))
    assert_allclose(mean[0], np.average(features, axis=1, weights=masses), atol=1e-10)
    assert_allclose(covariance[0], np.cov(features, aweights=masses, ddof=0), atol=1e-9)


def test_chain_integrates_factors_that_overflow_on_their_own():
    rate, rule = 1500, graded_rule(256)
    chain = Chain(rule, np.array([[rate * rule.nodes], [-rate * rule.nodes]]))
    assert_allclose(chain.log_mass, np.log(1 / rate - 1 / rate**2), atol=1e-9)
