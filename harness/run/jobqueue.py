"""A cluster of batch jobs through dask-jobqueue, configured by Dask's YAML files."""

import logging
import shlex
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Security

from harness.errors import StudyError, unknown

SYSTEMS = ("slurm", "pbs", "sge", "lsf")
# Reads commands until its input closes, as it does even after `kill -9`, and then runs them.
_WATCHDOG = """
import shlex, subprocess, sys
for command in sys.stdin.readlines():
    subprocess.run(shlex.split(command))
"""


@contextmanager
def batch_cluster(system: str, workers: int) -> Iterator[Any]:
    if system not in SYSTEMS:
        raise unknown("kind of cluster", system, SYSTEMS)
    cluster_type = getattr(_import_jobqueue(), f"{system.upper()}Cluster")
    settings = dask.config.get(f"jobqueue.{system}")
    if not settings["cores"] or not settings["memory"]:
        raise StudyError(
            f"Set jobqueue.{system}.cores and jobqueue.{system}.memory, the size of one job, in "
            "~/.config/dask/jobqueue.yaml."
        )
    refusals: list[str] = []
    with _watchdog() as cancel_later:

        class Job(cluster_type.job_cls):  # type: ignore[name-defined]
            async def start(self) -> None:
                try:
                    await super().start()
                except (OSError, RuntimeError, ValueError) as error:
                    refusals.append(" ".join(str(error).split()))
                    raise
                cancel_later([*shlex.split(self.cancel_command), self.job_id])

        # The scheduler must face the network, and whoever reaches it can run code: so always TLS.
        configured: Any = Security()
        options = dask.config.get(f"jobqueue.{system}.scheduler-options", None) or {}
        try:
            with warnings.catch_warnings(action="ignore"):  # of temporary keys in this folder
                cluster = cluster_type(
                    job_cls=Job,
                    processes=settings["processes"] or settings["cores"],
                    security=configured if configured.tls_ca_file else True,
                    scheduler_options={"dashboard_address": "127.0.0.1:0", **options},
                    silence_logs=logging.CRITICAL,
                )
        except (ValueError, RuntimeError, ImportError) as error:
            raise StudyError(f"Cannot set up the {system} cluster: {error}") from None
        with cluster:
            cluster.scale(workers)
            try:
                cluster.sync(cluster._correct_state)  # waits until the jobs are submitted
            except Exception:
                if not refusals:
                    raise
            if refusals:
                raise StudyError(f"Cannot submit a {system} job: {refusals[0]}")
            yield cluster


def _import_jobqueue() -> Any:
    handler = signal.getsignal(signal.SIGINT)
    try:
        import dask_jobqueue
    except ImportError:
        raise StudyError(
            "--cluster needs dask-jobqueue; install ratebench with its extra [jobqueue]."
        ) from None
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)  # the import replaces it
    return dask_jobqueue


@contextmanager
def _watchdog() -> Iterator[Any]:
    """Gives a function that books a command for when this process leaves the block, or dies."""
    with subprocess.Popen(
        [sys.executable, "-I", "-c", _WATCHDOG],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as watchdog:
        yield lambda command: print(shlex.join(command), file=watchdog.stdin, flush=True)
