"""Which of the store's rows and pictures make up the study as it was last run."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from harness.design import Design
from harness.rows import BATCH_ROWS, OUTCOME_FIELDS, Drawing, Key, write_rows
from harness.store.files import replacing
from harness.store.part import Shapes, column_name, widen
from harness.store.store import Store

MANIFEST, PICTURES, RESULTS = "_run.parquet", "_exhibits.parquet", "results.parquet"
BATCH_BYTES = 32 * 2**20
_POINTS = pa.list_(pa.float64())
_PICTURE = pa.schema(
    {"key": pa.string(), "panel": pa.string(), "x": _POINTS, "y": _POINTS, "z": pa.list_(_POINTS)}
)

Panels = list[dict[str, Any]]  # rows of the pictures' file


@dataclass(frozen=True)
class Manifest:
    design: Design
    series: dict[Key, str]
    exhibits: list[tuple[str, dict[str, Any]]]  # a picture's key, and the rest of its `Drawing`

    @classmethod
    def read(cls, out: Path) -> Self:
        table = _read(out / "store" / MANIFEST)
        notes = table.schema.metadata
        series = {(row["cell"], row["method"]): row["series"] for row in table.to_pylist()}
        return cls(Design.from_json(notes[b"ratebench"]), series, json.loads(notes[b"exhibits"]))

    def write(self, out: Path) -> None:
        """Make this the folder's study. `results.parquet` is gone until the run has finished."""
        cells, methods = zip(*self.series, strict=True)
        table = pa.table(
            {"cell": cells, "method": methods, "series": list(self.series.values())},
            metadata={"ratebench": self.design.to_json(), "exhibits": json.dumps(self.exhibits)},
        )
        (out / RESULTS).unlink(missing_ok=True)
        _write(table, out / "store" / MANIFEST)

    def export(self, store: Store, sink: Path | pa.NativeFile) -> None:
        """Write the study's rows, as far as the store has them, like `results.parquet`."""
        shapes: Shapes = {}
        for key in self.series.values():
            widen(shapes, store.shapes[key])
        fields = [pa.field(m, _POINTS if n > 0 else pa.float64()) for m, n in shapes.items()]
        names = {field.name: field.name for field in OUTCOME_FIELDS}
        names |= {column_name(metric, length): metric for metric, length in shapes.items()}

        def batches() -> Iterator[tuple[list[Key], list[int], pa.Table]]:
            for keys, slices in self._batches(store, sum(max(n, 1) for n in shapes.values())):
                rows = pa.concat_tables(slices, promote_options="default")
                kept = [name for name in rows.column_names if name in names]
                rows = rows.select(kept).rename_columns([names[name] for name in kept])
                yield keys, [len(each) for each in slices], rows.combine_chunks()

        write_rows(sink, self.design, fields, batches())

    def drawings(self, out: Path) -> list[Drawing]:
        pictures = read_pictures(out) if self.exhibits else {}
        return [
            Drawing(**caption, **{name: panel[name] for name in ("panel", "x", "y", "z")})
            for key, caption in self.exhibits
            for panel in pictures.get(key, [])
        ]

    def _batches(self, store: Store, width: int) -> Iterator[tuple[list[Key], list[pa.Table]]]:
        limit = min(BATCH_ROWS, BATCH_BYTES // (8 * width + 8))
        keys, slices, count = [], [], 0
        for (cell, method), series in self.series.items():
            for rows in store.slices(series, range(self.design.replicates[cell])):
                keys.append((cell, method))
                slices.append(rows)
                if (count := count + len(rows)) >= limit:
                    yield keys, slices
                    keys, slices, count = [], [], 0
        if slices:
            yield keys, slices


def read_pictures(out: Path) -> dict[str, Panels]:
    """The stored pictures by key. If their file is absent or damaged, a run draws them again."""
    pictures: dict[str, Panels] = {}
    try:
        rows = _read(out / "store" / PICTURES).to_pylist()
    except (OSError, pa.ArrowException):
        return pictures
    for row in rows:
        pictures.setdefault(row["key"], []).append(row)
    return pictures


def write_pictures(out: Path, pictures: dict[str, Panels]) -> None:
    rows = [panel for panels in pictures.values() for panel in panels]
    _write(pa.Table.from_pylist(rows, _PICTURE), out / "store" / PICTURES)


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read()


def _write(table: pa.Table, path: Path) -> None:
    with replacing(path) as draft:
        pq.write_table(table, draft, write_page_checksum=True)
