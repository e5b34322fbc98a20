import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import synthetic
from pytest import approx
from scipy import stats

from harness import Results, StudyError
from harness.analysis.names import RESERVED, metric_names
from harness.design import Expectation
from harness.rows import write_rows

TABLES = (
    *("summary", "rates", "local_slopes", "slope_differences"),
    *("comparisons", "winners", "measures", "references"),
)


def summary_of(values, replicates=None, **more):
    design = synthetic.design({"n": [1]}, ["a"], replicates or len(values))
    results = synthetic.results(design, lambda cell, method: {"x": values, **more})
    (row,) = results.summary().to_pylist()
    return row


def everything(values):
    """A study that uses every feature, with `values(count)` as each of its metrics."""
    design = synthetic.design({"n": [10, 20, 40], "rho": [0.5]}, ["a", "b"], 9, truth=[0.0] * 3)
    claims = [
        synthetic.claim(design.cells, metric, -1, statistic=statistic)
        for metric in ("loss", "mse", "curve.mse")
        for statistic in ("mean", "median")
    ]
    claims += [synthetic.claim(design.cells, m, None) for m in ("curve.bias2", "empirical_se")]
    stated = [Expectation("loss", "a", "published", [1, 0, None], [0.1, None, None])]

    def draw(cell, method):
        metrics = {name: values(9) for name in ("loss", "estimate", "se")}
        return metrics | {"curve": np.transpose([values(9), values(9)])}

    return synthetic.results(replace(design, claims=claims, expectations=stated), draw)


def test_summary_matches_numpy_and_scipy_on_unequal_counts():
    rng, counts = np.random.default_rng(0), [5, 8, 5, 70_000]
    drawn = [rng.exponential(size=count) for count in counts]
    design = replace(synthetic.design({"n": range(4)}, ["a"], 0), replicates=counts)
    results = synthetic.results(design, lambda cell, method: {"x": drawn[cell["n"]]})
    for row, x in zip(results.summary().to_pylist(), drawn, strict=True):
        assert (row["mean"], row["variance"]) == approx((x.mean(), x.var(ddof=1)))
        assert (row["mcse"], row["median"]) == approx((stats.sem(x), np.median(x)))
        assert (row["low"], row["high"]) == approx(stats.ttest_1samp(x, 0).confidence_interval())
        assert (row["ok"], row["failed"]) == (len(x), 0)


def test_errors_nans_and_infinities_fail_but_replicates_not_run_do_not():
    row = summary_of([1, np.nan, np.inf, -np.inf, 99, 3], 10, error=[None] * 4 + ["boom", None])
    assert (row["mean"], row["median"], row["ok"], row["failed"]) == (2, 2, 2, 4)


def test_too_few_values_give_null():
    assert [summary_of([np.nan, 2])[key] for key in ("mean", "mcse", "median")] == [2, None, 2]
    assert [summary_of([np.nan])[key] for key in ("mean", "mcse", "median")] == [None] * 3


def test_a_constant_is_exact():
    row = summary_of([0.1] * 37)
    assert (row["mean"], row["mcse"], row["variance"]) == (0.1, 0, 0)


@pytest.mark.parametrize("scale", [1e-300, 5e307])
def test_mean_and_error_survive_any_scale(scale):
    row = summary_of(scale * np.array([1, 2, 3]))
    assert (row["mean"] / scale, row["mcse"] / scale) == approx((2, 3**-0.5))


@pytest.mark.parametrize(
    ("values", "flagged"),
    [([1] * 99 + [100], True), ([1] * 99 + [98], False), ([1, 1, 5], False), ([0, 0, 1], False)],
)
def test_a_dominated_mean_is_flagged(values, flagged):
    assert summary_of(values)["dominated"] is flagged


