"""The additive model in the theorem's scaling, where -6/7 and -4/5 show."""

from harness import Rate, Streams, Study, batched
from scenarios import additive
from scenarios.additive import Pair, SplineSample, theorem_penalties, wave

CONSTANTS = (0.02, 0.02)


@batched
def generate(rng: Streams, rho: float, snr: float, n: int) -> SplineSample:
    return SplineSample(additive.model(wave, rho, snr).draw(rng, n))


@batched
def joint(sample: SplineSample, n: int) -> Pair:
    return additive.fit_jointly(sample, theorem_penalties(n, *CONSTANTS))


@batched
def oracle(sample: SplineSample, n: int) -> Pair:
    return additive.fit_with_oracle(sample, theorem_penalties(n, *CONSTANTS))


study = Study(
    name="additive-rates",
    description=(
        "Theorem 3.1 of van de Geer and Muro in its own scaling, with the penalties beside the "
        "mean squared residual, and with g(z) = sin(2πz) in place of the paper's narrow peak."
    ),
    grid={**additive.SCENARIOS, "n": [250, 500, 1000, 2000, 4000, 8000]},
    generate=generate,
    methods={"joint": joint, "oracle": oracle},
    score=additive.losses,
    rates=[Rate("mse_f", -6 / 7), Rate("mse_g", -4 / 5)],
    baseline="oracle",
    exhibits=[additive.curves(wave, [250, 1000, 8000])],
    labels=additive.LABELS,
    replicates=1000,
    seed=1,
)
