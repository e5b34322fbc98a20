"""The additive paper's search for its two tuning constants, at n = 5000."""

from harness import Study, batched
from scenarios import additive
from scenarios.additive import Pair, SplineSample, paper_penalties
from scenarios.studies.additive import generate


@batched
def joint(sample: SplineSample, n: int, c_lambda: float, c_mu: float) -> Pair:
    return additive.fit_jointly(sample, paper_penalties(n, c_lambda, c_mu))


study = Study(
    name="additive-tuning",
    description=(
        "The risk of the joint fit over van de Geer and Muro's grid of constants in "
        "λ = c n^(-3/7) and μ = c n^(-2/5), on shared data. They chose 14 and 0.3."
    ),
    grid={
        **additive.SCENARIOS,
        "n": [5000],
        "c_lambda": range(1, 21),
        "c_mu": [tenths / 10 for tenths in range(1, 11)],
    },
    generate=generate,
    methods={"joint": joint},
    score=additive.losses_and_risk,
    labels=additive.LABELS | {"c_lambda": "constant of λ", "c_mu": "constant of μ"},
    replicates=100,
    seed=1,
)
