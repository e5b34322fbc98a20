import numpy as np
import pytest
import synthetic
from pytest import approx

from harness.analysis.measures import assess, checked


def run(truth=0.5, **methods):
    count = len(next(iter(next(iter(methods.values())).values())))
    design = synthetic.design({"n": [1]}, list(methods), count, truth=truth and [truth])
    return synthetic.results(design, lambda cell, method: methods[method])


def test_measures_match_the_textbook_formulas():
    rng, count = np.random.default_rng(0), 500
    a = rng.normal(0.6, 0.3, count)
    e, s = 0.7 * a + rng.normal(0.2, 0.1, count), rng.uniform(0.15, 0.3, count)
    results = run(a={"estimate": a}, b={"estimate": e, "se": s})
    sd, m, v = e.std(ddof=1), np.sqrt(np.mean(s**2)), np.var(s**2, ddof=1)
    gain, squares = a.var(ddof=1) / sd**2, (e - 0.5) ** 2
    expected = {
        "bias": (e.mean() - 0.5, sd / count**0.5),
        "empirical_se": (sd, sd / np.sqrt(2 * (count - 1))),
        "mse": (squares.mean(), squares.std(ddof=1) / count**0.5),
        "model_se": (m, np.sqrt(v / (4 * count * m**2))),
        "model_se_error": (
            100 * (m / sd - 1),
            100 * m / sd * np.sqrt(v / (4 * count * m**4) + 1 / (2 * (count - 1))),
        ),
        "precision_gain": (
            100 * (gain - 1),
            200 * gain * np.sqrt((1 - np.corrcoef(a, e)[0, 1] ** 2) / (count - 1)),
        ),
    }
    for name, target in {"coverage": 0.5, "debiased_coverage": e.mean(), "rejection": 0}.items():
        p = np.mean((np.abs(e - target) <= 1.959964 * s) != (name == "rejection"))
        expected[name] = p, np.sqrt(p * (1 - p) / count)
    rows = [row for row in results.measures().to_pylist() if row["method"] == "b"]
    assert {row["measure"]: (row["value"], row["mcse"]) for row in rows} == {
        name: approx(pair) for name, pair in expected.items()
    }
    assert results.performance("estimate")[0, "a"]["precision_gain"] == (0, 0, count)


def test_errors_of_spreads_follow_heavy_tails():
    """Laplace estimates have kurtosis 6, so normal theory is short by a factor of about 1.6."""
    rng, found = np.random.default_rng(1), []
    for _ in range(400):
        ours, theirs = (
            checked(rng.laplace(size=1000), np.zeros(1000), np.ones(1000), None, None)
            for _ in range(2)
        )
        found.append(assess(ours, theirs))
    for name in ("empirical_se", "model_se_error", "precision_gain"):
        values, errors, _ = np.transpose([each[name] for each in found])
        assert errors.mean() == approx(values.std(), rel=0.12)


def test_a_missing_se_keeps_the_estimate():
    metrics = {"estimate": [0.5, 0.5, 3.5, np.nan], "se": [1, 1, np.nan, 1]}
    found = run(a=metrics).performance("estimate")[0, "a"]
    assert found["bias"] == approx((1, 1, 3))
    assert found["coverage"] == (1, 0, 2)


def test_own_intervals_come_before_se_and_may_be_unbounded():
    metrics = {"estimate": [1, 1], "se": [9, 9], "lower": [0.1, 0.6], "upper": [np.inf] * 2}
    found = run(a=metrics).performance("estimate")[0, "a"]
    assert (found["coverage"].value, found["rejection"].value) == (0.5, 1)


def test_several_estimands_and_a_truth_per_replicate():
    truth = [10, 20, 30]
    metrics = {"estimate": [1, 2, 3], "b.estimate": [11, 22, 33], "b.truth": truth}
    results = run(a=metrics | {"c.estimate": [0, 0, 0]})
    assert results.estimands == ["estimate", "b"]
    found = results.performance("b")[0, "a"]
    assert (found["bias"].value, found["empirical_se"].value) == approx((2, 1))
    assert results.summaries("mse")[0, "a"].mean == approx((0.25 + 2.25 + 6.25) / 3)
    assert len(run(None, a={"estimate": [1, 2]}).measures()) == 0


@pytest.mark.parametrize("part", ["mse", "variance", "bias2"])
def test_a_curves_parts_match_a_naive_jackknife(part):
    def naive(errors):
        variance = errors.var(axis=0, ddof=1).mean()
        bias2 = np.mean(errors.mean(axis=0) ** 2) - variance / len(errors)
        return {"mse": np.mean(errors**2), "variance": variance, "bias2": bias2}[part]

    errors = np.random.default_rng(2).exponential(size=(25, 7))
    spoilt = np.r_[errors, [[1] * 6 + [np.inf]]]
    found = run(None, a={"f": spoilt}).summaries(f"f.{part}")[0, "a"]
    without = [naive(np.delete(errors, r, axis=0)) for r in range(25)]
    assert (found.mean, found.mcse) == approx((naive(errors), np.sqrt(24 * np.var(without))))
    assert (found.ok, found.failed) == (25, 1)


def test_two_replicates_have_no_variance_but_did_not_fail():
    found = run(None, a={"f": [[1, 2], [3, 5]]}).summaries("f.variance")[0, "a"]
    assert (np.isnan(found.mean), found.ok, found.failed) == (True, 2, 0)


@pytest.mark.parametrize(("end", "coverage"), [("lower", 0.25), ("upper", 0.75)])
def test_one_end_alone_is_a_one_sided_interval(end, coverage):
    ends = np.array([0.0, 1, 2, 3])
    results = run(a={"estimate": ends, "se": np.full(4, 9.0), end: ends})
    found = results.performance("estimate")[0, "a"]
    assert found["coverage"].value == coverage
    assert "interval_width" not in found


def test_own_intervals_have_a_width():
    results = run(a={"estimate": [1, 1, 1], "lower": [0, -1, -2], "upper": [2, 3, 4]})
    assert results.performance("estimate")[0, "a"]["interval_width"] == approx((4, 2 / 3**0.5, 3))
