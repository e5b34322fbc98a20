"""Real Dask processes on loopback, in folders that cannot see the study."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import nbformat
import pytest
from distributed import Client, Security
from driver import Project, descendants, ended, finish, rows, wait_for
from nbclient import NotebookClient

from harness import Study

STUDY = """
import ctypes, time
from estimators import SHIFT

def method(x, replicate, setup):
    from scenarios.late import scale
    if replicate == 150:
        tally("held")
        while os.path.exists(os.environ["TALLY"] + ".hold"):
            time.sleep(0.02)
    if replicate == 3:
        ctypes.string_at(0)
    return scale(x.mean()) + SHIFT + setup[replicate] + np.random.normal()

study = Study(
    grid={"n": [5, 10]},
    setup=lambda rng: rng.random(100_000),
    generate=lambda rng, n: rng.normal(size=n),
    methods={"m": method},
    replicates=200,
)
"""


class Cluster(ExitStack):
    def __init__(self, folder, scheduler_options=(), **environment):
        super().__init__()
        self.folder = folder
        self.env = os.environ | {"TALLY": str(folder / "tally.txt")} | environment
        self.file = folder / "scheduler.json"
        options = ["--port", 0, "--no-dashboard", *scheduler_options]
        self.scheduler = self._start("scheduler", *options)
        wait_for(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def add_worker(self, threads=2, **environment):
        options = ["--nthreads", threads, "--no-nanny", "--no-dashboard"]
        return self._start("worker", *options, **environment)

    def _start(self, role, *options, **environment):
        command = [sys.executable, "-P", "-m", f"distributed.cli.dask_{role}", *options]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", self.file]
        log = self.enter_context((self.folder / f"{role}.log").open("a"))
        process = subprocess.Popen(
            list(map(str, command)), cwd=self.folder, env=self.env | environment, stderr=log
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process


def fill(project):
    project.study(STUDY)
    project.write("estimators.py", "SHIFT = 1\n")
    project.write("scenarios/late.py", "def scale(x):\n    return 2 * x\n")
    return project


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    project = fill(Project(tmp_path_factory.mktemp("local")))
    project.run()
    return project.rows()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A long-lived cluster with one worker of two threads."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.worker = cluster.add_worker()
        with Client(cluster.address, set_as_default=False) as cluster.client:
            cluster.client.wait_for_workers(1)
            yield cluster


@pytest.fixture
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def assert_clean(cluster):
    assert cluster.worker.poll() is None
    wait_for(lambda: all(map(ended, descendants(cluster.worker))), 10)
    wait_for(
        lambda: (
            not cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        )
    )


def start_held(project, cluster):
    (cluster.folder / "tally.txt.hold").touch()
    (cluster.folder / "tally.txt").unlink(missing_ok=True)
    process = fill(project).start("run", "study.py", "--no-report", "--scheduler", cluster.address)
    return process, Project(cluster.folder).tallies


def test_a_borrowed_cluster_gives_the_local_rows_and_follows_an_edit(project, shared, local):
    printed = fill(project).run("--scheduler-file", shared.file)
    assert project.rows() == local
    assert "ctypes.string_at(0)" in printed
    assert "Dashboard" not in printed
    assert_clean(shared)
    project.edit("scenarios/late.py", "2 * x", "2 * x + 10")
    project.run("--scheduler", shared.address)
    for before, after in zip(local, project.rows(), strict=True):
        assert after["status"] == "crashed" or after["estimate"] == pytest.approx(
            before["estimate"] + 10
        )


def test_two_studies_at_once_stay_apart(shared, tmp_path):
    def run(value):
        study = Study(grid={"n": [1]}, generate=lambda rng, n: value, methods={"m": lambda x: x})
        study.run(tmp_path / str(value), client=shared.client, report=False, replicates=20_000)

    threads = [threading.Thread(target=run, args=[value]) for value in (1, 2)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    for value in (1, 2):
        assert [row["estimate"] for row in rows(tmp_path / str(value))] == [value] * 20_000
    assert_clean(shared)


def test_a_hang_is_a_row_and_a_killed_client_leaves_no_work(project, shared):
    process, held = start_held(project, shared)
    try:
        wait_for(held)
        process.kill()
        finish(process, -9)
        wait_for(lambda: not any(shared.client.call_stack().values()))
        project.run("--scheduler", shared.address, "--timeout", 0.5)
    finally:
        (shared.folder / "tally.txt.hold").unlink()
    assert [row["replicate"] for row in project.rows() if row["status"] == "timeout"] == [150, 150]
    for child in descendants(shared.worker):  # the killed run's idle child would wait for a minute
        child.kill()


def test_workers_may_join_and_die(project, cluster, local):
    process, held = start_held(project, cluster)
    assert any("Waiting for workers" in line for line in process.stderr)
    first = cluster.add_worker()
    wait_for(held)
    children = descendants(first)
    first.kill()
    wait_for(lambda: all(map(ended, children)), 10)
    (cluster.folder / "tally.txt.hold").unlink()
    cluster.add_worker(threads=1)
    finish(process)
    assert project.rows() == local


def test_a_run_outlives_its_scheduler(project, cluster, local):
    cluster.add_worker(threads=3)
    process, held = start_held(project, cluster)
    wait_for(held)
    wait_for(project.parts)
    cluster.scheduler.kill()
    assert "The Dask scheduler has gone" in finish(process, 1)
    assert "Reusing" in project.run()
    assert project.rows() == local


def test_unfit_workers_are_named_and_left_running(project, cluster, tmp_path_factory):
    library = tmp_path_factory.mktemp("client") / "site-packages"
    shadows = {name: tmp_path_factory.mktemp(name) for name in ("bare", "other")}
    Project(library).write("rarelib.py", "VALUE = 1")
    Project(shadows["bare"]).write("harness.py", "")
    Project(shadows["other"]).write(
        "sitecustomize.py", "import numpy.random\nnumpy.random.PCG64 = numpy.random.PCG64DXSM"
    )
    workers = [cluster.add_worker(PYTHONPATH=str(folder)) for folder in shadows.values()]
    with Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2)
    project.env["PYTHONPATH"] = str(library)
    fill(project).edit(
        "study.py", "    if replicate == 150", "    import rarelib\n    if replicate == 150"
    )
    printed = project.run("--scheduler", cluster.address, status=2)
    message = printed[printed.index("Error") :].strip()
    assert "\n" not in message
    assert all(words in message for words in ("lacks ratebench", "lacks rarelib", "other numbers"))
    assert [worker.poll() for worker in workers] == [None, None]
    assert not project.parts()


def test_tls_through_dasks_own_settings(project, tmp_path_factory, local):
    folder, keys = tmp_path_factory.mktemp("tls"), Security.temporary()
    (folder / "key.pem").write_text(keys.tls_client_key)
    (folder / "cert.pem").write_text(keys.tls_client_cert)
    prefix = "DASK_DISTRIBUTED__COMM__"
    settings = {
        f"{prefix}REQUIRE_ENCRYPTION": "True",
        f"{prefix}TLS__CA_FILE": str(folder / "cert.pem"),
    }
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        for kind in ("key", "cert"):
            settings[f"{prefix}TLS__{role}__{kind.upper()}"] = str(folder / f"{kind}.pem")
    with Cluster(folder, ["--protocol", "tls"], **settings) as cluster:
        cluster.add_worker()
        assert cluster.address.startswith("tls://")
        project.env |= settings
        fill(project).run("--scheduler", cluster.address)
    assert project.rows() == local


SBATCH = """#!/bin/sh
cd "$(dirname "$0")"
cp "$1" "job.$$"
setsid bash "job.$$" < /dev/null > "log.$$" 2>&1 &
echo $! >> submitted
echo "Submitted batch job $!"
"""
SCANCEL = """#!/bin/sh
echo "$1" >> "$(dirname "$0")/cancelled"
"""
JOBQUEUE = """
jobqueue:
  slurm:
    cores: 1
    memory: 1GB
    python: {python} -P
    worker-extra-args: [--host, 127.0.0.1, --dashboard-address, "127.0.0.1:0"]
    scheduler-options: {{host: 127.0.0.1}}
