"""A grid of panels, laid out once from the measured size of its text.

Matplotlib's layout engines draw a figure several times to find the same margins. All lengths here
are in points.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import AutoLocator, FixedLocator, LogLocator

from harness.report.escaping import line
from harness.report.layout import scatter
from harness.report.plots.style import FONT_SIZE, INK, LegendKey, families
from harness.report.plots.ticks import Labels, number_ticks, visible

T = TypeVar("T")
WIDTH = 454  # 16 cm, a paper's text width
LEADING = 1.3 * FONT_SIZE
MARGIN, GAP, TICK = 4, 12, 7
MOST_PANELS = 12  # in one figure
MOST_PAGES = 8  # of a metric's main figure


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


class ColourBar(NamedTuple):
    colours: ScalarMappable
    label: str = ""
    ticks: Sequence[float] = ()  # by default, round numbers


class Sheet:
    """Panels to draw in. `finish` then adds ticks and text, and puts everything in its place."""

    def __init__(
        self, titles: Sequence[str], *, columns: int | None = None, height: float | None = None
    ) -> None:
        self.figure = Figure()
        self.titles = titles
        self.columns = columns or (2 if len(titles) == 4 else min(len(titles), 3))
        self.rows = math.ceil(len(titles) / self.columns)
        self.width = 330 if self.columns == 1 and height is None else WIDTH
        self.height = height or {1: 170, 2: 125}.get(self.columns, 105)
        self.panels = [self.figure.add_axes((0, 0, 1, 1)) for _ in titles]
        self.notes: list[list[tuple[str, str]]] = [[] for _ in titles]  # words and their colours
        self.row_titles: list[str] = []
        self.colour_bars: list[ColourBar] = []  # one to a row
        self.square = False
        self.footer = 0.0  # room under the panels, for the caller to draw in

    def finish(
        self, xlabel: str = "", ylabel: str = "", keys: Sequence[LegendKey] = (), *, share: str = ""
    ) -> Figure:
        """Lay the figure out. `share` holds "x" or "y" if the panels have that range in common."""
        self._number_axes(share)
        rows = [range(first, min(first + self.columns, len(self.panels))) for first in self._firsts]
        ylabel = wrap(ylabel, self.rows * self.height + (self.rows - 1) * 2 * LEADING)
        bars = [self._colour_bar(*bar) for bar in self.colour_bars]
        bar_room = max((GAP + 7 + _label_width(bar) + 2 * LEADING for bar in bars), default=0)
        left = MARGIN + tall(ylabel) + 3 * bool(ylabel)
        lefts, width = self._across(left, self.width - MARGIN - bar_room)
        height = min(width, 130) if self.square else self.height

        texts: list[
            tuple[float, float, str, dict[str, Any]]
        ] = []  # x, depth below the top, text, style
        boxes = {}
        depth = MARGIN + self._legend(keys)
        for number, row in enumerate(rows):
            if self.row_titles and self.row_titles[number]:
                heading = wrap(self.row_titles[number], (self.width - lefts[0]) / 1.2)
                texts.append((lefts[0], depth, heading, {"size": 1.15 * FONT_SIZE}))
                depth += 1.15 * tall(heading) + 2
            titles = [wrap(self.titles[i], width) for i in row]
            depth += max(map(tall, titles))
            texts += [(x, depth - tall(t), t, {}) for x, t in zip(lefts, titles, strict=False)]
            notes = [
                (x + dx, depth + dy, note, {"color": colour})
                for x, i in zip(lefts, row, strict=False)
                for dx, dy, note, colour in _flow(self.notes[i], width)
            ]
            texts += notes
            depth = max([depth, *(y + tall(note) for _, y, note, _ in notes)]) + 4
            for x, i in zip(lefts, row, strict=False):
                boxes[self.panels[i]] = (x, depth, width, height)
            if bars:
                boxes[bars[number]] = (lefts[-1] + width + GAP, depth, 7, height)
            depth += height + TICK + LEADING + 7
        last = lefts[len(rows[-1]) - 1]
        xlabel = wrap(xlabel, last + width - lefts[0])
        middle = (
            (lefts[0] + last + width) / 2,
            (boxes[self.panels[0]][1] + depth - TICK - LEADING - 7) / 2,
        )
        texts.append((middle[0], depth - 6, xlabel, {"ha": "center"}))
        texts.append((MARGIN, middle[1], ylabel, {"va": "center", "rotation": 90, "ma": "center"}))
        self._place(boxes, texts, depth - 6 + tall(xlabel) + self.footer + MARGIN)
        return self.figure

    @property
    def _firsts(self) -> range:
        return range(0, len(self.panels), self.columns)

    def _number_axes(self, share: str) -> None:
        """Give numeric ticks to each axis that has none of its own, and common ranges."""
        for name in "xy":
            axes = [getattr(panel, f"{name}axis") for panel in self.panels]
            for axis in axes:
                if isinstance(axis.get_major_locator(), AutoLocator | LogLocator):
                    number_ticks(axis, 5 if name == "y" else {1: 7, 2: 6}.get(self.columns, 4))
            if name in share:
                share_range(self.panels, name)
        for i, panel in enumerate(self.panels):
            if "y" in share and i % self.columns:
                panel.tick_params(labelleft=False)
            # Otherwise every drawing measures all the ticks again to place absent titles.
            panel.set_title("", y=1)
            panel.xaxis.set_label_coords(0.5, -0.2)
            panel.yaxis.set_label_coords(-0.2, 0.5)

    def _across(self, left: float, right: float) -> tuple[list[float], float]:
        """The left edge of each column of panels, and their width."""
        columns = [self.panels[i :: self.columns] for i in range(self.columns)]
        before = [max(map(_label_width, column), default=0) for column in columns]
        overhang = max(_widest_label(panel.xaxis) for panel in self.panels) / 2
        before[0] = max(before[0], overhang - left)
        before[1:] = [max(room + GAP, 2 * overhang) for room in before[1:]]
        width = (right - left - sum(before) - overhang * (not self.colour_bars)) / self.columns
        lefts = [left + sum(before[: i + 1]) + i * width for i in range(self.columns)]
        for panel in self.panels:
            _thin_ticks(panel.xaxis, width)
        return lefts, width

    def _legend(self, keys: Sequence[LegendKey]) -> float:
        """Set the legend across the top, and return its height."""
        if not keys:
            return 0
        room, handle = self.width - 2 * MARGIN, 4.2 * FONT_SIZE
        labels = [wrap(label, room / 2 - handle) for label, _ in keys]
        widths = [wide(label) + handle for label in labels]
        fitting = len(keys) if sum(widths) <= room else max(int(room // max(widths)), 1)
        rows = math.ceil(len(keys) / fitting)
        legend = self.figure.legend(
            [artist for _, artist in keys],
            ["-"] * len(keys),  # a label that starts with an underscore would be dropped here
            loc="upper center",
            ncols=math.ceil(len(keys) / rows),
            borderpad=0,
            columnspacing=1.6,
            handletextpad=0.6,
            labelspacing=0.3,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        return sum(sorted(tall(label) + 1.5 for label in labels)[-rows:]) + 7

    def _colour_bar(self, colours: ScalarMappable, label: str, ticks: Sequence[float]) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self.figure.colorbar(colours, cax=axes).outline.set_visible(False)
        axes.set_ylabel(wrap(label, self.height), color=INK)
        number_ticks(axes.yaxis, 5)
        if ticks:
            axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        return axes

    def _place(
        self,
        boxes: dict[Axes, tuple[float, float, float, float]],
        texts: list[tuple[float, float, str, dict[str, Any]]],
        total: float,
    ) -> None:
        self.figure.set_size_inches(self.width / 72, total / 72)
        for axes, (x, depth, width, height) in boxes.items():
            for axis in (axes.xaxis, axes.yaxis):
                axis.get_major_ticks()  # made now, they keep our style wherever they are drawn
            bottom = total - depth - height
            axes.set_position((x / self.width, bottom / total, width / self.width, height / total))
        for x, depth, text, style in texts:
            if text:
                self.figure.text(x / self.width, 1 - depth / total, text, va="top").set(**style)


def paged(
    name: str,
    caption: str,
    items: Sequence[T],
    draw: Callable[[Sequence[T]], Figure],
    *,
    size: int = MOST_PANELS,
    pages: int = 1,
    noun: str = "panels",
) -> Iterator[Plot]:
    """Figures of `size` items each. Past so many pages they show a sample, and say so."""
    shown = scatter(items, size * pages)
    if len(shown) < len(items):
        caption += f" Shown here: {len(shown)} of {len(items):,} {noun}."
    for first in range(0, len(shown), size):
        text = f"{caption.partition('. ')[0].rstrip('.')} (continued)." if first else caption
        yield Plot(name, text, draw(shown[first : first + size]))


def share_range(panels: Sequence[Axes], name: str) -> None:
    """Give panels one range on their "x" or "y" axis, linear or logarithmic."""
    corners = [c for panel in panels for c in (*panel.dataLim.get_points(), panel.dataLim.minpos)]
    for panel in panels:
        panel.update_datalim(corners, updatex=name == "x", updatey=name == "y")
        panel.autoscale_view()


@lru_cache(maxsize=4096)
def wide(text: str) -> float:
    font = FontProperties(family=list(families()), size=FONT_SIZE)
    lines = text.split("\n")
    return max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines)


def tall(text: str) -> float:
    return LEADING * (text.count("\n") + 1) if text else 0


def wrap(text: str, width: float) -> str:
    """Break text to a width: after a comma if possible, else at a space, else anywhere."""
    rest, lines = line(text), []
    while len(rest) > 1 and wide(rest) > width:
        fits = max(int(len(rest) * width / wide(rest)), 1)
        while fits > 1 and wide(rest[:fits]) > width:
            fits -= 1
        comma, space = (rest.rfind(mark, 1, fits + 1) for mark in (", ", " "))
        cut = comma + 1 if comma > fits // 3 else space if space > 0 else fits
        lines.append(rest[:cut])
        rest = rest[cut:].lstrip()
    return "\n".join([*lines, rest])


def _flow(notes: list[tuple[str, str]], width: float) -> Iterator[tuple[float, float, str, str]]:
    """Each note's offset, across and down, when they are set in a row that wraps."""
    x = y = height = 0.0
    for note, colour in notes:
        note = wrap(note, width)
        if x and x + wide(note) > width:
            x, y, height = 0, y + height, 0
        yield x, y, note, colour
        x, height = x + wide(note) + 8, max(height, tall(note))


def _widest_label(axis: Axis) -> float:
    return max(map(wide, visible(axis).values()), default=0)


def _label_width(panel: Axes) -> float:
    shown = panel.yaxis.get_tick_params()
    labelled = shown.get("labelleft") or shown.get("labelright")
    return TICK + _widest_label(panel.yaxis) if labelled else 0


def _thin_ticks(axis: Axis, length: float) -> None:
    """Ask for fewer ticks until their numbers stand clear of each other."""

    def clear() -> bool:
        ticks = pairwise(sorted(visible(axis).items()))
        return all((b - a) * length > (wide(s) + wide(t)) / 2 + 4 for (a, s), (b, t) in ticks)

    if not isinstance(axis.get_major_formatter(), Labels):
        return
    low, high = sorted(axis.get_view_interval())
    first = [tick for tick in axis.get_majorticklocs() if low <= tick <= high]
    for most in range(len(first), 0, -1):
        if clear():
            break
        number_ticks(axis, most)
    if len(visible(axis)) < 2 < len(first):  # one number gives no scale
        lone = axis.get_major_locator()
        axis.set_major_locator(FixedLocator([first[0], first[-1]]))
        if not clear():
            axis.set_major_locator(lone)
