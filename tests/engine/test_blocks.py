"""The block runner, called directly: what a replicate sees, whatever runs beside it."""

import functools
import pickle
import random
import sys
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

from harness import Study, batched
from harness.execution.block import BlockRunner
from harness.run.prepared import Prepared
from harness.run.request import Request
from harness.streams import generator, seed_words


def compute(study, pieces=None, harvests=None):
    """Metrics or messages by (cell, method, replicate), from the program as a worker gets it."""
    prepared = Prepared(Request(study))
    runner, rows = BlockRunner(pickle.loads(pickle.loads(prepared.packed)[1])), {}
    for empty in prepared.blocks:
        if empty.setup:
            runner.use_setup(prepared.setups[empty.setup])
        for piece in pieces or [range(study.replicates)]:
            harvest = runner.run(prepared.block(empty.cell, tuple(study.methods), piece), np.inf)
            if harvests is not None:
                harvests.append(harvest)
            for outcome in harvest.outcomes:
                for i, replicate in enumerate(outcome.replicates.tolist()):
                    metrics = {name: v[i].tolist() for name, v in outcome.metrics.items()}
                    key = (*empty.levels.values(), outcome.method, replicate)
                    assert key not in rows
                    rows[key] = outcome.fault.message if outcome.fault else metrics
    return rows


def make(**options):
    defaults = {
        "grid": {"n": [5]},
        "generate": lambda rng, n: rng.normal(size=n),
        "methods": {"sum": np.sum},
        "replicates": 40,
    }
    return Study(**defaults | options)


def estimates(rows, *prefix):
    return [rows[key]["estimate"] for key in sorted(rows) if key[: len(prefix)] == prefix]


SHUFFLED = [range(31, 40), range(1), range(7, 31), range(1, 7)]


def test_streams_are_addressed_by_replicate():
    whole = seed_words("a", range(1000))
    assert (seed_words("a", range(417, 420)) == whole[417:420]).all()
    assert len(np.unique(np.r_[whole, seed_words("b", range(1000))])) == 8000


def test_neighbouring_replicates_draw_independent_uniforms():
    draws = np.array([generator(words).random(2) for words in seed_words("a", range(20_000))])
    assert stats.kstest(draws[:, 0], "uniform").pvalue > 0.001
    assert abs(np.corrcoef(draws[1:, 0], draws[:-1, 0])[0, 1]) < 4 / np.sqrt(len(draws))


def test_a_generator_spawns_and_pickles():
    def generate(rng, n):
        children = [*rng.spawn(1), *rng.spawn(1), pickle.loads(pickle.dumps(rng))]
        sobol = stats.qmc.Sobol(1, seed=rng).random(1)
        return np.array([*(child.random() for child in children), sobol.item()])

    study = make(generate=generate, methods={"m": lambda x: x})
    rows = compute(study)
    assert len(np.unique(estimates(rows))) == 160
    assert rows == compute(study, SHUFFLED)


@pytest.mark.parametrize("form", range(8))
def test_every_mix_of_plain_and_batched_gives_the_plain_rows(form):
    def generate(rng, n, replicate):
        return {"x": rng.normal(size=n), "pair": (rng.random(), replicate)}

    def method(data, rng):
        return data["x"].sum(axis=-1) + rng.random(), data["pair"][1]

    def score(result, data, replicate):
        return {"a": result[0] * data["pair"][0], "b": result[1] - replicate, "x": data["x"]}

    def study(generate, method, score):
        return make(generate=generate, methods={"m": method}, score=score)

    functions = [
        batched(f) if form >> i & 1 else f for i, f in enumerate([generate, method, score])
    ]
    assert compute(study(*functions), SHUFFLED) == compute(study(generate, method, score))


