"""Van de Geer and Muro's additive model: the joint fit against an oracle."""

from functools import partial

from harness import Exhibit, Rate, Streams, Study, batched
from scenarios import additive
from scenarios.additive import Pair, SplineSample, paper_penalties, peak


@batched
def generate(rng: Streams, rho: float, snr: float, n: int) -> SplineSample:
    return SplineSample(additive.model(peak, rho, snr).draw(rng, n))


@batched
def joint(sample: SplineSample, n: int) -> Pair:
    return additive.fit_jointly(sample, paper_penalties(n))


@batched
def oracle(sample: SplineSample, n: int) -> Pair:
    return additive.fit_with_oracle(sample, paper_penalties(n))


study = Study(
    name="additive",
    description=(
        "The simulation of van de Geer and Muro (arXiv 1405.6584): y = f(x) + g(z) + noise, with "
        "three derivatives of f penalised and two of g. The joint fit should reach the rates of "
        "an oracle that knows the other component. Both use the same bases, and the joint fit's "
        "times include the penalty matrices that they share."
    ),
    grid={**additive.SCENARIOS, "n": range(100, 5001, 50)},
    generate=generate,
    methods={"joint": joint, "oracle": oracle},
    score=additive.losses,
    rates=[Rate("mse_f", -6 / 7, start=1000), Rate("mse_g", -4 / 5, start=1000)],
    baseline="oracle",
    exhibits=[
        additive.curves(peak, [100, 500, 1000, 5000]),
        *(
            Exhibit(
                f"{name} derivatives of the true components",
                truth=partial(additive.derivatives, order),
                where={"rho": [0.8], "snr": [7], "n": [5000]},
                xlabel="covariate",
                ylabel="derivative",
            )
            for order, name in enumerate(["First", "Second", "Third"], start=1)
        ),
    ],
    labels=additive.LABELS,
    replicates=100,
    seed=1,
)
