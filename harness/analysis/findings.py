"""A run's rows turned into records, a metric at a time so that memory holds only one."""

import inspect
from collections.abc import Callable
from functools import cached_property, wraps
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np

from harness.analysis import names
from harness.analysis.comparisons import compare, find_winners, is_loss
from harness.analysis.measures import assess, checked, error_part, per_replicate
from harness.analysis.moments import finite
from harness.analysis.precision import shortfall
from harness.analysis.records import (
    Agreement,
    Array,
    Comparison,
    Estimates,
    Fit,
    Measure,
    SlopeGap,
    Summary,
    Winner,
)
from harness.analysis.slopes import data_sets, explained, fit_claim, slope_gap
from harness.analysis.summary import agreements, summarize
from harness.errors import unknown
from harness.rows import Key, Rows

Method = TypeVar("Method", bound=Callable[..., Any])


def once(method: Method) -> Method:
    """Cache a method's results on its object; `functools.cache` would keep the object alive."""
    signature = inspect.signature(method)

    @wraps(method)
    def cached(self: object, *args: Any, **kwargs: Any) -> Any:
        known = vars(self).setdefault("_known", {})
        call = signature.bind(self, *args, **kwargs)
        call.apply_defaults()
        key = method.__name__, *call.args[1:]
        if key not in known:
            known[key] = method(self, *args, **kwargs)
        return known[key]

    return cast(Method, cached)


