"""Raising each cell's count of replicates until its means are precise enough.

A round looks only at the replicates below the cell's count, so the counts reached depend on
nothing but the rows themselves.
"""

from harness.analysis.precision import next_count, watched
from harness.run import stored
from harness.run.prepared import Prepared
from harness.store.store import Store


def first_counts(prepared: Prepared, store: Store) -> list[int]:
    """The design's counts, raised by the rounds whose rows are all stored already."""
    design, counts = prepared.design, list(prepared.design.replicates)
    if not design.precision or prepared.request.retry_failed:
        return counts
    for cell in range(len(counts)):
        keys = [prepared.series[cell, method].key for method in design.methods]
        while not any(store.missing(key, counts[cell]) for key in keys):
            if counts[cell] == (wanted := after_round(prepared, store, cell, counts[cell])):
                break
            counts[cell] = wanted
    return counts


def after_round(prepared: Prepared, store: Store, cell: int, count: int) -> int:
    """The count that a cell's first `count` replicates call for."""
    design, samples = prepared.design, []
    assert design.precision
    for method in design.methods:
        metrics = stored.samples(store, prepared.series[cell, method].key, count)
        samples += watched(metrics, design.truth[cell] if design.truth else None)
    return next_count(samples, design.precision) if samples else count
