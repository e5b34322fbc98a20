"""How many workers one client can feed, and how busy it keeps them.

python benchmarks/cluster.py
"""

import logging
import tempfile
import time
from contextlib import contextmanager

import dask
import numpy as np
import studies
from distributed import Client, LocalCluster

from harness.run import backlog

A_MINUTE = 96_000  # replicates of 20 ms, on 32 workers
# By default an idle Dask worker spends 3% of a core on watching itself. Thirty-two of them on one
# small machine would measure that, where a real cluster has a core for each.
CALM = {
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "5s",
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}


def busy_share(results, workers):
    """The share of the time, from the first replicate's start to the last one's end."""
    start, end = (results.table[name].to_numpy() for name in ("start", "end"))
    return np.sum(end - start) / (workers * (end.max() - start.min()))


def run(study, **options):
    """The results, and the processor seconds of this process."""
    with tempfile.TemporaryDirectory() as out:
        began = time.process_time()
        results = study.run(out, report=False, **options)
        return results, time.process_time() - began


@contextmanager
def borrowed(processes, threads, settings):
    """Workers in processes of their own. The scheduler shares this one, so its cost is counted."""
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=processes,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def count_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def main():
    results, _ = run(studies.uneven, workers=2, replicates=200)
    print(f"Cells that differ 1000-fold keep 2 cores {busy_share(results, 2):.1%} busy")

    results, _ = run(studies.sleeping, workers=32, replicates=A_MINUTE)
    print(f"32 local workers that sleep are {busy_share(results, 32):.1%} busy")
    for processes, settings in [(4, {}), (32, {}), (32, CALM)]:
        with borrowed(processes, 32 // processes, settings) as client:
            results, seconds = run(studies.sleeping, client=client, replicates=A_MINUTE)
            per_task = seconds / count_tasks(client)
        print(
            f"32 threads in {processes} {'calm ' * bool(settings)}Dask workers are "
            f"{busy_share(results, 32):.1%} busy, at {1e3 * per_task:.1f} ms of the client a task"
        )

    with borrowed(2, 1, {}) as client:
        results, seconds = run(studies.mean_batched, client=client, replicates=1_000_000)
        per_row = (seconds - per_task * count_tasks(client)) / len(results)
    print(f"A row costs the client {1e6 * per_row:.2f} microseconds, results.parquet included")

    for row_seconds in (1e-5, 1e-3, 1):
        workers = 1 / (per_task / backlog.LONGEST + per_row / row_seconds)
        print(f"Extrapolated: {workers:.0f} workers at {row_seconds:g} s a row")


if __name__ == "__main__":
    main()