class Findings(Rows):
    """The analysis as records, keyed by a cell's position and a method."""

    @cached_property
    def estimands(self) -> list[str]:
        """Those with a truth. The one whose metrics have no prefix is called "estimate"."""
        return names.estimands(self._scalars, self.design.truth is not None)

    @cached_property
    def summarized(self) -> list[str]:
        """Scalar metrics, the parts of vectors, each estimand's MSE, and all that is claimed."""
        usual = [
            name
            for name, (owner, measure) in self._derived.items()
            if owner in self.vector_metrics or measure == "mse"
        ]
        named = [each.metric for each in self.design.claims]
        named += [each.metric for each in self.design.expectations]
        known = [name for name in named if name in self._available]
        return list(dict.fromkeys([*self._scalars, *usual, *known]))

    def has_replicates(self, metric: str) -> bool:
        """False for a variance and its like, whose `samples` are only pseudo-values."""
        return metric not in self._derived or self._derived[metric][1] not in names.NO_MEDIAN

    def samples(self, metric: str) -> dict[Key, Array]:
        """A stored or derived metric over the replicates; NaN where there is no finite value."""
        if metric not in self._available:
            raise unknown("metric", metric, self._available)
        if metric not in self._derived:
            return {key: finite(values) for key, values in self.values(metric).items()}
        owner, measure = self._derived[metric]
        if owner in self.vector_metrics:
            return {key: error_part(errors, measure) for key, errors in self.values(owner).items()}
        found = {key: per_replicate(said, measure) for key, said in self.estimates(owner).items()}
        return {key: finite(values) for key, values in found.items() if values is not None}

    def estimates(self, estimand: str) -> dict[Key, Estimates]:
        """Each method's estimates beside the truth, with standard errors and intervals."""
        if estimand not in self.estimands:
            raise unknown("estimand", estimand, self.estimands)
        parts = (names.part(estimand, name) for name in Estimates._fields)
        estimate, truth, *others = (self.values(p) if p in self._scalars else {} for p in parts)
        fixed = self.design.truth or [np.nan] * len(self.design.cells)
        return {
            key: checked(
                values,
                truth[key] if key in truth else np.broadcast_to(fixed[key[0]], len(values)),
                *(other.get(key) for other in others),
            )
            for key, values in estimate.items()
        }

    @once
    def summaries(self, metric: str) -> dict[Key, Summary]:
        """The mean, spread and median of anything that has `samples`."""
        found = summarize(self.samples(metric), self.attempted)
        if self.has_replicates(metric):
            return found
        # Only the mean of pseudo-values says anything. Two replicates give none, but did not fail.
        measure = self._derived[metric][1]
        sibling = metric.removesuffix(measure) + "mse"
        counted = found if measure == "model_se" else self.summaries(sibling)
        blank: dict[str, Any] = {"variance": np.nan, "median": np.nan, "dominated": False}
        return {
            key: each._replace(ok=counted[key].ok, failed=counted[key].failed, **blank)
            for key, each in found.items()
        }

    @cached_property
    def fits(self) -> list[Fit]:
        """Every slope that the study's rates ask for."""
        return [
            explained(self.design, fit, self.summaries(claim.metric))
            for claim in self.design.claims
            if claim.metric in self._available  # an unfinished run may not have seen it yet
            for fit in fit_claim(self.design, claim, self.samples(claim.metric))
        ]

    @once
    def slope_gaps(self, baseline: str | None = None) -> list[SlopeGap]:
        """Each other method's slopes minus the baseline's."""
        versus, data = self._baseline(baseline), data_sets(self.design)
        fits, gaps = [fit for fit in self.fits if fit.method != versus], []
        for metric in dict.fromkeys(fit.claim.metric for fit in fits):
            samples = self.samples(metric)
            gaps += [
                slope_gap(fit, versus, samples, data)
                for fit in fits
                if fit.claim.metric == metric and (0, versus) in samples
            ]
        return gaps

    @once
    def paired(self, metric: str, baseline: str | None = None) -> dict[Key, Comparison]:
        """Each other method against the baseline."""
        return compare(self.samples(metric), self._baseline(baseline))

    @cached_property
    def losses(self) -> list[str]:
        """The summarized metrics for which lower is known to be better."""
        falling = {
            fit.claim.metric
            for fit in self.fits
            if (fit.slope.high if fit.theory is None else fit.theory) < 0
        }
        falling |= {name for name, (_, measure) in self._derived.items() if measure == "variance"}
        return [m for m in self.summarized if is_loss(m, m in falling, self.summaries(m).values())]

    @once
    def best(self, metric: str) -> dict[int, Winner]:
        """For a loss, the lowest method in each cell that has at least two."""
        if metric not in (*self.losses, "seconds"):
            return {}
        return find_winners(self.samples(metric), self.summaries(metric))

    @once
    def performance(self, estimand: str) -> dict[Key, dict[str, Measure]]:
        """The standard measures; `precision_gain` is over the baseline."""
        said = self.estimates(estimand)
        return {key: assess(said[key], said.get((key[0], self.design.baseline))) for key in said}

    @cached_property
    def agreements(self) -> list[tuple[int, Agreement]]:
        """Each cell for which the study states a value, with how the run agrees."""
        return [
            row
            for stated in self.design.expectations
            if stated.metric in self._available
            for row in agreements(stated, self.summaries(stated.metric))
        ]

    @cached_property
    def imprecise(self) -> list[int]:
        """The cells that reached the cap without the precision that was asked for."""
        precision = self.design.precision
        if precision is None:
            return []
        squares = [names.part(estimand, "mse") for estimand in self.estimands]
        cells = {
            cell
            for samples in chain(map(self.values, self.metrics), map(self.samples, squares))
            for (cell, method), values in samples.items()
            if self.attempted[cell, method] >= precision.cap and shortfall([values], precision) > 1
        }
        return sorted(cells)

    def _baseline(self, chosen: str | None) -> str:
        if chosen is not None and chosen not in self.design.methods:
            raise unknown("method", chosen, self.design.methods)
        return self.design.baseline if chosen is None else chosen

    @cached_property
    def _scalars(self) -> list[str]:
        return [name for name in self.metrics if name not in self.vector_metrics]

    @cached_property
    def _derived(self) -> dict[str, tuple[str, str]]:
        return names.derived(self.metrics, self.vector_metrics, self.design.truth is not None)

    @cached_property
    def _available(self) -> list[str]:
        return names.metric_names(self.metrics, self.vector_metrics, self.design.truth is not None)
