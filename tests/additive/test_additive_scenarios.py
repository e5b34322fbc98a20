"""The additive model's truths and sampler, and the five studies that use them."""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from harness import Streams
from scenarios import additive
from scenarios.studies import additive_rates, additive_tv


def streams(count, seed=0):
    return Streams(np.random.default_rng(seed).spawn(count))


@pytest.mark.parametrize("rough", [additive.peak, additive.wave, additive.steps])
@pytest.mark.parametrize(("rho", "snr"), [(0, 1), (0.2, 0.5), (0.95, 7), (-0.8, 3)])
def test_samples_have_the_stated_moments(rough, rho, snr):
    sample = additive.model(rough, rho, snr).draw(streams(100), 2000)
    signal = sample.f + sample.g
    deviations = [
        sample.f,
        sample.g,
        signal**2 - snr * (sample.y - signal) ** 2,
        (sample.x - 0.5) * (sample.z - 0.5) - rho * sample.x.std() * sample.z.std(),
    ]
    for deviation in deviations:
        assert abs(deviation.mean()) < 4 * stats.sem(deviation, axis=None)


def test_the_covariates_follow_their_laws():
    model = additive.model(additive.peak, 0.8, 7)
    sample, a = model.draw(streams(1), 20_000)[0], model.mixing
    assert stats.kstest(sample.x, "uniform").pvalue > 0.001
    assert stats.kstest(sample.z, stats.trapezoid(1 - a, a).cdf).pvalue > 0.001


@pytest.mark.parametrize(("rho", "snr"), [(1, 1), (-2, 1), (0.5, 0)])
def test_an_impossible_model_is_refused(rho, snr):
    with pytest.raises(ValueError, match="rho must lie"):
        additive.model(additive.peak, rho, snr)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_derivatives_match_finite_differences(order):
    offsets = 1e-4 * (np.arange(order + 1) - order / 2)
    curves = additive.derivatives(order).values()
    for truth, curve in zip([additive.arch, additive.peak], curves, strict=True):
        expected = np.diff(truth(curve.x[:, None] + offsets), order)[:, 0] / 1e-4**order
        assert_allclose(curve.y, expected, atol=1e-3 * abs(expected).max())


@pytest.mark.parametrize(
    ("module", "replicates", "slopes", "allowed"),
    [
        (additive_rates, 200, (-0.9, -0.8), (0.1, 0.06)),
        (additive_tv, 40, (-0.92, -0.78), (0.2, 0.1)),
    ],
)
def test_the_joint_fit_shows_the_expected_slopes(module, replicates, slopes, allowed):
    means = []
    for n in 500, 8000:
        sample = module.generate(streams(replicates, seed=n), 0.2, 7, n)
        fit = module.joint(sample, *([0.2, 7] if module is additive_tv else []), n)
        means.append([loss.mean() for loss in additive.losses(fit, sample).values()])
    found = np.diff(np.log(means), axis=0)[0] / np.log(16)
    assert (abs(found - slopes) < allowed).all()


@pytest.mark.parametrize("name", ["", "_rates", "_tv", "_gcv", "_tuning"])
def test_a_replicates_losses_do_not_depend_on_its_stack(name):
    module = import_module(f"scenarios.studies.additive{name}")
    factors = {"rho": 0.5, "snr": 2, "n": 333, "c_lambda": 3, "c_mu": 0.5}

    def losses(rng):
        sample, found = module.generate(rng, 0.5, 2, 333), []
        for method in module.study.methods.values():
            fit = method.function(sample, **{name: factors[name] for name in method.names})
            found += additive.losses(fit, sample).values()
        return np.array(found)

    alone = [losses(Streams([rng])) for rng in streams(4)]
    assert_allclose(losses(streams(4)), np.hstack(alone), rtol=1e-10)
