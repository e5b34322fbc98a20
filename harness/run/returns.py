"""Mistakes in a study that show only in what its methods return."""

from harness.analysis.names import estimands, metric_names, part
from harness.analysis.records import Estimates
from harness.design import COLUMNS
from harness.errors import StudyError
from harness.run.prepared import Prepared
from harness.store.part import BLANK, Shapes, widen
from harness.store.store import Store


class Returns:
    """The metrics seen so far, in the store and in new rows."""

    def __init__(self, prepared: Prepared, store: Store) -> None:
        self._design = prepared.design
        self._partial = len(self._design.methods) < len(prepared.request.study.methods)
        self._shapes: dict[str, Shapes] = {series.key: {} for series in prepared.series.values()}
        self._by_method: dict[str, Shapes] = {method: {} for method in self._design.methods}
        self._untried = set(self._shapes)
        for series in prepared.series.values():
            if series.key in store.series:
                self.add(series.key, series.method, store.shapes[series.key])

    def add(self, key: str, method: str, shapes: Shapes) -> None:
        """Note what one series returned. Once each has returned something, check the claims."""
        for name, length in shapes.items():
            if (before := self._shapes[key].get(name, BLANK)) == BLANK:
                self._check_new(name, length)
                self._shapes[key][name] = length
                widen(self._by_method[method], {name: length})
                self._check_estimands(self._shapes[key])
            elif length not in (before, BLANK):
                raise StudyError(
                    f"The metric {name!r} of {method!r} has {before or 1} entries in one replicate "
                    f"and {length or 1} in another; give it one shape throughout a cell."
                )
        if key in self._untried and shapes:
            self._untried.remove(key)
            if not self._untried:
                self.check_claims()

    def check_claims(self) -> None:
        design = self._design
        claims = [("rate", c.metric, c.method, c.statistic) for c in design.claims]
        claims += [("reference", each.metric, None, "mean") for each in design.expectations]
        for kind, metric, method, statistic in claims:
            returned = [self._by_method[name] for name in ([method] if method else design.methods)]
            if not all(returned) or (self._partial and not method):
                continue  # it may belong to a method that has only failed, or was left out
            shapes: Shapes = {}
            for each in returned:
                widen(shapes, each)
            if shapes.get(metric.rpartition(".")[0]) == BLANK:
                continue  # it may yet turn out to be a vector
            vectors = [name for name in shapes if shapes[name] > 0]
            known = metric_names(list(shapes), vectors, design.truth is not None, statistic)
            if metric not in known:
                who = f"the method {method!r} does not return" if method else "no method returns"
                raise StudyError(
                    f"There is a {kind} for {metric!r}, which {who}; choose from "
                    f"{', '.join(known)}."
                )

    @property
    def truth_is_idle(self) -> bool:
        """Whether the study has a truth, and metrics of which none estimates it."""
        names = {name for shapes in self._by_method.values() for name in shapes}
        return bool(self._design.truth and names and not estimands(names, True))

    def _check_estimands(self, shapes: Shapes) -> None:
        for estimand in estimands(shapes, self._design.truth is not None):
            for name in (part(estimand, field) for field in Estimates._fields):
                if shapes.get(name, 0) > 0:
                    raise StudyError(
                        f"The metric {name!r} is a vector, but a truth is compared with one "
                        "number; return a number, or name several estimands as in 'slope.estimate'."
                    )

    def _check_new(self, name: str, length: int) -> None:
        if name in (*COLUMNS, *self._design.factors):
            what = "a column of the results" if name in COLUMNS else "a factor"
            raise StudyError(f"The metric {name!r} has the name of {what}; rename it.")
        lengths = {length, *(shapes.get(name, BLANK) for shapes in self._by_method.values())}
        if 0 in lengths and max(lengths) > 0:
            raise StudyError(
                f"The metric {name!r} is sometimes a number and sometimes a vector; make it one or "
                "the other."
            )
