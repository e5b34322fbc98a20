"""Additive fits with penalties chosen by GCV, beside the paper's constants."""

import numpy as np

from estimators.additive import fit_additive, paper_basis_size
from harness import Rate, Streams, Study, batched
from scenarios import additive
from scenarios.additive import DERIVATIVES, Pair, Sample, paper_penalties, peak


@batched
def generate(rng: Streams, rho: float, snr: float, n: int) -> Sample:
    return additive.model(peak, rho, snr).draw(rng, n)


@batched
def paper(sample: Sample, n: int) -> Pair:
    x, penalties = np.stack([sample.x, sample.z], axis=-1), paper_penalties(n)
    return fit_additive(
        x, sample.y, DERIVATIVES, penalties, paper_basis_size(n), "ridge"
    ).components


@batched
def gcv(sample: Sample) -> Pair:
    return fit_additive(np.stack([sample.x, sample.z], axis=-1), sample.y, DERIVATIVES).components


study = Study(
    name="additive-gcv",
    description=(
        "The simulation of van de Geer and Muro, fitted with their tuned constants and by "
        "fit_additive with its defaults, which choose both penalties from the data."
    ),
    grid={**additive.SCENARIOS, "n": [500, 1000, 2000, 5000]},
    generate=generate,
    methods={"paper": paper, "gcv": gcv},
    score=additive.losses_and_risk,
    rates=[Rate("mse_f", -6 / 7, start=1000), Rate("mse_g", -4 / 5, start=1000)],
    baseline="paper",
    exhibits=[additive.curves(peak, [500, 1000, 5000])],
    labels=additive.LABELS,
    replicates=600,
    seed=1,
)
