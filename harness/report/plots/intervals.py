"""Values with their intervals, a line to each: dot plots, lollipop plots and zip plots."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.analysis.measures import interval
from harness.analysis.records import Estimates
from harness.report.plots.marks import (
    BARS,
    NOTHING,
    Estimate,
    Ladder,
    References,
    mean_estimate,
    paired_estimate,
    scale_for,
    strokes,
)
from harness.report.plots.sheet import Plot, Sheet, paged, share_range
from harness.report.plots.style import GREY, INK, THEORY, colour, key, look
from harness.report.view import MEASURES, View
from harness.rows import Key

LOLLIPOPS = ("bias", "empirical_se", "mse", "coverage")
ZIP_LINES, ZIP_PANELS, ZIP_RANKED = 200, 18, 200_000


def means(view: View, metric: str) -> Iterator[Plot]:
    ladder, references = Ladder(view, view.methods(metric)), References(view, metric)

    def draw(cells: Sequence[int]) -> Figure:
        sheet = ladder.sheet([""], cells)
        panel = sheet.panels[0]
        panel.set_xscale(scale_for(view.means(metric)))
        _dots(panel, ladder, cells, mean_estimate(view, metric))
        for method in ladder.methods:
            rungs = ladder.rungs(cells, method)
            references.draw(lambda y, x, **style: panel.plot(x, y, **style), method, cells, rungs)
        return sheet.finish(f"Mean {view.label(metric)}", "", ladder.keys() + references.keys())

    caption = f"Mean {view.label(metric)}. {BARS}"
    return paged(
        f"{metric} dots", caption, view.cells, draw, size=ladder.size, pages=3, noun="cells"
    )


def paired(view: View, metric: str) -> Iterator[Plot]:
    if not view.rivals(metric):
        return
    ladder, by_ratio = Ladder(view, view.rivals(metric)), view.compares_by_ratio(metric)

    def draw(cells: Sequence[int]) -> Figure:
        sheet = ladder.sheet([""], cells)
        panel = sheet.panels[0]
        panel.set_xscale("log" if by_ratio else "linear")
        _dots(panel, ladder, cells, paired_estimate(view, metric))
        panel.plot([int(by_ratio)] * 2, panel.get_ylim(), **THEORY)
        return sheet.finish(view.comparison(metric), "", ladder.keys())

    caption = f"{view.comparison(metric)} in mean {view.label(metric)}, on the same data. {BARS}"
    yield from paged(
        f"{metric} paired", caption, view.cells, draw, size=ladder.size, pages=2, noun="cells"
    )


def lollipops(view: View, estimand: str) -> Iterator[Plot]:
    performance = view.results.performance(estimand)
    measures = [name for name in view.measures(estimand) if name in LOLLIPOPS]
    if not measures:
        return
    ladder = Ladder(view, list(dict.fromkeys(method for _, method in performance)))

    def draw(cells: Sequence[int]) -> Figure:
        sheet = ladder.sheet([MEASURES[name] for name in measures], cells)
        for panel, name in zip(sheet.panels, measures, strict=True):

            def estimate(key: Key, name: str = name) -> Estimate:
                if name not in performance[key]:
                    return NOTHING
                value, error, _ = performance[key][name]
                return value, value - 1.96 * error, value + 1.96 * error

            target = view.target(estimand, name)
            _dots(panel, ladder, cells, estimate, stem=target)
            panel.plot([target] * 2, panel.get_ylim(), color=GREY, linewidth=0.6)
            ends = [x for key in performance for x in estimate(key)[1:]]  # one scale on all pages
            panel.update_datalim([(x, 0) for x in ends], updatey=False)
        return sheet.finish("", "", ladder.keys())

    nominal = f", or for coverage at {100 * view.target(estimand, 'coverage'):g}%"
    caption = (
        f"Lollipop plot of the estimates of {view.estimand(estimand)}. Stems start at zero"
        f"{nominal * ('coverage' in measures)}. {BARS}"
    )
    name = f"{estimand} lollipop"
    yield from paged(name, caption, view.cells, draw, size=ladder.size, pages=4, noun="cells")


def zips(view: View, estimand: str) -> Iterator[Plot]:
    estimates, performance = view.results.estimates(estimand), view.results.performance(estimand)
    nominal = 100 * view.target(estimand, "coverage")
    covering = {
        key
        for key, found in performance.items()
        if "coverage" in found and np.isfinite(found["coverage"].value)
    }
    methods = [m for m in view.design.methods if any(method == m for _, method in covering)]
    cells = [cell for cell in view.cells if any((cell, method) in covering for method in methods)]

    def draw(shown: Sequence[int]) -> Figure:
        keys = [(cell, method) for cell in shown for method in methods]
        titles = [view.name(cell) for cell, _ in keys]
        columns = min({1: 3, 2: 4}.get(len(methods), len(methods)), 4, len(keys))
        sheet = Sheet(titles, columns=columns, height=np.clip(350 * columns / len(keys), 55, 105))
        for panel, notes, each in zip(sheet.panels, sheet.notes, keys, strict=True):
            own = colour(view.design, each[1])
            notes.append((each[1], own))
            panel.set_ylim(0, 100)
            if each in covering:
                _zip(panel, estimates[each], own)
                panel.axhline(nominal, **THEORY)
                notes.append((f"{performance[each]['coverage'].value:.1%}", GREY))
        for first in range(0, len(keys), len(methods)):
            share_range(sheet.panels[first : first + len(methods)], "x")
        legend = [("misses the truth", key(color=INK)), (f"{nominal:g}%", key(**THEORY))]
        return sheet.finish("Interval minus truth", "Centile of |z|", legend, share="y")

    caption = (
        f"Zip plots of the intervals for {view.estimand(estimand)}, ranked by how far the "
        "truth lies from the estimate, relative to the interval. With nominal coverage the dark "
        "ones start at the dashed line. Each panel gives the coverage, and shows "
        f"at most {ZIP_LINES}, at evenly spaced ranks."
    )
    size = max(ZIP_PANELS // max(len(methods), 1), 1)
    return paged(f"{estimand} zip", caption, cells, draw, size=size, noun="cells")


def _dots(
    panel: Axes,
    ladder: Ladder,
    cells: Sequence[int],
    estimate: Callable[[Key], Estimate],
    stem: float | None = None,
) -> None:
    for method in ladder.methods:
        value, low, high = np.array([estimate((cell, method)) for cell in cells]).T
        rungs, style = ladder.rungs(cells, method), look(ladder.view.design, method)
        if stem is not None:
            panel.plot(*strokes(rungs, stem, value), color=style["color"], alpha=0.4, linewidth=0.6)
        panel.plot(*strokes(rungs, low, high), color=style["color"], solid_capstyle="butt")
        panel.plot(value, rungs, linestyle="none", markersize=3.8, **style)


def _zip(panel: Axes, found: Estimates, own_colour: str) -> None:
    # Replicates are exchangeable, and more would not change the picture.
    found = Estimates._make(None if each is None else each[:ZIP_RANKED] for each in found)
    error, low, high = (each - found.truth for each in (found.estimate, *(interval(found) or ())))
    usable = np.isfinite(error) & ~np.isnan(low) & ~np.isnan(high)
    error, low, high = error[usable], low[usable], high[usable]
    misses = (low > 0) | (high < 0)
    # The error over the interval's arm towards the truth: |z| / 1.96 for a normal interval.
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = np.abs(error / np.where(error > 0, error - low, high - error))
    edge = np.abs(np.nan_to_num([error, low, high], posinf=0, neginf=0)).max(initial=0)
    low, high = np.clip([low, high], -edge, edge)  # an unbounded end runs to the panel's edge
    lines = min(len(error), ZIP_LINES)
    centiles = 100 * (np.arange(lines) + 0.5) / lines
    shown = np.lexsort((reach, misses))[(centiles / 100 * len(error)).astype(int)]
    for missed, tone, alpha in ((False, own_colour, 0.55), (True, INK, 1)):
        part = misses[shown] == missed
        stroke = strokes(centiles[part], low[shown][part], high[shown][part])
        panel.plot(*stroke, color=tone, alpha=alpha, linewidth=0.5)
    panel.axvline(0, color=INK, linewidth=0.5)
