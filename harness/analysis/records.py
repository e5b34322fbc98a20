"""What the analysis finds, as plain records. A number that does not exist is NaN.

`low` and `high` are the ends of a 95% interval, and `mcse` is a Monte Carlo standard error.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.design import Cell, Claim

Array = NDArray[np.float64]
Verdict = Literal["matches", "faster", "slower", "inconclusive"]


class Summary(NamedTuple):
    """One metric of one method in one cell."""

    mean: float
    mcse: float
    variance: float
    median: float
    ok: int
    failed: int
    low: float
    high: float
    dominated: bool  # one replicate outweighs all the others


class Comparison(NamedTuple):
    """A method's mean against another's, on the `ok` replicates where both succeeded."""

    mean_ratio: float
    ratio_mcse: float
    ratio_low: float
    ratio_high: float
    mean_difference: float
    difference_mcse: float
    difference_low: float
    difference_high: float
    p_value: float  # of no difference
    ok: int


class Winner(NamedTuple):
    """The method with the lowest mean in a cell, and whether paired tests tell it from the rest."""

    method: str
    runner_up: str  # the method that is hardest to tell from it
    p_value: float
    clear_winner: bool


class Measure(NamedTuple):
    """One performance measure of one method in one cell."""

    value: float
    mcse: float
    ok: int


class Estimates(NamedTuple):
    """What a method said of an estimand in one cell. Each array runs over replicates."""

    estimate: Array
    truth: Array
    se: Array | None
    lower: Array | None
    upper: Array | None


class Agreement(NamedTuple):
    """A cell's mean beside the value that the study states for it."""

    method: str
    metric: str
    mean: float
    mcse: float
    reference_label: str
    reference_value: float
    reference_mcse: float
    z_score: float
    mean_ratio: float


class Slope(NamedTuple):
    """A slope on log-log axes, or a difference of two."""

    value: float
    mcse: float
    low: float
    high: float
    p_value: float  # of zero


class LocalSlope(NamedTuple):
    """The slope over one stretch of the axis."""

    axis_from: float
    axis_to: float
    slope: float
    low: float
    high: float


class Point(NamedTuple):
    """A cell's mean or median, with no log factor divided out."""

    cell: int
    x: float
    y: float
    low: float
    high: float
    fitted: bool  # False before the claim's start


@dataclass(frozen=True)
class Fit:
    """One claim, for one method, across the cells that agree on the `held` factors."""

    claim: Claim
    method: str
    held: Cell
    cells: list[int]  # by increasing x, usable or not
    points: list[Point]  # the usable ones among them
    left_out: dict[int, str]  # the others from the claim's start on, each with the reason
    slope: Slope
    intercept: float
    log_power: float
    theory: float | None
    tolerance: float
    verdict: Verdict | None  # None where no exponent is claimed
    bends: bool
    still_bends: bool  # also in the upper half of the range alone
    local: list[LocalSlope]
    dominated: list[int] = field(default_factory=list)  # fitted means that rest on one replicate
    failed: int = 0  # replicates of the fitted cells
    sentence: str = ""

    @property
    def sizes(self) -> int:
        """How many distinct values of the axis the slope rests on."""
        return len({point.x for point in self.points if point.fitted})

    def line(self, x: Array, slope: float | None = None) -> Array:
        """The fitted curve at x, or the curve of another slope that crosses it mid-range."""
        middle = np.mean([np.log(point.x) for point in self.points if point.fitted])
        tilt = 0 if slope is None else (slope - self.slope.value) * (np.log(x) - middle)
        power_law = np.exp(self.intercept + self.slope.value * np.log(x) + tilt)
        return power_law * np.log(x) ** self.log_power


class SlopeGap(NamedTuple):
    """A fit's slope minus that of the method `versus`, where both succeeded."""

    fit: Fit
    versus: str
    difference: Slope
    sentence: str
