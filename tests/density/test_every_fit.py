"""What all four density estimators promise."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from estimators import fit_aggregate, fit_kernel, fit_ridge, fit_series
from scenarios.density import losses, named_truth

FITS = {
    "series": partial(fit_series, degrees=3),
    "aggregate": fit_aggregate,
    "ridge": fit_ridge,
    "kernel": fit_kernel,
}
POINTS = np.array([[0.1, 0.2], [0.3, 0.9], [0, 1], [0.5, 0.5]])

pytestmark = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


@pytest.mark.parametrize(("model", "d"), [("normal_mix", 2), ("mixed_d3", 3)])
def test_mass_is_one(fit, draw, simplex_rule, model, d):
    points, weights = simplex_rule(d, 36)
    assert_allclose(weights @ fit(draw(model, 1, 100)[0]).pdf(points), 1, atol=1e-7)


def test_a_sample_is_fitted_alike_alone_and_in_a_stack(fit, draw):
    x, truth = draw("normal_mix", 12, 60), named_truth("normal_mix")
    stack = fit(x)
    together = losses(stack, truth)
    for i, sample in enumerate(x):
        alone = fit(sample)
        assert_allclose(stack[i].logpdf(POINTS), alone.logpdf(POINTS), rtol=1e-9)
        assert_allclose(stack.logpdf(POINTS)[i], alone.logpdf(POINTS), rtol=1e-9)
        for metric, value in losses(alone, truth).items():
            assert_allclose(together[metric][i], value, rtol=1e-9)


def test_another_support_is_a_change_of_variables(fit, draw):
    x = draw("gumbel", 1, 100)[0]
    moved = fit(8 * x - 3, support=(-3, 5))
    assert_allclose(moved.pdf(8 * POINTS - 3), fit(x).pdf(POINTS) / 64, rtol=1e-7)


def test_density_is_zero_outside_the_simplex_and_keeps_the_shape_of_points(fit, draw):
    density = fit(draw("beta", 1, 50)[0])
    assert_array_equal(density.pdf([[0.6, 0.5], [-0.1, 0.5], [0.5, np.inf]]), 0)
    assert np.isnan(density.pdf([np.nan, 0.5]))
    assert density.pdf(np.full((3, 4, 2), 0.5)).shape == (3, 4)
    with pytest.raises(ValueError, match=r"shape \(\.\.\., 2\)"):
        density.pdf([0.1, 0.2, 0.3])


def test_lists_tables_and_whole_numbers_with_ties(fit, draw):
    x = np.round(8 * draw("gumbel", 1, 200)[0]).astype(int)
    expected = fit(x / 8).logpdf(POINTS) - np.log(64)
    for form in (x, x.tolist(), pa.table({"onset": x[:, 0], "report": x[:, 1]})):
        assert_allclose(fit(form, support=(0, 8)).logpdf(8 * POINTS), expected)


def test_later_changes_to_the_data_do_not_reach_the_fit(fit, draw):
    x = np.asfortranarray(draw("beta", 1, 50)[0])
    density = fit(x)
    before = density.pdf(POINTS)
    x[:] = 0
    assert_array_equal(density.pdf(POINTS), before)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[0.1, 0.2], [0.3, None], [np.nan, 0.5]], r"Row 1 .* missing"),
        ([[0.1, 0.2], [0.3, 0.4], ["n/a", 0.5]], r"Row 2 .* no number"),
        (np.ma.masked_equal([[0.1, 0.2], [0.3, 0.4]], 0.3), r"Row 1 .* missing"),
        ([[0.1, 0.2], [0.5, 0.4], [0.9, 0.1]], r"Row 1 .* \[0.5, 0.4\], but"),
        ([[0.1, 0.2], [0.5, 1.5]], r"Row 1 .* support=\(0, 1\)"),
        ([[[0.1, 0.2]], [[-1, 0.2]]], r"Row 0 .* of x\[1\]"),
        ([[0.1, 0.2], [0.3]], "differ in length"),
        ([0.1, 0.2, 0.3], "must have the shape"),
        ([[0.1], [0.2]], "one column per coordinate"),
        (np.empty((0, 2)), "empty"),
        ([[0.1j, 0.2]], "real numbers"),
    ],
)
def test_bad_input_is_named(fit, x, message):
    with pytest.raises(ValueError, match=message):
        fit(x)


@pytest.mark.parametrize("support", [(1, 0), (0, np.inf), 8, (0, 1, 2)])
def test_bad_support_is_named(fit, support):
    with pytest.raises(ValueError, match="support must be"):
        fit([[0.1, 0.2]], support=support)