def test_data_depend_only_on_the_factors_that_generate_names():
    methods = {"a": lambda x, k: x[0] + k, "b": lambda x: x[0]}
    rows = compute(make(grid={"n": [5, 6], "k": [0, 1]}, methods=methods))
    alone = compute(
        make(
            grid={"n": [5.0]},
            generate=lambda rng, n: rng.normal(size=int(n)),
            methods={"later": lambda x: x[0]},
        )
    )
    assert estimates(rows, 5, 0, "a") == estimates(rows, 5, 1, "b") == estimates(alone)
    assert not set(estimates(rows, 5, 0, "a")) & set(estimates(rows, 6, 0, "a"))


def test_each_method_has_a_stream_of_its_own():
    methods = {"a": lambda x, rng: rng.random(), "b": lambda x, rng: rng.random(), "c": lambda x: x}
    rows = compute(make(generate=lambda rng, n: rng.random(), methods=methods))
    assert len(set(estimates(rows))) == 120


class Pair(NamedTuple):
    x: np.ndarray


@dataclass
class Box:
    x: np.ndarray


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda x: x, lambda d: d),
        (lambda x: [{"x": (x,)}], lambda d: d[0]["x"][0]),
        (Pair, lambda d: d.x),
        (Box, lambda d: d.x),
    ],
)
def test_changing_the_data_in_place_harms_nobody(wrap, unwrap):
    def vandal(data):
        unwrap(data)[:] = 0
        return 0

    def score(result, data):
        return {"result": result, "data": unwrap(data).sum() + vandal(data)}

    methods = {"vandal": vandal, "sum": lambda data: unwrap(data).sum()}
    rows = compute(
        make(generate=lambda rng, n: wrap(rng.normal(size=n)), methods=methods, score=score)
    )
    clean = estimates(compute(make()))
    assert [rows[5, "sum", r]["result"] for r in range(40)] == clean
    assert [rows[5, "vandal", r]["data"] for r in range(40)] == clean


@pytest.mark.parametrize("culprit", [0, 17])
def test_changing_the_setup_or_a_level_in_place_harms_nobody(culprit):
    def vandal(data, setup, model, replicate):
        if replicate >= culprit:
            setup[:] += 1
            model.append(1)
        return 0

    study = make(
        grid={"n": [5], "model": {"empty": []}},
        setup=lambda rng, n: np.zeros(n),
        methods={"vandal": vandal, "witness": lambda x, setup, model: setup.sum() + len(model)},
    )
    assert set(estimates(compute(study))) == {0}


def test_a_method_may_return_the_same_object_each_time():
    held = {"estimate": np.zeros(1)}

    def method(x):
        held["estimate"][0] = x.sum()
        return held

    assert np.ravel(estimates(compute(make(methods={"m": method})))).tolist() == estimates(
        compute(make())
    )


MODULE_RNG = np.random.default_rng()
FROZEN = stats.norm(0, 1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: np.random.normal(),
        np.random.normal,
        random.random,
        lambda: stats.norm.rvs(),
        lambda: FROZEN.rvs(),
        lambda: MODULE_RNG.normal(),
        lambda: MODULE_RNG.spawn(1)[0].normal(),
    ],
)
def test_global_generators_are_reproducible_per_replicate(draw):
    methods = {"data": lambda x: x, "own": lambda x: draw()}
    study = make(generate=lambda rng, n: draw(), methods=methods)
    rows = compute(study)
    assert rows == compute(study, SHUFFLED)
    assert len(set(estimates(rows))) == 80


def test_global_generators_in_levels_setups_and_stacks():
    study = make(
        grid={"law": {"normal": FROZEN}},
        setup=lambda rng: {"rng": rng},
        generate=batched(lambda rng, law, setup: law.rvs(len(rng)) + setup["rng"].random(len(rng))),
        methods={"m": lambda x: x},
    )
    rows = compute(study)
    assert rows == compute(study, SHUFFLED)
    assert len(set(estimates(rows))) == 40


def test_a_method_that_reseeds_does_not_hide_global_draws():
    def method(x):
        np.random.seed(0)
        return x

    study = make(generate=lambda rng, n: np.random.normal(), methods={"m": method})
    assert len(set(estimates(compute(study)))) == 40


