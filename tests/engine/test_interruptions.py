"""Whatever stops a run, the same command finishes it with the rows of a clean one."""

import importlib.util
import resource
import signal
from pathlib import Path

import psutil
import pytest
from driver import Project, descendants, ended, finish, wait_for

from harness import load

STUDY = """
def method(x, replicate):
    if replicate == 300 and os.path.exists("hold"):
        tally("held")
        sum(range(10**14))  # holds the GIL
    return x.mean()

study = Study(
    grid={"n": [5, 10]},
    generate=lambda rng, n: rng.normal(size=n),
    methods={"m": method},
    replicates=2000,
)
"""


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clean"))
    project.study(STUDY)
    project.run()
    return project.rows()


def start_held(project):
    """A run that has stored some rows, and cannot finish."""
    project.study(STUDY)
    project.write("hold", "")
    process = project.start(
        "run", "study.py", "--no-report", "--workers", 3, start_new_session=True
    )
    wait_for(project.tallies)
    wait_for(project.parts)
    return process


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 1), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_no_worker_and_the_run_resumes(project, clean, number, status):
    process = start_held(project)
    children = descendants(process)
    assert len(children) == 3
    process.send_signal(number)
    finish(process, status)
    wait_for(lambda: all(map(ended, children)), 10)
    assert not (project.out / "results.parquet").exists()
    stored = len(load(project.out))
    (project.folder / "hold").unlink()
    assert f"Reusing {stored:,} rows" in project.run()
    assert project.rows() == clean


def test_a_live_run_is_private_and_can_be_reported_but_not_joined(project):
    process = start_held(project)
    try:
        everyone = [psutil.Process(process.pid), *descendants(process)]
        listening = [c for p in everyone for c in p.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        assert "Another run is writing" in project.run(status=2)
        project.call("report", project.out)
        assert (project.out / "report" / "summary.csv").exists()
        assert not load(project.out).complete
    finally:
        process.terminate()
        finish(process, 1)


def test_a_disk_that_takes_no_more(project, clean):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    project.study(STUDY)
    assert "Cannot write to" in project.run(status=1, preexec_fn=limit_files)
    assert not list(project.out.rglob("*.draft"))
    project.run()
    assert project.rows() == clean


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
)
def test_a_damaged_part_is_named_set_aside_and_recomputed(project, clean, damage):
    project.study(STUDY)
    project.run()
    part = project.parts()[0]
    part.write_bytes(damaged := damage(part.read_bytes()))
    assert f"{part.name} is damaged" in project.run()
    assert [path.read_bytes() for path in project.out.glob("store/_damaged/*")] == [damaged]
    assert project.rows() == clean


def test_random_kills_change_no_row(tmp_path):
    path = Path(__file__).parents[2] / "benchmarks" / "soak.py"
    spec = importlib.util.spec_from_file_location("soak", path)
    spec.loader.exec_module(soak := importlib.util.module_from_spec(spec))
    kills, disturbed, undisturbed = soak.soak(tmp_path, kills=5, seed=0)
    assert kills.total() == 5
    assert disturbed.equals(undisturbed)
