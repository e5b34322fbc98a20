"""Box plots of a metric's replicates."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from harness.analysis.records import Array
from harness.report.layout import spread, text
from harness.report.plots.marks import Ladder, Scale, dodge, scenario_sheet, set_scales, strokes
from harness.report.plots.sheet import Plot, paged, wide
from harness.report.plots.style import FONT_SIZE, LegendKey, colour
from harness.report.view import View
from harness.rows import Key

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
TICK_SIZE = 6.5
ROOM = 370  # the points that a row of panels has for boxes
MOST_DOTS = 8  # on either side of a box


class Box(NamedTuple):
    quantiles: Array
    below: Array
    above: Array


Boxes = dict[Key, Box]


def of_metric(view: View, metric: str) -> Iterator[Plot]:
    return _box_plots(view, metric, view.label(metric), view.results.samples(metric))


def of_errors(view: View, estimand: str) -> Iterator[Plot]:
    estimates = view.results.estimates(estimand)
    errors = {key: each.estimate - each.truth for key, each in estimates.items()}
    return _box_plots(view, f"{estimand} error", f"{view.label(estimand)} minus truth", errors)


def _box_plots(view: View, name: str, label: str, samples: dict[Key, Array]) -> Iterator[Plot]:
    """Upright along the study's axis if it has one; otherwise lying, with the cells at the side."""
    methods = list(dict.fromkeys(method for _, method in samples))
    if all(map(_binary, samples.values())):
        return
    caption = (
        f"Box plots of {label}. Boxes hold the quartiles and the median, and whiskers "
        "reach the 5th and 95th centiles. Dots sample the values beyond (on a logarithmic axis, "
        "the large ones), and a cross stands for any that are off the scale."
    )

    def boxes_of(cells: Sequence[int]) -> tuple[Boxes, Scale]:
        found = {(c, m): _box(samples[c, m]) for c in cells for m in methods}
        boxes = {key: box for key, box in found.items() if box}
        low, high = ([box.quantiles[end] for box in boxes.values()] or [0] for end in (0, -1))
        return boxes, "log" if 0 < 30 * min(low) < max(high) else "linear"

    def upright(scenarios: Sequence[list[int]]) -> Figure:
        sheet = scenario_sheet(view, scenarios, columns=min(columns, len(scenarios)), height=125)
        shown = [_representative(view, cells, most) for cells in scenarios]
        boxes, scale = boxes_of([cell for cells in shown for cell in cells])
        for panel, cells in zip(sheet.panels, shown, strict=True):
            set_scales(panel, "linear", scale)
            _draw(panel, view, methods, cells, boxes, scale, upright=True)
            panel.set_xticks(
                range(len(cells)), [text(level) for level in view.along(view.inner[0], cells)]
            )
            panel.tick_params(axis="x", labelsize=TICK_SIZE)
            panel.set_xlim(-0.55, len(cells) - 0.45)
        return sheet.finish(view.label(view.inner[0]), label, _keys(view, methods), share="y")

    def lying(cells: Sequence[int]) -> Figure:
        sheet = ladder.sheet([""], cells)
        boxes, scale = boxes_of(cells)
        sheet.panels[0].set_xscale(scale)
        _draw(sheet.panels[0], view, methods, cells, boxes, scale, upright=False)
        return sheet.finish(label, "", [] if ladder.lone else _keys(view, methods))

    name = f"{name} boxes"
    if axis := view.axis:
        # As many columns of panels as leave room for a handful of levels in each.
        widest = max(wide(text(level)) for level in view.levels[axis]) * TICK_SIZE / FONT_SIZE
        slot, levels = max(widest + 3, 5 * len(methods)), max(map(len, view.scenarios))
        roomy = [c for c in (1, 2, 3) if c == 1 or ROOM / c >= slot * min(levels, 6)]
        columns = min(roomy[-1], 2 if len(view.scenarios) == 4 else len(view.scenarios))
        most = max(min(int(ROOM / columns / slot), 12 if levels <= 12 else 8), 2)
        caption += f" Only some values of {view.label(axis)} are shown." * (levels > most)
        yield from paged(name, caption, view.scenarios, upright, size=4 * columns)
    else:
        ladder = Ladder(view, methods)
        yield from paged(name, caption, view.cells, lying, size=ladder.size, pages=2, noun="cells")


