"""Studies of very different shapes, with made-up results, for the report's tests."""

from functools import cache

import numpy as np
import synthetic

from harness.design import Expectation
from harness.rows import Drawing

HOSTILE = ["<b>x</b>", "a_b & 50%", r"$\rho", "=1+1", "../up", "σ²"]
LONG = "a rather long description that somebody used where a short name would have done"


def rates():
    """Three methods along n, with claims, references and exhibits. `slow` ties with `twin`."""
    rng = np.random.default_rng(1)
    grid = {"law": ["normal", "t"], "n": [100, 300, 1000, 3000]}
    cells = synthetic.design(grid, ["fast"], 1).cells
    stated = [1 / cell["n"] if cell["n"] < 1000 else None for cell in cells]
    design = synthetic.design(
        grid,
        ["fast", "slow", "twin"],
        200,
        claims=[synthetic.claim(cells, "loss", -1)],
        expectations=[Expectation("loss", "fast", "published", stated, [None] * len(cells))],
        command="ratebench run study.py --seed 0",
        versions={"numpy": "2.0.0"},
    )

    def draw(cell, method):
        size = cell["n"] ** (-1 if method == "fast" else -0.5)
        return {"loss": size * rng.gamma(4, 1 / 4, 200), "seconds": np.full(200, cell["n"] * 1e-6)}

    x = np.linspace(0, 1, 20)
    z = np.where(x[:, None] <= x, np.outer(x, x), np.nan).tolist()
    drawings = [
        Drawing(title, cell, None if method is None else 0, method, "", "x", "y", list(x), *rest)
        for cell in (0, 4)
        for method in (None, "fast", "slow")
        for title, rest in {"Curves": (list(x**2), None), "Surfaces": (list(x), z)}.items()
    ]
    return synthetic.results(design, draw, drawings)


def coverage():
    """A truth and no n. `narrow` understates its error, and `fragile` fails when skewed."""
    rng = np.random.default_rng(2)
    grid = {"shape": ["symmetric", "skewed"], "missing": [False, True]}
    design = synthetic.design(grid, ["wald", "narrow", "fragile"], 400, truth=[2.0] * 4)

    def draw(cell, method):
        fails = method == "fragile" and cell["shape"] == "skewed"
        return {
            "estimate": rng.normal(2 + 0.05 * cell["missing"], 0.2, 400),
            "se": rng.normal(0.12 if method == "narrow" else 0.2, 0.01, 400),
            "error": [
                "ValueError: singular" if fails and r % 10 == 3 else None for r in range(400)
            ],
        }

    return synthetic.results(design, draw)


def tuning():
    """Two tuning constants on shared data, with the least risk at (3, 0.2)."""
    noise = np.random.default_rng(3).gamma(9, 1 / 9, 50)
    grid = {"c": range(1, 13), "d": [0.1, 0.2, 0.3, 0.4, 0.5]}
    design = synthetic.design(grid, ["fit"], 50, data_factors=[])

    def draw(cell, method):
        return {"risk": noise * (1 + np.log(cell["c"] / 3) ** 2 + np.log(cell["d"] / 0.2) ** 2)}

    return synthetic.results(design, draw)


def lone():
    """One cell and one method."""
    design = synthetic.design({"n": [50]}, ["only"], 30)
    return synthetic.results(design, lambda *_: {"value_of": np.linspace(-1, 2, 30)})


def hostile():
    """Names that mean something to HTML, LaTeX, Matplotlib, a spreadsheet or a file system."""
    rng = np.random.default_rng(4)
    grid = {"kind": HOSTILE[:2], "n": [10, 1000]}
    cells = synthetic.design(grid, HOSTILE, 1).cells
    claims = [synthetic.claim(cells, "../up", -1)]
    design = synthetic.design(grid, HOSTILE, 20, name="<b>x</b>", claims=claims)

    def draw(cell, method):
        error = ["<i>$ & \\ {" if method == "σ²" and r == 0 else None for r in range(20)]
        losses = rng.gamma(4, 1 / cell["n"], 20)
        return {"../up": losses, "=1+1": np.arange(20) % 2, "error": error}

    return synthetic.results(design, draw)


def wordy():
    """Long names everywhere, with no numeric factor."""
    rng = np.random.default_rng(5)
    grid = {"setting": [LONG, "x" * 70, "short"], "variant": ["_first", LONG.upper()]}
    methods = [f"{LONG} {i}" for i in range(2)] + ["_plain", "long_name_" * 5]
    design = synthetic.design(grid, methods, 40, labels={"mse": LONG, "setting": LONG[:40]})
    return synthetic.results(design, lambda _, m: {"mse": rng.gamma(3, 1e-9 * len(m), 40)})


def crowded():
    """Twelve methods."""
    rng = np.random.default_rng(6)
    grid = {"p": [10], "n": [50, 100, 200, 400, 800]}
    methods = [f"method {i}" for i in range(12)]
    cells = synthetic.design(grid, methods, 1).cells
    design = synthetic.design(grid, methods, 20, claims=[synthetic.claim(cells, "mse", -1)])

    def draw(cell, method):
        size = cell["p"] * 1.3 ** methods.index(method) / cell["n"]
        return {"mse": size * rng.gamma(20, 1 / 20, 20), "seconds": rng.gamma(9, 1e-7 / size, 20)}

    return synthetic.results(design, draw)


def sprawling():
    """400 cells, with no factor that could be an axis."""
    rng = np.random.default_rng(7)
    grid = {"law": list("abcdefghij"), "link": list("klmnopqr"), "design": list("stuvw")}
    design = synthetic.design(grid, ["one", "two"], 10)
    return synthetic.results(design, lambda *_: {"power": rng.random(10) < 0.5})


def wild():
    """Losses so heavy-tailed that their intervals reach below zero, and Cauchy errors."""
    rng = np.random.default_rng(8)
    design = synthetic.design({"n": [10, 100, 1000]}, ["only"], 50)
    return synthetic.results(
        design, lambda *_: {"loss": rng.standard_cauchy(50) ** 4, "gap": rng.standard_cauchy(50)}
    )


def broken():
    """An unfinished run: one method always fails, one cell has a lone replicate, one is all NaN."""
    grid = {"n": [10, 20, 40, 80]}
    cells = synthetic.design(grid, ["ok"], 1).cells
    claims = [synthetic.claim(cells, "loss", -1)]
    design = synthetic.design(grid, ["dead", "ok", "zero"], 10, claims=claims, truth=[0.0] * 4)

    def draw(cell, method):
        count = 1 if cell["n"] == 80 else 10
        loss = np.linspace(1, 2, count) / cell["n"] * (method != "zero")
        loss = loss * (np.nan if cell["n"] == 20 else 1)
        error = ["RuntimeError: no" if method == "dead" else None] * count
        return {"loss": loss, "estimate": loss, "se": loss, "error": error}

    return synthetic.results(design, draw)


STUDIES = {
    study.__name__: cache(study)
    for study in (rates, coverage, tuning, lone, hostile, wordy, crowded, sprawling, wild, broken)
}
