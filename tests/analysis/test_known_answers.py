"""Rates that theory settles, through real runs."""

import numpy as np
import pytest

from harness import Rate, Study, batched

SIZES = [100, 300, 1000, 3000]


def fits(study, folder):
    results = study.run(out=folder, workers=1, report=False)
    return {(fit.method, fit.claim.metric, fit.log_power): fit for fit in results.fits}


@pytest.fixture(scope="module")
def uniform(tmp_path_factory):
    """Estimators of the upper end of the uniform distribution on (0, 1)."""

    def spacing(x):  # the largest gap is (log n + a Gumbel variable) / n
        return 1 + np.sqrt(np.diff(np.sort(x)).max(axis=1) - np.euler_gamma / x.shape[1])

    study = Study(
        grid={"n": SIZES},
        generate=batched(lambda rng, n: rng.random(n)),
        methods={
            "mean": batched(lambda x: 2 * x.mean(axis=1)),
            "maximum": batched(lambda x: x.max(axis=1)),
            "biased": batched(lambda x: 2 * x.mean(axis=1) + 0.03),
            "spacing": batched(spacing),
        },
        truth=1,
        rates=[
            *(Rate("mse", -1, method=method) for method in ("mean", "biased", "spacing")),
            Rate("mse", -2, method="maximum"),
            Rate("mse", -1, method="spacing", log_power=1),
        ],
        replicates=2000,
    )
    return fits(study, tmp_path_factory.mktemp("uniform"))


@pytest.mark.parametrize(("method", "exponent"), [("mean", -1), ("maximum", -2)])
def test_the_mean_and_the_maximum_match_their_rates(uniform, method, exponent):
    fit = uniform[method, "mse", 0]
    assert (fit.theory, fit.verdict, fit.bends) == (exponent, "matches", False)


def test_a_fixed_bias_is_slower_and_bends(uniform):
    fit = uniform["biased", "mse", 0]
    assert (fit.verdict, fit.bends) == ("slower", True)


def test_a_log_factor_matches_only_when_claimed(uniform):
    assert [uniform["spacing", "mse", power].verdict for power in (0, 1)] == ["slower", "matches"]


def test_kernel_regressions_squared_bias_and_variance_both_match(tmp_path):
    def design(n):
        return (np.arange(n) + 0.5) / n

    def errors(y, n):
        points = np.linspace(0.35, 0.65, 7)
        weights = np.maximum(1 - ((design(n)[:, None] - points) / (0.8 * n**-0.2)) ** 2, 0)
        return {"curve": y @ weights / weights.sum(axis=0) - 4 * points**2}

    study = Study(
        grid={"n": SIZES},
        generate=batched(lambda rng, n: 4 * design(n) ** 2 + 0.5 * rng.standard_normal(n)),
        methods={"kernel": batched(errors)},
        rates=[Rate("curve.bias2", -4 / 5), Rate("curve.variance", -4 / 5)],
        replicates=1000,
    )
    assert [fit.verdict for fit in fits(study, tmp_path).values()] == ["matches"] * 2
