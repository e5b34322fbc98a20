"""fit_additive with given penalties, against direct solutions and by its properties."""

import numpy as np
import pytest
from additive import oracles
from numpy.testing import assert_allclose

from estimators import FitError, fit_additive
from estimators.additive import AdditiveDesign, paper_basis_size

N = 60
COVARIATES = {
    "normal": lambda rng: rng.normal(size=N),
    "log-normal": lambda rng: np.exp(3 * rng.normal(size=N)),
    "outlier above": lambda rng: np.append(rng.random(N - 1), 1e6),
    "outlier below": lambda rng: np.append(rng.random(N - 1), -1e6),
    "two clusters": lambda rng: rng.random(N) + 1000 * rng.integers(0, 2, N),
    "ties": lambda rng: rng.integers(0, 25, N),
    "half zeros": lambda rng: rng.normal(size=N).clip(0),
    "ties but for rounding": lambda rng: 0.1 * rng.integers(0, 5, N) + 0.1 * rng.integers(0, 5, N),
    "five values": lambda rng: rng.integers(0, 5, N),
    "two values": lambda rng: rng.integers(0, 2, N),
    "far from zero": lambda rng: 1.7e9 + rng.random(N),
    "tiny": lambda rng: 1e-9 * rng.random(N),
    "huge": lambda rng: 1e9 * rng.random(N),
}


