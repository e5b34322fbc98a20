"""Which names a study may use. Imports nothing heavy, so that a study is checked before it runs."""

from collections.abc import Collection

# The columns that the tables put beside the factors.
RESERVED = frozenset(
    {"method", "metric", "mean", "mcse", "variance", "median", "ok", "failed", "dominated"}
    | {"against", "statistic", "slope", "low", "high", "theory", "verdict", "bends", "sentence"}
    | {"axis_from", "axis_to", "estimand", "measure", "value"}
    | {"versus", "mean_ratio", "ratio_mcse", "ratio_low", "ratio_high", "slope_difference"}
    | {"mean_difference", "difference_mcse", "difference_low", "difference_high", "p_value"}
    | {"runner_up", "clear_winner"}
    | {"reference_label", "reference_value", "reference_mcse", "z_score"}
)
MAIN = "estimate"  # the estimand whose metrics have no prefix
ERROR_PARTS = ("mse", "variance", "bias2")
NO_MEDIAN = ("variance", "bias2", "empirical_se", "model_se")  # properties of all replicates


def part(owner: str, name: str) -> str:
    """The metric that holds, say, the `se` of an estimand: "se" for the main one, else "X.se"."""
    return name if owner == MAIN else f"{owner}.{name}"


def estimands(scalars: Collection[str], has_truth: bool) -> list[str]:
    """The estimands that have an estimate and a truth.

    The study's own truth belongs to the main estimand, or to the others if there is none.
    """
    found = []
    for name in scalars:
        owner, _, last = name.rpartition(".")
        if last == "estimate":
            studywide = has_truth and (not owner or "estimate" not in scalars)
            if studywide or part(owner or MAIN, "truth") in scalars:
                found.append(owner or MAIN)
    return found


def derived(
    metrics: Collection[str], vectors: Collection[str], has_truth: bool
) -> dict[str, tuple[str, str]]:
    """Each metric that the analysis can add, with its vector or estimand and its measure."""
    scalars = [name for name in metrics if name not in vectors]
    found: dict[str, tuple[str, str]] = {}
    for owner in estimands(scalars, has_truth):
        has_se = part(owner, "se") in scalars
        ends = sum(part(owner, end) in scalars for end in ("lower", "upper"))
        measures = [*ERROR_PARTS, "bias", "empirical_se"]
        measures += ["model_se"] * has_se + ["coverage", "rejection"] * (has_se or ends > 0)
        measures += ["interval_width"] * (ends == 2)
        found |= {part(owner, measure): (owner, measure) for measure in measures}
    found |= {f"{owner}.{each}": (owner, each) for owner in vectors for each in ERROR_PARTS}
    return {name: source for name, source in found.items() if name not in metrics}


def metric_names(
    metrics: Collection[str],
    vectors: Collection[str] = (),
    has_truth: bool = False,
    statistic: str = "mean",
) -> list[str]:
    """All that a rate or a reference may name, given the metrics that the methods return."""
    added = derived(metrics, vectors, has_truth)
    return [
        *(name for name in metrics if name not in vectors),
        *(name for name in added if statistic == "mean" or added[name][1] not in NO_MEDIAN),
        "seconds",
    ]
