import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from estimators import FitError, fit_kernel
from scenarios.density import losses


@pytest.mark.parametrize("scale", ["iqr", "sd"])
def test_kernel_is_golden(golden, scale):
    fit, expected = (
        fit_kernel(golden.x, scale),
        golden.kernel_whole_sample[f"{scale}_per_coordinate"],
    )
    assert_allclose(fit.bandwidths, expected["bandwidths"])
    assert_allclose(fit.mass, expected["mass_on_simplex"], rtol=1e-9)
    expected = expected["renormalised"]
    assert_allclose(fit.logpdf(golden.points), expected["logpdf_at_points"], atol=1e-8)
    distances = losses(fit, golden.truth)
    assert_allclose(distances["kl"], expected["kl"], rtol=1e-5)
    assert_allclose(distances["l2sq"], expected["l2_squared"], rtol=1e-5)


def test_grid_is_exact_where_kernels_underflow():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal([0.1, 0.2], 0.01, (200, 2)), [[0.8, 0.9]]]
    fit, nodes = fit_kernel(x), np.linspace(0, 1, 15)
    first, second = (-0.5 * ((nodes[:, None] - x[:, i]) / fit.widths[i]) ** 2 for i in (0, 1))
    expected = logsumexp(first[:, None] + second, axis=2)
    assert expected.min() < -5000
    assert_allclose(fit.log_sums_on_grid(nodes), expected, atol=1e-8)


def test_standard_deviation_stands_in_when_ties_close_the_quartiles():
    x = np.array([[0.3, 0.5 + i / 25] for i in range(10)] + [[0.1, 0.6]])
    assert fit_kernel(x).bandwidths[0] == fit_kernel(x, "sd").bandwidths[0]
    with pytest.raises(FitError, match="Column 0 of x varies too little"):
        fit_kernel(x[:10])


def test_unknown_scale_is_refused():
    with pytest.raises(ValueError, match='"iqr" or "sd"'):
        fit_kernel([[0.1, 0.2], [0.3, 0.5]], "mad")
