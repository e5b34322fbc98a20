"""Rates of convergence: the log-log figure with its fitted lines, and the local slopes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from harness.analysis.records import Array, Fit
from harness.report import tables
from harness.report.plots.marks import BANDS, NOTHING, Estimate, References, band, set_scales
from harness.report.plots.sheet import MOST_PAGES, Plot, Sheet, paged
from harness.report.plots.style import GREY, INK, THEORY, colour, key, method_keys
from harness.report.rounding import bare
from harness.report.view import Family, View

MOST_NOTES = 4  # the slopes that are printed over a panel


class Panel(NamedTuple):
    title: str
    cells: list[int]
    x: list[float]
    fits: list[Fit]


def log_log(view: View, metric: str) -> Iterator[Plot]:
    """A figure for each family of fits; with no claim, one for an error along a wide axis."""
    families = view.families_of(metric)
    for family in families:
        claim = family.fits[0].claim
        caption = f"Log-log plot of {family.subject}. {BANDS} Straight lines are fitted"
        caption += tables.fitted_from(view, family.fits)
        claimed = any(fit.theory is not None for fit in family.fits)
        caption += "; dashed lines have the claimed slope." if claimed else "."
        panels = [panel for panel in _panels(view, family) if any(f.points for f in panel.fits)]
        draw = partial(_log_log, view, metric, claim.statistic, claim.against)
        yield from paged(f"{family.name} loglog", caption, panels, draw, pages=MOST_PAGES)
    if not families and view.axis and metric in view.results.losses and view.positive(metric):
        x = view.along(view.axis, view.cells)
        if 0 < 4 * min(x) <= max(x):
            panels = [
                Panel(view.name(cells[0], view.outer), cells, view.along(view.axis, cells), [])
                for cells in view.scenarios
            ]
            subject = f"mean {view.label(metric)} against {view.label(view.axis)}"
            draw = partial(_log_log, view, metric, "mean", view.axis)
            caption = f"Log-log plot of {subject}. {BANDS}"
            yield from paged(f"{metric} loglog", caption, panels, draw, pages=MOST_PAGES)


def local_slopes(view: View, metric: str) -> Iterator[Plot]:
    for family in view.families_of(metric):
        panels = [p for p in _panels(view, family) if any(len(fit.local) > 1 for fit in p.fits)]
        caption = (
            f"Local slopes of {family.subject}, each at the middle of its stretch. "
            f"A power law is a level line. {BANDS}"
        )
        yield from paged(f"{family.name} local slopes", caption, panels, partial(_local, view))


def _panels(view: View, family: Family) -> list[Panel]:
    panels: dict[int, Panel] = {}
    for fit in family.fits:
        x = [fit.claim.x[cell] for cell in fit.cells]
        title = view.name(fit.held, family.held)
        panels.setdefault(min(fit.cells), Panel(title, fit.cells, x, [])).fits.append(fit)
    return list(panels.values())


def _log_log(view: View, metric: str, statistic: str, axis: str, panels: Sequence[Panel]) -> Figure:
    sheet = Sheet([panel.title for panel in panels])
    methods, references = view.methods(metric), References(view, metric)
    for axes, notes, panel in zip(sheet.panels, sheet.notes, panels, strict=True):
        set_scales(axes, "log", "log")
        lines = [fit for fit in panel.fits if math.isfinite(fit.slope.value)]
        for method in methods:
            values = _values(view, metric, statistic, panel, method)
            # Where several factors make the axis, a line through the points would zigzag.
            joined = all(f.method != method and len(f.claim.across) == 1 for f in lines)
            band(axes, view, method, panel.x, values, linewidth=1.1 * joined)
            if statistic == "mean":
                references.draw(axes.plot, method, panel.cells, panel.x)
        # Among many fits, a dashed line through each would hide them all.
        guides = lines if len(lines) <= 3 else {fit.theory: fit for fit in lines[::-1]}.values()
        for fit in guides:
            if fit.theory is not None:
                axes.plot(_range(fit), fit.line(_range(fit), fit.theory), **THEORY)
        for fit in lines:
            tone = colour(view.design, fit.method)
            axes.plot(_range(fit), fit.line(_range(fit)), color=tone, linewidth=0.9)
        if len(lines) <= MOST_NOTES:
            notes += [
                (
                    f"{fit.method} {bare(fit.slope.value, max(fit.slope.mcse, 0.005))}",
                    colour(view.design, fit.method),
                )
                for fit in lines
            ]
        claimed = dict.fromkeys(str(tables.theory(fit)) for fit in lines if fit.theory is not None)
        notes += [(f"theory {', '.join(claimed)}", GREY)] * bool(claimed)
    keys = method_keys(view.design, methods) + references.keys() * (statistic == "mean")
    if any(fit.theory is not None for panel in panels for fit in panel.fits):
        keys.append(("theory", key(**THEORY)))
    ylabel = f"{statistic.capitalize()} {view.label(metric)}"
    return sheet.finish(view.label(axis), ylabel, keys, share="y")


def _values(view: View, metric: str, statistic: str, panel: Panel, method: str) -> list[Estimate]:
    """The points of a method's fit, or its plain summaries if no rate is claimed for it."""
    for fit in panel.fits:
        if fit.method == method:
            points = {point.cell: (point.y, point.low, point.high) for point in fit.points}
            return [points.get(cell, NOTHING) for cell in panel.cells]
    summaries = [view.results.summaries(metric)[cell, method] for cell in panel.cells]
    found = [
        (each.mean, each.low, each.high) if statistic == "mean" else (each.median, np.nan, np.nan)
        for each in summaries
    ]
    return [each if each[0] > 0 else NOTHING for each in found]


def _range(fit: Fit) -> Array:
    """Enough points across the fitted range to draw its line."""
    used = [point.x for point in fit.points if point.fitted]
    return np.geomspace(min(used), max(used), 30 if fit.log_power else 2)


def _local(view: View, panels: Sequence[Panel]) -> Figure:
    sheet = Sheet([panel.title for panel in panels])
    claimed = False
    for axes, panel in zip(sheet.panels, panels, strict=True):
        set_scales(axes, "log", "linear")
        for fit in panel.fits:
            middles = [math.sqrt(each.axis_from * each.axis_to) for each in fit.local]
            band(axes, view, fit.method, middles, [each[2:] for each in fit.local])
        ends = [x for fit in panel.fits for each in fit.local for x in each[:2]]
        span = [min(ends), max(ends)]
        axes.update_datalim([(x, 0) for x in span], updatey=False)
        for theory, tolerance in dict.fromkeys((f.theory, f.tolerance) for f in panel.fits):
            if theory is not None:
                claimed = True
                axes.plot(span, [theory] * 2, **THEORY)
                low, high = theory - tolerance, theory + tolerance
                axes.fill_between(span, low, high, color=INK, alpha=0.07, linewidth=0)
    drawn = {fit.method for panel in panels for fit in panel.fits}
    keys = method_keys(view.design, [method for method in view.design.methods if method in drawn])
    keys += [("theory ± tolerance", key(**THEORY))] * claimed
    axis = view.label(panels[0].fits[0].claim.against)
    return sheet.finish(axis, "Local slope", keys, share="y")
