"""A metric along the study's axis: its means, its paired comparisons and its cost."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from matplotlib.figure import Figure

from harness.report.plots.marks import (
    BANDS,
    Estimate,
    References,
    Scale,
    band,
    mean_estimate,
    paired_estimate,
    scale_for,
    scenario_sheet,
    set_scales,
)
from harness.report.plots.sheet import MOST_PAGES, Plot, Sheet, paged
from harness.report.plots.style import THEORY, look, method_keys
from harness.report.view import View
from harness.rows import Key


def means(view: View, metric: str, *, beside_log_log: bool) -> Iterator[Plot]:
    """On linear axes; but an axis of crowded levels is stretched unless another figure does so."""
    axis, methods, references = view.inner[0], view.methods(metric), References(view, metric)
    x_scale = "linear" if beside_log_log else scale_for(view.along(axis, view.cells))

    def draw(scenarios: Sequence[list[int]]) -> Figure:
        sheet = _bands(view, scenarios, methods, mean_estimate(view, metric), x_scale, "linear")
        for panel, cells in zip(sheet.panels, scenarios, strict=True):
            for method in methods:
                references.draw(panel.plot, method, cells, view.along(axis, cells))
            if beside_log_log and view.positive(metric):
                panel.set_ylim(0, 1.05 * panel.dataLim.y1 if panel.lines else 1)
        keys = method_keys(view.design, methods) + references.keys()
        share = "" if beside_log_log else "y"
        return sheet.finish(view.label(axis), f"Mean {view.label(metric)}", keys, share=share)

    caption = f"Mean {view.label(metric)} against {view.label(axis)}. {BANDS}"
    pages = 1 if beside_log_log else MOST_PAGES
    return paged(f"{metric} linear", caption, view.scenarios, draw, pages=pages)


def paired(view: View, metric: str) -> Iterator[Plot]:
    axis, methods = view.inner[0], view.rivals(metric)
    by_ratio = view.compares_by_ratio(metric)
    x_scale = scale_for(view.along(axis, view.cells))
    scales: tuple[Scale, Scale] = x_scale, "log" if by_ratio else "linear"

    def draw(scenarios: Sequence[list[int]]) -> Figure:
        sheet = _bands(view, scenarios, methods, paired_estimate(view, metric), *scales)
        for panel, cells in zip(sheet.panels, scenarios, strict=True):
            panel.plot(view.along(axis, [cells[0], cells[-1]]), [int(by_ratio)] * 2, **THEORY)
        keys = method_keys(view.design, methods)
        return sheet.finish(view.label(axis), view.comparison(metric), keys, share="y")

    caption = f"{view.comparison(metric)} in mean {view.label(metric)}, on the same data. {BANDS}"
    return paged(f"{metric} paired", caption, view.scenarios if methods else [], draw)


def against_time(view: View, metric: str) -> Iterator[Plot]:
    errors, seconds = view.results.summaries(metric), view.results.summaries("seconds")
    methods = view.methods(metric)

    def draw(scenarios: Sequence[list[int]]) -> Figure:
        sheet = scenario_sheet(view, scenarios)
        for panel, cells in zip(sheet.panels, scenarios, strict=True):
            set_scales(panel, "log", "log")
            for method in methods:
                points = [(seconds[cell, method].mean, errors[cell, method].mean) for cell in cells]
                style: dict[str, Any] = {"markersize": 4.5 if len(cells) == 1 else 3.2}
                if len(cells) > 12:  # a line would trace the noise in the timings
                    style = {"markersize": 2, "linewidth": 0}
                panel.plot(*zip(*points, strict=True), **look(view.design, method) | style)
        labels = "Seconds per replicate", f"Mean {view.label(metric)}"
        return sheet.finish(*labels, method_keys(view.design, methods), share="xy")

    caption = f"Mean {view.label(metric)} against the time in the method itself"
    caption += f", with a point for each {view.label(view.axis)}." if view.axis else "."
    telling = (view.axis or methods[1:]) and view.positive(metric) and view.positive("seconds")
    return paged(f"{metric} time", caption, view.scenarios if telling else [], draw)


def _bands(
    view: View,
    scenarios: Sequence[list[int]],
    methods: list[str],
    estimate: Callable[[Key], Estimate],
    *scales: Scale,
) -> Sheet:
    sheet = scenario_sheet(view, scenarios)
    for panel, cells in zip(sheet.panels, scenarios, strict=True):
        set_scales(panel, *scales)
        x = view.along(view.inner[0], cells)
        for method in methods:
            band(panel, view, method, x, [estimate((cell, method)) for cell in cells])
    return sheet
