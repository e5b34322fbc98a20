"""Replaying a few stored replicates, to catch the changes that no fingerprint sees."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from harness.design import Cell
from harness.execution import pool
from harness.execution.process import Abandoned
from harness.execution.sandbox import Sandbox, within
from harness.run import stored
from harness.run.prepared import Prepared
from harness.store.store import Store

BUDGET_SECONDS = 1.0
GIVE_UP_SECONDS = 10.0  # on one replay that was stored as quick
FEWEST, MOST = 3, 12  # replays for each method: one to a cell, within these bounds
MOST_CELLS = 60  # the bound on further cells, which are added to see every level
CANDIDATES = 64  # rows from which each is picked
_RAISED = "error"  # stands for a replay's exception; no metric has this name


@dataclass(frozen=True)
class Sample:
    cell: int
    method: str
    row: stored.Row


def recheck(prepared: Prepared, store: Store, local: bool = True) -> list[str]:
    """Set each method's epoch to the one whose rows it still gives, or else to a new one.

    An exception shows a change only if the run is `local`: other workers may have what this machine
    lacks. Returns what the user should be told.
    """
    notes, unchecked = [], []
    methods, left = prepared.design.methods, BUDGET_SECONDS
    for index, method in enumerate(methods):
        recipe = prepared.series[0, method].recipe
        epochs = sorted(
            {s.epoch for s in store.series.values() if s.recipe == recipe}, reverse=True
        )
        verdicts = {}
        for epoch in epochs:
            offered = _samples(prepared, store, method, epoch)
            samples, cost = _affordable(offered, left / (len(methods) - index))
            left -= cost
            if offered:
                verdicts[epoch] = _verdict(prepared, samples, local) if samples else "too slow"
            if verdicts.get(epoch, "stale") != "stale":
                break
        else:  # an epoch with no rows in this grid is as good as a new one
            epoch = epochs[0] + (epochs[0] in verdicts) if epochs else 0
        verdict = verdicts.get(epoch)
        prepared.set_epoch(method, epoch if verdict in ("same", None) else epochs[0])
        if verdict == "irreproducible":
            notes.append(
                f"The method {method!r} is irreproducible: replays of one replicate differ, as "
                "with a timing metric or an unseeded generator. Its rows are kept."
            )
        elif verdict == "failed":
            notes.append(
                f"A replicate of {method!r} that had succeeded now fails here. Its rows are kept."
            )
        elif verdict == "too slow":
            unchecked.append(repr(method))
    if unchecked:
        notes.append(f"Too slow to replay, so checked by their code alone: {', '.join(unchecked)}.")
    return notes


def _samples(prepared: Prepared, store: Store, method: str, epoch: int) -> list[Sample]:
    """Successful rows, spread over the cells and from the oldest to the newest.

    A metric such as "rejected" often survives a change by chance. So the rows are picked to differ
    in their values, and where they cannot, more are taken.
    """
    cells = {
        replace(prepared.series[block.cell, method], epoch=epoch).key: block.cell
        for block in prepared.blocks
    }
    usable = {
        key: spans
        for key in store.series
        if key in cells
        and (spans := [s for s in store.spans(key) if s.failures < len(s.replicates)])
    }
    keys = _covering({key: store.series[key].cell for key in cells if key in usable})
    picks: dict[tuple[str, int], Sample] = {}
    seen: Counter[int] = Counter()
    for turn, key in enumerate(islice(cycle(keys), max(MOST, len(keys)))):
        if turn >= max(FEWEST, len(keys)) and len(seen) == len(picks):
            break
        rows = stored.rows(store, key, usable[key][-(turn % 2)].replicates[:CANDIDATES])
        if fresh := [r for r in rows if r.status == "ok" and (key, r.replicate) not in picks]:
            row = min(reversed(fresh), key=lambda row: (seen[row.signature], row.cost))
            seen[row.signature] += 1
            picks[key, row.replicate] = Sample(cells[key], method, row)
    return list(picks.values())


def _covering(cells: dict[str, Cell]) -> list[str]:
    """Series spread over the grid, and more until each level has one: it may have its own file."""
    keys = list(cells)
    chosen = [keys[i] for i in np.linspace(0, len(keys) - 1, min(MOST, len(keys)), dtype=int)]
    factors = cells[keys[0]] if keys else ()
    for factor in sorted(factors, key=lambda f: len({cell[f] for cell in cells.values()})):
        holders = {cells[key][factor]: key for key in [*reversed(keys), *chosen]}
        chosen += [key for key in holders.values() if key not in chosen][: MOST_CELLS - len(chosen)]
    return chosen


def _affordable(samples: list[Sample], seconds: float) -> tuple[list[Sample], float]:
    costs = np.array([sample.row.cost for sample in samples])
    order = np.argsort(costs)
    chosen = order[costs[order].cumsum() <= seconds]
    return [samples[index] for index in chosen], float(costs[chosen].sum())


def _verdict(prepared: Prepared, samples: list[Sample], local: bool) -> str:
    with pool.borrow(prepared.job, prepared.packed) as sandbox:
        first = _replay(prepared, sandbox, samples)
    if first is None or (not local and any(_RAISED in each for each in first)):
        return "failed"
    if all(map(stored.agree, first, [sample.row.metrics for sample in samples])):
        return "same"
    # A second process and another order expose state that lasts from one call to the next.
    sandbox = Sandbox(prepared.job, prepared.packed)
    try:
        again = _replay(prepared, sandbox, 2 * samples[::-1])
    finally:
        sandbox.close()
    return "stale" if again and all(map(stored.agree, 2 * first[::-1], again)) else "irreproducible"


def _replay(
    prepared: Prepared, sandbox: Sandbox, samples: list[Sample]
) -> list[stored.Metrics] | None:
    """Each sample's metrics, computed afresh; None if any crashes or hangs."""
    results = []
    for sample in samples:
        replicate = sample.row.replicate
        block = prepared.block(sample.cell, (sample.method,), range(replicate, replicate + 1))
        try:
            harvest = sandbox.run([block], prepared.setups, np.inf, within(GIVE_UP_SECONDS))
        except Abandoned:
            return None
        outcome = harvest.outcomes[0]
        if outcome.fault and outcome.fault.status != "error":
            return None
        metrics = {name: values[0] for name, values in outcome.metrics.items()}
        results.append({_RAISED: 1} if outcome.fault else metrics)
    return results
