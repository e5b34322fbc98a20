"""Ticks that suit small panels. Their labels are plain text, which is far quicker than mathtext."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, Locator, MaxNLocator, NullLocator

from harness.report.rounding import Number, power_of_ten


class LogTicks(Locator):
    """The finest of 1-2-5, 1-3, every decade or every few decades that gives few enough ticks."""

    def __init__(self, most: int) -> None:
        self.most = most

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        return self.tick_values(*sorted(self.axis.get_view_interval()))

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        if vmax < 5 * vmin:
            return [float(tick) for tick in _linear(self.most).tick_values(vmin, vmax) if tick > 0]
        powers = range(math.floor(math.log10(vmin)), math.ceil(math.log10(vmax)) + 1)
        for leads in ((1, 2, 5), (1, 3), (1,)):
            ticks = [float(f"{lead}e{power}") for power in powers for lead in leads]
            ticks = [tick for tick in ticks if vmin <= tick <= vmax]
            if len(ticks) <= self.most:
                return ticks
        stride = math.ceil(len(ticks) / self.most)
        return [tick for tick in ticks if round(math.log10(tick)) % stride == 0]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        assert self.axis is not None
        v0 = v0 if v0 > 0 else self.axis.get_minpos()
        if not v0 <= v1 < math.inf:
            return 1, 10
        return (v0 / 2, v1 * 2) if v1 < v0 * (1 + 1e-9) else (v0, v1)


class Labels(Formatter):
    """Decimals for ordinary sizes; otherwise powers of ten on the whole axis."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        scale = max(map(abs, values), default=0)
        logarithmic = getattr(self.axis, "get_scale", str)() == "log"
        if not logarithmic:
            values = [0.0 if abs(value) < 1e-12 * scale else value for value in values]
        sizes = [abs(value) for value in values if value]
        if all(0.99e-4 < size < 1e6 for size in sizes):
            texts = [np.format_float_positional(v, 12, fractional=False, trim="-") for v in values]
            if not logarithmic:
                decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
                texts = [f"{value:.{decimals}f}" for value in values]
            return [str(Number(text)) for text in texts]
        return [_scientific(value) for value in values]


def _linear(most: int) -> Locator:
    return MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=min(most - 1, 3))


def _scientific(value: float) -> str:
    mantissa, _, power = np.format_float_scientific(value, 11, trim="-").partition("e")
    mantissa = mantissa.rstrip(".")
    if mantissa == "1" and int(power):
        return power_of_ten(int(power))
    return str(Number(mantissa, power=int(power)))


def number_ticks(axis: Axis, most: int) -> None:
    logarithmic = axis.get_scale() == "log"
    axis.set_major_locator(LogTicks(most) if logarithmic else _linear(most))
    axis.set_major_formatter(Labels())
    axis.set_minor_locator(NullLocator())


def visible(axis: Axis) -> dict[float, str]:
    """The ticks in view: each one's place, as a fraction of the axis, and its label."""
    ticks = list(axis.get_majorticklocs())
    scaled = axis.get_transform().transform(np.array([*axis.get_view_interval(), *ticks], float))
    places = (scaled[2:] - scaled[0]) / (scaled[1] - scaled[0])
    labels = zip(places, axis.get_major_formatter().format_ticks(ticks), strict=True)
    return {place: label for place, label in labels if -1e-9 <= place <= 1 + 1e-9}
