"""Results arranged for presentation: which metrics are shown, and which fits belong together."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from harness.analysis.names import MAIN, part
from harness.analysis.records import Agreement, Fit, SlopeGap
from harness.report.escaping import line
from harness.report.layout import Layout

if TYPE_CHECKING:
    from harness.results import Results

MEASURES = {
    "bias": "Bias",
    "coverage": "Coverage",
    "empirical_se": "Empirical SE",
    "mse": "MSE",
    "model_se": "Model SE",
    "interval_width": "Width",
    "rejection": "Rejection",
}
ERROR_PARTS = {"mse": "squared error", "variance": "variance", "bias2": "squared bias"}


@dataclass(frozen=True)
class Family:
    """The fits of one statistic of a metric against one axis, which share a table and a figure."""

    metric: str
    name: str  # for files
    subject: str  # such as "mean squared_error against n"
    held: list[str]  # the factors that tell its fits apart
    fits: list[Fit]


class View(Layout):
    """A layout with the results that fill it."""

    def __init__(self, results: "Results") -> None:
        super().__init__(results.design)
        self.results = results

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics with a section of their own: all but the raw parts of an estimand."""
        named = {claim.metric for claim in self.design.claims}
        named |= {expectation.metric for expectation in self.design.expectations}
        parts = ("estimate", "truth", "se", "lower", "upper")
        raw = {part(estimand, each) for estimand in self.results.estimands for each in parts}
        return [metric for metric in self.results.summarized if metric not in raw - named]

    def label(self, name: str) -> str:
        """The study's own display name, or else words for a metric that the analysis adds."""
        owner, _, last = name.rpartition(".")
        users = name in self.design.labels or name in self.results.metrics or name in self.levels
        if users or last not in ERROR_PARTS:
            return super().label(name)
        return f"{ERROR_PARTS[last]} of {self.label(owner)}" if owner else ERROR_PARTS[last]

    def methods(self, metric: str) -> list[str]:
        """The methods that return a metric."""
        found = {method for _, method in self.results.summaries(metric)}
        return [method for method in self.design.methods if method in found]

    def rivals(self, metric: str) -> list[str]:
        """The methods that are compared with the baseline on a metric."""
        found = {method for (_, method), each in self.results.paired(metric).items() if each.ok}
        return [method for method in self.design.methods if method in found]

    def means(self, metric: str) -> list[float]:
        return [s.mean for s in self.results.summaries(metric).values() if math.isfinite(s.mean)]

    def positive(self, metric: str) -> bool:
        return min(self.means(metric), default=0) > 0

    def compares_by_ratio(self, metric: str) -> bool:
        """Errors are compared by their ratio, and anything else by its difference."""
        return metric in self.results.losses and self.positive(metric)

    def comparison(self, metric: str) -> str:
        relation = "Ratio to" if self.compares_by_ratio(metric) else "Difference from"
        return f"{relation} {line(self.design.baseline)}"

    def agreements(self, metric: str) -> list[tuple[int, Agreement]]:
        return [(cell, each) for cell, each in self.results.agreements if each.metric == metric]

    def minimum(self, metric: str, method: str, cells: list[int]) -> int | None:
        """The cell among these with the lowest mean."""
        summaries = self.results.summaries(metric)
        usable = [cell for cell in cells if math.isfinite(summaries[cell, method].mean)]
        return min(usable, key=lambda cell: summaries[cell, method].mean, default=None)

    def estimand(self, estimand: str) -> str:
        """An estimand as it is named in a sentence."""
        return self.label(estimand) if estimand != MAIN else "the truth"

    def measures(self, estimand: str) -> list[str]:
        """The headline measures that exist for an estimand."""
        performance = self.results.performance(estimand).values()
        return [
            name
            for name in MEASURES
            if any(name in each and math.isfinite(each[name].value) for each in performance)
        ]

    def target(self, estimand: str, measure: str) -> float:
        """What a measure should be. Coverage should be 95%, unless the study states one level."""
        if measure != "coverage":
            return 0
        stated = {each.reference_value for _, each in self.agreements(part(estimand, measure))}
        return stated.pop() if len(stated) == 1 else 0.95

    @cached_property
    def families(self) -> list[Family]:
        """A second claim about the same method's curve opens a family of its own."""
        groups = defaultdict(list)
        claims: Counter[tuple[object, ...]] = Counter()
        axes = {id(c): hash((c.against, *c.across, *c.x)) for c in self.design.claims}
        for fit in self.results.fits:
            family = fit.claim.metric, fit.claim.statistic, axes[id(fit.claim)]
            claims[family, fit.method, fit.cells[0]] += 1
            groups[family, claims[family, fit.method, fit.cells[0]]].append(fit)
        families: list[Family] = []
        subjects: Counter[str] = Counter()
        for ((metric, statistic, _), _), fits in groups.items():
            against, across = fits[0].claim.against, fits[0].claim.across
            held = [factor for factor in self.factors if factor not in across]
            place = {cell: i for i, cells in enumerate(self.grouped(held)) for cell in cells}
            fits.sort(key=lambda fit: (place[fit.cells[0]], self.design.methods.index(fit.method)))
            name = metric + " median" * (statistic == "median")
            subject = f"{statistic} {self.label(metric)} against {self.label(against)}"
            subjects[subject] += 1
            again = f" (claim {subjects[subject]})" * (subjects[subject] > 1)
            if not again and any(family.name == name for family in families):
                name += f" vs {against}"
            families.append(Family(metric, name + again, subject + again, held, fits))
        return families

    def families_of(self, metric: str) -> list[Family]:
        return [family for family in self.families if family.metric == metric]

    def gap(self, fit: Fit) -> SlopeGap | None:
        """A fit's slope against the baseline's."""
        return self._gaps.get(id(fit))

    @cached_property
    def _gaps(self) -> dict[int, SlopeGap]:
        return {id(gap.fit): gap for gap in self.results.slope_gaps()}
