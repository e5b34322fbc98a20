"""A study as plain data: all that analysis and report may know of it, stored with its rows.

Every list that runs over cells follows the order of `Design.cells`.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from harness.errors import StudyError

FORMAT = 1
COLUMNS = ("method", "replicate", "status", "error", "seconds")  # between factors and metrics

Level = bool | int | float | str
Cell = dict[str, Level]


@dataclass(frozen=True)
class Claim:
    """A `Rate` with its functions evaluated in every cell."""

    metric: str
    method: str | None  # None claims the rate for every method that returns the metric
    against: str  # the axis's name: a factor, or the text of a function of factors
    across: list[str]  # the factors that vary within one fit
    x: list[float]
    exponent: list[float | None]
    log_power: list[float]
    start: float | None  # the fit uses the cells with x >= start
    statistic: Literal["mean", "median"]
    tolerance: float | None


@dataclass(frozen=True)
class Expectation:
    """A `Reference` evaluated in every cell for one method; None where it states no value."""

    metric: str
    method: str
    label: str
    value: list[float | None]
    mcse: list[float | None]


@dataclass(frozen=True)
class Precision:
    """A cell stops once each mean's Monte Carlo error is within either bound that is given."""

    relative: float | None
    absolute: float | None
    floor: int
    cap: int


@dataclass(frozen=True)
class Design:
    """The grid, the methods and the claims of a study, and how it was run."""

    name: str
    seed: int
    cells: list[Cell]
    data_factors: list[str]  # cells that agree on these share their data, replicate by replicate
    methods: list[str]
    baseline: str  # the method that the others are compared with
    replicates: list[int]  # wanted in each cell
    description: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # display names of metrics and factors
    truth: list[float] | None = None
    claims: list[Claim] = field(default_factory=list)
    expectations: list[Expectation] = field(default_factory=list)
    precision: Precision | None = None
    command: str = ""  # reproduces the run; empty for a study that has no file
    versions: dict[str, str] = field(default_factory=dict)
    started: str = ""  # ISO 8601

    @property
    def factors(self) -> list[str]:
        return list(self.cells[0])

    def levels(self, factor: str) -> list[Level]:
        """A factor's distinct levels, in the order of the grid."""
        return list({identity(cell[factor]): cell[factor] for cell in self.cells}.values())

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        fields: dict[str, Any] = json.loads(text)
        check_format(fields.pop("format"))
        fields["claims"] = [Claim(**claim) for claim in fields["claims"]]
        fields["expectations"] = [Expectation(**each) for each in fields["expectations"]]
        fields["precision"] = fields["precision"] and Precision(**fields["precision"])
        return cls(**fields)


def check_format(version: int) -> None:
    if version > FORMAT:
        raise StudyError(
            f"These results are in format {version}, and this ratebench reads up to format "
            f"{FORMAT}; upgrade ratebench to open them."
        )


def identity(level: Level) -> str:
    """Text that two levels share exactly when they name one cell: 7 and 7.0, but not 1 and True."""
    whole = isinstance(level, float) and level.is_integer()
    return json.dumps(int(level) if whole else level)


def level_text(level: Level) -> str:
    """A level as it was typed, without the dust that `np.linspace` leaves on a number."""
    return f"{level:.12g}" if isinstance(level, float) else str(level)


def describe(cell: Cell) -> str:
    return ", ".join(f"{factor}={level}" for factor, level in cell.items())
