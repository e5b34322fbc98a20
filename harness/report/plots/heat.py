"""Heat maps of a risk over two tuning factors."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axis import Axis, YAxis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from harness.analysis.records import Array
from harness.report.plots.sheet import ColourBar, Plot, Sheet, paged, wide
from harness.report.plots.style import GREY, INK, key
from harness.report.view import View

EXCESS = (1, 1.01, 1.02, 1.05, 1.1, 1.2, 1.5, 2, 5)  # where the colour changes
LOWEST: dict[str, Any] = {
    "marker": "*",
    "markersize": 8,
    "color": "white",
    "markeredgecolor": INK,
    "markeredgewidth": 0.6,
    "linestyle": "none",
}


class Surface(NamedTuple):
    title: str
    cells: list[int]
    means: Array  # in those cells


def heat_maps(view: View, metric: str) -> Iterator[Plot]:
    """The mean over the two tuning factors, for each scenario and then averaged over them."""
    methods, summaries = view.methods(metric), view.results.summaries(metric)
    alike = len({tuple(view.name(c, view.inner) for c in cells) for cells in view.scenarios}) == 1
    surfaces, pooled = [], []
    for method in methods:
        owner = method * (len(methods) > 1)
        own = [
            Surface(
                ", ".join(filter(None, [owner, view.name(cells[0], view.outer)])),
                cells,
                np.array([summaries[cell, method].mean for cell in cells]),
            )
            for cells in view.scenarios
        ]
        surfaces += own
        if alike and len(own) > 1:
            pooled.append(Surface(owner, own[0].cells, np.mean([s.means for s in own], axis=0)))
    subject = f"Mean {view.label(metric)} over {' and '.join(map(view.label, view.inner))}"
    draw = partial(_heat_maps, view, metric)
    caption = f"{subject}. All the cells of a panel share their data."
    yield from paged(f"{metric} heat map", caption, surfaces, draw, size=6, pages=4)
    caption = f"{subject}, averaged over {' and '.join(map(view.label, view.outer))}."
    yield from paged(f"{metric} heat map pooled", caption, pooled, draw, size=6)


def _heat_maps(view: View, metric: str, surfaces: Sequence[Surface]) -> Figure:
    """An error is shown relative to its least value, and anything else as it is."""
    relative = view.compares_by_ratio(metric)
    if relative:
        norm: Normalize = BoundaryNorm(EXCESS, 256, extend="max")
        bar = ColourBar(ScalarMappable(norm, "viridis_r"), "Multiple of the lowest mean", EXCESS)
    else:
        norm = Normalize(min(view.means(metric)), max(view.means(metric)))
        bar = ColourBar(ScalarMappable(norm), f"Mean {view.label(metric)}")
    across, up = view.inner
    sheet = Sheet([surface.title for surface in surfaces], columns=min(len(surfaces), 2))
    sheet.colour_bars = [bar] * sheet.rows
    for panel, notes, (_, cells, means) in zip(sheet.panels, sheet.notes, surfaces, strict=True):
        x = _ranks(panel.xaxis, view.along(across, cells))
        y = _ranks(panel.yaxis, view.along(up, cells))
        values = np.full((y.max() + 1, x.max() + 1), np.nan)
        if not np.isnan(means).all():
            best = int(np.nanargmin(means))
            values[y, x] = means / means[best] if relative else means
            panel.plot(x[best], y[best], clip_on=False, **LOWEST)
            notes.append((f"lowest at {view.name(cells[best], view.inner)}", GREY))
        edges = [np.arange(size + 1) - 0.5 for size in values.shape[::-1]]
        panel.pcolormesh(*edges, values, norm=norm, cmap=bar.colours.cmap, rasterized=True)
    return sheet.finish(view.label(across), view.label(up), [("lowest mean", key(**LOWEST))])


def _ranks(axis: Axis, along: list[float]) -> NDArray[np.intp]:
    """Each value's rank among the levels, which become the ticks of this axis."""
    levels, ranks = np.unique(along, return_inverse=True)
    labels = [f"{level:.4g}" for level in levels]
    most = 10 if isinstance(axis, YAxis) else max(int(150 / (max(map(wide, labels)) + 5)), 2)
    stride = math.ceil(len(levels) / most)
    ticks = range((len(levels) - 1) % stride, len(levels), stride)
    axis.set_ticks(ticks, [labels[i] for i in ticks])
    return ranks