def _binary(sample: Array) -> bool:
    return bool(np.all((sample == 0) | (sample == 1) | np.isnan(sample)))


def _representative(view: View, cells: list[int], most: int) -> list[int]:
    """At most this many cells; a long run of sizes is sampled evenly in its logarithm."""
    x = np.array(view.along(view.inner[0], cells))
    if len(cells) <= 2 * most or x[0] <= 0:
        return spread(cells, most)
    nearest = np.abs(np.log(x / np.geomspace(x[0], x[-1], most)[:, None])).argmin(axis=1)
    return [cells[i] for i in np.unique(nearest)]


def _box(sample: Array) -> Box | None:
    values = sample[np.isfinite(sample)]
    if not len(values):
        return None
    quantiles = np.quantile(values, QUANTILES, overwrite_input=True)
    tails = np.sort(values[values < quantiles[0]]), np.sort(values[values > quantiles[-1]])
    return Box(quantiles, *(tail[spread(range(len(tail)), MOST_DOTS)] for tail in tails))


def _draw(
    panel: Axes,
    view: View,
    methods: list[str],
    cells: Sequence[int],
    boxes: Boxes,
    scale: Scale,
    *,
    upright: bool,
) -> None:
    """Every shape is worked out lying, as (values, places), and turned if it is to stand."""
    turn = slice(None, None, -1 if upright else 1)
    # Far values would flatten the boxes on a linear axis, so it stops two whiskers' spans out.
    ends = [end for box in boxes.values() for end in box.quantiles[[0, -1]]] or [0]
    reach = 2 * np.ptp(ends) if scale == "linear" and np.ptp(ends) else np.inf
    half = min(0.32 / len(methods), 0.22)
    for method in methods:
        own = {i + dodge(methods, method): boxes.get((c, method)) for i, c in enumerate(cells)}
        if not (found := {place: box for place, box in own.items() if box}):
            continue
        places, tone = np.array(list(found)), colour(view.design, method)
        low, q1, median, q3, high = np.array([box.quantiles for box in found.values()]).T
        corners = [q1, q1, q3, q3], [places - half, places + half, places + half, places - half]
        shapes = np.array(corners[turn]).T  # box, corner, coordinate
        panel.add_collection(PolyCollection(list(shapes), **_filled(tone)))
        whiskers = strokes([places, places], [low, q3], [q1, high])
        panel.plot(*whiskers[turn], color=tone, linewidth=0.6)
        medians = strokes(median, places - half, places + half)[::-1]
        panel.plot(*medians[turn], color=tone, linewidth=1.2, solid_capstyle="butt")
        tails = [b.above if scale == "log" else np.append(b.below, b.above) for b in found.values()]
        values = np.concatenate(tails)
        shown = values.clip(min(ends) - reach, max(ends) + reach)
        dots = np.array([shown, np.repeat(places, [len(tail) for tail in tails])])[turn]
        panel.plot(*dots[:, shown == values], "o", color=tone, markersize=1.3, alpha=0.7)
        if (shown != values).any():
            panel.plot(*dots[:, shown != values], "x", color=tone, markeredgewidth=0.6)


def _filled(tone: str) -> dict:
    return {"facecolor": to_rgba(tone, 0.25), "edgecolor": tone, "linewidth": 0.6}


def _keys(view: View, methods: list[str]) -> list[LegendKey]:
    return [(method, Patch(**_filled(colour(view.design, method)))) for method in methods]
