"""The store against a dictionary of the latest rows, and the stored format."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from harness import StudyError, load
from harness.execution.program import Fault, Outcome
from harness.run import stored
from harness.store import part, writer
from harness.store.series import Series
from harness.store.store import Store

MARKS = dict.fromkeys(["seed", "generate", "score", "method", "levels", "setup"], "")
SERIES = [Series(method, {"n": 1}, MARKS) for method in "abc"]
RELEASED = Path(__file__).parents[1] / "stored" / "format-1"


def write_at_random(store, rng, flushes):
    """Overlapping writes of numbers, vectors and failures; returns the latest of each row."""
    latest, total = {}, 0
    for _ in range(flushes):
        for index in rng.integers(3, size=3):
            replicates = rng.integers(90) + np.arange(rng.integers(1, 9))
            count = len(replicates)
            shape = (count, index) if index else count  # one name, three shapes
            metrics = {} if rng.random() < 0.2 else {"x": rng.random(shape)}
            fault = None if metrics else Fault("error", "no")
            store.add(SERIES[index], Outcome(0, "", replicates, np.ones(count), metrics, fault))
            for i, replicate in enumerate(replicates.tolist()):
                latest[index, replicate] = {name: v[i].tolist() for name, v in metrics.items()}
            total += count
        store.flush()
    return latest, total


def read_all(store):
    rows = ((i, row) for i, s in enumerate(SERIES) for row in stored.rows(store, s.key, range(100)))
    return {(index, row.replicate): row.metrics for index, row in rows}


@pytest.mark.parametrize("seed", range(3))
def test_the_latest_row_wins_and_none_is_discarded(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(writer, "MERGE_COUNT", 3)
    monkeypatch.setattr(part, "GROUP_BYTES", 300)
    with writer.open_for_writing(tmp_path, {}) as store:
        latest, total = write_at_random(store, np.random.default_rng(seed), 22)
        assert read_all(store) == latest
    store = Store(tmp_path)
    assert [each.tier for each in store.parts] == [2, 2, 1, 0]
    assert read_all(store) == latest
    assert sum(pq.read_metadata(each.path).num_rows for each in store.parts) == total
    for index, series in enumerate(SERIES):
        missing = [r for gap in store.missing(series.key, 100) for r in gap]
        assert missing == [r for r in range(100) if (index, r) not in latest]
        failed = [r for gap in stored.failures(store, series.key, range(100)) for r in gap]
        assert failed == [r for r in range(100) if latest.get((index, r)) == {}]


def test_a_merge_that_is_interrupted_repeats_nothing(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, writer.open_for_writing(tmp_path, {}) as store:
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        latest, _ = write_at_random(store, np.random.default_rng(0), writer.MERGE_COUNT)
    assert len(Store(tmp_path).merged) == writer.MERGE_COUNT
    assert read_all(Store(tmp_path)) == latest
    with writer.open_for_writing(tmp_path, {}):
        assert len(list(tmp_path.glob("store/*.parquet"))) == 1


@pytest.mark.parametrize("finished", [True, False])
def test_a_run_stored_in_format_1_opens_whole(tmp_path, finished):
    shutil.copytree(RELEASED, out := tmp_path / "out")
    expected = pq.read_table(out / "results.parquet")
    if not finished:
        (out / "results.parquet").unlink()
    results = load(out)
    assert results.table.equals(expected)
    assert (len(results), results.complete, len(results.drawings)) == (120, True, 3)
    assert [(f.method, f.error, f.count) for f in results.failures] == [
        ("picky", "ValueError: unlucky", 1)
    ] * 3
    # Each replicate's loss is (replicate + 1) / n.
    (rate, _) = results.rates().to_pylist()
    assert rate["slope"] == pytest.approx(-1)
    assert results.summaries("loss")[0, "sound"].mean == pytest.approx(10.5 / 10)
    assert results.report(tmp_path / "report").exists()


def test_a_newer_format_is_refused(tmp_path):
    shutil.copytree(RELEASED, out := tmp_path / "out")
    (out / "store" / "_format").write_text("2\n")
    table = pq.read_table(out / "results.parquet")
    newer = table.schema.metadata[b"ratebench"].replace(b'"format": 1', b'"format": 2')
    pq.write_table(table.replace_schema_metadata({"ratebench": newer}), tmp_path / "lone.parquet")
    for attempt in (
        lambda: load(out),
        lambda: load(tmp_path / "lone.parquet"),
        writer.open_for_writing(out, {}).__enter__,
    ):
        with pytest.raises(StudyError, match=r"format 2.*upgrade ratebench"):
            attempt()


def test_rows_are_found_by_their_labels_and_not_their_order(tmp_path):
    table = pq.read_table(RELEASED / "results.parquet")
    pq.write_table(table.take(np.random.default_rng(0).permutation(120)), tmp_path / "x.parquet")
    assert load(tmp_path / "x.parquet").summary().equals(load(RELEASED).summary())
