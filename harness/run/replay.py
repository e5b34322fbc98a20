"""`replay`: one replicate in this process, beside its stored row."""

import pdb
from collections.abc import Callable
from textwrap import indent

import numpy as np
from threadpoolctl import threadpool_limits

from harness.design import describe
from harness.errors import StudyError
from harness.execution.block import BlockRunner
from harness.run import stored
from harness.run.prepared import Prepared
from harness.run.request import Request
from harness.store.series import Series
from harness.store.store import Store


def replay(request: Request, replicate: int, debug: bool, tell: Callable[[str], None]) -> bool:
    """Returns whether each method succeeded, and agreed with its stored row if there is one."""
    if open_factors := [
        name for name in request.grid.factors if len(request.grid.labels(name)) > 1
    ]:
        example = " ".join(f"--set {name}={request.grid.labels(name)[0]}" for name in open_factors)
        raise StudyError(f"A replay runs one cell; choose it, as with {example}.")

    def on_error(error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            raise error
        if debug:
            tell(repr(error))
            pdb.post_mortem(error.__traceback__)

    prepared, store = Prepared(request), Store(request.folder)
    runner = BlockRunner(prepared.program, on_error=on_error)
    if setup := prepared.blocks[0].setup:
        runner.use_setup(prepared.setups[setup])
    good = True
    for method in request.design.methods:
        series = prepared.series[0, method]
        tell(f"{method} at {describe(request.design.cells[0])}, replicate {replicate}:")
        with threadpool_limits(1):
            harvest = runner.run(prepared.block(0, (method,), range(replicate, replicate + 1)), 0)
        outcome = harvest.outcomes[0]
        for _, text, _ in harvest.warnings:
            tell(f"  {text}")
        metrics = {name: values[0] for name, values in outcome.metrics.items()}
        fault = outcome.fault
        tell(str(fault) if fault else _lines(metrics))
        row, same_code = _stored_row(store, series, replicate)
        made = "" if same_code else ", made by an earlier version of the study"
        if row is None:
            seeds = {old.marks["seed"] for old in store.series.values()} - {series.marks["seed"]}
            others = f", which has rows for --seed {' and '.join(sorted(seeds))}" * bool(seeds)
            tell(f"No row of it is stored in {request.folder}{others}.")
        elif row.error == (fault and fault.message) and stored.agree(metrics, row.metrics):
            tell(f"This matches the stored row{made}.")
        else:
            tell(f"This differs from the stored row{made}:")
            tell(indent(f"{row.status}: {row.error}", "  ") if row.error else _lines(row.metrics))
            good = False
        good = good and not fault
    return good


def _stored_row(store: Store, series: Series, replicate: int) -> tuple[stored.Row | None, bool]:
    """The latest row made by this code; failing that, by any code with this seed."""
    alike = [
        old
        for old in reversed(store.series.values())
        if old.place == series.place and old.marks["seed"] == series.marks["seed"]
    ]
    for old in sorted(alike, key=lambda old: old.marks != series.marks):
        for row in stored.rows(store, old.key, range(replicate, replicate + 1)):
            return row, old.marks == series.marks
    return None, True


def _lines(metrics: stored.Metrics) -> str:
    text = {
        name: np.array2string(np.asarray(v), precision=12, threshold=8)
        for name, v in metrics.items()
    }
    return "\n".join(f"  {name} = {value}" for name, value in text.items())