def draw(shape, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random(shape)
    return x, 2 + np.sin(5 * x).sum(axis=-1) + 0.3 * rng.normal(size=shape[:-1])


def parts(fit):
    return np.array([component.fitted for component in fit.components])


@pytest.mark.parametrize("kind", COVARIATES)
@pytest.mark.parametrize(
    ("derivative", "penalty", "level"),
    [(1, 1e-3, "centre"), (2, 1e-8, "centre"), (3, 1e8, "centre"), (3, 1e-4, "ridge")],
)
def test_matches_exact_arithmetic_on_awkward_covariates(kind, derivative, penalty, level):
    rng = np.random.default_rng(1)
    x = np.c_[COVARIATES[kind](rng), rng.random(N)]
    y = np.sin(x[:, 0].argsort().argsort() / 10) + x[:, 1] ** 2 + 0.3 * rng.normal(size=N)
    options = (derivative, 2), (penalty, 1e-4), 12, level
    fit = fit_additive(x, y, *options)
    assert_allclose(parts(fit), oracles.normal_equations_to_200_digits(x, y, *options), atol=1e-6)
    assert_allclose(fit.predict(x), fit.fitted, atol=1e-9)


@pytest.mark.parametrize("level", ["centre", "ridge"])
def test_five_components_match_exact_arithmetic(level):
    x, y = draw((N, 5))
    options = (1, 2, 3, 4, 5), (1e-2, 1e-4, 1e-6, 1e-8, 1e-10), 8, level
    expected = oracles.normal_equations_to_200_digits(x, y, *options)
    assert_allclose(parts(fit_additive(x, y, *options)), expected, atol=1e-8)


def test_matches_qr_at_n_100000():
    n = 100_000
    x, y = draw((n, 2))
    x[:, 1] = 0.57 * x[:, 0] + 0.43 * x[:, 1]
    options = (3, 2), (196 * n ** (-13 / 7), 0.09 * n ** (-9 / 5)), paper_basis_size(n)
    fit = fit_additive(x, y, *options, level="ridge")
    error = parts(fit) - oracles.stacked_least_squares(x, y, *options)
    assert abs(error).max() < 1e-6
    # QR is least sure of the constant that the components share, but that has an exact condition.
    assert np.ptp(error, axis=1).max() < 1e-9
    areas = []
    for f in fit.components:
        half = np.diff(f.breaks)[:, None] / 2
        areas.append(
            np.sum(half * oracles.WEIGHTS * f(f.breaks[:-1, None] + half * (oracles.NODES + 1)))
        )
    assert_allclose(options[1][0] * areas[0], options[1][1] * areas[1], rtol=1e-10)


@pytest.mark.parametrize("derivative", [1, 2, 3, 4])
def test_a_heavy_penalty_leaves_polynomial_regression(derivative):
    x, y = draw((5000, 1))
    fit = fit_additive(x, y, derivative, 1e30, basis_size=150)
    polynomial = np.polynomial.Polynomial.fit(x[:, 0], y, derivative - 1)
    assert_allclose(fit.fitted, polynomial(x[:, 0]), atol=1e-9)


def test_no_penalty_reproduces_a_quintic_and_continues_along_its_tangents():
    x = np.linspace(-1, 1, 50)
    fit = fit_additive(x, x**5, penalties=0)
    assert_allclose(fit.predict([-3, 0.123, 2]), [-11, 0.123**5, 6], atol=1e-9)


@pytest.mark.parametrize("penalties", [1e-4, None])
def test_a_stack_equals_its_samples_whatever_their_ties(penalties):
    x, y = draw((6, 80, 2))
    x[1], x[4, :, 0] = x[1].round(1), x[4, :, 0].round(0)
    stack, points = fit_additive(x, y, penalties=penalties), np.linspace(-0.1, 1.1, 7)
    for i in range(len(x)):
        alone = fit_additive(x[i], y[i], penalties=penalties)
        assert_allclose(stack[i].fitted, alone.fitted, rtol=1e-10)
        assert_allclose(stack.penalties[i], alone.penalties, rtol=1e-10)
        assert_allclose(stack.components[1](points)[i], alone.components[1](points), atol=1e-10)
        assert_allclose(stack.predict(x)[i], alone.fitted, rtol=1e-10)
        assert_allclose(stack.predict(x[0])[i], alone.predict(x[0]), rtol=1e-10)


def test_a_stack_of_several_batches_equals_its_samples():
    x, y = draw((70, 4000, 2))
    stack = fit_additive(x, y, penalties=1e-6)
    for i in 0, 5, 69:
        assert_allclose(
            stack[i].fitted, fit_additive(x[i], y[i], penalties=1e-6).fitted, atol=1e-10
        )


def test_centred_components_leave_the_mean_to_the_intercept():
    x, y = draw((200, 3))
    fit = fit_additive(x, y + 1e6, penalties=1e-5)
    assert fit.intercept == pytest.approx(y.mean() + 1e6, abs=1e-8)
    assert_allclose(parts(fit).mean(axis=1), 0, atol=1e-12)


def test_the_order_of_rows_and_columns_changes_nothing():
    x, y = draw((200, 2))
    order = np.argsort(y)
    fit = fit_additive(x, y, (3, 2), (1e-6, 1e-4))
    turned = fit_additive(x[order, ::-1], y[order], (2, 3), (1e-4, 1e-6))
    assert_allclose(parts(turned), parts(fit)[::-1, order], atol=1e-10)


def test_lists_are_accepted_and_the_input_is_left_alone():
    x, y = draw((40, 2))
    x.flags.writeable = y.flags.writeable = False
    fit = fit_additive(x.tolist(), y[:, None].tolist())
    assert_allclose(fit.fitted, fit_additive(x, y).fitted)
    assert fit.components[0](x[3, 0]) == pytest.approx(fit.components[0].fitted[3])


@pytest.mark.parametrize("penalties", [1e-4, None])
def test_collinear_columns_raise(penalties):
    x, y = draw((100, 1))
    with pytest.raises(FitError, match="collinear"):
        fit_additive(np.c_[x, 3 * x + 1], y, penalties=penalties)


def test_more_free_coefficients_than_rows_raise():
    with pytest.raises(FitError, match="too few"):
        fit_additive(*draw((25, 2)), penalties=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 2, None, 4]}, "Row 2 .* of y"),
        ({"x": [[1, 1], [2, np.nan], [3, 2], [4, np.inf]]}, "Row 1 .* of x"),
        ({"x": [[1, 7], [2, 7], [3, 7], [4, 7]]}, "Column 1 .* only one value"),
        ({"y": [1, 2, 3]}, "one value for each row"),
        ({"derivatives": 0}, "from 1 to 5"),
        ({"derivatives": 2.5}, "from 1 to 5"),
        ({"derivatives": [2, 2, 2]}, "a list of 2"),
        ({"penalties": -1}, "not negative"),
        ({"penalties": [1, np.nan]}, "finite"),
        ({"penalties": [0, 1], "level": "ridge"}, "none may be 0"),
        ({"basis_size": 1}, "at least 2"),
        ({"level": "center"}, '"centre" or "ridge"'),
        ({"x": np.arange(6000), "y": np.arange(6000), "basis_size": 10**6}, "the limit is 5,000"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"x": [[1, 3], [2, 1], [3, 4], [4, 2]], "y": [1, 2, 4, 3]}
    with pytest.raises(ValueError, match=message):
        fit_additive(**good | change)


def test_misuse_of_a_fit_is_named():
    x, y = draw((3, 30, 2))
    stack = fit_additive(x, y, penalties=1)
    with pytest.raises(ValueError, match="each of the 2 components"):
        stack.predict(x[..., :1])
    with pytest.raises(ValueError, match="points for 2 samples"):
        stack.predict(x[:2])
    with pytest.raises(TypeError, match="stack"):
        stack[0][0]
    with pytest.raises(ValueError, match="ties at the same ranks"):
        AdditiveDesign.of([np.array([[1.0, 1, 2], [1, 2, 2]])], [2], 6)


def test_a_data_frames_columns_are_found_by_name():
    class Frame(dict):
        columns = property(list)

        def __array__(self, dtype=None, copy=None):
            return np.column_stack(list(self.values()))

        def __getitem__(self, names):
            return Frame({name: self.get(name) for name in names})

    x, y = draw((80, 2))
    fit = fit_additive(Frame(a=x[:, 0], b=x[:, 1]), y)
    assert_allclose(fit.predict(Frame(y=y, b=x[:, 1], a=x[:, 0])), fit.fitted, atol=1e-10)
