import pickle
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from estimators.density.sampler import Sampler
from scenarios.density import known_smoothness, losses, maximum_entropy, named_truth, truncation
from scenarios.density.models import MARGINS

TRUTHS = {name: named_truth(name) for name in MARGINS} | {
    "smooth": known_smoothness((3, 5), amplitude=0.1, flat=4),
    "smooth_d3": known_smoothness((4, 4, 4), amplitude=0.025, flat=5),
    "scipy": truncation([stats.beta(2, 3), stats.gamma(2, scale=0.3)]),
    "entropy": maximum_entropy([stats.beta(2, 5), stats.beta(5, 2)]),
}


def test_paper_models_are_golden(golden):
    assert_allclose(golden.truth.logpdf(golden.points), golden.truth_logpdf_at_points, atol=1e-10)


@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_mass_is_one_and_draws_fall_into_cells_as_the_density_says(truth, simplex_rule):
    (d,) = truth.shape
    bins, n = 4, 100_000
    points, weights = simplex_rule(d, 36 if d == 3 else 80)
    assert_allclose(weights @ truth.pdf(points), 1, atol=1e-6)

    # Cells are equal boxes in the ratios u_i = x_i / x_(i+1), each with a Gauss rule of its own.
    t, w = np.polynomial.legendre.leggauss(9 if d == 3 else 24)
    u = np.stack(np.meshgrid(*[(np.arange(bins)[:, None] + (t + 1) / 2) / bins] * d), axis=-1)
    volume = np.prod(np.meshgrid(*[np.tile(w / 2 / bins, bins)] * d), axis=0).ravel()
    u = u.reshape(-1, d)
    x = np.cumprod(u[:, ::-1], axis=1)[:, ::-1]
    masses = volume * x[:, 1:].prod(axis=1) * truth.pdf(x)
    expected = np.histogramdd(u, bins, [(0, 1)] * d, weights=masses)[0].ravel()
    draws = truth.sample(n, np.random.default_rng(0))
    observed = np.histogramdd(draws / np.c_[draws[:, 1:], np.ones(n)], bins, [(0, 1)] * d)[
        0
    ].ravel()
    assert observed.sum() == n
    assert stats.chisquare(observed, n * expected / expected.sum()).pvalue > 1e-3


def test_sampler_inverts_closed_form_distribution_functions():
    """With g_1 = e^(-5t) and g_2 = 1, both conditional laws are elementary."""
    truth = truncation([lambda t: -5 * t, lambda t: 0])
    uniforms = np.random.default_rng(0).random((2, 100_000))
    uniforms[:, :2] = [0, 1 - 2.0**-53]
    first, second = Sampler(truth.logs, truth.rule).transform(uniforms)
    assert ((first >= 0) & (first <= second) & (second <= 1)).all()
    cdf = (5 * second + np.expm1(-5 * second)) / (5 + np.expm1(-5))
    assert_allclose(cdf, 1 - uniforms[1], rtol=0, atol=2e-8)
    share_below = (1 - uniforms[0]) * np.expm1(-5 * second)
    assert_allclose(np.expm1(-5 * first), share_below, rtol=0, atol=2e-8)


@pytest.mark.parametrize(
    ("margin", "atol"),
    [
        (stats.uniform(0.1249, 0.437), 1e-9),
        (stats.triang(0.7), 1e-9),
        (stats.beta(2, 2), 1e-11),
        (stats.beta(0.5, 0.5), 1e-6),
        (stats.norm(0.3, 0.002), 1e-9),
    ],
    ids=["jumps", "kink", "zeros", "poles", "peak"],
)
def test_equal_margins_give_order_statistics_however_rough(margin, atol):
    truth = truncation([margin] * 3)
    points = np.sort(margin.ppf(np.random.default_rng(0).random((20, 3))))
    assert_allclose(truth.logpdf(points), np.log(6) + margin.logpdf(points).sum(axis=1), atol=atol)
    assert_allclose(truth.entropy, 3 * margin.entropy() - np.log(6), atol=100 * atol)
    ranks = margin.cdf(truth.sample(5000, np.random.default_rng(1)))
    for i in range(3):
        assert stats.kstest(ranks[:, i], stats.beta(i + 1, 3 - i).cdf).pvalue > 1e-3


def test_maximum_entropy_returns_a_truncation_model_from_its_marginals():
    first, second = stats.norm(0.3, 0.2), stats.gumbel_r(0.6, 0.3)
    model = truncation([first, second])
    constant = model.logpdf([0.2, 0.7]) - first.logpdf(0.2) - second.logpdf(0.7)
    rebuilt = maximum_entropy(
        [
            lambda t: constant + first.logpdf(t) + np.log(second.cdf(1) - second.cdf(t)),
            lambda t: constant + second.logpdf(t) + np.log(first.cdf(t) - first.cdf(0)),
        ]
    )
    points = np.sort(np.random.default_rng(0).random((200, 2)))
    assert_allclose(rebuilt.logpdf(points), model.logpdf(points), atol=1e-8)


def test_maximum_entropy_of_uniform_order_statistics_is_uniform():
    truth = maximum_entropy([stats.beta(i, 5 - i) for i in range(1, 5)])
    points = np.sort(np.random.default_rng(0).random((50, 4)))
    assert_allclose(truth.pdf(points), factorial(4), rtol=1e-8)


def test_maximum_entropy_keeps_marginals_that_are_close_together():
    marginals = [stats.beta(2, 3), stats.beta(2.2, 3)]
    draws = maximum_entropy(marginals).sample(50_000, np.random.default_rng(0))
    for column, marginal in zip(draws.T, marginals, strict=True):
        assert stats.kstest(column, marginal.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("smoothness", "amplitude", "flat", "biases"),
    [
        ((3, 3), 0.1, 4, {4: 2.151e-2, 8: 2.886e-4}),
        ((4, 4, 4), 0.025, 5, {5: 6.545e-3, 7: 3.747e-4}),
    ],
)
def test_bias_of_a_smooth_truth_is_golden(smoothness, amplitude, flat, biases):
    truth = known_smoothness(smoothness, amplitude=amplitude, flat=flat)
    for degree, bias in biases.items():
        assert_allclose(losses(truth.projection(degree), truth)["kl"], bias, rtol=3e-4)


def test_use_does_not_change_what_a_truth_pickles_to():
    truth = truncation(MARGINS["beta"])
    fresh = pickle.dumps(truth)
    draws = truth.sample(5, np.random.default_rng(0))
    assert pickle.dumps(truth) == fresh
    assert_allclose(pickle.loads(fresh).sample(5, np.random.default_rng(0)), draws)


@pytest.mark.parametrize(
    ("build", "margins", "message"),
    [
        (truncation, [stats.norm()], "two or more margins"),
        (truncation, [stats.poisson(2), stats.norm()], "continuous distribution"),
        (truncation, [stats.uniform(0.6, 0.2), stats.uniform(0.1, 0.2)], "no mass"),
        (truncation, [stats.norm(), lambda t: np.where(t < 0.5, np.nan, 0)], "margin 1 .* NaN"),
        (truncation, [lambda t: -np.log(t), stats.norm()], "pole"),
        (maximum_entropy, [stats.beta(2, 1), stats.beta(1, 2)], "cannot be ordered"),
        (maximum_entropy, [stats.beta(2, 2)] * 2, "cannot be ordered"),
        (maximum_entropy, [stats.norm(0.3, 0.2), stats.beta(2, 1)], "mass 0.93"),
    ],
)
def test_impossible_margins_are_named(build, margins, message):
    with pytest.raises(ValueError, match=message):
        build(margins).sample(1, np.random.default_rng(0))