"""


@pytest.mark.parametrize(
    ("number", "status"), [(None, 0), (signal.SIGINT, 130), (signal.SIGKILL, -9)]
)
def test_slurm_jobs_run_the_study_and_are_always_cancelled(
    project, tmp_path_factory, local, number, status
):
    site = Project(tmp_path_factory.mktemp("slurm"))
    for name, text in {"sbatch": SBATCH, "scancel": SCANCEL}.items():
        site.write(name, text)
        (site.folder / name).chmod(0o755)
    site.write("jobqueue.yaml", JOBQUEUE.format(python=sys.executable))
    project.env |= {"PATH": f"{site.folder}:{os.environ['PATH']}", "DASK_CONFIG": str(site.folder)}

    def jobs(name):
        path = site.folder / name
        return set(path.read_text().split() if path.exists() else ())

    if number:
        project.write("tally.txt.hold", "")
    process = fill(project).start(
        "run", "study.py", "--no-report", "--cluster", "slurm", "--workers", 2
    )
    wait_for(lambda: len(jobs("submitted")) == 2 and (not number or project.tallies()))
    started = [int(job) for job in jobs("submitted")]
    try:
        if number:
            process.send_signal(number)
        finish(process, status)
        wait_for(lambda: jobs("cancelled") == jobs("submitted"), 10)
    finally:
        for job in started:
            with suppress(ProcessLookupError):
                os.killpg(job, signal.SIGKILL)
    assert number or project.rows() == local
    assert all("tls://127.0.0.1" in path.read_text() for path in site.folder.glob("job.*"))


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "notebook.ipynb", 4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "<progress" in shown
    assert "<table" in shown
    assert "Reusing" in "".join(output.get("text", "") for output in outputs)
