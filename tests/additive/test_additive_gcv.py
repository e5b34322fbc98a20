"""Penalties chosen from the data."""

import numpy as np
import pytest
from additive import oracles
from numpy.testing import assert_allclose

from estimators import fit_additive
from harness import Streams
from scenarios.additive import losses_and_risk
from scenarios.studies.additive_gcv import gcv, generate, paper


def draw(n, p, seed):
    rng = np.random.default_rng(seed)
    x = rng.random((n, p))
    x[:, 1:] += 0.5 * x[:, :1]
    return x, np.sin(4 * x + np.arange(p)).sum(axis=1) + 0.3 * rng.normal(size=n)


@pytest.mark.parametrize("derivatives", [(2,), (3, 2), (1, 2, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_the_penalties_minimise_the_hat_matrixs_score_nearby(derivatives, seed):
    x, y = draw(150, len(derivatives), seed)
    chosen = fit_additive(x, y, derivatives).penalties
    best = oracles.gcv_score(x, y, derivatives, chosen, 20)
    for step in np.r_[np.eye(len(chosen)), -np.eye(len(chosen))]:
        assert oracles.gcv_score(x, y, derivatives, chosen * 10 ** (step / 10), 20) > best - 3e-3


def test_the_fit_does_not_depend_on_units():
    x, y = draw(200, 2, seed=0)
    fit = fit_additive(x, y, (3, 2))
    rescaled = fit_additive(x * [1e-8, 1e8] + [0, 1e10], 1e6 * y + 1e9, (3, 2))
    assert_allclose((rescaled.fitted - 1e9) / 1e6, fit.fitted, atol=1e-8)


def test_a_fast_wave_is_found_though_smoother_fits_gain_nothing():
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    wave = np.cos(20 * np.pi * x)
    assert np.std(fit_additive(x, wave + rng.normal(size=4000)).fitted - wave) < 0.15


def test_structure_within_distant_clusters_is_found():
    rng = np.random.default_rng(0)
    within = rng.random(600)
    truth = np.sin(6 * within)
    fit = fit_additive(within + 1e4 * (np.arange(600) % 2), truth + 0.1 * rng.normal(size=600))
    assert np.std(fit.fitted - truth) < 0.05


def test_noise_on_a_few_levels_counts_for_nothing():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 5, 300)
    y = np.sin(levels) + 0.3 * rng.normal(size=300)
    noisy = fit_additive(levels + 1e-9 * rng.random(300), y)
    assert_allclose(noisy.fitted, fit_additive(levels, y).fitted, atol=0.05)


@pytest.mark.parametrize("level", ["centre", "ridge"])
@pytest.mark.parametrize("truth", [np.zeros_like, np.ones_like, lambda t: 2 * t, np.exp])
def test_a_response_without_noise_is_reproduced(truth, level):
    x, _ = draw(100, 2, seed=0)
    y = truth(x[:, 0])
    assert_allclose(fit_additive(x, y, level=level).fitted, y, atol=1e-4)


def test_small_samples_are_not_interpolated():
    x, y = map(np.array, zip(*(draw(30, 3, seed) for seed in range(40)), strict=True))
    assert np.std(y - fit_additive(x, y).fitted, axis=1).min() > 0.05


@pytest.mark.parametrize(("snr", "bound"), [(0.5, 1.2), (7, 0.9)])
def test_the_risk_stands_comparison_with_the_papers_tuned_constants(snr, bound):
    sample = generate(Streams(np.random.default_rng(0).spawn(200)), 0.2, snr, 1000)
    ours, theirs = (
        losses_and_risk(fit, sample)["risk"] for fit in (gcv(sample), paper(sample, 1000))
    )
    assert ours.mean() < bound * theirs.mean()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_response_whose_squares_leave_the_floats_is_fitted_alike(unit):
    rng = np.random.default_rng(0)
    x = rng.random(200)
    y = np.sin(6 * x) + 0.3 * rng.normal(size=200)
    assert np.allclose(fit_additive(x, y * unit).fitted / unit, fit_additive(x, y).fitted)
