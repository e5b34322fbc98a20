"""A run from start to end: prepare, plan, compute what is missing, and export."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from harness.errors import IncompleteRun, StudyError
from harness.execution import pool
from harness.finding import LOADING
from harness.run.prepared import Prepared
from harness.run.request import Request, Venue

if TYPE_CHECKING:
    from harness.results import Results

# Threads share the global generators, cloudpickle's registry and, in Python 3.11, ast's parser.
_PREPARING = threading.RLock()


def run(request: Request, venue: Venue) -> "Results":
    if LOADING.get():
        raise StudyError(
            "The study file calls run() when it is loaded; put that call under "
            '`if __name__ == "__main__":`.'
        )
    with _PREPARING:
        prepared = Prepared(request)
    with ExitStack() as stack:
        stack.enter_context(_stopping_on_signals())
        stack.callback(pool.release, prepared.job.run)
        pool.warm(prepared.job, prepared.packed, 1)
        # Arrow and Dask take longer to import than the child takes to start, so it goes first.
        from harness.run.session import Session
        from harness.store.writer import open_for_writing

        try:
            store = stack.enter_context(open_for_writing(request.folder, prepared.design.versions))
            return stack.enter_context(Session(prepared, store, venue)).run()
        except OSError as error:
            if not error.errno:
                raise
            raise IncompleteRun(f"Cannot write to {request.folder}: {error.strerror}.") from error


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Let a polite request to end the process save the rows and stop the workers first."""

    def stop(number: int, _: Any) -> None:
        raise IncompleteRun(f"Stopped by {signal.Signals(number).name}.")

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    in_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in numbers if in_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
