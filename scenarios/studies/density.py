"""Series aggregate against kernel on the density paper's three models."""

from math import sqrt

import numpy as np

from estimators import fit_aggregate, fit_kernel
from estimators.density import AggregateDensity, Density, KernelDensity, SeriesDensity
from harness import Curve, Exhibit, Rate, Reference, Study, Surface, batched
from scenarios.density import losses, named_truth
from scenarios.density.truth import Array, Uniforms

MODELS = ("beta", "gumbel", "normal_mix")
SHOWN = {"model": MODELS, "n": (1000,)}
LABELS = {"kl": "Kullback-Leibler divergence", "l2sq": "squared L² distance"}
KERNEL_TIMES = "The kernel's sums are computed with its losses, so its times leave them out."

# Tables 2 (kl) and 3 (l2sq): the mean and variance of 100 replicates, at each of these sizes.
SIZES = (200, 500, 1000)
TABLES = {
    ("kl", "beta", "aese"): [(0.0137, 8.94e-5), (0.0048, 9.51e-6), (0.0028, 3.50e-6)],
    ("kl", "beta", "kernel"): [(0.0524, 1.73e-4), (0.0395, 4.61e-5), (0.0339, 2.14e-5)],
    ("kl", "gumbel", "aese"): [(0.0204, 1.48e-4), (0.0089, 2.88e-5), (0.0050, 6.70e-6)],
    ("kl", "gumbel", "kernel"): [(0.0249, 8.03e-5), (0.0180, 2.07e-5), (0.0154, 1.03e-5)],
    ("kl", "normal_mix", "aese"): [(0.0545, 4.51e-4), (0.0337, 1.88e-4), (0.0259, 2.50e-5)],
    ("kl", "normal_mix", "kernel"): [(0.0774, 7.29e-5), (0.0559, 2.95e-5), (0.0433, 1.52e-5)],
    ("l2sq", "beta", "aese"): [(0.0536, 1.42e-3), (0.0200, 2.27e-4), (0.0120, 7.45e-5)],
    ("l2sq", "beta", "kernel"): [(0.2107, 2.60e-3), (0.1660, 8.04e-4), (0.1429, 3.52e-4)],
    ("l2sq", "gumbel", "aese"): [(0.0683, 1.95e-3), (0.0297, 3.61e-4), (0.0166, 8.74e-5)],
    ("l2sq", "gumbel", "kernel"): [(0.0856, 9.94e-4), (0.0621, 2.49e-4), (0.0522, 1.19e-4)],
    ("l2sq", "normal_mix", "aese"): [(0.2314, 1.17e-2), (0.1489, 5.53e-3), (0.1112, 9.25e-4)],
    ("l2sq", "normal_mix", "kernel"): [(0.3534, 1.43e-3), (0.2545, 6.95e-4), (0.1952, 3.83e-4)],
}


@batched
def generate(rng: Uniforms, model: str, n: int) -> Array:
    return named_truth(model).sample(n, rng)


@batched
def aese(x: Array) -> AggregateDensity:
    """The paper's estimator. Simulated rows are in random order already."""
    return fit_aggregate(x, shuffle=False)


@batched
def kernel(x: Array) -> KernelDensity:
    return fit_kernel(x)


@batched
def score(fit: SeriesDensity | KernelDensity, model: str) -> dict[str, Array]:
    return losses(fit, named_truth(model))


def published(metric: str) -> Reference:
    """The paper's table for this metric, with the Monte Carlo error of its 100 replicates."""

    def entry(model: str, n: int, method: str) -> tuple[float, float] | None:
        return dict(zip(SIZES, TABLES.get((metric, model, method), []), strict=False)).get(n)

    return Reference(
        metric,
        value=lambda model, n, method: cell[0] if (cell := entry(model, n, method)) else None,
        mcse=lambda model, n, method: (
            sqrt(cell[1] / 100) if (cell := entry(model, n, method)) else None
        ),
    )


def margins(model: str) -> dict[str, Curve]:
    """The densities on [0, 1] of the two variables before truncation, as in Figure 1."""
    t = np.linspace(0, 1, 201)
    factors = np.exp(named_truth(model).logs(t))
    return {f"g{i}": Curve(t, g / np.trapezoid(g, t)) for i, g in enumerate(factors, start=1)}


def surface(density: Density) -> Surface:
    t = np.linspace(0, 1, 61)
    heights = density.pdf(np.stack(np.meshgrid(t, t, indexing="ij"), axis=-1))
    return Surface(t, t, np.where(t[:, None] <= t, heights, np.nan))


SURFACES = Exhibit(
    "True and fitted densities",
    fitted=surface,
    truth=lambda model: surface(named_truth(model)),
    where=SHOWN,
    xlabel="x1",
    ylabel="x2",
)

study = Study(
    name="density",
    description=(
        "The simulation of Butucea, Delmas, Dutfoy and Fischer: the aggregate of exponential "
        "series (aese) against a truncated kernel estimator, on three random truncation models. "
        "These truths are analytic, so the slopes are shown with no rate claimed. " + KERNEL_TIMES
    ),
    grid={"model": MODELS, "n": [100, 200, 500, 1000, 2000, 5000]},
    generate=generate,
    methods={"aese": aese, "kernel": kernel},
    score=score,
    rates=[Rate(metric, exponent=None) for metric in LABELS],
    references=[published(metric) for metric in LABELS],
    exhibits=[
        Exhibit("Margins", truth=margins, where=SHOWN, xlabel="t", ylabel="Density"),
        SURFACES,
    ],
    labels=LABELS,
    replicates=100,
    seed=1,
)
