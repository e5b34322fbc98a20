"""A table for reading, and its Markdown and CSV forms."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, repeat
from string import ascii_uppercase
from typing import NamedTuple, Self

from harness.report.escaping import line, markdown, spreadsheet
from harness.report.rounding import PAD, Number

PAGE_ROWS = 40  # a longer table runs over pages, or scrolls
# Widths are in digits.
LINE = 96  # 16 cm of LaTeX's \small type, and about the page's column
GAP = 2  # between columns
LONGEST_ENTRY, LONGEST_TITLE = 26, 12  # longer text may wrap
_WIDTHS = dict.fromkeys(" .,()[]fijlrt", 0.7) | dict.fromkeys(f"{ascii_uppercase}mw−×<>=%", 1.5)


class Entry(NamedTuple):
    """What one place in a table holds."""

    content: Number | str
    bold: bool = False
    failed: int = 0

    def __str__(self) -> str:
        return f"{self.content} [{self.failed:,} failed]" if self.failed else str(self.content)


@dataclass(frozen=True)
class Column:
    title: str
    entries: list[Entry]
    group: str = ""  # a heading over neighbouring columns

    @classmethod
    def of(cls, title: str, contents: Iterable[Number | str], group: str = "") -> Self:
        return cls(title, [Entry(content) for content in contents], group)

    @property
    def heading(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title

    @cached_property
    def longest(self) -> int:
        return max(length(self.title), self._longest_entry)

    @cached_property
    def _longest_entry(self) -> int:
        bold = any(entry.bold for entry in self.entries)  # which is set wider
        return max(map(length, set(self.texts)), default=0) + 2 * bold

    @cached_property
    def width(self) -> int:
        """The least width that it should have. Numbers do not wrap, and titles do so first."""
        entries = self._longest_entry
        if not any(isinstance(entry.content, Number) for entry in self.entries):
            entries = min(entries, LONGEST_ENTRY)
        return max(entries, min(length(self.title), LONGEST_TITLE), 1)

    @cached_property
    def texts(self) -> list[str]:
        """The entries, padded so that a column of numbers lines up on their decimal points."""
        texts = [line(entry) for entry in self.entries]
        wholes = [re.match(r"−?\d+(?=$|[. ×])", text) for text in texts]
        widest = max((len(whole[0]) for whole in wholes if whole), default=0)
        return [
            PAD * (widest - len(whole[0])) + text if whole else text
            for whole, text in zip(wholes, texts, strict=True)
        ]


class Row(NamedTuple):
    """A row as it is set: each place's text, and whether it is bold."""

    places: list[tuple[str, bool]]
    opens_group: bool


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    keys: list[Column]  # say what a row is about
    columns: list[Column]
    excerpt: list[int] = field(default_factory=list)  # the rows to show where all are too many
    readings: list[str] = field(default_factory=list)  # if any, a sentence for each row

    def __len__(self) -> int:
        return len(self.columns[0].entries)

    @property
    def long(self) -> bool:
        return len(self) > PAGE_ROWS

    def groups(self) -> list[tuple[str, int]]:
        """The upper headings and the columns that each spans; empty if there are none."""
        groups = [column.group for column in (*self.keys, *self.columns)]
        return [(title, len(list(run))) for title, run in groupby(groups)] if any(groups) else []

    def rows(self) -> list[Row]:
        """Leading keys that repeat the row above are blank, unless that may be out of sight."""
        keys = [column.texts for column in self.keys]
        values = [
            list(zip(column.texts, (entry.bold for entry in column.entries), strict=True))
            for column in self.columns
        ]
        repeats = [0] * len(self)
        for depth, key in enumerate(keys[:-1]):
            for i in range(1, len(self)):
                repeats[i] += repeats[i] == depth and key[i] == key[i - 1]
        grouped = any(repeats)
        return [
            Row(
                [(key[i] * (self.long or k >= repeats[i]), False) for k, key in enumerate(keys)]
                + [column[i] for column in values],
                grouped and i > 0 and not repeats[i],
            )
            for i in range(len(self))
        ]

    def parts(self) -> list[Self]:
        """The table cut into as few as fit the line, each with all the keys."""
        room = LINE - sum(key.width + GAP for key in self.keys)
        parts: list[list[Column]] = [[]]
        for column in self.columns:
            if parts[-1] and sum(each.width + GAP for each in (*parts[-1], column)) > room:
                parts.append([])
            parts[-1].append(column)
        return [replace(self, columns=columns) for columns in parts]

    def take(self, rows: Sequence[int]) -> Self:
        keys, columns = (
            [replace(column, entries=[column.entries[i] for i in rows]) for column in part]
            for part in (self.keys, self.columns)
        )
        readings = [self.readings[i] for i in rows if self.readings]
        return replace(self, keys=keys, columns=columns, excerpt=[], readings=readings)

    def shortened(self) -> Self:
        """The table itself if it fits a page, or else an excerpt that says what it is."""
        if not self.long:
            return self
        rows = self.excerpt or range(PAGE_ROWS)
        caption = f"{self.caption} Shown here: {len(rows)} of {len(self):,} rows."
        return replace(self.take(rows), caption=caption)

    def markdown(self) -> str:
        lines = [[markdown(column.heading) for column in (*self.keys, *self.columns)]]
        lines.append([":--"] * len(lines[0]))
        lines += [[_strong(*place) for place in row.places] for row in self.rows()]
        return "".join(f"| {' | '.join(places)} |\n" for places in lines)

    def csv(self) -> str:
        """Values, errors, failures and bold marks each get a column of their own."""
        found: list[list[object]] = []
        for column in (*self.keys, *self.columns):
            fields = [
                entry.content.fields() if isinstance(entry.content, Number) else (entry.content, "")
                for entry in column.entries
            ]
            found.append([column.heading, *(value for value, _ in fields)])
            extras: dict[str, Sequence[object]] = {
                "mcse": [error for _, error in fields],
                "failed": [entry.failed for entry in column.entries],
                "bold": [entry.bold for entry in column.entries],
            }
            found += [[f"{column.heading} {k}", *each] for k, each in extras.items() if any(each)]
        return csv_text(zip(*found, strict=True))


def length(text: str) -> int:
    """About how many digits wide a text is set."""
    return math.ceil(sum(map(_WIDTHS.get, text, repeat(1))))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(spreadsheet, row) for row in rows)
    return text.getvalue()


def _strong(text: str, bold: bool) -> str:
    core = text.lstrip(PAD)
    return f"{text.removesuffix(core)}**{markdown(core)}**" if bold else markdown(text)
