"""A series' stored rows in the forms that planning needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from harness.store.part import column_name
from harness.store.store import Store

Metrics = dict[str, Any]


@dataclass(frozen=True)
class Row:
    replicate: int
    status: str
    error: str | None
    seconds: float
    overhead: float
    metrics: Metrics

    @property
    def cost(self) -> float:
        return self.seconds + self.overhead

    @property
    def signature(self) -> int:
        """Equal for rows with equal metrics."""
        return hash(tuple(np.asarray(value).tobytes() for value in self.metrics.values()))


def rows(store: Store, key: str, replicates: range) -> Iterator[Row]:
    columns = {name: column_name(name, length) for name, length in store.shapes[key].items()}
    for table in store.slices(key, replicates):
        for row in table.to_pylist():
            metrics = {name: row[c] for name, c in columns.items() if row.get(c) is not None}
            seconds = row["seconds"] or 0.0
            yield Row(
                row["replicate"], row["status"], row["error"], seconds, row["overhead"], metrics
            )


def agree(first: Metrics, second: Metrics) -> bool:
    """Whether two results differ by no more than another processor's rounding might cause.

    A bare NaN counts as absent, which is how it is read back beside vectors.
    """
    first, second = (
        {name: value for name, value in each.items() if np.ndim(value) or value == value}
        for each in (first, second)
    )
    # Beside an ordinary number a tiny one may be all rounding. Alone, it is the result.
    sizes = np.abs(np.hstack([0, *first.values()]))
    rounding = 1e-13 * min(1, np.nanmax(sizes))
    return first.keys() == second.keys() and all(
        np.shape(value) == np.shape(second[name])
        and np.allclose(value, second[name], rtol=1e-6, atol=rounding, equal_nan=True)
        for name, value in first.items()
    )


def samples(store: Store, key: str, count: int) -> dict[str, NDArray[np.float64]]:
    """Each metric over the first `count` replicates, NaN where it is absent."""
    found = {}
    for name, length in store.shapes[key].items():
        values = np.full((count, length) if length > 0 else count, np.nan)
        for table in store.slices(key, range(count)):
            replicates, numbers = _present(table, name, length)
            values[replicates] = numbers if length > 0 else numbers[:, 0]
        found[name] = values
    return found


def failures(store: Store, key: str, among: range) -> list[range]:
    """The stretches of replicates that failed, or gave a metric that is not finite."""
    bad = np.zeros(among.stop + 1, bool)
    for table in store.slices(key, among):
        bad[table["replicate"].to_numpy()] = table["error"].is_valid().to_numpy()
        for name, length in store.shapes[key].items():
            for form in {max(length, 0), 0}:  # a bare NaN may stand for a vector
                replicates, numbers = _present(table, name, form)
                bad[replicates] |= ~np.isfinite(numbers).all(axis=1)
    ends = np.flatnonzero(np.diff(bad, prepend=False)).reshape(-1, 2)
    return [range(start, stop) for start, stop in ends.tolist()]


def _present(table: pa.Table, metric: str, length: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The replicates that have a metric, and its values, of shape (replicates, length or 1)."""
    name, length = column_name(metric, length), max(length, 0)
    if name not in table.column_names:
        return np.empty(0, int), np.empty((0, length or 1))
    table = table.select(["replicate", name]).drop_null()
    column = table[name].combine_chunks()
    numbers = (column.flatten() if length else column).to_numpy()
    return table["replicate"].to_numpy(), numbers.reshape(-1, length or 1)
