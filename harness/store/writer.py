"""Adding rows to the store, as its only writer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from harness.design import FORMAT
from harness.errors import StudyError
from harness.execution.program import Outcome
from harness.store.files import replacing
from harness.store.part import BLANK, Entry, Part, column_name, widen, write_part
from harness.store.series import Series
from harness.store.store import MARKER, Store, check_usable, is_ours

PART_NUMBERS = 2**21  # writing takes several copies, so quick rows do not wait for the next flush
ROW_NUMBERS = 6  # what a row weighs without its metrics
MERGE_COUNT = 16  # parts of one tier that become one part of the next
MERGE_BYTES = 64 * 2**20


@contextmanager
def open_for_writing(out: Path, versions: dict[str, str]) -> Iterator["Writer"]:
    folder = out / "store"
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        check_usable(out)
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
        if not is_ours(out):
            with replacing(folder / MARKER) as draft:
                draft.write_text(f"{FORMAT}\n")
    except Timeout:
        raise StudyError(
            f"Another run is writing to {out}; wait for it, or choose another folder with -o."
        ) from None
    except OSError as error:
        lock.release()
        raise StudyError(f"Cannot write to {out}: {error.strerror}.") from None
    try:
        yield Writer(out, versions)
    finally:
        lock.release()


class Writer(Store):
    """A store that takes rows. Opening it sets damaged parts aside."""

    def __init__(self, out: Path, versions: dict[str, str]) -> None:
        super().__init__(out)
        self._versions = versions
        self._pending: list[tuple[Series, Outcome]] = []
        self._pending_numbers = 0
        self._next = self.parts[-1].last + 1 if self.parts else 0
        self.rank: Mapping[str, int] = {}  # the order in which series will be read back
        for path in self.damaged:
            (self.folder / "_damaged").mkdir(exist_ok=True)
            path.replace(self.folder / "_damaged" / f"{path.name}.damaged")
        for path in [*self.merged, *self.folder.glob(".*.draft")]:
            path.unlink()

    def add(self, series: Series, outcome: Outcome) -> None:
        self._pending.append((series, outcome))
        self._pending_numbers += len(outcome.replicates) * ROW_NUMBERS
        self._pending_numbers += sum(values.size for values in outcome.metrics.values())
        if self._pending_numbers > PART_NUMBERS:
            self.flush()

    def flush(self) -> None:
        """Put the rows added so far on disk."""
        if not self._pending:
            return
        entries = self._entries([(series, shapes_of(outcome)) for series, outcome in self._pending])
        position = {key: index for index, key in enumerate(entries)}
        owners = [position[series.key] for series, _ in self._pending]
        outcomes = [outcome for _, outcome in self._pending]
        owner = np.repeat(owners, [len(outcome.replicates) for outcome in outcomes])
        self._next += 1  # first, so that no interruption can give two parts one number
        writes = (self._next - 1, self._next - 1)
        rows, footer = _table(outcomes), {"tier": 0, "versions": [self._versions]}
        part = write_part(self.folder, writes, [*entries.values()], owner, rows, **footer)
        self._pending, self._pending_numbers = [], 0
        self.parts.append(part)
        self._index(part)
        while self._should_merge(latest := self.parts[-MERGE_COUNT:]):
            self.parts[-MERGE_COUNT:] = [self._merge(latest)]
            self._reindex()
            for old in latest:
                old.path.unlink()

    def _should_merge(self, parts: list[Part]) -> bool:
        alike = len(parts) == MERGE_COUNT and len({part.tier for part in parts}) == 1
        return alike and sum(part.bytes for part in parts) <= MERGE_BYTES

    def _merge(self, parts: list[Part]) -> Part:
        """One part with all their rows. Its name covers theirs, so readers skip any that remain."""
        old = [entry for part in parts for entry in part.entries]
        entries = self._entries([(entry.series, entry.shapes) for entry in old])
        position = {key: index for index, key in enumerate(entries)}
        counts = [sum(count for _, _, count, _ in entry.spans) for entry in old]
        owner = np.repeat([position[entry.series.key] for entry in old], counts)
        rows = pa.concat_tables([part.read() for part in parts], promote_options="default")
        versions = [*{str(each): each for part in parts for each in part.versions}.values()]
        writes, footer = (
            (parts[0].first, parts[-1].last),
            {"tier": parts[0].tier + 1, "versions": versions},
        )
        return write_part(self.folder, writes, [*entries.values()], owner, rows, **footer)

    def _entries(self, found: list[tuple[Series, dict[str, int]]]) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for series, shapes in sorted(found, key=lambda each: self.rank.get(each[0].key, -1)):
            widen(entries.setdefault(series.key, Entry(series, {})).shapes, shapes)
        return entries


def shapes_of(outcome: Outcome) -> dict[str, int]:
    return {
        name: values.shape[1] if values.ndim == 2 else BLANK if np.isnan(values).all() else 0
        for name, values in outcome.metrics.items()
    }


def _table(outcomes: list[Outcome]) -> pa.Table:
    counts = [len(outcome.replicates) for outcome in outcomes]
    source = np.repeat(np.arange(len(outcomes)), counts)
    faults = [outcome.fault for outcome in outcomes]
    columns = {
        "replicate": np.concatenate([outcome.replicates for outcome in outcomes]),
        "status": pa.array([fault.status if fault else "ok" for fault in faults]).take(source),
        "error": pa.array([fault and fault.message for fault in faults], pa.string()).take(source),
        "seconds": pa.array(np.concatenate([o.seconds for o in outcomes]), from_pandas=True),
        "overhead": np.array([outcome.overhead for outcome in outcomes])[source],
    }
    holders: dict[str, dict[int, np.ndarray]] = {}
    for index, outcome in enumerate(outcomes):
        for name, length in shapes_of(outcome).items():
            holders.setdefault(column_name(name, length), {})[index] = outcome.metrics[name]
    for name, held in holders.items():
        values = pa.array(np.concatenate([each.ravel() for each in held.values()]))
        if next(iter(held.values())).ndim == 2:
            lengths = np.concatenate([np.full(*each.shape) for each in held.values()])
            values = pa.ListArray.from_arrays(np.r_[0, lengths.cumsum()].astype(np.int32), values)
        present = np.isin(np.arange(len(outcomes)), list(held))[source]
        columns[name] = values.take(pa.array(present.cumsum() - 1, mask=~present))
    return pa.table(columns)
