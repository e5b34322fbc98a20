"""The additive model with a total-variation penalty, on a g that jumps."""

import numpy as np

from estimators.additive import fit_additive, fit_additive_tv, paper_basis_size
from harness import Rate, Streams, Study, batched
from scenarios import additive
from scenarios.additive import JUMPS, Pair, Sample, steps


@batched
def generate(rng: Streams, rho: float, snr: float, n: int) -> Sample:
    return additive.model(steps, rho, snr).draw(rng, n)


def penalties(rho: float, snr: float, n: int) -> tuple[float, float]:
    """lambda^2 and mu^2, at the rates of Theorem 3.1 for three derivatives and for q = 1."""
    sigma, variation = additive.model(steps, rho, snr).sigma, sum(map(abs, JUMPS.values()))
    return (0.03 * n ** (-3 / 7)) ** 2, 3 * (sigma**4 / variation / n**2) ** (1 / 3)


@batched
def joint(sample: Sample, rho: float, snr: float, n: int) -> Pair:
    x, both = np.stack([sample.x, sample.z], axis=-1), penalties(rho, snr, n)
    size = paper_basis_size(n)
    fit = fit_additive_tv(x, sample.y, 3, penalties=both, basis_size=size, level="ridge")
    return fit.components


@batched
def oracle(sample: Sample, rho: float, snr: float, n: int) -> Pair:
    smooth, rough = penalties(rho, snr, n)
    size = paper_basis_size(n)
    f = fit_additive(sample.x[..., None], sample.y - sample.g, 3, smooth, size, "ridge")
    g = fit_additive_tv(sample.z[..., None], sample.y - sample.f, penalties=rough, level="ridge")
    return *f.components, *g.components


study = Study(
    name="additive-tv",
    description=(
        "Theorem 3.1 of van de Geer and Muro with q = 1: g has three jumps and its total "
        "variation is penalised. The rate of -2/3 is for the worst such g, so this one may beat it."
    ),
    grid={**additive.SCENARIOS, "n": [500, 1000, 2000, 4000, 8000]},
    generate=generate,
    methods={"joint": joint, "oracle": oracle},
    score=additive.losses,
    rates=[Rate("mse_f", -6 / 7), Rate("mse_g", -2 / 3)],
    baseline="oracle",
    exhibits=[additive.curves(steps, [500, 2000, 8000])],
    labels=additive.LABELS,
    replicates=300,
    seed=1,
)
