import numpy as np
import pytest
import synthetic
from pytest import approx
from scipy import stats


def run(metric="loss", claims=(), **methods):
    count = max(map(len, methods.values()))
    design = synthetic.design({"n": [1]}, list(methods), count, claims=list(claims))
    return synthetic.results(design, lambda cell, method: {metric: methods[method]})


@pytest.fixture
def shared():
    """Variation that every method has, and two methods' own, which is far smaller."""
    rng = np.random.default_rng(0)
    return rng.lognormal(size=60), *rng.uniform(0, 0.1, (2, 60))


def test_comparisons_match_scipy_and_a_naive_jackknife_where_both_succeeded(shared):
    common, own_a, own_b = shared
    a, b = common + own_a, 1.5 * common + own_b
    results = run(a=np.r_[a, np.nan, 50], b=np.r_[b, 70, np.inf])
    (row,) = results.comparisons().to_pylist()
    test = stats.ttest_rel(b, a)
    assert (row["method"], row["versus"], row["ok"]) == ("b", "a", 60)
    assert (row["difference_low"], row["difference_high"]) == approx(test.confidence_interval())
    assert row["p_value"] == approx(test.pvalue, rel=1e-6, abs=0)
    without = [np.log(np.delete(b, r).mean() / np.delete(a, r).mean()) for r in range(60)]
    assert row["mean_ratio"] == approx(b.mean() / a.mean())
    assert row["ratio_mcse"] == approx(row["mean_ratio"] * np.sqrt(59 * np.var(without)))
    assert results.paired("loss", "b")[0, "a"].ratio_low == approx(1 / row["ratio_high"])


def test_ratios_of_negative_zero_and_uncertain_means():
    def ratio(a, b):
        return run(a=a, b=b).paired("loss")[0, "b"][:4]

    assert ratio([-1, -2, -3], [-2, -5, -5]) == approx(ratio([1, 2, 3], [2, 5, 5]))
    assert ratio([1, 2], [0, 0]) == approx((0, np.nan, np.nan, np.nan), nan_ok=True)
    assert ratio([-1, 3, -1, 1], [1] * 4) == approx((2, np.nan, np.nan, np.nan), nan_ok=True)
    assert np.isnan(ratio([0, 0], [1, 2])).all()


def test_a_metric_that_the_baseline_lacks_is_not_compared():
    design = synthetic.design({"n": [1]}, ["a", "b"], 2)
    results = synthetic.results(design, lambda cell, m: {"x": [1, 2], f"only_{m}": [1, 2]})
    assert results.comparisons()["metric"].to_pylist() == ["x"]


def test_pairing_finds_a_winner_that_the_cells_errors_would_hide(shared):
    common, own_a, own_b = shared
    a, b = common + own_a + 0.05, common + own_b
    (row,) = run(a=a, b=b, c=2 * a).winners().to_pylist()
    assert (row["method"], row["clear_winner"]) == ("b", True)
    assert stats.ttest_ind(a, b).pvalue > 0.5


def test_a_winner_must_beat_every_rival(shared):
    common, own, _ = shared
    twin = common + own - own.mean() + 1e-4
    winner = run(a=common, b=twin, c=common + 1).best("loss")[0]
    assert winner == ("a", "b", approx(stats.ttest_rel(common, twin).pvalue), False)


def test_nobody_wins_by_failing_on_the_hard_replicates_or_by_rounding():
    assert not run(a=[2, 3, 4, np.nan], b=[1, 2, 3, 99]).best("loss")[0].clear_winner
    assert not run(a=[0.3] * 9, b=[0.1 + 0.2] * 9).best("loss")[0].clear_winner
    assert run(a=[1, 2], b=[np.nan] * 2).best("loss") == {}


@pytest.mark.parametrize(
    ("metric", "values", "is_loss"),
    [
        ("squared_error", [1, 2], True),
        ("mse_f", [1, 2], True),
        ("signed_error", [-2, 1], False),
        ("type_I_error", [0, 1], False),
        ("power", [0, 1], False),
        ("estimate", [1, 2], False),
        ("hellinger", [1, 2], False),
    ],
)
def test_only_losses_have_winners(metric, values, is_loss):
    results = run(metric, a=values, b=values)
    assert len(results.winners()) == is_loss


def test_a_claimed_rate_marks_a_loss():
    claim = synthetic.claim([{"n": 1}], "hellinger", -0.5)
    assert run("hellinger", [claim], a=[1, 2], b=[2, 3]).losses == ["hellinger"]
