"""Numbers as text, with no more digits than their Monte Carlo error supports."""

import math
from typing import NamedTuple

RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
PAD = "\N{FIGURE SPACE}"  # as wide as a digit
MISSING = "\N{EM DASH}"
_RAISE = str.maketrans("-0123456789", RAISED)


class Number(NamedTuple):
    """A rounded value and its error (empty if it has none), both in units of 10**power."""

    value: str
    error: str = ""
    power: int = 0

    def __str__(self) -> str:
        if not self.value:
            return MISSING
        digits = f"{self.value} ({self.error})" if self.error else self.value
        return digits.replace("-", "−") + (f"×{power_of_ten(self.power)}" if self.power else "")

    def fields(self) -> tuple[str, str]:
        """The value and the error as a program would read them."""
        suffix = f"e{self.power}" if self.power else ""
        return self.value and self.value + suffix, self.error and self.error + suffix


def rounded(value: float, error: float = math.nan, digits: int = 4) -> Number:
    """Round to the error's first digit, or to its second if the first is 1 or 2.

    A value with no error, or with no more than that of floating point, keeps `digits` digits.
    """
    if not math.isfinite(value):
        return Number("")
    if not 1e-12 * abs(value) < error < math.inf:
        mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
        if 0 < int(exponent or 0) < 6:
            mantissa, exponent = f"{value:.0f}", ""
        return Number(mantissa, "0" if 0 <= error < math.inf else "", int(exponent or 0))
    place = _last_place(error)
    size = _magnitude(max(abs(value), error))
    power = size if size >= 6 or (size < -3 and place < -6) else 0
    return Number(_digits(value, place, power), _digits(error, place, power), power)


def interval(low: float, high: float, error: float) -> str:
    """An interval whose ends are rounded like the estimate that has this error."""
    if math.isnan(low) or math.isnan(high):
        return MISSING
    return f"[{bare(low, error)}, {bare(high, error)}]"


def bare(value: float, error: float = math.nan, digits: int = 3) -> str:
    """A value rounded to its error, which is not shown."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return str(rounded(value, error, digits)._replace(error=""))


def fixed(value: float, decimals: int) -> Number:
    return rounded(value) if not abs(value) < 1e6 else Number(_digits(value, -decimals, 0))


def power_of_ten(power: int) -> str:
    return "10" + str(power).translate(_RAISE)


def duration(seconds: float) -> str:
    units = (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    name, size = next((unit for unit in units if seconds >= unit[1]), units[-1])
    return f"{bare(seconds / size, digits=2)} {name}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _magnitude(positive: float) -> int:
    return int(f"{positive:e}".partition("e")[2])


def _last_place(error: float) -> int:
    """The power of ten of the last digit that is kept."""
    mantissa, _, exponent = f"{error:.1e}".partition("e")
    return int(exponent) - (float(mantissa) < 3)


def _digits(value: float, place: int, power: int) -> str:
    decimals = power - place
    return f"{round(value / 10.0**power, decimals) + 0.0:.{max(decimals, 0)}f}"
