"""The seam to Dask: tasks go in, harvests come out, and workers are checked as they join."""

import asyncio
import pickle
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker

from harness.errors import IncompleteRun, StudyError
from harness.execution import pool
from harness.execution.process import Abandoned
from harness.execution.program import Block, Harvest
from harness.run import task
from harness.run.prepared import Prepared

SURVEY_SECONDS = 0.5
INLINE_BYTES = 256 * 2**10  # a larger program or setup is sent once, not with every task
MAX_LOSSES = 20  # tasks in a row that came back with nothing
GONE = "The Dask scheduler has gone."


class _Called:
    """Unpickling this calls the function.

    Dask shuts a worker down if it cannot unpickle a task. Ours are `pickle.loads` and bytes, so a
    worker or scheduler that lacks ratebench merely reports an error.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._recipe = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe


class Fleet:
    """A cluster's workers, as one run uses them."""

    def __init__(self, client: Client, prepared: Prepared, local: bool) -> None:
        self._client, self._prepared = client, prepared
        self._job = prepared.job if local else replace(prepared.job, search_path=[])
        self._libraries = [] if local else sorted(prepared.libraries)
        self._numbers = count()
        self._flying: dict[Future, list[Block]] = {}
        self._landed: SimpleQueue[tuple[Future, Any]] = SimpleQueue()
        self._uploads: dict[int, Future] = {}
        self._checked: set[str] = set()
        self._unfit: StudyError | None = None
        self._losses = 0
        self._closed = threading.Event()
        self.threads = 0
        self._survey()
        threading.Thread(target=self._keep_surveying, daemon=True).start()

    def __len__(self) -> int:
        return len(self._flying)

    def submit(self, blocks: list[Block], seconds: float) -> None:
        prepared = self._prepared
        setups = {b.setup: pickle.PickleBuffer(prepared.setups[b.setup]) for b in blocks if b.setup}
        program = pickle.PickleBuffer(prepared.packed)
        call = _Called(task.run_task, task.signature(), self._job, program, setups, blocks, seconds)
        buffers: list[pickle.PickleBuffer] = []
        packed = pickle.dumps(call, protocol=5, buffer_callback=buffers.append)
        blobs = [self._blob(buffer.raw().obj) for buffer in buffers]  # type: ignore[arg-type]
        future = self._submit("ratebench", pickle.loads, packed, buffers=blobs)
        self._flying[future] = blocks
        self._client.loop.add_callback(self._fetch, future)  # type: ignore[union-attr]

    def collect(self, timeout: float) -> Harvest | None:
        """The next task to finish. One that was lost with its worker hands back all its blocks."""
        try:
            future, result = self._landed.get(timeout=timeout)
        except Empty:
            self._check_health()
            return None
        blocks = self._flying.pop(future)
        future.release()
        if isinstance(result, bytes):
            self._losses = 0
            return pickle.loads(result)
        if isinstance(result, ImportError | StudyError):
            self._survey()  # names every unfit worker, not just this one
        self._check_health()
        if not isinstance(result, KilledWorker | Abandoned | CancelledError | OSError):
            raise result
        if (losses := self._losses + 1) > MAX_LOSSES + 2 * len(self._checked):
            raise IncompleteRun(f"The cluster keeps losing tasks ({result!r}).")
        self._losses = losses
        return Harvest(rest=blocks)

    def close(self) -> None:
        """Leave nothing of this run on the cluster."""
        self._closed.set()
        for future in [*self._flying, *self._uploads.values()]:
            future.release()
        if self._client.status == "running":
            with suppress(OSError, CancelledError):
                release = pickle.dumps(_Called(pool.release, self._job.run))
                self._client.sync(self._on_workers, release, None, callback_timeout=5)

    def _submit(self, prefix: str, *call: Any, **keywords: Any) -> Future:
        self._check_health()
        # Dask answers a key that it has seen before with the old result. Keys that share their
        # first part wait at the scheduler for a free thread; others are dealt out blindly in turn.
        key = f"{prefix}-{self._job.run}", next(self._numbers)
        return self._client.submit(*call, key=key, **keywords)

    def _blob(self, content: bytes) -> bytes | Future:
        if len(content) > INLINE_BYTES and id(content) not in self._uploads:
            with warnings.catch_warnings(
                action="ignore"
            ):  # of a large graph, which alone survives a worker
                self._uploads[id(content)] = self._submit("ratebench-data", bytes, content)
        return self._uploads.get(id(content), content)

    async def _fetch(self, future: Future) -> None:
        try:
            result = await self._client.gather(future, asynchronous=True)
        except asyncio.CancelledError:
            result = CancelledError()
        except Exception as error:
            result = error
        self._landed.put((future, result))

    async def _on_workers(self, packed: bytes, workers: list[str] | None) -> dict[str, Any]:
        return await self._client.run(pickle.loads, packed, workers=workers, on_error="return")

    def _check_health(self) -> None:
        if self._unfit:
            raise self._unfit
        if self._client.status != "running":
            raise IncompleteRun(GONE)

    def _keep_surveying(self) -> None:
        while not self._closed.wait(SURVEY_SECONDS):
            with suppress(Exception):  # if the scheduler has gone, `_check_health` says so
                self._survey()

    def _survey(self) -> None:
        """Count the threads, and check each worker that is new."""
        threads = self._client.nthreads()
        problems = defaultdict(list)
        if new := sorted(threads.keys() - self._checked):
            probe = pickle.dumps(_Called(task.complaints, task.signature(), self._libraries))
            for address, reply in self._client.sync(self._on_workers, probe, new).items():
                if isinstance(reply, ImportError | AttributeError):
                    problems["lacks ratebench"].append(address)
                elif isinstance(reply, list) and reply:
                    problems[" and ".join(reply)].append(address)
                elif isinstance(reply, list):  # anything else came from a worker that is leaving
                    self._checked.add(address)
        if problems:
            named = "; ".join(f"{', '.join(where)} {what}" for what, where in problems.items())
            self._unfit = StudyError(
                f"Some workers cannot run this study: {named}. Give them the client's environment."
            )
            raise self._unfit
        self.threads = sum(threads[address] for address in threads.keys() & self._checked)
