import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from estimators import FitError, fit_series
from estimators.density import balanced_degree, theorem_degrees
from estimators.density.basis import basis
from scenarios.density import losses, truncation


def test_fits_are_golden(golden):
    for expected in golden.series_whole_sample.values():
        fit = fit_series(golden.x, expected["degrees"])
        for row, theta in zip(fit.theta, expected["theta"], strict=True):
            assert_allclose(row[: len(theta)], theta, atol=1e-8)
            assert not row[len(theta) :].any()
        assert_allclose(fit.psi, expected["psi"], atol=1e-8)
        assert_allclose(fit.logpdf(golden.points), expected["logpdf_at_points"], atol=1e-8)
        distances = losses(fit, golden.truth)
        assert_allclose(distances["kl"], expected["kl"], rtol=1e-7)
        assert_allclose(distances["l2sq"], expected["l2_squared"], rtol=1e-7)


def test_small_samples_solve_the_likelihood_equations_or_raise(draw, simplex_rule):
    """Here Newton's method on one fixed rule returns densities of the wrong mass."""
    points, weights = simplex_rule(2, 500)
    features, fitted = basis(points.T, 4).reshape(8, -1), 0
    for x in draw("beta", 25, 5):
        try:
            fit = fit_series(x, 4)
        except FitError:
            continue
        fitted += 1
        masses = weights * np.exp(fit.theta.ravel() @ features - fit.psi)
        assert_allclose(masses.sum(), 1, atol=1e-7)
        assert_allclose(features @ masses, basis(x.T, 4).mean(axis=2).ravel(), atol=1e-6)
    assert fitted >= 20


@pytest.mark.parametrize("distinct", [1, 2, 3])
def test_k_distinct_values_allow_degree_2k_minus_1_and_no_more(distinct):
    x = np.tile([[0.1, 0.5], [0.35, 0.9], [0.6, 0.7]][:distinct], (20, 1))
    fit_series(x, 2 * distinct - 1)
    with pytest.raises(FitError, match=f"column 0 has {distinct} distinct"):
        fit_series(x, 2 * distinct)


def test_rows_on_the_diagonal_have_no_maximum():
    with pytest.raises(FitError, match="fill too little of the simplex"):
        fit_series(np.linspace([0, 0], [1, 1], 50), 1)


def test_a_failure_in_a_stack_names_its_sample(draw):
    x = draw("beta", 3, 20)
    x[1] = x[1, 0]
    with pytest.raises(FitError, match=r"x\[1\] has no usable maximum"):
        fit_series(x, 2)


@pytest.mark.parametrize(
    "margins",
    [
        [stats.norm(0.1, 0.005), stats.norm(0.2, 0.005)],
        [lambda t: 300 * t, lambda t: -300 * t],
        [stats.norm(0.5, 0.3)] * 10,
    ],
    ids=["narrow", "near the diagonal", "ten coordinates"],
)
def test_divergence_is_half_a_chi_squared_over_n_when_the_model_is_true(draw, margins):
    truth, n, samples = truncation(margins), 2000, 8
    kl = losses(fit_series(draw(truth, samples, n), 2), truth)["kl"]
    assert 1e-4 < stats.chi2.cdf(2 * n * kl.sum(), samples * 2 * len(margins)) < 1 - 1e-4


def test_samples_of_a_fit_have_the_moments_of_its_data(golden):
    data = 10 + 4 * golden.x
    draws = fit_series(data, 2, support=(10, 14)).sample(40_000, rng=1)
    for power in (1, 2):
        errors = (draws**power).mean(axis=0) - (data**power).mean(axis=0)
        assert (np.abs(errors) < 4 * stats.sem(draws**power)).all()


@pytest.mark.parametrize("degrees", [0, 2.5, 41, [1, 2, 3], [], "2", None, [[1, 2]]])
def test_impossible_degrees_are_refused(draw, degrees):
    with pytest.raises(ValueError, match="whole number from 1 to 40"):
        fit_series(draw("beta", 1, 20), degrees)


def test_degrees_from_the_theorems_are_exact_at_whole_roots():
    assert [balanced_degree(n, 3) for n in (16383, 16384, 78124, 78125)] == [3, 4, 4, 5]
    assert [balanced_degree(n, 3, 2.5) for n in (100, 127, 128, 5000)] == [4, 4, 5, 8]
    assert theorem_degrees(16384, 2) == [2, 4]
    assert theorem_degrees(5000, 2, count=10) == [1, 2, 3]
