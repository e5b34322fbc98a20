"""fit_ridge against the density paper's aggregate and kernel estimators."""

from estimators import fit_ridge
from harness import Rate, Study, batched
from scenarios.studies import density

study = Study(
    name="density-contest",
    description=(
        "A series of degree 14 under a prior that the data choose (ridge), beside the paper's "
        "aggregate (aese) and kernel estimator, on the paper's models and sample sizes. "
        + density.KERNEL_TIMES
    ),
    grid={"model": density.MODELS, "n": density.SIZES},
    generate=density.generate,
    methods={"aese": density.aese, "kernel": density.kernel, "ridge": batched(fit_ridge)},
    score=density.score,
    rates=[Rate(metric, exponent=None) for metric in density.LABELS],
    references=[density.published(metric) for metric in density.LABELS],
    exhibits=[density.SURFACES],
    labels=density.LABELS,
    replicates=1000,
    seed=2,
)
