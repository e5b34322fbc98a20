"""The marks that several kinds of figure share."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from harness.analysis.records import Array
from harness.report.plots.sheet import LEADING, Sheet, tall, wrap
from harness.report.plots.style import (
    FAINT,
    INK,
    REFERENCE,
    LegendKey,
    colour,
    key,
    look,
    method_keys,
)
from harness.report.view import View
from harness.rows import Key

Estimate = tuple[float, float, float]  # a value, and the ends of its interval
Scale = Literal["linear", "log"]
NOTHING: Estimate = (np.nan, np.nan, np.nan)
BANDS = "Bands are 95% Monte Carlo intervals."
BARS = "Bars are 95% Monte Carlo intervals."
MOST_MARKERS = 25
NAME_WIDTH = 125
REFERENCE_MARKERS = "osD^"


def band(
    panel: Axes, view: View, method: str, x: ArrayLike, estimates: Sequence[Estimate], **style: Any
) -> None:
    """A method's values along an axis, over a band of their intervals."""
    value, low, high = np.array(estimates, float).reshape(-1, 3).T
    if not np.isfinite(value).any():
        return
    x, tone = np.asarray(x), colour(view.design, method)
    marker_size = 3.2 if len(value) <= MOST_MARKERS else 1.5
    panel.plot(x, value, markersize=marker_size, **look(view.design, method) | style)
    stretches = np.ma.clump_unmasked(np.ma.masked_invalid(low + high))
    outlines = [np.r_[np.c_[x, low][each], np.c_[x, high][each][::-1]] for each in stretches]
    panel.add_collection(
        PolyCollection(outlines, color=tone, alpha=0.18, linewidth=0), autolim=False
    )
    if panel.get_yscale() == "log":  # a band that nears zero runs off the panel, not sets its range
        low, high = np.maximum(low, value / 3), np.minimum(high, value * 3)
    panel.update_datalim(np.c_[np.r_[x, x], np.r_[low, high]])


def strokes(level: ArrayLike, start: ArrayLike, end: ArrayLike) -> tuple[Array, Array]:
    """Horizontal strokes as the x and y of one broken line, which is quicker to draw than many."""
    level, start, end = np.broadcast_arrays(level, start, end)
    gaps = np.full(level.shape, np.nan)
    return np.stack([start, end, gaps], -1).ravel(), np.stack([level, level, gaps], -1).ravel()


def scenario_sheet(view: View, scenarios: Sequence[list[int]], **options: Any) -> Sheet:
    return Sheet([view.name(cells[0], view.outer) for cells in scenarios], **options)


def set_scales(panel: Axes, x: Scale, y: Scale) -> None:
    """Set the scales before anything is drawn, and rule the panel across."""
    if x == "log":
        panel.set_xscale(x)
    if y == "log":
        panel.set_yscale(y)
    panel.grid(axis="y")


def scale_for(values: Sequence[float]) -> Scale:
    """Logarithmic for positive values that range widely and crowd at the low end."""
    if not values or min(values) <= 0 or max(values) < 10 * min(values):
        return "linear"
    return "log" if np.median(values) < 0.4 * max(values) else "linear"


class References:
    """A metric's reference values, drawn as open markers in each method's colour."""

    def __init__(self, view: View, metric: str) -> None:
        self.design = view.design
        self.values: dict[str, dict[Key, float]] = {}
        for cell, each in view.agreements(metric):
            self.values.setdefault(each.reference_label, {})[cell, each.method] = (
                each.reference_value
            )

    def draw(
        self, plot: Callable[..., object], method: str, cells: Sequence[int], places: ArrayLike
    ) -> None:
        for i, values in enumerate(self.values.values()):
            stated = [values.get((cell, method), np.nan) for cell in cells]
            if np.isfinite(stated).any():
                plot(places, stated, color=colour(self.design, method), **self._style(i))

    def keys(self) -> list[LegendKey]:
        return [(label, key(color=INK, **self._style(i))) for i, label in enumerate(self.values)]

    def _style(self, number: int) -> dict[str, Any]:
        return REFERENCE | {"marker": REFERENCE_MARKERS[number % len(REFERENCE_MARKERS)]}


class Ladder:
    """Cells down the side of a figure, each with a rung for every method."""

    def __init__(self, view: View, methods: list[str]) -> None:
        self.view, self.methods = view, methods
        self.lone = len(view.cells) == 1  # then the methods are named at the side instead
        names = methods if self.lone else [view.name(cell) for cell in view.cells]
        self._name_height = max(tall(wrap(name, NAME_WIDTH)) for name in names) + 4
        rung = max(self._name_height, 1.3 * LEADING) if self.lone else 7
        self._cell_height = max(rung * len(methods) + 6, self._name_height)
        self.size = max(int(520 // self._cell_height), 1)  # the cells that fit a page

    def sheet(self, titles: list[str], cells: Sequence[int]) -> Sheet:
        sheet = Sheet(titles, columns=len(titles), height=self._cell_height * len(cells))
        names = self.methods if self.lone else [self.view.name(cell) for cell in cells]
        places = [self.rungs(cells, m)[0] for m in names] if self.lone else range(len(cells))
        for panel in sheet.panels:
            labelled = panel is sheet.panels[0]
            panel.set_yticks(
                list(places) * labelled, [wrap(name, NAME_WIDTH) for name in names] * labelled
            )
            panel.tick_params(axis="y", length=0, pad=4)
            panel.set_ylim((0.42, -0.42) if self.lone else (len(cells) - 0.5, -0.5))
            panel.spines.left.set_visible(False)
            panel.grid(axis="x")
            rules = np.arange(len(cells) - 1) + 0.5
            panel.hlines(rules, 0, 1, FAINT, linewidth=0.6, transform=panel.get_yaxis_transform())
        return sheet

    def rungs(self, cells: Sequence[int], method: str) -> Array:
        return np.arange(len(cells), dtype=float) + dodge(self.methods, method)

    def keys(self) -> list[LegendKey]:
        return [] if self.lone else method_keys(self.view.design, self.methods, linestyle="none")


def dodge(methods: list[str], method: str) -> float:
    """A method's offset from the middle of a slot of width 1 that all the methods share."""
    return 0.8 * ((methods.index(method) + 0.5) / len(methods) - 0.5)


def mean_estimate(view: View, metric: str) -> Callable[[Key], Estimate]:
    summaries = view.results.summaries(metric)
    return lambda key: (summaries[key].mean, summaries[key].low, summaries[key].high)


def paired_estimate(view: View, metric: str) -> Callable[[Key], Estimate]:
    paired = view.results.paired(metric)
    if view.compares_by_ratio(metric):
        return lambda key: (paired[key].mean_ratio, paired[key].ratio_low, paired[key].ratio_high)
    return lambda key: (
        paired[key].mean_difference,
        paired[key].difference_low,
        paired[key].difference_high,
    )
