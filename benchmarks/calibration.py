"""How often the analysis's intervals cover the truth, by simulation.

    python benchmarks/calibration.py [TRIALS]

Each trial is a small study: two methods whose losses follow exact power laws in n.
The output is the calibration tables of docs/statistics.md.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from harness.analysis.comparisons import compare, find_winners
from harness.analysis.measures import error_part
from harness.analysis.precision import next_count
from harness.analysis.records import Array
from harness.analysis.slopes import data_sets, fit_claim, slope_gap
from harness.analysis.summary import summarize
from harness.design import Claim, Design, Precision

COUNTS = (30, 100, 1000)
SLOPE = {"a": -1.0, "b": -0.8}
Loss = Callable[[Array], Array]


def chi_squared(z: Array) -> Array:
    return z**2


def log_normal(z: Array, sigma: float = 1) -> Array:
    return np.exp(sigma * z - sigma**2 / 2)


def part_of_error(name: str) -> Loss:
    """The "variance" or "bias2" of an error whose bias and standard deviation are both 1."""
    return lambda z: np.apply_along_axis(lambda row: error_part(1 + row[:, None], name), -1, z)


@dataclass(frozen=True)
class Case:
    """A method's loss is n^slope times `loss` of a standard normal; `loss` has mean 1."""

    loss: Loss
    between_methods: float = 0.7  # the correlation of the two methods' normals
    between_sizes: float = 0  # not zero if n is a tuning factor, so that the sizes share data
    sizes: tuple[int, ...] = (100, 300, 1000, 3000)
    statistic: str = "mean"
    failing: float = 0  # the share of replicates that fail, at random


CHI, LOG = Case(chi_squared), Case(log_normal)
USUAL = {
    "chi-squared(1)": CHI,
    "log-normal, σ = 1": LOG,
    "chi-squared(1), independent methods": replace(CHI, between_methods=0),
    "log-normal, independent methods": replace(LOG, between_methods=0),
}
HARDER = {
    "log-normal, three sizes": replace(LOG, sizes=(100, 1000, 10000)),
    "log-normal, sizes share data": replace(LOG, between_sizes=0.8),
    "log-normal, a fifth fail": replace(LOG, failing=0.2),
    "log-normal, σ = 2": Case(lambda z: log_normal(z, 2)),
    "chi-squared(1), medians": replace(CHI, statistic="median"),
    "log-normal, medians, nearly equal methods": replace(
        LOG, statistic="median", between_methods=0.999
    ),
    "variance of a normal error": Case(part_of_error("variance")),
    "its squared bias, equally large": Case(part_of_error("bias2")),
}


def losses(case: Case, count: int, rng: np.random.Generator) -> dict[tuple[int, str], Array]:
    def correlated(shared: Array, correlation: float, copies: int) -> Array:
        own = rng.standard_normal((copies, *shared.shape))
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own

    z = correlated(rng.standard_normal(count), case.between_sizes, len(case.sizes))
    noise = case.loss(correlated(z, case.between_methods, len(SLOPE)))  # (method, size, replicate)
    noise[rng.random(noise.shape) < case.failing] = np.nan
    return {
        (cell, method): (n / case.sizes[0]) ** SLOPE[method] * noise[m, cell]
        for (m, method), (cell, n) in product(enumerate(SLOPE), enumerate(case.sizes))
    }


def calibrate(case: Case, count: int, trials: int, seed: int = 0) -> dict[str, float]:
    """Percentages of trials: intervals that cover the truth, and false findings."""
    each, x = len(case.sizes), [float(n) for n in case.sizes]
    design = Design(
        name="calibration",
        seed=seed,
        cells=[{"n": n} for n in case.sizes],
        data_factors=[] if case.between_sizes else ["n"],
        methods=list(SLOPE),
        baseline="a",
        replicates=[count] * each,
    )
    claim = Claim("loss", "b", "n", ["n"], x, [-0.8] * each, [0] * each, None, case.statistic, None)
    rng, data = np.random.default_rng([seed, count]), data_sets(design)
    fits, gaps, equal = [], [], {}
    for trial in range(trials):
        samples = losses(case, count, rng)
        fits += fit_claim(design, claim, samples)
        gaps.append(slope_gap(fits[-1], "a", samples, data).difference)
        equal |= {(trial, m): samples[0, m] for m in SLOPE}  # the means agree at the smallest n
    hits = {
        "Slope": [fit.slope.low <= SLOPE["b"] <= fit.slope.high for fit in fits],
        "Slope difference": [gap.low <= SLOPE["b"] - SLOPE["a"] <= gap.high for gap in gaps],
        "False `bends`": [fit.bends for fit in fits],
    }
    if case.statistic == "mean":
        paired = compare(equal, "a").values()
        winners = find_winners(equal, summarize(equal, dict.fromkeys(equal, count))).values()
        hits["Ratio"] = [pair.ratio_low <= 1 <= pair.ratio_high for pair in paired]
        hits["Difference"] = [pair.difference_low <= 0 <= pair.difference_high for pair in paired]
        hits["False winner"] = [winner.clear_winner for winner in winners]
    return {name: 100 * float(np.mean(hit)) for name, hit in hits.items()}


def calibrate_stopping(
    loss: Loss, relative: float, trials: int, seed: int = 0
) -> tuple[float, float, float]:
    """The coverage of a mean after `--precision`, and the mean count and rounds to get there."""
    precision, rng = Precision(relative, None, 100, 10**6), np.random.default_rng(seed)
    outcomes = []
    for _ in range(trials):
        sample, rounds = np.empty(0), 0
        while (count := next_count([sample], precision)) > len(sample):
            sample = np.append(sample, loss(rng.standard_normal(count - len(sample))))
            rounds += 1
        (found,) = summarize({(0, "a"): sample}, {(0, "a"): count}).values()
        outcomes.append((100 * (found.low <= 1 <= found.high), count, rounds))
    return tuple(np.mean(outcomes, axis=0))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(trials: int = 10_000) -> None:
    covered = ["Slope", "Slope difference", "Ratio", "Difference"]
    columns = [*covered, "False `bends`", "False winner"]
    for cases in (USUAL, HARDER):
        print_row("Loss", "Replicates", *columns)
        print_row("---", *["--:"] * 7)
        for (name, case), count in product(cases.items(), COUNTS):
            found = calibrate(case, count, trials)
            print_row(name, count, *(f"{found[c]:.1f}" if c in found else "" for c in columns))
        print()
    print_row("Loss", "`--precision`", "Mean covered", "Replicates", "Rounds")
    print_row("---", *["--:"] * 4)
    stopping = {
        "chi-squared(1)": chi_squared,
        "log-normal, σ = 1": log_normal,
        "an event of probability 0.025": lambda z: (z > 1.959963984540054) / 0.025,
    }
    for (name, loss), relative in product(stopping.items(), (0.02, 0.1)):
        coverage, count, rounds = calibrate_stopping(loss, relative, trials)
        print_row(name, relative, f"{coverage:.1f}", f"{count:,.0f}", f"{rounds:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
