"""Factors, their levels, and the cells that they span."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import islice, product
from typing import Any, Self

import numpy as np

from harness.analysis.names import RESERVED
from harness.design import COLUMNS, Cell, Level, identity, level_text
from harness.errors import StudyError, unknown

MAX_CELLS = 100_000
GridSpec = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Iterable[Any]]]


@dataclass(frozen=True)
class Entry:
    """One level: what tables show, and what the user's functions get."""

    label: Level
    value: Any
    labelled: bool = False


Factor = dict[str, Entry]  # by the identity of the label


@dataclass(frozen=True)
class Grid:
    """A union of crossings. Each maps every factor to the identities of its levels."""

    factors: dict[str, Factor]
    crossings: list[dict[str, list[str]]]

    @classmethod
    def read(cls, spec: GridSpec) -> Self:
        mappings = (
            [spec] if isinstance(spec, Mapping) or not isinstance(spec, Iterable) else [*spec]
        )
        if not mappings or not all(isinstance(mapping, Mapping) for mapping in mappings):
            raise StudyError("grid must map factors to their levels, as in {'n': [100, 200]}.")
        factors: dict[str, Factor] = {_checked_name(name): {} for name in mappings[0]}
        crossings = []
        for mapping in mappings:
            if lacking := set(factors) ^ set(mapping):
                raise StudyError(
                    f"The factor {lacking.pop()!r} is in only some of the grid's mappings; give "
                    "it a level in each."
                )
            crossings.append({name: _enter(name, mapping[name], factors[name]) for name in factors})
        return cls(factors, crossings)

    def replace(self, levels: Mapping[str, Iterable[Any]]) -> Self:
        """The grid with some factors' levels replaced; labels stand for their objects."""
        factors, crossings = dict(self.factors), self.crossings
        for name, new in levels.items():
            factor = factors[name] = dict(self._factor(name))
            chosen = _enter(name, new, factor, near=True)
            if any(entry.labelled for entry in self.factors[name].values()):
                for key in chosen:
                    if key not in self.factors[name] and not factor[key].labelled:
                        labels = [entry.label for entry in self.factors[name].values()]
                        raise unknown(f"level of {name} labelled", factor[key].label, labels)
            crossings = [crossing | {name: chosen} for crossing in crossings]
        return type(self)(factors, crossings)

    def parse(self, name: str, text: str) -> list[Level]:
        """The levels that `--set name=text` means, typed like the factor's own."""
        labels = [entry.label for entry in self._factor(name).values()]
        written = {str(label): label for label in labels}
        kinds = {type(label) for label in labels}
        levels: list[Level] = []
        for word in [text] if text in written else map(str.strip, text.split(",")):
            if word in written:
                levels.append(written[word])
            elif bool in kinds and word.lower() in ("true", "false"):
                levels.append(word.lower() == "true")
            elif kinds & {int, float} and (numbers := _numbers(name, word)):
                whole = int in kinds
                levels += [
                    int(x) if whole and x.is_finite() and x == int(x) else float(x) for x in numbers
                ]
            elif str in kinds and word:
                levels.append(word)
            else:
                raise StudyError(
                    f"{word!r} is no level for {name}; write levels like its own, such as "
                    f"{name}={labels[0]}, or a rising range as start:end:step."
                )
        return levels

    def size(self) -> int:
        """The number of cells, at most: one that is in two crossings counts twice."""
        return sum(math.prod(map(len, crossing.values())) for crossing in self.crossings)

    def cells(self) -> list[Cell]:
        keys = {key: None for crossing in self.crossings for key in product(*crossing.values())}
        factors = self.factors.items()
        return [
            {name: factor[part].label for (name, factor), part in zip(factors, key, strict=True)}
            for key in keys
        ]

    def labels(self, name: str) -> list[Level]:
        """The levels of a factor that are in some cell."""
        keys = dict.fromkeys(key for crossing in self.crossings for key in crossing[name])
        return [self.factors[name][key].label for key in keys]

    def entry(self, name: str, label: Level) -> Entry:
        return self.factors[name][identity(label)]

    def values(self, cell: Cell) -> dict[str, Any]:
        """A cell's levels as the user's functions get them."""
        return {name: self.entry(name, label).value for name, label in cell.items()}

    def _factor(self, name: str) -> Factor:
        if name not in self.factors:
            raise unknown("factor", name, self.factors)
        return self.factors[name]


def _checked_name(name: Any) -> str:
    if not isinstance(name, str):
        raise StudyError(f"A factor's name must be a string, not {name!r}.")
    if name in {*COLUMNS, *RESERVED, "rng", "setup", "data"}:
        raise StudyError(f"The factor {name!r} has a name that ratebench uses itself; rename it.")
    return name


def _enter(name: str, levels: Any, factor: Factor, near: bool = False) -> list[str]:
    """Add levels to a factor, and return their identities without repeats.

    With `near`, 0.3 means the factor's 0.30000000000000004, which tables show as 0.3.
    """
    if isinstance(levels, str | bytes) or not np.iterable(levels):
        raise StudyError(f"The factor {name!r} needs a list of levels; write [{levels!r}].")
    objects: Any = levels
    labelled = isinstance(levels, Mapping)
    floats = [entry.label for entry in factor.values() if near and type(entry.label) is float]
    shown = dict(zip(map(level_text, floats), floats, strict=True))
    keys = []
    for level in islice(levels, MAX_CELLS + 1):
        label = _label(name, level)
        if type(label) is float and identity(label) not in factor:
            label = shown.get(level_text(label), label)
        entry = Entry(label, objects[level] if labelled else level, labelled)
        known = factor.setdefault(identity(label), entry)
        if labelled and known.value is not entry.value:
            raise StudyError(f"The label {label!r} of {name!r} names two objects; rename one.")
        keys.append(identity(label))
    if len(keys) > MAX_CELLS:
        raise StudyError(f"The factor {name!r} has over {MAX_CELLS:,} levels, which is the limit.")
    if not keys:
        raise StudyError(f"The factor {name!r} is empty; give it at least one level.")
    if len({str(entry.label) for entry in factor.values()}) < len(factor):
        raise StudyError(f"Two levels of {name!r} would look the same in a table; rename one.")
    return list(dict.fromkeys(keys))


def _label(name: str, level: Any) -> Level:
    plain = level.item() if isinstance(level, np.generic) else level
    if isinstance(plain, float) and math.isnan(plain):
        raise StudyError(f"The factor {name!r} has the level NaN, which names no cell; remove it.")
    for kind in (bool, int, float, str):
        if isinstance(plain, kind):
            return kind(plain)
    raise StudyError(
        f"A level of {name!r} is a {type(level).__name__}, not a number, string or boolean; write "
        "the factor as a mapping from labels to such objects."
    )


def _numbers(name: str, word: str) -> list[Decimal]:
    """A number, or the range start:end[:step] with its end; empty if the word is neither."""
    try:
        parts = [Decimal(part) for part in word.split(":")]
    except InvalidOperation:
        return []
    if len(parts) == 1:
        return parts
    start, end, step = [*parts, Decimal(1)][:3]
    if len(parts) > 3 or not all(map(Decimal.is_finite, parts)) or step <= 0:
        return []
    count = math.floor((end - start) / step) + 1
    if count > MAX_CELLS:
        raise StudyError(f"{name}={word} has {count:,} levels, and the limit is {MAX_CELLS:,}.")
    return [start + index * step for index in range(count)]