def test_references_combine_both_errors():
    stated = Expectation("x", "a", "published", [1.5, None, 4], [0.5, None, None])
    design = synthetic.design({"n": [1, 2, 3]}, ["a"], 2, expectations=[stated])
    table = synthetic.results(design, lambda cell, method: {"x": [1, 3]}).references().to_pydict()
    assert table["n"] == [1, 3]
    assert table["z_score"] == approx([0.5 / 1.25**0.5, -2])
    assert table["mean_ratio"] == approx([2 / 1.5, 0.5])


def test_tables_start_with_the_published_columns_and_use_only_reserved_names():
    results = everything(np.random.default_rng(0).random)
    published = {
        "summary": "n rho method metric mean mcse variance median ok failed",
        "rates": "rho method metric against statistic slope low high theory verdict bends",
        "measures": "n rho method estimand measure value mcse",
    }
    for table, columns in published.items():
        assert " ".join(getattr(results, table)().column_names).startswith(columns)
    used = {name for table in TABLES for name in getattr(results, table)().column_names}
    assert used - {"n", "rho"} == RESERVED
    manual = (Path(__file__).parents[2] / "docs" / "statistics.md").read_text(encoding="utf-8")
    assert not {name for name in RESERVED if f"`{name}`" not in manual}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_awkward_values_give_no_warning_no_nan_and_no_unexplained_gap(seed):
    rng = np.random.default_rng(seed)
    awkward = [np.nan, np.inf, -np.inf, 0, 1, -1, 2, 1e-300, 1e300, 1e100]
    pool = rng.choice(awkward, size=1 + seed % 4) if seed >= 10 else [awkward[seed]]
    results = everything(lambda count: rng.choice(pool, size=count))
    rows = [row for table in TABLES for row in getattr(results, table)().to_pylist()]
    assert all(value == value for row in rows for value in row.values())
    assert all(row["ok"] + row["failed"] == 9 for row in results.summary().to_pylist())
    for row in results.rates().to_pylist():
        assert (row["slope"] is None) == ("has no slope" in row["sentence"])
        assert (row["low"] is None) == (row["slope"] is None or "no interval" in row["sentence"])


def test_a_run_without_rows_has_empty_tables():
    design = synthetic.design({"n": [1, 2]}, ["a", "b"], 5)
    sink = pa.BufferOutputStream()
    write_rows(sink, replace(design, claims=[synthetic.claim(design.cells, "loss", -1)]), [], [])
    results = Results(pa.BufferReader(sink.getvalue()))
    assert [len(getattr(results, table)()) for table in TABLES] == [0] * len(TABLES)


def test_tables_are_cached_and_unknown_names_are_refused():
    results = everything(np.ones)
    assert results.comparisons() is results.comparisons(baseline=None)
    with pytest.raises(StudyError, match="no method 'c'"):
        results.comparisons("c")
    with pytest.raises(StudyError, match="did you mean 'loss'"):
        results.summaries("los")


def test_what_a_rate_may_name():
    assert set(metric_names(["x", "curve"], ["curve"])) == {
        *("x", "seconds", "curve.mse", "curve.variance", "curve.bias2")
    }
    assert "curve.bias2" not in metric_names(["curve"], ["curve"], statistic="median")
    assert "mse" not in metric_names(["estimate"])
    assert "coverage" not in metric_names(["estimate"], has_truth=True)
    assert {"b.mse", "b.coverage"} < set(metric_names(["b.estimate", "b.truth", "b.se"]))
    assert "b.mse" not in metric_names(["estimate", "b.estimate"], has_truth=True)


@pytest.mark.parametrize(
    ("module", "heavy"), [("harness.analysis.names", "numpy"), ("harness.results", "scipy")]
)
def test_imports_stay_light(module, heavy):
    code = f"import sys, {module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_proportion_of_one_takes_its_error_from_the_reference():
    stated = Expectation("covered", "a", "nominal", [0.95], [None])
    design = synthetic.design({"n": [1]}, ["a"], 100, expectations=[stated])
    results = synthetic.results(design, lambda *_: {"covered": np.ones(100)})
    assert results.references()["z_score"].to_pylist() == approx(
        [0.05 / (0.95 * 0.05 / 100) ** 0.5]
    )
