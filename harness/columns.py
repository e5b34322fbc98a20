"""Levels as Arrow columns, one type to a factor in every table."""

from collections.abc import Sequence

import pyarrow as pa

from harness.design import Design


def factor_columns(design: Design, cells: Sequence[int] | None = None) -> dict[str, pa.Array]:
    """Each factor's level in the given cells (by default all).

    A factor that mixes numbers, booleans and strings becomes text.
    """
    columns = {}
    for factor in design.factors:
        levels = [cell[factor] for cell in design.cells]
        kinds = {type(level) for level in levels}
        if kinds <= {int, float} and (float in kinds or any(abs(int(v)) >= 2**63 for v in levels)):
            column = pa.array([float(level) for level in levels])
        else:
            column = pa.array(levels if len(kinds) == 1 else [str(level) for level in levels])
        columns[factor] = column if cells is None else column.take(pa.array(cells, pa.int64()))
    return columns
