import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from estimators import fit_kernel, fit_ridge, fit_series
from scenarios.density import known_smoothness, losses, maximum_entropy, named_truth, truncation


def assert_direct(fits, truth, rule, rtol, **options):
    points, weights = rule
    log_truth, log_fits = truth.logpdf(points), fits.logpdf(points)
    found = losses(fits, truth, **options)
    assert_allclose(found["kl"], (log_truth - log_fits) @ (weights * np.exp(log_truth)), rtol=rtol)
    assert_allclose(found["l2sq"], (np.exp(log_truth) - np.exp(log_fits)) ** 2 @ weights, rtol=rtol)


@pytest.mark.parametrize("n", [20, 100])
@pytest.mark.parametrize("model", ["beta", "gumbel", "normal_mix", "cauchy"])
def test_kernel_losses_meet_their_tolerance_on_every_sample(draw, simplex_rule, model, n):
    assert_direct(fit_kernel(draw(model, 25, n)), named_truth(model), simplex_rule(2, 130), 1e-5)


def test_kernel_losses_of_a_narrow_truth(draw, simplex_rule):
    truth = truncation([stats.norm(0.3, 0.05), stats.norm(0.4, 0.05)])
    assert_direct(fit_kernel(draw(truth, 2, 100)), truth, simplex_rule(2, 250), 1e-5)


def test_kernel_losses_in_four_dimensions(draw, simplex_rule):
    truth = truncation([lambda t: 0] * 4)
    fits = fit_kernel(draw(truth, 1, 40), "sd")
    assert_direct(fits, truth, simplex_rule(4, 20), 1e-3, tolerance=1e-3)


@pytest.mark.parametrize(
    "truth",
    [
        named_truth("normal_mix"),
        known_smoothness((3, 3), amplitude=0.2, flat=3),
        maximum_entropy([stats.beta(2, 5), stats.beta(5, 2)]),
    ],
)
def test_series_losses_of_wild_fits(draw, simplex_rule, truth):
    assert_direct(fit_series(draw(truth, 10, 40), 6), truth, simplex_rule(2, 220), 1e-6)


def test_divergence_survives_a_truth_that_is_not_square_integrable(draw):
    truth = truncation([stats.beta(0.5, 0.5)] * 2)
    fit, fresh = fit_ridge(draw(truth, 1, 200)[0]), draw(truth, 1, 50_000, seed=1)[0]
    log_ratios, found = truth.logpdf(fresh) - fit.logpdf(fresh), losses(fit, truth)
    assert abs(found["kl"] - log_ratios.mean()) < 4 * stats.sem(log_ratios)
    assert np.isnan(found["l2sq"])


@pytest.mark.parametrize("d", [5, 10])
def test_a_kernel_in_many_dimensions_is_refused(draw, d):
    truth = truncation([lambda t: 0] * d)
    with pytest.raises(ValueError, match=f"{d} dimensions need too large a grid"):
        losses(fit_kernel(draw(truth, 1, 100)), truth)


def test_a_fit_on_another_simplex_is_refused(draw):
    x = draw("beta", 1, 50)
    with pytest.raises(ValueError, match="3 coordinates"):
        losses(fit_series(x, 1), named_truth("mixed_d3"))
    with pytest.raises(ValueError, match=r"on \(0, 2\)"):
        losses(fit_series(x, 1, support=(0, 2)), named_truth("beta"))
