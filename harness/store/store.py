"""Reading the store: which rows exist, and the rows themselves."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from harness.design import check_format
from harness.errors import StudyError
from harness.store.part import NAME, Damaged, Part, Shapes, widen
from harness.store.series import Series

MARKER = "_format"
CACHED_GROUPS = 96  # of about a megabyte each


class Span(NamedTuple):
    """Consecutive rows of a part that hold consecutive replicates of a series."""

    part: Part
    row: int
    replicates: range
    failures: int


def is_ours(out: Path) -> bool:
    """Whether the folder holds a store. One in a newer format is refused."""
    marker = out / "store" / MARKER
    if not marker.is_file():
        return False
    if (version := marker.read_bytes().strip()).isdigit():  # else the parts' own footers decide
        check_format(int(version))
    return True


def check_usable(out: Path) -> None:
    """Refuse a folder that holds something other than a run."""
    if out.is_file():
        raise StudyError(f"{out} is a file; choose a folder for the results.")
    if out.is_dir() and not is_ours(out):
        found = [path for path in out.iterdir() if path.name != "store" or not path.is_dir()]
        if any(not path.name.startswith(".") for path in [*found, *out.glob("store/*")]):
            raise StudyError(
                f"{out} is not empty and holds no ratebench run; choose another folder with -o."
            )


class Store:
    """The parts of a run's folder, as they were when it was opened. Changes nothing."""

    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out / "store"
        self.parts: list[Part] = []  # oldest first
        self.damaged: list[Path] = []
        self.merged: list[Path] = []  # left over from a merge that was interrupted
        self._group = lru_cache(CACHED_GROUPS)(lambda part, index: part.read([index]))
        found = []
        for path in self.folder.glob("*.parquet") if is_ours(out) else ():
            if NAME.fullmatch(path.name):
                try:
                    found.append(Part(path))
                except Damaged:
                    self.damaged.append(path)
        for part in sorted(found, key=lambda part: (part.first, -part.last)):
            if self.parts and part.last <= self.parts[-1].last:
                self.merged.append(part.path)
            else:
                self.parts.append(part)
        self._reindex()

    def spans(self, key: str) -> list[Span]:
        """A series' spans, oldest first."""
        return self._spans.get(key, [])

    def missing(self, key: str, wanted: int) -> list[range]:
        return [piece for span, piece in self._pieces(key, range(wanted)) if span is None]

    def slices(self, key: str, replicates: range) -> Iterator[pa.Table]:
        """The latest row of each of these replicates that is stored, in order, a few at a time."""
        for span, piece in self._pieces(key, replicates):
            if span:
                row = span.row + piece.start - span.replicates.start
                stop = row + len(piece)
                while row < stop:
                    index = span.part.group_of(row)
                    offset = row - span.part.group_starts[index]
                    rows = self._group(span.part, index).slice(offset, stop - row)
                    yield rows
                    row += len(rows)

    def release(self) -> None:
        """Give the memory of the rows read so far back to the system."""
        self._group.cache_clear()
        pa.default_memory_pool().release_unused()

    def _pieces(self, key: str, replicates: range) -> Iterator[tuple[Span | None, range]]:
        """Cut a range into pieces, each with the latest span that holds it, or with None."""
        spans = self.spans(key)
        ends = np.array([(s.replicates.start, s.replicates.stop) for s in spans], int).reshape(
            -1, 2
        )
        ends = ends.clip(replicates.start, replicates.stop)
        cuts = np.array(sorted({replicates.start, replicates.stop, *ends.ravel().tolist()}))
        holder = np.full(len(cuts) - 1, -1)
        for index, (low, high) in enumerate(np.searchsorted(cuts, ends).tolist()):
            holder[low:high] = index
        for index, (start, stop) in zip(holder.tolist(), pairwise(cuts.tolist()), strict=True):
            yield spans[index] if index >= 0 else None, range(start, stop)

    def _reindex(self) -> None:
        self.series: dict[str, Series] = {}  # by key, the most recently written last
        self.shapes: defaultdict[str, Shapes] = defaultdict(dict)
        self._spans: dict[str, list[Span]] = {}
        for part in self.parts:
            self._index(part)

    def _index(self, part: Part) -> None:
        for entry in part.entries:
            key = entry.series.key
            self.series.pop(key, None)
            self.series[key] = entry.series
            widen(self.shapes[key], entry.shapes)
            self._spans.setdefault(key, []).extend(
                Span(part, row, range(first, first + count), failures)
                for row, first, count, failures in entry.spans
            )
