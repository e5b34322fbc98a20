"""`results.parquet`: writing it a batch at a time, and reading one column of it at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from harness.columns import factor_columns
from harness.design import COLUMNS, Design
from harness.errors import StudyError

Key = tuple[int, str]  # a cell's position in `Design.cells`, and a method
BATCH_ROWS = 2**17
OUTCOME_FIELDS = [
    pa.field("replicate", pa.int64()),
    pa.field("status", pa.string()),
    pa.field("error", pa.string()),
    pa.field("seconds", pa.float64()),
]


@dataclass(frozen=True)
class Drawing:
    """One curve (z is None) or surface (z[i][j] at x[i], y[j]) of an exhibit."""

    exhibit: str  # its title
    cell: int
    replicate: int | None  # None for a truth
    method: str | None  # None for a truth
    panel: str  # empty if the exhibit has one panel
    xlabel: str
    ylabel: str
    x: list[float]
    y: list[float]
    z: list[list[float]] | None


@dataclass(frozen=True)
class Failure:
    """The replicates of one cell and method that failed with one message."""

    cell: int
    method: str
    status: str
    error: str
    count: int
    first: int  # the lowest replicate among them


def write_rows(
    sink: Path | pa.NativeFile,
    design: Design,
    metrics: list[pa.Field],
    batches: Iterable[tuple[list[Key], list[int], pa.Table]],
) -> None:
    """Write a results file. A batch's table holds `counts[i]` rows for `keys[i]`, in turn."""
    levels = factor_columns(design)
    fields = [pa.field(name, column.type) for name, column in levels.items()]
    labels = pa.schema([*fields, pa.field("method", pa.string())])
    schema = pa.schema([*labels, *OUTCOME_FIELDS, *metrics], {"ratebench": design.to_json()})
    repetitive = [*labels.names, "status", "error"]
    with pq.ParquetWriter(
        sink, schema, use_dictionary=repetitive, write_page_checksum=True
    ) as writer:
        for keys, counts, table in batches:
            row_key = np.repeat(np.arange(len(keys)), counts)
            cells = np.array([cell for cell, _ in keys])[row_key]
            columns = [column.take(cells) for column in levels.values()]
            columns.append(pa.array([method for _, method in keys]).take(row_key))
            columns += [
                table[field.name]
                if field.name in table.column_names
                else pa.nulls(len(table), field.type)
                for field in (*OUTCOME_FIELDS, *metrics)
            ]
            writer.write_table(pa.table(columns, schema=schema), row_group_size=BATCH_ROWS)


