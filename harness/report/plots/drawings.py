"""Exhibits: the curves and surfaces that a study saved from chosen replicates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from harness.design import identity
from harness.report.plots.sheet import MOST_PANELS, ColourBar, Plot, Sheet, paged
from harness.report.plots.style import GREY, INK, colour, key, method_keys
from harness.report.view import View
from harness.rows import Drawing

MOST_COLUMNS = 4
TRUTH = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 2))}
Overlay = list[Drawing]  # the drawings of one cell and panel: the truth's and the methods'


def exhibits(view: View) -> Iterator[Plot]:
    groups: dict[tuple[str, bool], dict[tuple[int, str], Overlay]] = defaultdict(dict)
    place = {cell: i for i, cell in enumerate(view.cells)}
    for drawing in view.results.drawings:
        overlays = groups[drawing.exhibit, drawing.z is None]
        overlays.setdefault((drawing.cell, drawing.panel), []).append(drawing)
    for (title, are_curves), overlays in groups.items():
        ordered = sorted(overlays.values(), key=lambda overlay: place[overlay[0].cell])
        drawings = [drawing for overlay in ordered for drawing in overlay]
        cells = [view.design.cells[drawing.cell] for drawing in drawings]
        varying = [f for f in view.factors if len({identity(cell[f]) for cell in cells}) > 1]
        caption = _caption(view, title, drawings, varying)
        if are_curves:
            panels = list(dict.fromkeys(drawing.panel for drawing in drawings))
            size = max(MOST_PANELS // len(panels), 1) * min(len(panels), MOST_PANELS)
            draw = partial(_curves, view, varying)
        else:
            size = max(4 // -(-len(_owners(view, drawings)) // MOST_COLUMNS), 1)
            draw = partial(_surfaces, view, varying)
        yield from paged(f"exhibit {title}", caption, ordered, draw, size=size, pages=4)


def _caption(view: View, title: str, drawings: list[Drawing], varying: list[str]) -> str:
    """The title, with the levels that all the panels share and the replicate that they show."""
    replicates = sorted({each.replicate for each in drawings if each.replicate is not None})
    # A truth alone does not depend on the sample size.
    shared = [f for f in view.factors if f not in varying and (replicates or f in view.outer)]
    details = [view.name(drawings[0].cell, shared), *(f"replicate {r}" for r in replicates)]
    detail = ", ".join(filter(None, details))
    return f"{title.rstrip('.')} ({detail})." if detail else f"{title.rstrip('.')}."


def _owners(view: View, drawings: Iterable[Drawing]) -> list[str | None]:
    """The truth (None) and the methods that have drawings, in the study's order."""
    found = {drawing.method for drawing in drawings}
    return [owner for owner in (None, *view.design.methods) if owner in found]


def _title(view: View, varying: list[str], drawing: Drawing) -> str:
    return ", ".join(filter(None, [drawing.panel, view.name(drawing.cell, varying)]))


def _curves(view: View, varying: list[str], overlays: Sequence[Overlay]) -> Figure:
    """A row for each cell and a column for each panel, where both are several."""
    firsts = [overlay[0] for overlay in overlays]
    panels = len({first.panel for first in firsts})
    in_rows = 1 < panels <= MOST_COLUMNS and len(overlays) % panels == 0
    sheet = Sheet(
        [_title(view, varying, first) for first in firsts],
        columns=panels if in_rows else None,
        height=85 if len(overlays) > 4 else None,
    )
    owners = _owners(view, (drawing for overlay in overlays for drawing in overlay))
    methods = [owner for owner in owners if owner is not None]
    truth = TRUTH if methods else {"color": INK}
    for panel, overlay in zip(sheet.panels, overlays, strict=True):
        for each in sorted(overlay, key=lambda drawing: drawing.method is None):
            style = truth if each.method is None else {"color": colour(view.design, each.method)}
            panel.plot(each.x, np.array(each.y, float), **style)
        panel.margins(x=0)
    keys = method_keys(view.design, methods, marker="")
    keys += [("truth", key(**truth))] * bool(methods and None in owners)
    return sheet.finish(firsts[0].xlabel, firsts[0].ylabel, keys)


def _surfaces(view: View, varying: list[str], overlays: Sequence[Overlay]) -> Figure:
    """The truth and each method side by side, on one scale of colour."""
    owners = _owners(view, (drawing for overlay in overlays for drawing in overlay))
    columns = min(len(owners), MOST_COLUMNS)
    rows = [
        (overlay, owners[first : first + columns])
        for overlay in overlays
        for first in range(0, len(owners), columns)
    ]
    names = [["truth" if owner is None else owner for owner in shown] for _, shown in rows]
    sheet = Sheet(
        [name for row in names for name in (row + [""] * columns)[:columns]], columns=columns
    )
    sheet.square = True
    for number, (overlay, shown) in enumerate(rows):
        heights = {each.method: np.ma.masked_invalid(np.array(each.z, float)) for each in overlay}
        values = np.concatenate([z.compressed() for z in heights.values()])
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        levels = MaxNLocator(14).tick_values(low, high if high > low else low + 1)
        colours = ScalarMappable(BoundaryNorm(levels, 256), "viridis")
        panels = sheet.panels[number * columns : (number + 1) * columns]
        drawn = {each.method: each for each in overlay if min(heights[each.method].shape) > 1}
        for panel, owner in zip(panels, shown, strict=False):
            if each := drawn.get(owner):
                z = heights[owner].T
                panel.contourf(each.x, each.y, z, levels, norm=colours.norm, cmap=colours.cmap)
            else:
                panel.text(
                    0.5, 0.5, "no result", color=GREY, ha="center", transform=panel.transAxes
                )
        for panel in panels[len(shown) :]:
            panel.set_visible(False)
        sheet.row_titles.append(_title(view, varying, overlay[0]))
        sheet.colour_bars.append(ColourBar(colours))
    return sheet.finish(overlays[0][0].xlabel, overlays[0][0].ylabel)
