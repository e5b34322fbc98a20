"""One Parquet file of the store. Its name holds its checksum, and its footer an index."""

import json
import re
import zlib
from bisect import bisect_right
from dataclasses import dataclass, field, fields
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from harness.design import FORMAT, check_format
from harness.store.files import replacing
from harness.store.series import Series

NAME = re.compile(r"(\d+)-(\d+)-([0-9a-f]{8})\.parquet")  # first and last write, and CRC-32
GROUP_BYTES = 2**20
LABELS = ("series", "method", "cell")  # for people who query the parts; we read the footer

Shapes = dict[str, int]  # each metric's length, or 0 for a number
BLANK = -1  # the shape of a bare NaN, which may stand for a number or for a vector


class Damaged(Exception):
    pass


@dataclass
class Entry:
    """A series in a part. Each span is (first row, first replicate, count, failures)."""

    series: Series
    shapes: Shapes
    spans: list[tuple[int, int, int, int]] = field(default_factory=list)

    def plain(self) -> dict[str, Any]:
        """As `dataclasses.asdict`, without its slow deep copies."""
        series = {each.name: getattr(self.series, each.name) for each in fields(Series)}
        return {"series": series, "shapes": self.shapes, "spans": self.spans}


class Part:
    def __init__(self, path: Path) -> None:
        self.path = path
        name, content = NAME.fullmatch(path.name), path.read_bytes()
        if not name or zlib.crc32(content) != int(name[3], 16):
            raise Damaged
        self.first, self.last = int(name[1]), int(name[2])
        self._metadata = metadata = pq.read_metadata(pa.BufferReader(content))
        footer = json.loads(metadata.metadata[b"ratebench"])
        check_format(footer["format"])
        self.tier: int = footer["tier"]  # how many merges its rows have been through
        self.bytes: int = footer["bytes"]  # in memory
        self.versions: list[dict[str, str]] = footer["versions"]
        self.entries = [
            Entry(Series(**each["series"]), each["shapes"], each["spans"])
            for each in footer["index"]
        ]
        sizes = (metadata.row_group(i).num_rows for i in range(metadata.num_row_groups))
        self.group_starts = [0, *accumulate(sizes)]

    def group_of(self, row: int) -> int:
        return bisect_right(self.group_starts, row) - 1

    def read(self, groups: list[int] | None = None) -> pa.Table:
        with pq.ParquetFile(self.path, metadata=self._metadata) as file:
            columns = [name for name in file.schema_arrow.names if name not in LABELS]
            groups = groups or list(range(file.num_row_groups))
            return file.read_row_groups(groups, columns, use_threads=False)


def widen(shapes: Shapes, more: Shapes) -> None:
    """Add to `shapes`; what is blank there takes the shape that `more` has for it."""
    for name, length in more.items():
        shapes[name] = max(length, shapes.get(name, BLANK))


def column_name(metric: str, length: int) -> str:
    """A prefix keeps metrics from our columns, and a number from a vector that replaced it."""
    return f"{'vector' if length > 0 else 'number'}:{metric}"


def write_part(
    folder: Path,
    writes: tuple[int, int],
    entries: list[Entry],
    owner: NDArray[np.int64],
    rows: pa.Table,
    **footer: Any,
) -> Part:
    """Write rows as a part; `owner[i]` is the position in `entries` of row i's series."""
    order = _order(owner, rows["replicate"].to_numpy())
    owner, rows = owner[order], rows.take(order)
    replicate = rows["replicate"].to_numpy()
    starts = np.flatnonzero(np.r_[True, (np.diff(owner) != 0) | (np.diff(replicate) != 1)])
    failures = np.add.reduceat(rows["error"].is_valid().to_numpy(), starts, dtype=np.int64)
    spans = np.c_[starts, replicate[starts], np.diff(starts, append=len(rows)), failures]
    for index, span in zip(owner[starts], spans.tolist(), strict=True):
        entries[index].spans.append(span)
    footer |= {"format": FORMAT, "bytes": rows.nbytes, "index": [*map(Entry.plain, entries)]}

    labels = [
        (each.series.key, each.series.method, json.dumps(each.series.cell)) for each in entries
    ]
    for name, texts in zip(LABELS, zip(*labels, strict=True), strict=True):
        encoded = pa.array(texts).dictionary_encode()
        rows = rows.append_column(name, encoded.take(owner))
    sink = pa.BufferOutputStream()
    repetitive = [*LABELS, "status", "error", "overhead"]
    with pq.ParquetWriter(
        sink, rows.schema, use_dictionary=repetitive, write_statistics=False
    ) as writer:
        writer.write_table(rows, row_group_size=max(1, GROUP_BYTES * len(rows) // footer["bytes"]))
        writer.add_key_value_metadata({"ratebench": json.dumps(footer)})
    content = sink.getvalue()
    path = folder / f"{writes[0]:08d}-{writes[1]:08d}-{zlib.crc32(content):08x}.parquet"
    with replacing(path) as draft:
        draft.write_bytes(content)
    return Part(path)


def _order(owner: NDArray[np.int64], replicate: NDArray[np.int64]) -> NDArray[np.intp]:
    """By series, then attempt, then replicate: a replicate's last row is its latest."""
    key = owner << 32 | replicate
    order = np.argsort(key, kind="stable")
    repeated = np.r_[False, np.diff(key[order]) == 0]
    if repeated.any():
        positions = np.arange(len(order))
        attempt = positions - np.maximum.accumulate(np.where(repeated, 0, positions))
        order = order[np.lexsort((attempt, owner[order]))]
    return order
