"""`plan`: what a run would do and about how long it would take, with nothing changed."""

from collections import Counter
from time import monotonic

import numpy as np

from harness.execution import pool
from harness.execution.process import Abandoned
from harness.execution.program import Block
from harness.execution.sandbox import within
from harness.run import stored
from harness.run.plan import make_plan
from harness.run.prepared import Prepared
from harness.run.progress import duration
from harness.run.recheck import recheck
from harness.run.request import Request, usable_cores
from harness.run.rounds import first_counts
from harness.store.store import Store, check_usable

PILOT_CELLS, PILOT_SECONDS, PILOT_LIMIT = 24, 0.05, 4.0
START_SECONDS = 1.0  # for the cluster


def forecast(request: Request, workers: int | None) -> list[str]:
    """Lines for the user."""
    prepared, design = Prepared(request), request.design
    check_usable(request.folder)
    store = Store(request.folder)
    lines = [
        f"{design.name}: {len(design.cells):,} cells, {len(design.methods)} methods and "
        f"{design.replicates[0]:,}{' or more' * bool(design.precision)} replicates, "
        f"in {request.folder}.",
        *(f"{path} is damaged, and would be set aside." for path in store.damaged),
    ]
    try:
        lines += recheck(prepared, store)
        plan = make_plan(prepared, store, first_counts(prepared, store))
        lines.append(plan.sentence("Would reuse", "would compute"))
        if plan.rows:
            seconds, complete = _seconds(prepared, store, plan.blocks)
            workers = workers or usable_cores()
            time = duration(START_SECONDS + seconds / min(workers, plan.rows))
            lines.append(
                f"That takes {'about' if complete else 'at least'} {time} on {workers} workers."
            )
    finally:
        pool.release(prepared.job.run)
    if design.precision and plan.rows:
        lines.append(
            f"Cells then short of the precision would go on, up to {design.precision.cap:,}."
        )
    return lines


def _seconds(prepared: Prepared, store: Store, blocks: list[Block]) -> tuple[float, bool]:
    """The work in seconds of one core, and whether every pilot finished.

    A cell's cost comes from stored rows, else from a short pilot, else from its neighbours.
    """
    rows: Counter[int] = Counter()
    for block in blocks:
        rows[block.cell] += block.rows
    firsts = {block.cell: block for block in reversed(blocks)}
    costs = {cell: cost for cell in rows if (cost := _stored_cost(prepared, store, firsts[cell]))}
    complete = _pilot(prepared, [firsts[cell] for cell in rows if cell not in costs], costs)
    known = sorted(costs) or [0]
    each = np.interp(list(rows), known, [costs.get(cell, 0.0) for cell in known])
    return float(each @ list(rows.values())), complete


def _pilot(prepared: Prepared, blocks: list[Block], costs: dict[int, float]) -> bool:
    """Time the start of a few blocks into `costs`; returns False if one had to be cut short."""
    # Stepping by the golden ratio covers the grid evenly, wherever the pilot has to stop.
    steps = dict.fromkeys(int(turn * 0.618034 % 1 * len(blocks)) for turn in range(PILOT_CELLS))
    more, wanted = within(PILOT_LIMIT / 2), within(PILOT_LIMIT)
    with pool.borrow(prepared.job, prepared.packed) as sandbox:
        for block in [blocks[step] for step in (0, *steps)] if blocks else ():  # 0 to warm up
            began = monotonic()
            try:
                costs |= sandbox.run([block], prepared.setups, PILOT_SECONDS, wanted).costs
            except Abandoned:
                costs.setdefault(block.cell, (monotonic() - began) / len(block.methods))
                return False
            if not more():
                break
    return True


def _stored_cost(prepared: Prepared, store: Store, block: Block) -> float | None:
    """Seconds per row, if each of the block's methods has rows in this cell."""
    seconds, overhead = 0.0, 0.0
    for method in block.methods:
        key = prepared.series[block.cell, method].key
        spans = store.spans(key)
        rows = list(stored.rows(store, key, spans[-1].replicates[-32:])) if spans else []
        if not (rows := [row for row in rows if row.status == "ok"]):
            return None
        seconds += float(np.mean([row.seconds for row in rows]))
        overhead = max(overhead, float(np.median([row.overhead for row in rows])))
    return (seconds + overhead) / len(block.methods)
