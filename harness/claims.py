"""What a study claims of its results: rates, reference values and a truth."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from harness.calls import read_call
from harness.design import Cell, Claim, Expectation, describe, identity
from harness.errors import StudyError, unknown
from harness.grid import Grid
from harness.usercode.syntax import formula

Quantity = float | Callable[..., float | None]  # a number, or a function of factors


@dataclass(frozen=True)
class Rate:
    """The claim that `metric` falls like `n**exponent * log(n)**log_power` for `n >= start`.

    Without `method` it is claimed for every method. An `exponent` of None asks for the slope
    with no claim. `exponent`, `log_power` and `against` may be functions of factors. One slope is
    fitted across the factors that `against` names, with the rest held fixed.
    """

    metric: str
    exponent: Quantity | None
    _: KW_ONLY
    method: str | None = None
    against: str | Callable[..., float] = "n"
    start: float | None = None
    log_power: Quantity = 0
    statistic: Literal["mean", "median"] = "mean"
    tolerance: float | None = None

    def __post_init__(self) -> None:
        if self.statistic not in ("mean", "median"):
            raise unknown("statistic", self.statistic, ["mean", "median"])
        if self.tolerance is not None and not self.tolerance > 0:
            raise StudyError(f"The tolerance of the rate for {self.metric!r} must be positive.")

    def resolve(self, grid: Grid, cells: list[Cell]) -> Claim:
        role = f"the rate for {self.metric!r}"
        if callable(self.against):
            across = list(read_call(f"`against` in {role}", self.against, grid.factors, None).names)
            name = formula(self.against)
            x = evaluate(f"`against` in {role}", self.against, grid, cells)
        elif self.against in grid.factors:
            name, across = self.against, [self.against]
            x = [_number(f"The axis {name!r} of {role}", cell[name], cell) for cell in cells]
        else:
            raise StudyError(
                f"The grid has no factor {self.against!r} for {role} to fall in; set `against` to "
                f"one of {', '.join(grid.factors)}."
            )
        exponent = evaluate(f"the exponent of {role}", self.exponent, grid, cells, optional=True)
        log_power = evaluate(f"`log_power` in {role}", self.log_power, grid, cells)
        claimed: dict[tuple[str, ...], tuple[float, float]] = {}
        for cell, *claim in zip(cells, exponent, log_power, strict=True):
            fit = tuple(identity(level) for factor, level in cell.items() if factor not in across)
            if claimed.setdefault(fit, (*claim,)) != (*claim,):
                raise StudyError(
                    f"The exponent or log power of {role} varies with {', '.join(across)}, within "
                    "one fit; let it depend on the other factors only."
                )
        start = None if self.start is None else _number(f"`start` in {role}", self.start, {})
        tolerance = None if self.tolerance is None else float(self.tolerance)
        return Claim(
            self.metric,
            self.method,
            name,
            across,
            x,
            exponent,
            log_power,
            start,
            self.statistic,
            tolerance,
        )


@dataclass(frozen=True)
class Reference:
    """What the mean of `metric` should be in each cell: a published table, or a formula.

    `value` and its Monte Carlo error `mcse` are numbers, or functions of factors and `method`.
    A function returns None where it has no value.
    """

    metric: str
    value: Quantity
    _: KW_ONLY
    mcse: Quantity | None = None
    method: str | None = None
    label: str = "published"

    def resolve(self, grid: Grid, cells: list[Cell], method: str) -> Expectation:
        role = f"the reference for {self.metric!r}"
        value, mcse = (
            evaluate(role, quantity, grid, cells, optional=True, extra={"method": method})
            for quantity in (self.value, self.mcse)
        )
        return Expectation(self.metric, method, self.label, value, mcse)


def evaluate(
    role: str,
    quantity: Quantity | None,
    grid: Grid,
    cells: list[Cell],
    *,
    optional: bool = False,
    extra: Mapping[str, Any] = {},
) -> list[Any]:
    """A number or function of factors in every cell; None passes only if `optional`."""
    call = read_call(role, quantity, [*grid.factors, *extra], None) if callable(quantity) else None
    numbers = []
    for cell in cells:
        try:
            value = call.fill({**grid.values(cell), **extra}) if call else quantity
        except Exception as error:
            raise StudyError(f"Evaluating {role} at {describe(cell)} raised {error!r}.") from error
        skipped = value is None and optional
        numbers.append(None if skipped else _number(f"The value of {role}", value, cell))
    return numbers


def _number(role: str, value: Any, cell: Cell) -> float:
    try:
        if not isinstance(value, str) and not math.isnan(value):
            return float(value)
    except TypeError:
        pass
    where = f" at {describe(cell)}" if cell else ""
    raise StudyError(f"{role} is {value!r}{where}; it must be a number.")
