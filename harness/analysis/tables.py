"""Records as Arrow tables: the factors first, then the same typed columns however few the rows."""

from collections.abc import Iterable, Sequence
from typing import Any, get_type_hints

import pyarrow as pa

from harness.analysis.records import Fit
from harness.columns import factor_columns
from harness.design import Design

Columns = dict[str, type]
_ARROW = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: pa.string()}
_OF_FIT: Columns = dict.fromkeys(("method", "metric", "against", "statistic"), str)


def fields(record: type) -> Columns:
    return get_type_hints(record)


def by_cell(design: Design, columns: Columns, rows: Iterable[Sequence[Any]]) -> pa.Table:
    """A row is a cell's position and then its columns. Rows are put in the order of the grid."""
    ordered = sorted(rows, key=lambda row: row[0])
    factors = factor_columns(design, [row[0] for row in ordered])
    return pa.table(factors | _arrays(columns, [row[1:] for row in ordered]))


def by_fit(design: Design, columns: Columns, rows: Sequence[tuple[Fit, Sequence[Any]]]) -> pa.Table:
    """Only the factors that some claim holds fixed appear; null where a fit runs across one."""
    fits = [fit for fit, _ in rows]
    factors = {
        factor: levels.take(
            pa.array([fit.cells[0] if factor in fit.held else None for fit in fits], pa.int64())
        )
        for factor, levels in factor_columns(design).items()
        if any(factor not in claim.across for claim in design.claims)
    }
    labelled = [
        (fit.method, fit.claim.metric, fit.claim.against, fit.claim.statistic, *row)
        for fit, row in rows
    ]
    return pa.table(factors | _arrays(_OF_FIT | columns, labelled))


def _arrays(columns: Columns, rows: Sequence[Sequence[Any]]) -> dict[str, pa.Array]:
    # from_pandas turns NaN into null; it needs no pandas.
    return {
        name: pa.array([row[i] for row in rows], _ARROW[kind], from_pandas=True)
        for i, (name, kind) in enumerate(columns.items())
    }
