"""The sandboxes of this process, kept between tasks: one to each busy thread and run."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from harness.execution.sandbox import Job, Sandbox

IDLE_SECONDS = 60  # a client that was killed never says that its run is over

_lock = threading.Lock()
_idle: defaultdict[str, dict[Sandbox, threading.Timer]] = defaultdict(dict)
_busy: set[Sandbox] = set()


def warm(job: Job, program: bytes, count: int) -> None:
    """Have `count` children loading, so that they are ready when the first tasks come."""
    with _lock:
        held = len(_idle[job.run]) + sum(sandbox.job.run == job.run for sandbox in _busy)
        for _ in range(count - held):
            _shelve(Sandbox(job, program))


@contextmanager
def borrow(job: Job, program: bytes) -> Iterator[Sandbox]:
    with _lock:
        if _idle[job.run]:
            sandbox, expiry = _idle[job.run].popitem()
            expiry.cancel()
        else:
            sandbox = Sandbox(job, program)
        _busy.add(sandbox)
    reusable = False
    try:
        yield sandbox
        reusable = True
    finally:
        with _lock:
            if reusable and sandbox in _busy:
                _shelve(sandbox)
            else:
                sandbox.close()
            _busy.discard(sandbox)


def release(run: str) -> None:
    """End a run's children, busy or not."""
    with _lock:
        for sandbox, expiry in _idle.pop(run, {}).items():
            expiry.cancel()
            sandbox.close()
        for sandbox in [each for each in _busy if each.job.run == run]:
            _busy.remove(sandbox)
            sandbox.kill()


def _shelve(sandbox: Sandbox) -> None:
    expiry = _idle[sandbox.job.run][sandbox] = threading.Timer(IDLE_SECONDS, _expire, [sandbox])
    expiry.daemon = True
    expiry.start()


def _expire(sandbox: Sandbox) -> None:
    with _lock:
        if _idle.get(sandbox.job.run, {}).pop(sandbox, None):
            sandbox.close()
