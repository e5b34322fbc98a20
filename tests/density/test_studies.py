"""The studies' own functions, called as the harness calls them."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from scenarios.studies import density, density_rates

TABLES = Path(__file__).parents[1] / "golden" / "density" / "paper_tables.csv"
PUBLISHED = list(csv.DictReader(TABLES.read_text().splitlines()))


def test_references_are_the_published_tables():
    assert len(PUBLISHED) == 36
    for row in PUBLISHED:
        reference, cell = density.published(row["metric"]), (row["model"], int(row["n"]))
        assert reference.value(*cell, row["method"]) == float(row["mean"])
        assert reference.mcse(*cell, row["method"]) ** 2 == pytest.approx(
            float(row["variance"]) / 100
        )
    assert density.published("kl").value("beta", 100, "aese") is None
    assert density.published("kl").mcse("beta", 200, "ridge") is None


@pytest.mark.parametrize("n", density.SIZES)
@pytest.mark.parametrize("model", density.MODELS)
def test_600_replicates_reproduce_the_published_tables(draw, model, n):
    x = draw(model, 600, n, seed=n)
    for method, fit in {"aese": density.aese, "kernel": density.kernel}.items():
        for metric, values in density.score(fit(x), model).items():
            reference = density.published(metric)
            error = np.hypot(reference.mcse(model, n, method), stats.sem(values))
            assert abs(values.mean() - reference.value(model, n, method)) < 3.5 * error


@pytest.mark.parametrize(
    ("model", "slope"), [("d2_r3", -0.89), ("d3_r4", -0.93), ("normal", -1), ("exponential", -1)]
)
def test_series_follows_bias_plus_variance_at_the_expected_slope(draw, model, slope):
    sizes, means = [100, 200, 500, 1000, 2000, 5000], []
    for n in sizes:
        x = draw(density_rates.truth_of(model), 150, n, seed=n)
        kl = density_rates.score(density_rates.series(x, model, n), model)["kl"]
        means.append(kl.mean())
        if n >= 200:
            expected = density_rates.expected_kl(model, n)
            assert abs(kl.mean() - expected) < 0.05 * expected + 3 * stats.sem(kl)
    assert np.polyfit(np.log(sizes), np.log(means), 1)[0] == pytest.approx(slope, abs=0.06)


def test_exhibits_show_densities(draw):
    for curve in density.margins("normal_mix").values():
        assert np.trapezoid(curve.y, curve.x) == pytest.approx(1)
    surface = density.surface(density.aese(draw("gumbel", 2, 200))[1])
    assert np.isnan(surface.z[-1, 0])
    assert np.nansum(surface.z) * surface.x[1] ** 2 == pytest.approx(1, abs=0.06)
