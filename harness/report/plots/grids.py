"""A whole grid in one picture: heat maps over two tuning factors, and nested-loop plots."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from harness.analysis.records import Array
from harness.design import identity
from harness.report.layout import spread, text
from harness.report.plots.intervals import TARGETS
from harness.report.plots.marks import Scale, scale_for, set_scales
from harness.report.plots.sheet import Plot, Sheet, paged, tall, wide, wrap
from harness.report.plots.style import GREY, INK, THEORY, colour, key, method_keys
from harness.report.rounding import bare
from harness.report.view import MEASURES, View
from harness.rows import Key

EXCESS = (
    1,
    1.01,
    1.02,
    1.05,
    1.1,
    1.2,
    1.5,
    2,
    5,
)  # the steps of colour, as multiples of the least
LOWEST = {"marker": "*", "markersize": 8, "color": "white", "markeredgecolor": INK}
LOWEST |= {"markeredgewidth": 0.6, "linestyle": "none"}
STEP_HEIGHT = 9


def heat_maps(view: View, metric: str) -> Iterator[Plot]:
    """The mean over the two tuning factors: an error relative to its least, all else as it is."""
    across, up = view.inner
    methods, summaries = view.methods(metric), view.results.summaries(metric)
    relative = view.compares_by_ratio(metric)
    if relative:
        colours = ScalarMappable(BoundaryNorm(EXCESS, 256, extend="max"), colormaps["viridis_r"])
    else:
        colours = ScalarMappable(Normalize(min(view.means(metric)), max(view.means(metric))))

    def draw(panels: Sequence[tuple[list[int], str]]) -> Figure:
        titles = [
            ", ".join(filter(None, [method * (len(methods) > 1), view.name(cells[0], view.outer)]))
            for cells, method in panels
        ]
        sheet = Sheet(titles, columns=min(len(panels), 2))
        for panel, notes, (cells, method) in zip(sheet.panels, sheet.notes, panels, strict=True):
            x, y = (_positions(panel, view, cells, *each) for each in ((across, "x"), (up, "y")))
            if (best := view.minimum(metric, method, cells)) is None:
                continue
            least = summaries[best, method]
            values = np.full((y.max() + 1, x.max() + 1), np.nan)
            values[y, x] = [summaries[cell, method].mean for cell in cells]
            edges = [np.arange(size + 1) - 0.5 for size in values.shape[::-1]]
            shown = values / least.mean if relative else values
            panel.pcolormesh(*edges, shown, norm=colours.norm, cmap=colours.cmap, rasterized=True)
            panel.plot(x[cells.index(best)], y[cells.index(best)], clip_on=False, **LOWEST)
            notes.append((f"{bare(*least[:2])} at {view.name(best, view.inner)}", GREY))
        label = "Multiple of the lowest mean" if relative else f"Mean {view.label(metric)}"
        sheet.colour_bars = [(colours, label)] * sheet.rows
        return sheet.finish(view.label(across), view.label(up), [("lowest mean", key(**LOWEST))])

    caption = f"Mean {view.label(metric)} over {view.label(across)} and {view.label(up)}."
    caption += " All the cells of a panel share their data."
    panels = [(cells, method) for cells in view.scenarios for method in methods]
    return paged(f"{metric} heat map", caption, panels, draw, size=6, pages=4)


def nested_means(view: View, metric: str) -> Iterator[Plot]:
    values = {key: summary.mean for key, summary in view.results.summaries(metric).items()}
    label = f"Mean {view.label(metric)}"
    figure = _nested(view, values, label, scale_for(view.means(metric)), None)
    yield Plot(f"{metric} nested loop", _caption(f"mean {view.label(metric)}"), figure)


def nested_measures(view: View, estimand: str) -> Iterator[Plot]:
    performance = view.results.performance(estimand)
    for name in view.measures(estimand) if len(view.cells) > 1 else []:
        if name in ("bias", "coverage"):
            values = {key: found[name].value for key, found in performance.items() if name in found}
            figure = _nested(view, values, MEASURES[name], "linear", TARGETS[name])
            caption = _caption(f"the {name} for {view.estimand(estimand)}")
            yield Plot(f"{estimand} {name} nested loop", caption, figure)


def _positions(panel: Axes, view: View, cells: list[int], factor: str, name: str) -> Array:
    """Each cell's rank on a factor, whose levels label one of the panel's axes."""
    levels, ranks = np.unique(view.along(factor, cells), return_inverse=True)
    labels = [f"{level:.4g}" for level in levels]
    most = 10 if name == "y" else max(int(130 / (max(map(wide, labels)) + 6)), 2)
    ticks = range(0, len(levels), -(-len(levels) // most))
    getattr(panel, f"{name}axis").set_ticks(ticks, [labels[i] for i in ticks])
    return ranks


def _caption(subject: str) -> str:
    return (
        f"Nested-loop plot of {subject}. The cells run from left to right, and the steps below "
        "rise through each factor's levels."
    )


def _nested(
    view: View, values: dict[Key, float], label: str, scale: Scale, target: float | None
) -> Figure:
    sheet = Sheet([""], height=150)
    panel, edges = sheet.panels[0], np.arange(len(view.cells) + 1)
    set_scales(panel, "linear", scale)
    methods = list(dict.fromkeys(method for _, method in values))
    line = {"drawstyle": "steps-post", "linewidth": 1.1 if len(edges) < 100 else 0.6}
    for method in methods:
        steps = [values.get((cell, method), np.nan) for cell in view.cells]
        panel.plot(edges, [*steps, steps[-1]], color=colour(view.design, method), **line)
    if target is not None:
        panel.plot(edges[[0, -1]], [target] * 2, **THEORY)
    panel.set_xlim(0, edges[-1])
    panel.xaxis.set_major_locator(NullLocator())

    below, depth = panel.get_xaxis_transform(), 6.0  # heights are in units of the panel's
    for factor in (*view.outer, *view.inner):
        levels = list(
            {identity(v): v for v in (view.design.cells[c][factor] for c in view.cells)}.values()
        )
        rank = {identity(level): i / (len(levels) - 1) for i, level in enumerate(levels)}
        names = [text(level) for level in spread(levels, 12)]
        names = names if len(levels) <= 12 else [*names[:1], "…", *names[-1:]]
        title = wrap(f"{view.label(factor)}: {', '.join(names)}", 380)
        panel.text(0, -depth / sheet.height, title, va="top", transform=below)
        depth += tall(title) + STEP_HEIGHT + 1
        rises = [rank[identity(view.design.cells[cell][factor])] for cell in view.cells]
        steps_below = (STEP_HEIGHT * np.array([*rises, rises[-1]]) - depth) / sheet.height
        style = line | {"color": GREY, "linewidth": 0.6, "transform": below, "clip_on": False}
        panel.plot(edges, steps_below, **style)
        depth += 5
    sheet.footer = depth - 18
    return sheet.finish("", label, method_keys(view.design, methods, marker=""))
