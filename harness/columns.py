"""Levels as Arrow columns, one type to a factor in every table."""

from collections.abc import Sequence

import pyarrow as pa

from harness.design import Design


def factor_columns(design: Design, cells: Sequence[int] | None = None) -> dict[str, pa.Array]:
    """Each factor's level in the given cells (by default all).

    A factor that mixes numbers, booleans and strings becomes text, and so does one with an integer
    too large to be held exactly.
    """
    columns = {}
    for factor in design.factors:
        levels = [cell[factor] for cell in design.cells]
        kinds = {type(level) for level in levels}
        largest = max((abs(level) for level in levels if type(level) is int), default=0)
        if kinds == {int, float} and largest <= 2**53:
            column = pa.array(levels, pa.float64())
        elif len(kinds) == 1 and largest < 2**63:
            column = pa.array(levels)
        else:
            column = pa.array([str(level) for level in levels])
        columns[factor] = column if cells is None else column.take(pa.array(cells, pa.int64()))
    return columns
