"""Nested-loop plots: a whole grid in one picture."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from harness.report.layout import text
from harness.report.plots.marks import Scale, scale_for, set_scales
from harness.report.plots.sheet import MOST_PAGES, Plot, Sheet, paged, tall, wrap
from harness.report.plots.style import GREY, THEORY, colour, method_keys
from harness.report.view import MEASURES, View
from harness.rows import Key

STEP_HEIGHT = 9
MOST_STEPS = 100


def nested_means(view: View, metric: str) -> Iterator[Plot]:
    values = {key: summary.mean for key, summary in view.results.summaries(metric).items()}
    label, scale = view.label(metric), scale_for(view.means(metric))
    draw = partial(_nested, view, values, f"Mean {label}", scale, None)
    return _loops(view, metric, f"mean {label}", draw)


def nested_measures(view: View, estimand: str) -> Iterator[Plot]:
    performance = view.results.performance(estimand)
    for name in ("bias", "coverage"):
        if name in view.measures(estimand) and len(view.cells) > 1:
            values = {key: found[name].value for key, found in performance.items() if name in found}
            target = view.target(estimand, name)
            draw = partial(_nested, view, values, MEASURES[name], "linear", target)
            subject = f"the {name} in estimating {view.estimand(estimand)}"
            yield from _loops(view, f"{estimand} {name}", subject, draw)


def _loops(
    view: View, name: str, subject: str, draw: Callable[[Sequence[int]], Figure]
) -> Iterator[Plot]:
    caption = (
        f"Nested-loop plot of {subject}. The cells run from left to right, and the steps below "
        "rise through each factor's levels."
    )
    size = math.ceil(len(view.cells) / math.ceil(len(view.cells) / MOST_STEPS))
    name = f"{name} nested loop"
    return paged(name, caption, view.cells, draw, size=size, pages=MOST_PAGES, noun="cells")


def _nested(
    view: View,
    values: dict[Key, float],
    label: str,
    scale: Scale,
    target: float | None,
    cells: Sequence[int],
) -> Figure:
    sheet = Sheet([""], height=150)
    panel = sheet.panels[0]
    set_scales(panel, "linear", scale)
    methods = list(dict.fromkeys(method for _, method in values))
    thinnest = 1.0 if len(cells) < 50 else 0.6
    # Earlier lines are wider, so that one method cannot hide another that equals it.
    for method, width in zip(methods, np.linspace(2, 1, len(methods)) * thinnest, strict=True):
        steps = [values.get((cell, method), np.nan) for cell in cells]
        _steps(panel, steps, color=colour(view.design, method), linewidth=width)
    if target is not None:
        panel.plot([0, len(cells)], [target] * 2, **THEORY)
    panel.set_xlim(0, len(cells))
    panel.xaxis.set_major_locator(NullLocator())

    # Under the panel, heights are in units of the panel's own.
    below: dict[str, Any] = {"transform": panel.get_xaxis_transform(), "clip_on": False}
    depth = 6.0
    for factor in (*view.outer, *view.inner):
        groups = view.grouped([factor], cells)
        names = [text(view.design.cells[group[0]][factor]) for group in groups]
        names = names if len(names) <= 12 else [*names[:2], "…", names[-1]]
        title = wrap(f"{view.label(factor)}: {', '.join(names)}", 380)
        panel.text(0, -depth / sheet.height, title, va="top", **below)
        depth += tall(title) + STEP_HEIGHT + 1
        rise = {cell: i / max(len(groups) - 1, 1) for i, each in enumerate(groups) for cell in each}
        steps = [(STEP_HEIGHT * rise[cell] - depth) / sheet.height for cell in cells]
        _steps(panel, steps, color=GREY, linewidth=0.6, **below)
        depth += 5
    sheet.footer = depth - 18
    return sheet.finish("", label, method_keys(view.design, methods, marker=""))


def _steps(panel: Axes, heights: list[float], **style: Any) -> None:
    panel.plot([*heights, heights[-1]], drawstyle="steps-post", **style)
