"""Results with chosen values, for tests of the analysis and the report that need no run."""

from itertools import product

import numpy as np
import pyarrow as pa

from harness.design import Claim, Design
from harness.results import Results
from harness.rows import write_rows


def design(grid, methods, replicates, **fields):
    cells = [dict(zip(grid, levels, strict=True)) for levels in product(*grid.values())]
    defaults = {"name": "synthetic", "seed": 0, "data_factors": list(grid), "baseline": methods[0]}
    counts = [replicates] * len(cells)
    return Design(cells=cells, methods=methods, replicates=counts, **defaults | fields)


def claim(cells, metric, exponent, *, method=None, start=None, log_power=0, **fields):
    """A claim against n."""
    fields = {"statistic": "mean", "tolerance": None} | fields
    x, each = [cell["n"] for cell in cells], len(cells)
    return Claim(
        metric, method, "n", ["n"], x, [exponent] * each, [log_power] * each, start, **fields
    )


def results(design, draw, drawings=()):
    """`draw(cell, method)` maps metrics to arrays over replicates.

    It may add "seconds", and "error": a message or None for each replicate.
    """
    batches, fields = [], {}
    for (index, cell), method in product(enumerate(design.cells), design.methods):
        metrics = dict(draw(cell, method))
        count = len(next(iter(metrics.values())))
        error = metrics.pop("error", [None] * count)
        failed = np.array([message is not None for message in error])
        columns = {
            "replicate": np.arange(count),
            "status": np.where(failed, "error", "ok"),
            "error": pa.array(error, pa.string()),
            "seconds": pa.array(metrics.pop("seconds", np.full(count, 1e-3)), mask=failed),
        }
        for name, values in metrics.items():
            values = np.asarray(values, float)
            columns[name] = pa.array(values.tolist() if values.ndim > 1 else values, mask=failed)
            fields[name] = pa.field(name, columns[name].type)
        batches.append(([(index, method)], [count], pa.table(columns)))
    sink = pa.BufferOutputStream()
    write_rows(sink, design, list(fields.values()), batches)
    return Results(pa.BufferReader(sink.getvalue()), drawings)
