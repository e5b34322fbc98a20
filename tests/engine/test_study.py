"""Reading a study, and the one sentence that each mistake in it gets."""

import numpy as np
import pytest

from harness import Rate, Reference, Study, StudyError
from harness.grid import Grid
from harness.run.request import Request


def design(levels=None, **options):
    defaults = {
        "grid": {"n": [10, 20]},
        "generate": lambda rng, n: rng.normal(size=n),
        "methods": {"mean": np.mean},
    }
    return Request(Study(**defaults | options), levels=levels or {}).design


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"generate": lambda rng, n, df: 0}, "Nothing supplies the parameter 'df' of generate"),
        ({"generate": lambda rng, n, setup: 0}, "Nothing supplies the parameter 'setup'"),
        ({"generate": lambda rng: 0}, "Nothing names the factor 'n'"),
        ({"generate": lambda n: 0}, "is a random generator, so it cannot be 'n'"),
        ({"generate": lambda n, rng: 0}, "is a random generator, so it cannot be 'n'"),
        ({"methods": {"m": lambda x, y: 0}}, "unpack it from the first argument"),
        ({"generate": lambda: 0}, "must take a random generator"),
        ({"generate": lambda rng, n=3: 0}, "'n' of generate has a default"),
        ({"methods": {"m": lambda x, rng=None: 0}}, "'rng' of the method 'm' has a default"),
        ({"methods": {"m": 3}}, "must be a function"),
        ({"methods": [np.mean]}, "methods must map names"),
        (
            {"grid": {"n": [1], "scale": [1]}, "methods": {"m": lambda x, scale=1.0: 0}},
            "'scale' of the method",
        ),
        ({"grid": {"n": []}}, "'n' is empty"),
        ({"grid": {"n": 10}}, "write [10]"),
        ({"grid": {"n": "abc"}}, "needs a list of levels"),
        ({"grid": {"n": [np.nan]}}, "NaN"),
        ({"grid": {"n": [1, "1"]}}, "look the same"),
        ({"grid": {"n": [(1, 2)]}}, "mapping from labels"),
        ({"grid": {"n": [1], "method": [1]}}, "'method' has a name that ratebench uses"),
        ({"grid": [{"n": [1]}, {"n": [1], "k": [1]}]}, "'k' is in only some"),
        ({"grid": {"n": range(10**15)}}, "over 100,000 levels"),
        ({"replicates": 10**9}, "2,000,000,000 rows"),
        ({"replicates": 0}, "at least 1"),
        ({"seed": 1.5}, "whole number"),
        ({"baseline": "maen"}, "did you mean 'mean'"),
        ({"rates": [Rate("x", -1, method="nope")]}, "no method 'nope'"),
        ({"rates": [Rate("x", -1, against="p")]}, "no factor 'p'"),
        ({"rates": [Rate("x", lambda n: -1 / n)]}, "varies with n"),
        ({"rates": [Rate("x", "steep")]}, "must be a number"),
        ({"rates": [("x", -1)]}, "list of harness.Rate"),
        ({"truth": lambda n: 1 / 0}, "ZeroDivisionError"),
        ({"grid": {"n": {"a": 1}}, "levels": {"n": ["b"]}}, "no level of n labelled 'b'"),
    ],
)
def test_a_mistake_is_named(options, words):
    with pytest.raises(StudyError) as caught:
        design(**options)
    assert words in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_list_of_grids_is_their_union():
    grid = Grid.read([{"n": iter([1, 2]), "k": ["a"]}, {"k": ["a", "b"], "n": np.array([2.0])}])
    assert grid.cells() == [{"n": 1, "k": "a"}, {"n": 2, "k": "a"}, {"n": 2, "k": "b"}]


@pytest.mark.parametrize(
    ("levels", "text", "expected"),
    [
        ([1], "100:250:50", [100, 150, 200, 250]),
        ([1], "1e3, 2.5", [1000, 2.5]),
        ([0.5], "0.1:0.3:0.1,7", [0.1, 0.2, 0.3, 7.0]),
        ([0.5, 7], "7.0,inf", [7, np.inf]),
        ([True], "false", [False]),
        (["a,b", "c"], "a,b", ["a,b"]),
        (["a"], "10,1:2", ["10", "1:2"]),
    ],
)
def test_set_gives_levels_of_the_factors_own_type(levels, text, expected):
    parsed = Grid.read({"n": levels}).parse("n", text)
    assert [(type(x), x) for x in parsed] == [(type(x), x) for x in expected]


@pytest.mark.parametrize("text", ["", "abc", "5:1", "1:5:0", "1:2:3:4", "1:1e12"])
def test_set_refuses_what_is_no_level(text):
    with pytest.raises(StudyError):
        Grid.read({"n": [1]}).parse("n", text)


def test_functions_of_factors_are_stored_as_values():
    found = design(
        grid={"n": [10, 20], "r": {"rough": 1, "smooth": 2}},
        generate=lambda rng, n, r: 0,
        rates=[Rate("x", lambda r: -r, against=lambda n: n / 2)],
        references=[Reference("x", lambda n, method: len(method) if n == 10 else None)],
    )
    (claim,), (expectation,) = found.claims, found.expectations
    assert (claim.against, claim.across) == ("n / 2", ["n"])
    assert (claim.x, claim.exponent) == ([5, 5, 10, 10], [-1, -2, -1, -2])
    assert expectation.value == [4, 4, None, None]
    assert type(found).from_json(found.to_json()) == found


def test_a_level_is_found_as_tables_show_it():
    grid = Grid.read({"rho": np.arange(0.1, 0.5, 0.1)})
    assert grid.replace({"rho": grid.parse("rho", "0.3,0.35")}).labels("rho") == [0.1 * 3, 0.35]
