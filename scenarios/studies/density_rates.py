"""The density paper's rate theorems, on truths of known smoothness."""

from functools import cache
from typing import NamedTuple

from estimators import fit_aggregate, fit_series
from estimators.density import KernelDensity, SeriesDensity, balanced_degree
from harness import Rate, Reference, Study, batched
from scenarios.density import Truth, known_smoothness, losses, named_truth
from scenarios.density.truth import Array, Uniforms
from scenarios.studies import density


class Smooth(NamedTuple):
    """The arguments of `known_smoothness`, and the constant of `balanced_degree`."""

    smoothness: tuple[int, ...]
    amplitude: float
    flat: int
    constant: float


SMOOTH = {
    "d2_r3": Smooth((3, 3), 0.1, 4, 2.5),
    "d2_r3_strong": Smooth((3, 3), 0.2, 3, 2.5),
    "d2_r3_r5": Smooth((3, 5), 0.1, 4, 2.5),
    "d3_r4": Smooth((4, 4, 4), 0.025, 5, 3),
    "d3_r4_strong": Smooth((4, 4, 4), 0.06, 4, 3),
}
EXACT_DEGREE = {"normal": 2, "exponential": 1}  # Remark 5.1: these truths are series themselves


@cache
def truth_of(model: str) -> Truth:
    if model in EXACT_DEGREE:
        return named_truth(model)
    if model not in SMOOTH:
        names = ", ".join([*SMOOTH, *EXACT_DEGREE])
        raise ValueError(f"There is no model {model!r} of known smoothness; choose from {names}.")
    smoothness, amplitude, flat, _ = SMOOTH[model]
    return known_smoothness(smoothness, amplitude=amplitude, flat=flat)


def degree(model: str, n: int) -> int:
    """The roughest coordinate sets the degree of all, as in Remark 3.4."""
    if model in EXACT_DEGREE:
        return EXACT_DEGREE[model]
    return balanced_degree(n, min(SMOOTH[model].smoothness), SMOOTH[model].constant)


def exponent(model: str) -> float:
    if model in EXACT_DEGREE:
        return -1
    roughest = min(SMOOTH[model].smoothness)
    return -2 * roughest / (2 * roughest + 1)


def expected_kl(model: str, n: int) -> float:
    """The series estimator's bias, plus 1 / (2n) for each of its coefficients."""
    truth, m = truth_of(model), degree(model, n)
    return float(losses(truth.projection(m), truth)["kl"]) + truth.shape[0] * m / (2 * n)


@batched
def generate(rng: Uniforms, model: str, n: int) -> Array:
    return truth_of(model).sample(n, rng)


@batched
def series(x: Array, model: str, n: int) -> SeriesDensity:
    return fit_series(x, degree(model, n))


@batched
def aggregate(x: Array) -> SeriesDensity:
    highest = 12 if x.shape[-1] == 2 else 9
    return fit_aggregate(x, range(1, highest + 1), shuffle=False)


@batched
def score(fit: SeriesDensity | KernelDensity, model: str) -> dict[str, Array]:
    # A kernel's grid in three dimensions is dear, and this error is far below the Monte Carlo one.
    return losses(fit, truth_of(model), tolerance=1e-3)


study = Study(
    name="density-rates",
    description=(
        "Theorem 3.3 (series, whose degree follows from the known smoothness r) and Theorem 4.1 "
        "(aggregate, which does not know r) both give the rate -2r / (2r + 1) in any dimension d. "
        "The aggregate's claim is for the median from n = 500, since a few wild fits of high "
        "degree rule its mean on small samples. On d3_r4 the rough terms are too faint for "
        "it to find at these sizes, so its rate has not set in; the strong models add a larger "
        "term of lower degree. " + density.KERNEL_TIMES
    ),
    grid={"model": (*SMOOTH, *EXACT_DEGREE), "n": (100, 200, 500, 1000, 2000, 5000)},
    generate=generate,
    methods={"series": series, "aggregate": aggregate, "kernel": density.kernel},
    score=score,
    rates=[
        Rate("kl", exponent, method="series"),
        Rate("kl", exponent, method="aggregate", statistic="median", start=500),
        Rate("kl", None, method="kernel"),
    ],
    references=[Reference("kl", expected_kl, method="series", label="bias + |m|/(2n)")],
    labels=density.LABELS,
    replicates=300,
    seed=3,
)
