from dataclasses import replace

import numpy as np
import pytest
import synthetic
from pytest import approx
from scipy import stats

from harness.analysis.records import Slope
from harness.analysis.slopes import judge

SIZES = [100, 300, 1000, 3000]


def run(loss, sizes=SIZES, exponent=-1, *, methods=("a",), shared=False, **claim):
    """`loss(n, method)` gives a cell's replicates, whose number may vary."""
    drawn = {(n, method): np.atleast_1d(loss(n, method)) for n in sizes for method in methods}
    design = synthetic.design({"n": sizes}, list(methods), 0, data_factors=[] if shared else ["n"])
    design = replace(
        design,
        replicates=[len(drawn[n, methods[0]]) for n in sizes],
        claims=[synthetic.claim(design.cells, "loss", exponent, **claim)],
    )
    return synthetic.results(design, lambda cell, method: {"loss": drawn[cell["n"], method]})


def exact(law, *args, **options):
    return run(lambda n, method: np.full(5, law(n)), *args, **options).fits[0]


def slope_of(means):
    return np.polyfit(np.log(SIZES), np.log(means), 1)[0]


def jackknife_variance(statistic, count):
    """`statistic(kept)` is recomputed without each replicate in turn."""
    return (count - 1) * np.var([statistic(np.arange(count) != r) for r in range(count)])


def test_independent_cells_match_a_naive_jackknife_with_satterthwaites_interval():
    rng = np.random.default_rng(0)
    drawn = {n: rng.lognormal(size=20 + 9 * i) / n for i, n in enumerate(SIZES)}
    slope = run(lambda n, method: drawn[n]).fits[0].slope
    weights, variance, noise = np.polyfit(np.log(SIZES), np.eye(4), 1)[0], 0, 0
    for weight, x in zip(weights, drawn.values(), strict=True):
        count = len(x)
        without = weight * np.log([np.delete(x, r).mean() for r in range(count)])
        terms = (count - 1) / count * (without - without.mean()) ** 2
        variance += terms.sum()
        noise += max(count * terms.var(), 2 * terms.sum() ** 2 / (count - 1))
    assert slope.value == approx(slope_of([x.mean() for x in drawn.values()]))
    expected = stats.t.interval(0.95, 2 * variance**2 / noise, slope.value, variance**0.5)
    assert (slope.low, slope.high) == approx(expected)


def test_cells_that_share_data_match_a_jackknife_of_the_whole_slope():
    rng = np.random.default_rng(1)
    x = rng.lognormal(size=40) * rng.uniform(1, 2, (4, 40)) / np.c_[SIZES]
    paired, apart = (
        run(lambda n, method: x[SIZES.index(n)], shared=shared).fits[0].slope.mcse
        for shared in (True, False)
    )
    assert paired**2 == approx(jackknife_variance(lambda kept: slope_of(x[:, kept].mean(1)), 40))
    assert paired < apart / 2


def test_slope_differences_match_a_jackknife_on_the_common_replicates():
    rng = np.random.default_rng(2)
    x = rng.lognormal(size=31) * rng.uniform(1, 2, (2, 4, 31)) / np.c_[SIZES] ** [[[1]], [[0.5]]]
    x[0, :, 30] = np.nan
    results = run(lambda n, m: x["ab".index(m), SIZES.index(n)], methods="ab", shared=True)
    common = x[..., :30]

    def difference(kept):
        return slope_of(common[1][:, kept].mean(1)) - slope_of(common[0][:, kept].mean(1))

    (row,) = results.slope_differences().to_pylist()
    assert (row["method"], row["versus"]) == ("b", "a")
    assert row["slope_difference"] == approx(difference(slice(None)))
    assert row["mcse"] ** 2 == approx(jackknife_variance(difference, 30))
    assert row["sentence"].startswith("The slope of b is above that of a")
    assert results.slope_gaps("b")[0].difference.value == approx(-row["slope_difference"])


def test_proportional_methods_have_one_slope():
    x = np.random.default_rng(3).lognormal(size=500)
    (gap,) = run(lambda n, m: x / n * (1 if m == "a" else 0.3), methods="ab").slope_gaps()
    assert gap.difference.p_value == 1
    assert "cannot be told from" in gap.sentence


def test_a_medians_error_matches_its_asymptotic_value():
    rng = np.random.default_rng(4)
    drawn = {n: rng.lognormal(size=100_000) / n for n in SIZES}
    slope = run(lambda n, method: drawn[n], statistic="median").fits[0].slope
    assert slope.value == approx(slope_of([np.median(x) for x in drawn.values()]))
    variance = np.pi / 2 / 100_000 / (4 * np.var(np.log(SIZES)))
    assert slope.mcse == approx(variance**0.5, rel=0.1)


@pytest.mark.parametrize(
    ("low", "high", "theory", "verdict"),
    [
        (-1.05, -0.91, -1, "matches"),
        (-1.3, -1.11, -1, "faster"),
        (-0.89, -0.5, -1, "slower"),
        (-0.95, -0.85, -1, "inconclusive"),
        (-2, 0, -1, "inconclusive"),
        (2.2, 2.3, 2, "faster"),
        (1.2, 1.3, 2, "slower"),
        (np.nan, np.nan, -1, "inconclusive"),
    ],
)
def test_verdicts(low, high, theory, verdict):
    assert judge(Slope((low + high) / 2, 0, low, high, 0), theory, 0.1) == verdict


def test_the_tolerance_is_a_tenth_of_the_exponent_and_at_least_a_fiftieth():
    assert exact(lambda n: n**-0.89).verdict == "slower"
    assert exact(lambda n: n**-0.89, tolerance=0.2).verdict == "matches"
    assert exact(lambda n: n**-0.115, exponent=-0.1).verdict == "matches"


