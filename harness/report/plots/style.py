"""One look for every figure, and one colour and marker for each method."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from harness.design import Design

LegendKey = tuple[str, Artist]  # an entry of a legend
FONT_SIZE = 7.5
INK, GREY, FAINT = "#1f2328", "#6a7078", "#e7e9ec"
# Okabe and Ito's palette without its yellow and black, then the darker of Tol's muted colours.
# Both are made for colour-blind readers; the markers tell methods apart in grey print.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#117733", "#AA4499", "#777777"),
)
MARKERS = "os^Dv<>PXph*d"  # one more than the colours, so that pairs repeat late
# Scripts that Matplotlib's own font lacks come from the first of these that is installed.
FALLBACK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Droid Sans Fallback")

SETTINGS = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.2,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    **{
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in {
            "color": GREY,
            "labelcolor": INK,
            "major.size": 2.5,
            "major.width": 0.6,
            "major.pad": 3,
        }.items()
    },
}


@cache
def families() -> tuple[str, ...]:
    installed = {font.name for font in fontManager.ttflist}
    return ("DejaVu Sans", *[name for name in FALLBACK_FONTS if name in installed][:1])


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings in place of the user's, for as long as figures are built or saved."""
    settings = {**SETTINGS, "font.family": list(families())}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("once", "Glyph .* missing from")
        yield


def colour(design: Design, method: str) -> str:
    return COLOURS[design.methods.index(method) % len(COLOURS)]


def look(design: Design, method: str) -> dict[str, Any]:
    """A method's colour and marker, as keywords for a line."""
    marker = MARKERS[design.methods.index(method) % len(MARKERS)]
    return {"color": colour(design, method), "marker": marker}


def key(**properties: Any) -> Line2D:
    """A line that stands in a legend."""
    return Line2D([], [], **properties)


def method_keys(design: Design, methods: list[str], **style: Any) -> list[LegendKey]:
    return [(method, key(**look(design, method) | style)) for method in methods]


THEORY: dict[str, Any] = {"color": INK, "linestyle": (0, (4, 2.5)), "linewidth": 0.8}
REFERENCE: dict[str, Any] = {
    "marker": "o",
    "markersize": 6,
    "markerfacecolor": "none",
    "markeredgewidth": 0.7,
    "linestyle": "none",
}
