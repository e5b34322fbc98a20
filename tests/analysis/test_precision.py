from dataclasses import replace

import numpy as np
import pytest
import synthetic

from harness.analysis.precision import next_count
from harness.design import Precision

TWO_PERCENT = Precision(relative=0.02, absolute=None, floor=100, cap=50_000)
NOISE = np.random.default_rng(0).standard_normal(50_000)


def counts(samples, precision=TWO_PERCENT):
    reached = [precision.floor]
    while (count := next_count([x[: reached[-1]] for x in samples], precision)) != reached[-1]:
        reached.append(count)
    return reached


def test_stops_soon_after_the_least_precise_mean_is_precise_enough():
    x = NOISE**2  # needs 2 / 0.02^2 = 5000
    reached = counts([10 + NOISE, -x])
    assert len(reached) <= 6
    assert 4500 < reached[-1] < 6500
    assert x[: reached[-1]].std(ddof=1) / reached[-1] ** 0.5 <= 0.02 * x[: reached[-1]].mean()


def test_a_mean_near_zero_needs_the_absolute_form():
    assert counts([NOISE])[-1] == 50_000
    assert 380 < counts([NOISE], replace(TWO_PERCENT, absolute=0.05))[-1] < 520


@pytest.mark.parametrize("value", [0.1, np.nan, np.inf])
def test_constants_and_total_failures_stop_at_the_floor(value):
    assert counts([np.full(50_000, value)]) == [100]


def test_zeros_are_not_believed_at_once():
    assert 2500 <= counts([np.zeros(50_000)])[-1] < 3000
    assert counts([np.zeros(50_000)], replace(TWO_PERCENT, relative=0.1))[-1] >= 1000
    assert counts([np.where(np.arange(50_000) % 200 == 199, 1.0, 0)])[-1] == 50_000


def test_a_vector_counts_by_its_mean_squared_error():
    errors = NOISE.reshape(-1, 5)
    assert counts([errors]) == counts([np.mean(errors**2, axis=1)])


def test_cells_that_reach_the_cap_short_of_the_precision_are_named():
    precision = replace(TWO_PERCENT, cap=200)
    design = synthetic.design({"shift": [0, 50, 1]}, ["a"], 200, precision=precision)
    results = synthetic.results(design, lambda cell, method: {"x": NOISE[:200] + cell["shift"]})
    assert results.imprecise == [0, 2]
