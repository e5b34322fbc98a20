"""Starting or reaching a Dask cluster, and leaving it as it should be left."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import dask
from distributed import Client, LocalCluster

from harness.errors import IncompleteRun, StudyError
from harness.run.request import Venue

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
_LOCAL_SETTINGS = {
    # The threads only wait for their children, so there is nothing to profile or spill.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",  # its checks on itself take time from the children
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.worker.memory.monitor-interval": "10s",
    "distributed.scheduler.worker-ttl": None,  # a laptop may sleep
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
}


@contextmanager
def connect(venue: Venue, workers: int) -> Iterator[Client]:
    if venue.client:
        if venue.client.status != "running":
            raise StudyError("The Dask client is closed; make a new one.")
        yield venue.client
        return
    with ExitStack() as stack:
        stack.enter_context(_quiet())
        target: Any = venue.scheduler
        if venue.local:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            target = stack.enter_context(_local_cluster(workers))
        elif venue.cluster:
            from harness.run.jobqueue import batch_cluster

            target = stack.enter_context(batch_cluster(venue.cluster, workers))
        client = _client(target, venue)
        stack.callback(_close, client)
        yield client


def dashboard(client: Client) -> str | None:
    """The dashboard's address. Dask gives one even if the scheduler has no dashboard to serve."""
    question = "'distributed.dashboard.scheduler' in __import__('sys').modules"
    return client.dashboard_link if client.run_on_scheduler(eval, question) else None


def _local_cluster(threads: int) -> LocalCluster:
    """One worker in this process; each of its threads feeds a child process."""
    return LocalCluster(
        n_workers=1,
        threads_per_worker=threads,
        processes=False,
        host=LOOPBACK,
        protocol="tcp://",
        dashboard_address=f"{LOOPBACK}:0",
        worker_dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": find_spec("bokeh") is not None},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )


def _client(target: Any, venue: Venue) -> Client:
    file = venue.scheduler_file
    if file and not file.is_file():
        raise StudyError(f"There is no scheduler file {file}; start the scheduler first.")
    try:
        return Client(target, scheduler_file=file, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, KeyError) as error:
        kind = IncompleteRun if isinstance(error, OSError) else StudyError
        raise kind(f"Cannot reach the Dask scheduler at {file or target}: {error}.") from None


def _close(client: Client) -> None:
    with suppress(OSError):  # a scheduler that has died does not answer
        client.close(timeout=2)


@contextmanager
def _quiet() -> Iterator[None]:
    """The run reports what matters in its own words."""
    noisy = ("distributed", "tornado", "asyncio", "bokeh")
    names = [name for name in logging.root.manager.loggerDict if name.startswith(noisy)]
    loggers = [logging.getLogger(name) for name in names]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