class Rows:
    """A results file, read column by column so that its size need not fit in memory."""

    def __init__(self, source: pa.NativeFile, drawings: Iterable[Drawing] = ()) -> None:
        self._file = pq.ParquetFile(source, page_checksum_verification=True)
        schema = self._file.schema_arrow
        if b"ratebench" not in (schema.metadata or {}):
            raise StudyError("This Parquet file was not written by ratebench: it has no design.")
        self.design = Design.from_json(schema.metadata[b"ratebench"])
        self.drawings = list(drawings)
        self.metrics = [n for n in schema.names if n not in (*self.design.factors, *COLUMNS)]
        self.vector_metrics = [n for n in self.metrics if pa.types.is_list(schema.field(n).type)]

    def __len__(self) -> int:
        return self._file.metadata.num_rows

    @cached_property
    def table(self) -> pa.Table:
        """Every row, as an Arrow table."""
        return self._file.read()

    @property
    def complete(self) -> bool:
        """Whether every replicate that the design asks for was attempted."""
        return len(self) == sum(self.design.replicates) * len(self.design.methods)

    @cached_property
    def attempted(self) -> Counter[Key]:
        """The number of rows of each cell and method."""
        counts: Counter[Key] = Counter()
        for runs in self._runs:
            for key, rows in runs:
                counts[key] += rows.stop - rows.start
        return counts

    def values(self, metric: str) -> dict[Key, NDArray[np.float64]]:
        """A metric (or "seconds") in every cell, for each method that returns it.

        Entry r belongs to replicate r, so equal positions are paired. The shape is (replicates,),
        or (replicates, length) for a vector. A replicate that failed, was not run or lacks the
        metric is NaN. A method that never succeeded counts as returning every metric.
        """
        found: dict[Key, NDArray[np.float64]] = {}
        for key, rows in self._groups("replicate", metric):
            rows = rows.filter(rows[metric].is_valid()) if rows[metric].null_count else rows
            if len(rows):
                column = rows[metric].combine_chunks()
                numbers = (
                    column.flatten().to_numpy().reshape(len(rows), -1)
                    if metric in self.vector_metrics
                    else column.to_numpy()
                )
                if key not in found:
                    found[key] = self._blank(key[0], numbers.shape[1:])
                found[key][rows["replicate"].to_numpy()] = numbers
        methods = {method for _, method in found} | set(self.never_succeeded)
        shape = (1,) if metric in self.vector_metrics else ()
        return {
            (cell, method): found[cell, method]
            if (cell, method) in found
            else self._blank(cell, shape)
            for cell in range(len(self.design.cells))
            for method in self.design.methods
            if method in methods
        }

    @cached_property
    def failures(self) -> list[Failure]:
        """The rows whose status is not `ok`, grouped by cell, method and message."""
        groups: dict[tuple[int, str, str, str], list[tuple[int, int]]] = defaultdict(list)
        for key, rows in self._groups("replicate", "status", "error"):
            if rows["error"].null_count < len(rows):
                kinds = rows.filter(rows["error"].is_valid()).group_by(
                    ["status", "error"], use_threads=False
                )
                found = kinds.aggregate([("replicate", "count"), ("replicate", "min")])
                for row in found.to_pylist():
                    group = groups[*key, row["status"], row["error"]]
                    group.append((row["replicate_count"], row["replicate_min"]))
        return [
            Failure(*kind, sum(count for count, _ in group), min(first for _, first in group))
            for kind, group in groups.items()
        ]

    @cached_property
    def never_succeeded(self) -> list[str]:
        """The methods that have rows, but not one finite number in them."""
        barren = {method for _, method in self.attempted}
        for metric in self.metrics:
            for (_, method), rows in self._groups(metric):
                column = rows[metric]
                numbers = pc.list_flatten(column) if metric in self.vector_metrics else column
                if method in barren and pc.any(pc.is_finite(numbers)).as_py():
                    barren.remove(method)
                if not barren:
                    return []
        return [method for method in self.design.methods if method in barren]

    def _blank(self, cell: int, shape: tuple[int, ...]) -> NDArray[np.float64]:
        return np.full((self.design.replicates[cell], *shape), np.nan)

    def _read(self, group: int, columns: Iterable[str]) -> pa.Table:
        # Arrow reads "a.b" as a path, so asking for "a" may bring "a.b" along; `select` is exact.
        return self._file.read_row_group(group, list(columns)).select(list(columns))

    def _groups(self, *columns: str) -> Iterator[tuple[Key, pa.Table]]:
        for group, runs in enumerate(self._runs):
            table = self._read(group, columns)
            for key, rows in runs:
                yield key, table[rows]

    @cached_property
    def _runs(self) -> list[list[tuple[Key, slice]]]:
        """For each row group, its stretches of rows that have one cell and method."""
        levels = [column.to_pylist() for column in factor_columns(self.design).values()]
        cells = {tuple(each[i] for each in levels): i for i in range(len(self.design.cells))}
        runs = []
        for group in range(self._file.num_row_groups):
            labels = self._read(group, [*self.design.factors, "method"])
            starts_run = np.arange(len(labels)) == 0
            for column in labels.columns:
                starts_run[1:] |= pc.not_equal(column[1:], column[:-1]).to_numpy()
            starts = np.flatnonzero(starts_run).tolist()
            firsts = [tuple(row.values()) for row in labels.filter(starts_run).to_pylist()]
            keys = [(cells[row[:-1]], row[-1]) for row in firsts]
            runs.append(
                list(zip(keys, map(slice, starts, [*starts[1:], len(labels)]), strict=False))
            )
        return runs