def test_a_log_factor_is_divided_out_and_drawn_back_in():
    fit = exact(lambda n: 3 * (np.log(n) / n) ** 0.4, exponent=-0.4, log_power=0.4)
    assert [fit.slope.value, *(local.slope for local in fit.local)] == approx([-0.4] * 4)
    assert fit.line(np.array(SIZES)) == approx([point.y for point in fit.points])
    assert np.diff(np.log(fit.line(np.exp([1, 2]), slope=-2))) == approx(-2 + 0.4 * np.log(2))


def test_start_leaves_early_sizes_out_of_the_fit_but_not_the_local_slopes():
    fit = exact(lambda n: 1 / max(n, 300), [3000, 100, 1000, 300], start=300)
    assert (fit.slope.value, fit.verdict, fit.bends) == (approx(-1), "matches", False)
    assert [point.fitted for point in fit.points] == [False, True, True, True]
    assert [local.slope for local in fit.local] == approx([0, -1, -1])


def test_a_fine_grid_gets_few_local_slopes_that_span_it():
    fit = exact(lambda n: 1 / n, list(range(100, 5001, 50)))
    assert [local.slope for local in fit.local] == approx([-1] * 8)
    assert (fit.local[0].axis_from, fit.local[-1].axis_to) == (100, 5000)


@pytest.mark.parametrize(("change", "bends"), [(0.09, False), (0.11, True), (-0.11, True)])
def test_a_bend_must_pass_the_tolerance(change, bends):
    curvature = change / (2 * np.log(30))
    assert exact(lambda n: np.exp(curvature * np.log(n) ** 2) / n).bends is bends


def test_sentences_tell_an_early_bend_from_a_lasting_one():
    sizes = [2**k for k in range(4, 12)]
    early = exact(lambda n: 1 / n + 1e5 / n**4, sizes).sentence
    assert "falls faster than claimed, and bends over this range of n" in early
    late = exact(lambda n: np.exp(-n / 500) / n, sizes).sentence
    assert "falls faster than claimed, and is still bending at the largest n" in late


def test_unusable_cells_are_left_out_by_name():
    odd = {0: [1, 1], 1: [np.nan] * 2, 2: [0, 0], 3: [-1, 2, -1, 1], 4: [np.inf, 1], 5: [0, 1]}
    fit = run(lambda n, m: odd[n] if n in odd else [1 / n] * 2, [*odd, *SIZES]).fits[0]
    assert (fit.slope.value, fit.verdict) == (approx(-1), "matches")
    for reason in (
        "n=0 (n has no place on a log axis)",
        "n=1 (no usable value)",
        "n=2 (the mean is not positive)",
        "n=3; n=5 (the mean cannot be told from zero)",
        "n=4 (only one usable value)",
    ):
        assert reason in fit.sentence


def test_a_fit_says_how_many_of_its_replicates_failed():
    (row,) = run(lambda n, method: [1 / n, 1 / n, np.nan], start=300).rates().to_pylist()
    assert row["failed"] == 3
    assert row["sentence"].endswith("Failed replicates, which the fit does not see: 3.")


def test_too_little_for_a_verdict():
    two, one = exact(lambda n: 1 / n, [10, 20]), exact(lambda n: 1 / n, start=3000)
    lone = run(lambda n, method: 1 / n).fits[0]
    assert {two.verdict, one.verdict, lone.verdict} == {"inconclusive"}
    assert (two.slope.value, lone.slope.value) == approx((-1, -1))
    assert np.isnan([one.slope.value, lone.slope.low]).all()
    assert "fewer than two values of n from 3000 on" in one.sentence


def test_sizes_that_differ_by_rounding_are_one_size():
    fit = exact(lambda n: 1 / n, [0.3, 0.1 + 0.2, 1], start=0.1 + 0.2)
    assert (fit.verdict, len(fit.local), fit.slope.value) == ("inconclusive", 1, approx(-1))


def test_a_slope_with_no_claim_has_no_verdict():
    (row,) = run(lambda n, method: [n, n], exponent=None).rates().to_pylist()
    assert (row["slope"], row["theory"], row["verdict"]) == (approx(1), None, None)
    assert "grows with n" in row["sentence"]


def test_one_huge_replicate_is_flagged_and_spares_the_median():
    def loss(n, method):
        return np.r_[np.ones(99) / n, 1e40 if n == 1000 else 1 / n]

    mean, median = run(loss).fits[0], run(loss, statistic="median").fits[0]
    assert "dominates the mean at n=1000; consider the median" in mean.sentence
    assert (mean.verdict, mean.bends, mean.left_out) == ("inconclusive", False, {})
    assert (median.verdict, median.dominated) == ("matches", [])


def test_claims_across_different_factors_share_one_table():
    design = synthetic.design({"n": [10, 20, 40], "s": [1, 2], "kind": ["u"]}, ["a", "b"], 2)
    by_n = synthetic.claim(design.cells, "loss", -1, method="b")
    x = [cell["n"] / cell["s"] for cell in design.cells]
    by_both = replace(by_n, against="n / s", across=["n", "s"], x=x)
    results = synthetic.results(
        replace(design, claims=[by_n, by_both]), lambda c, m: {"loss": [c["s"] / c["n"]] * 2}
    )
    table = results.rates().to_pydict()
    assert (table["s"], table["kind"], table["method"]) == ([1, 2, None], ["u"] * 3, ["b"] * 3)
    assert table["slope"] == approx([-1] * 3)
    assert "n" not in table
