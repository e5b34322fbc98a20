import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from estimators import fit_aggregate, fit_ridge
from estimators.density import ridge
from estimators.density.basis import basis
from scenarios.density import losses, named_truth, truncation


def test_fit_is_the_posterior_mode_under_its_prior(golden, simplex_rule):
    fit = fit_ridge(golden.x)
    points, weights = simplex_rule(golden.d, 40)
    mean = basis(points.T, ridge.DEGREE) @ (weights * fit.pdf(points))
    score = golden.n * (basis(golden.x.T, ridge.DEGREE).mean(axis=2) - mean)
    standardised = fit.theta / fit.prior_sd
    standardised[:, 1] += ridge.CONCAVITY
    assert_allclose(score * fit.prior_sd, standardised, atol=1e-6)


def test_evidence_is_the_density_of_a_normal_estimate():
    rng, size = np.random.default_rng(0), 3 * ridge.DEGREE
    root = rng.standard_normal((size, 3 * size))
    information, estimate = root @ root.T, rng.standard_normal(size) / 5
    sd, priors = rng.uniform(0.05, 1, (2, 3, ridge.DEGREE))
    linear = information @ estimate
    found = ridge._log_evidence(linear[None], information[None], sd[None], priors[None])[0, :, 0]
    for i in range(3):
        expected = []
        for prior in priors:
            tried = np.where(np.arange(3)[:, None] == i, prior, sd)
            covariance = np.linalg.inv(information) + np.diag(tried.ravel() ** 2)
            centre = (tried * ridge._centre()).ravel()
            expected.append(stats.multivariate_normal.logpdf(estimate, centre, covariance))
        assert_allclose(np.diff(found[i]), np.diff(expected), atol=1e-8)


@pytest.mark.parametrize("model", ["beta", "gumbel", "normal_mix", "cauchy", "mixed_d3"])
def test_ridge_beats_the_aggregate(draw, model):
    x = draw(model, 150, 200)
    kl = [losses(fit(x), named_truth(model))["kl"].mean() for fit in (fit_aggregate, fit_ridge)]
    assert kl[0] / kl[1] > 1.35


def test_prior_widens_for_data_that_fill_little_of_the_support(draw):
    truth = truncation([stats.norm(0.3, 0.02), stats.norm(0.4, 0.02)])
    assert losses(fit_ridge(draw(truth, 3, 1000)), truth)["kl"].max() < 0.01


@pytest.mark.parametrize("x", [[[0.2, 0.7]], [[0.2, 0.7]] * 5, [[0, 0], [1, 1]]])
def test_the_smallest_samples_give_a_density(simplex_rule, x):
    points, weights = simplex_rule(2, 150)
    assert_allclose(weights @ fit_ridge(x).pdf(points), 1)


@pytest.mark.parametrize(("step", "n"), [(0.1, 2000), (0.2, 200), (0.25, 200), (0.05, 20_000)])
def test_rounded_data_get_no_spikes(step, n):
    x, fresh = np.sort(np.random.default_rng(0).beta(2, 3, (2, n, 2)))
    exact, rounded = (
        fit_ridge(each).logpdf(fresh).mean() for each in (x, np.round(x / step) * step)
    )
    assert rounded > exact - step


def test_no_points_can_be_drawn(draw):
    assert fit_ridge(draw("beta", 1, 50)[0]).sample(0).shape == (0, 2)
