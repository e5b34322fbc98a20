import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from estimators import FitError, fit_aggregate, fit_series
from scenarios.density import losses, named_truth


def test_aggregate_is_golden(golden):
    fit, expected = fit_aggregate(golden.x, shuffle=False), golden.aggregate
    assert_allclose(fit.weights, expected["weights_m1_to_m4"], atol=1e-7)
    assert_allclose(fit.theta, expected["theta"], atol=1e-8)
    assert_allclose(fit.logpdf(golden.points), expected["logpdf_at_points"], atol=1e-8)
    distances = losses(fit, golden.truth)
    assert_allclose(distances["kl"], expected["kl"], rtol=1e-7)
    assert_allclose(distances["l2sq"], expected["l2_squared"], rtol=1e-7)


@pytest.mark.parametrize("model", ["gumbel", "normal_mix"])
def test_weights_close_the_duality_gap_of_equation_17(draw, simplex_rule, model):
    points, weights = simplex_rule(2, 120)
    degrees = [6, 1, (4, 2), 3, 2, 7]
    for x in draw(model, 8, 300):
        fit = fit_aggregate(x, degrees, shuffle=False)
        candidates = [fit_series(x[:240], m) for m in degrees]
        masses = weights * fit.pdf(points)
        slopes = [c.logpdf(x[240:]).mean() - masses @ c.logpdf(points) / 2 for c in candidates]
        assert fit.weights.min() >= 0
        assert_allclose(fit.weights.sum(), 1)
        assert max(slopes) - fit.weights @ slopes < 1e-7


def test_a_candidate_without_a_fit_is_dropped_and_recorded():
    x = np.tile([[0.1, 0.5], [0.35, 0.9]], (20, 1))
    fit = fit_aggregate(x)
    assert fit.dropped.tolist() == [False, False, False, True]
    assert fit.weights[3] == 0
    with pytest.raises(FitError, match="No candidate"):
        fit_aggregate(x, degrees=[4, 5])


def test_sorted_rows_are_shuffled_reproducibly(draw):
    x = draw("gumbel", 1, 1000)[0]
    x = x[x[:, 0].argsort()]
    assert_array_equal(fit_aggregate(x).theta, fit_aggregate(x).theta)
    shuffled, in_order = (
        losses(fit_aggregate(x, shuffle=shuffle), named_truth("gumbel"))["kl"]
        for shuffle in (True, False)
    )
    assert shuffled < 0.02 < in_order


@pytest.mark.parametrize(("split", "n", "first"), [(0.29, 100, 29), (0.8, 200, 160), (2 / 3, 9, 6)])
def test_the_split_is_exact(draw, split, n, first):
    x = draw("beta", 1, n)[0]
    fit = fit_aggregate(x, [1], split, shuffle=False)
    assert_allclose(fit.theta, fit_series(x[:first], 1).theta)


def test_candidates_of_equation_14(draw):
    assert fit_aggregate(draw("beta", 1, 5000), "theorem").candidates == ((2, 2), (3, 3))


@pytest.mark.parametrize(
    "options", [{"degrees": 3}, {"degrees": []}, {"degrees": [2, 2]}, {"split": 1}, {"split": 0}]
)
def test_impossible_options_are_refused(draw, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
        fit_aggregate(draw("beta", 1, 20), **options)
