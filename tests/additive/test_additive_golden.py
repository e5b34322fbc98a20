"""Agreement with stored exact fits, constants and slopes."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from estimators import fit_additive
from estimators.additive import paper_basis_size
from harness import Streams
from scenarios import additive
from scenarios.studies.additive import generate, joint, oracle

FOLDER = Path(__file__).parents[1] / "golden" / "additive"
GOLDEN = json.loads((FOLDER / "golden.json").read_text())
samples = pytest.mark.parametrize("case", GOLDEN["samples"], ids=lambda case: case["file"])


def read(case):
    return np.loadtxt(FOLDER / case["file"], delimiter=",", skiprows=1, unpack=True)


@samples
@pytest.mark.parametrize("reading", ["sum", "mean"])
def test_fits_match_the_golden_values(case, reading):
    x, z, y, f, g = read(case)
    expected = case["readings"][reading]
    weights = expected["weight_f"], expected["weight_g"]
    options = {"basis_size": case["K"], "level": "ridge"}
    both = fit_additive(np.c_[x, z], y, (3, 2), weights, **options)
    fits = {
        "f_joint": both.components[0],
        "g_joint": both.components[1],
        "f_oracle": fit_additive(x, y - g, 3, weights[0], **options).components[0],
        "g_oracle": fit_additive(z, y - f, 2, weights[1], **options).components[0],
    }
    for name, component in fits.items():
        assert_array_equal(component.breaks, expected[f"knots_{name[0]}"][5:-5])
        assert_allclose(component(GOLDEN["points"]), expected["values"][name], rtol=0, atol=1e-8)


@samples
def test_the_studys_methods_match_the_golden_losses(case):
    sample = additive.SplineSample(additive.Sample(*read(case)[:, None]))
    assert paper_basis_size(case["n"]) == case["K"]
    for method in joint, oracle:
        losses = additive.losses(method(sample, case["n"]), sample)
        for part in "fg":
            expected = case["readings"]["sum"]["mse"][f"{part}_{method.__name__}"]
            assert_allclose(losses[f"mse_{part}"], expected, rtol=1e-7)


@pytest.mark.parametrize("case", GOLDEN["scenarios"])
def test_the_models_constants_match_the_golden_ones(case):
    model = additive.model(additive.peak, case["rho"], case["snr"])
    found = model.mixing, -model.mean_f, model.mean_g, model.sigma**2
    assert_allclose(found, [case[name] for name in ("a", "cf", "cg", "sigma2")], rtol=1e-10)


@pytest.mark.parametrize("rho", [0.2, 0.8])
@pytest.mark.parametrize("snr", [0.5, 7])
def test_slopes_match_the_targets(rho, snr):
    sizes, means = range(1000, 5001, 200), []
    for n in sizes:
        rng = Streams(np.random.default_rng([n, int(10 * rho), int(snr)]).spawn(100))
        sample = generate(rng, rho, snr, n)
        losses = {m.__name__: additive.losses(m(sample, n), sample) for m in (joint, oracle)}
        means.append({(m, k): v.mean() for m, each in losses.items() for k, v in each.items()})
    for row in csv.DictReader((FOLDER / "targets.csv").read_text().splitlines()):
        if (float(row["rho"]), float(row["snr"])) == (rho, snr):
            curve = [mean[row["method"], row["metric"]] for mean in means]
            slope = np.polyfit(np.log(sizes), np.log(curve), 1)[0]
            # The allowances for all 81 sizes, doubled for a quarter as many.
            allowed = 2 * {"mse_f": 0.1, "mse_g": 0.03}[row["metric"]]
            assert slope == pytest.approx(float(row["slope"]), abs=allowed)
