"""The part that each factor plays in a report, and how cells are named in words."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import TypeVar

from harness.design import Cell, Design, Level, identity, level_text
from harness.report.escaping import line

T = TypeVar("T")
MOST_CLAUSES = 2
LONGEST_REGION = 80


class Layout:
    """Chooses from a design what runs along the axes and what tells the panels apart."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.levels = {factor: design.levels(factor) for factor in design.factors}
        self.factors = [factor for factor, levels in self.levels.items() if len(levels) > 1]
        self.numeric = [f for f in self.factors if all(map(_is_number, self.levels[f]))]

    @cached_property
    def tuning(self) -> tuple[str, str] | None:
        """Two numeric factors that leave the data alone, and so span a surface of risks."""
        free = [factor for factor in self.numeric if factor not in self.design.data_factors]
        free = sorted(free, key=lambda factor: -len(self.levels[factor]))[:2]
        crossed = len(free) == 2 and all(self._longest_run(factor) > 1 for factor in free)
        return (free[0], free[1]) if crossed else None

    @cached_property
    def axis(self) -> str | None:
        """The factor that a rate names, or else n, or else the numeric one with most levels."""
        runs = {f: self._longest_run(f) for f in self.numeric if f not in (self.tuning or ())}
        named = [*(claim.against for claim in self.design.claims), "n"]
        candidates = [factor for factor in named if runs.get(factor, 0) > 1]
        candidates += sorted((f for f in runs if runs[f] > 2), key=lambda factor: -runs[factor])
        return candidates[0] if candidates else None

    @cached_property
    def inner(self) -> list[str]:
        """The factors that vary within a panel."""
        return list(self.tuning or ([self.axis] if self.axis else []))

    @cached_property
    def outer(self) -> list[str]:
        """The factors that tell panels apart."""
        return [factor for factor in self.factors if factor not in self.inner]

    @cached_property
    def scenarios(self) -> list[list[int]]:
        """The cells of each panel, in increasing order of the inner factors."""
        return [
            sorted(cells, key=lambda i: [self.design.cells[i][factor] for factor in self.inner])
            for cells in self.grouped(self.outer)
        ]

    @cached_property
    def cells(self) -> list[int]:
        """All cells, in the order of a table's rows."""
        return [cell for scenario in self.scenarios for cell in scenario]

    def grouped(
        self, factors: Sequence[str], cells: Iterable[int] | None = None
    ) -> list[list[int]]:
        """The sets of cells that agree on these factors."""
        groups = defaultdict(list)
        for i in range(len(self.design.cells)) if cells is None else cells:
            groups[tuple(self._identities[i][factor] for factor in factors)].append(i)
        return list(groups.values())

    def along(self, factor: str, cells: Iterable[int]) -> list[float]:
        return [float(self.design.cells[i][factor]) for i in cells]

    def label(self, name: str) -> str:
        """The display name of a factor or metric."""
        return line(self.design.labels.get(name, name))

    def name(self, cell: Cell | int, factors: Sequence[str] | None = None) -> str:
        """A cell in words, such as "model = beta, n = 100", by the factors that vary."""
        levels = self.design.cells[cell] if isinstance(cell, int) else cell
        shown = [*self.outer, *self.inner] if factors is None else factors
        return ", ".join(f"{self.label(f)} = {text(levels[f])}" for f in shown if f in levels)

    def region(self, chosen: Collection[int], among: Collection[int]) -> str | None:
        """The chosen cells in a few words, such as "snr = 7 and n ≥ 500"; None if it takes many."""
        clauses = self._clauses(set(chosen), among, [*self.outer, *self.inner])
        words = ", or ".join(map(" and ".join, clauses))
        return words if len(clauses) <= MOST_CLAUSES and len(words) <= LONGEST_REGION else None

    def _clauses(
        self, chosen: set[int], among: Collection[int], factors: list[str]
    ) -> list[list[str]]:
        """Alternatives, each a list of conditions, that pick out the chosen cells."""
        if chosen.isdisjoint(among):
            return []
        if chosen.issuperset(among):
            return [[]]
        factor, *rest = factors
        groups = self.grouped([factor], among)
        present = [self.design.cells[group[0]][factor] for group in groups]
        alike = defaultdict(list)  # the levels at which the same conditions on the rest hold
        for level, group in zip(present, groups, strict=True):
            for clause in self._clauses(chosen, group, rest):
                alike[tuple(clause)].append(level)
        return [
            [*self._condition(factor, levels, present), *clause] for clause, levels in alike.items()
        ]

    def _condition(self, factor: str, levels: list[Level], present: list[Level]) -> list[str]:
        if len(levels) == len(present):
            return []
        label = self.label(factor)
        if factor in self.numeric and len(levels) > 1:
            levels, present = sorted(levels), sorted(present)
            first, last = present.index(levels[0]), present.index(levels[-1])
            if last - first + 1 == len(levels):
                if first == 0:
                    return [f"{label} ≤ {text(levels[-1])}"]
                if last == len(present) - 1:
                    return [f"{label} ≥ {text(levels[0])}"]
                return [f"{text(levels[0])} ≤ {label} ≤ {text(levels[-1])}"]
        listed = ", ".join(map(text, levels))
        return [f"{label} ∈ {{{listed}}}" if levels[1:] else f"{label} = {listed}"]

    @cached_property
    def _identities(self) -> list[dict[str, str]]:
        return [{f: identity(level) for f, level in cell.items()} for cell in self.design.cells]

    def _longest_run(self, factor: str) -> int:
        """The most cells that differ in this factor alone."""
        return max(map(len, self.grouped([other for other in self.factors if other != factor])))


def text(level: Level) -> str:
    return line(level_text(level))


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most this many of the items, evenly spaced from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(i * (len(items) - 1) / max(most - 1, 1))] for i in range(most)]


def scatter(items: Sequence[T], most: int) -> list[T]:
    """Like `spread`, but even steps might skip a level of some factor throughout.

    These go round the items by about the golden ratio, with no divisor in common with their count.
    """
    size = len(items)
    step = next(each for each in count(round(0.618 * size)) if math.gcd(each, size) == 1)
    return [items[i] for i in sorted(turn * step % size for turn in range(min(most, size)))]


def _is_number(level: Level) -> bool:
    return not isinstance(level, bool | str) and abs(level) < 1e300
