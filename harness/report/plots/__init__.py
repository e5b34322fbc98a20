"""Which figures a study gets, chosen from its design."""

from collections.abc import Iterator

from harness.analysis.names import part
from harness.report.plots import boxes, curves, heat, intervals, loops, rates
from harness.report.plots.drawings import exhibits
from harness.report.plots.sheet import MOST_PANELS, Plot
from harness.report.view import View

__all__ = ["exhibits", "of_estimand", "of_metric"]


def of_metric(view: View, metric: str) -> Iterator[Plot]:
    """The means first, then the spread behind them, then the methods against each other."""
    if not view.means(metric):
        return
    log_log = list(rates.log_log(view, metric))
    yield from log_log
    if view.tuning:
        yield from heat.heat_maps(view, metric)
        return
    if view.axis:
        yield from curves.means(view, metric, beside_log_log=bool(log_log))
    else:
        yield from intervals.means(view, metric)
        if len(view.cells) > 2 * MOST_PANELS:
            yield from loops.nested_means(view, metric)
    yield from rates.local_slopes(view, metric)
    # An estimand's errors have box plots of their own, which those of its squares would repeat.
    squares = {part(estimand, "mse") for estimand in view.results.estimands}
    if view.results.has_replicates(metric) and metric not in squares:
        yield from boxes.of_metric(view, metric)
    yield from (curves if view.axis else intervals).paired(view, metric)
    if metric in view.results.losses and view.results.has_replicates(metric):
        yield from curves.against_time(view, metric)


def of_estimand(view: View, estimand: str) -> Iterator[Plot]:
    yield from intervals.lollipops(view, estimand)
    yield from loops.nested_measures(view, estimand)
    yield from boxes.of_errors(view, estimand)
    yield from intervals.zips(view, estimand)