@pytest.mark.parametrize("form", [lambda f: f, batched])
def test_a_bad_replicate_fails_alone(form):
    def generate(rng, n, replicate):
        if np.isin(3, replicate):
            raise ValueError("no data")
        return rng.normal(size=n)

    def method(x, replicate):
        if np.isin([20, 21], replicate).any():
            sys.exit(4)
        return x.sum(axis=-1)

    rows = compute(make(generate=form(generate), methods={"picky": form(method), "sum": np.sum}))
    failed = {key[1:]: row for key, row in rows.items() if isinstance(row, str)}
    assert failed == {
        ("picky", 3): "In generate: ValueError: no data",
        ("sum", 3): "In generate: ValueError: no data",
        ("picky", 20): "SystemExit: 4",
        ("picky", 21): "SystemExit: 4",
    }
    clean = compute(make())
    assert all(row == clean[5, "sum", key[2]] for key, row in rows.items() if key[1:] not in failed)


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (True, {"estimate": 1.0}),
        (np.float32(2), {"estimate": 2.0}),
        ({"a": [1, 2]}, {"a": [1.0, 2.0]}),
        (Pair(np.array(3)), {"x": 3.0}),
        ({"a": "1.5"}, "must be a real number, not '1.5'"),
        ({"a": object()}, "the metric 'a' must be a real number"),
        ({"a": 1j}, "must be a real number"),
        ({"a": np.eye(2)}, "has shape (2, 2)"),
        ({1: 2}, "name must be a string"),
        ((1, 2), "the result is a tuple"),
        (None, "the result is None"),
    ],
)
def test_what_a_method_may_return(returned, expected):
    method = lambda x, replicate: returned if replicate == 9 else {"a": 0}  # noqa: E731
    rows = compute(make(methods={"m": method}))
    found = rows.pop((5, "m", 9))
    assert expected in found if isinstance(expected, str) else found == expected
    assert list(rows.values()) == [{"a": 0}] * 39


def test_a_masked_metric_is_not_a_number():
    rows = compute(make(methods={"m": lambda x: {"a": np.ma.masked_all(2), "b": np.ma.masked}}))
    assert all(np.isnan([*row["a"], row["b"]]).all() for row in rows.values())


def test_a_batched_metric_must_keep_its_first_axis():
    rows = compute(make(methods={"m": batched(np.sum)}))
    assert all("one entry for each replicate" in row for row in rows.values())


def test_partials_and_callable_objects_are_filled_by_name():
    class Shift:
        def __call__(self, x, n):
            return x.sum() + n

    methods = {
        "partial": functools.partial(lambda x, n, by: x.sum() + by * n, by=1),
        "object": Shift(),
    }
    rows = compute(make(methods=methods))
    expected = [value + 5 for value in estimates(compute(make()))]
    assert estimates(rows, 5, "partial") == estimates(rows, 5, "object") == expected


def test_levels_arrive_as_they_were_written():
    kinds = [int, float, np.int64, bool]
    grid = {"n": [7, 2.0, np.int64(3), True, 7.0, np.int64(2)]}
    rows = compute(make(grid=grid, generate=lambda rng, n: kinds.index(type(n)), replicates=1))
    assert [row["estimate"] for row in rows.values()] == [0, 1, 2, 3]


def test_warnings_are_counted_by_kind_and_obey_the_users_filters():
    def method(x, replicate):
        warnings.warn(f"stopped after {replicate} steps", stacklevel=1)
        warnings.warn("of no interest", stacklevel=1)
        return 0

    harvests = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "of no")
        compute(make(methods={"m": method}), harvests=harvests)
    found = [each for harvest in harvests for each in harvest.warnings]
    assert {(source, text[:26]) for source, text, _ in found} == {
        ("m", "UserWarning: stopped after")
    }
    assert sum(count for *_, count in found) == 40
