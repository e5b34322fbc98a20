"""Failures are rows."""

import shlex
import subprocess

import psutil
import pytest
from driver import ended, finish

from harness import load

TROUBLED = """
import ctypes, signal, sys, time, warnings

def troubled(x, replicate):
    chosen = set(np.atleast_1d(replicate))
    warnings.warn(f"wobbly at {x}")
    if 2 in chosen:
        raise ValueError("bad luck")
    if 5 in chosen:
        sum(range(10**14))  # holds the GIL
    if 8 in chosen:
        ctypes.string_at(0)
    if 9 in chosen:
        os.kill(os.getpid(), signal.SIGKILL)
    if 13 in chosen:
        sys.exit(3)
    if 14 in chosen:
        np.empty(10**15)
    return np.where(replicate == 17, np.nan, np.where(replicate == 18, np.inf, x))

study = Study(
    grid={"n": [1]},
    generate=lambda rng, n: rng.random(),
    methods={"before": lambda x: x, "troubled": FORM(troubled), "after": lambda x: x},
    replicates=20,
)
"""


@pytest.mark.parametrize("form", ["", "batched"])
def test_exactly_the_troubled_replicates_are_marked(project, form):
    project.study(TROUBLED.replace("FORM", form))
    printed = project.run("--timeout", 1)
    rows = {(row["method"], row["replicate"]): row for row in project.rows()}
    assert len(rows) == 60
    marked = {key: row["status"] for key, row in rows.items() if row["status"] != "ok"}
    expected = {2: "error", 5: "timeout", 8: "crashed", 9: "crashed", 13: "error", 14: "error"}
    assert marked == {("troubled", replicate): status for replicate, status in expected.items()}
    assert rows["troubled", 2]["error"] == "ValueError: bad luck"
    assert "Segmentation fault" in rows["troubled", 8]["error"]
    assert rows["troubled", 18]["estimate"] == float("inf")
    for replicate in set(range(20)) - {*expected, 17, 18}:
        assert len({rows[m, replicate]["estimate"] for m in ("before", "troubled", "after")}) == 1
    summary = load(project.out).summary().to_pylist()
    assert [(row["ok"], row["failed"]) for row in summary] == [(20, 0), (12, 8), (20, 0)]
    for line in ('raise ValueError("bad luck")', "sum(range(10**14))", "ctypes.string_at(0)"):
        assert line in printed
    assert "harness/" not in printed
    assert printed.count("wobbly") <= 2


FLAKY = """
def method(x, replicate):
    tally(replicate)
    if replicate % 10 == 3 and os.path.exists("broken"):
        secret = 42
        raise OSError(f"cannot do {replicate}")
    return x

study = Study(grid={"law": ["a b"]}, generate=lambda rng, law: rng.random(), methods={"m": method})
"""


def test_failures_are_grouped_replayed_and_retried_on_request(project):
    project.study(FLAKY)
    project.write("broken", "")
    printed = project.run()
    assert printed.count("To see it again") == 1
    assert "10  m (law=a b): OSError: cannot do 3" in printed

    command = shlex.split(printed.split("To see it again: ratebench ")[1].splitlines()[0])
    debugger = project.start(*command, "--pdb", stdin=subprocess.PIPE)
    debugger.stdin.write("p secret * 2\ncontinue\n")
    replayed = finish(debugger, status=1)
    assert "84" in replayed
    assert "This matches the stored row." in replayed

    (project.folder / "broken").unlink()
    assert "nothing to compute" in project.run()
    project.tallies()
    assert "computing 10 rows (failed before)" in project.run("--retry-failed")
    assert {str(r) for r in range(3, 100, 10)} <= set(tallies := project.tallies())
    assert tallies.total() <= 13
    project.run("-o", "clean")
    assert project.rows() == project.rows("clean")


def test_a_method_that_always_fails_is_named_before_the_end(project):
    project.study("""
        import time

        def slow(x, replicate):
            while replicate == 5000 and not os.path.exists("go"):
                time.sleep(0.01)
            return x

        methods = {"slow": slow, "broken": lambda x: x.nothing}
        study = Study(grid={"n": [1]}, generate=lambda rng, n: 1, methods=methods, replicates=6000)
    """)
    process = project.start("run", "study.py", "--no-report")
    assert any("'broken' has failed on every replicate so far" in line for line in process.stderr)
    project.write("go", "")
    finish(process, status=1)
    assert len(project.rows()) == 12_000


def test_a_method_that_returns_only_nan_never_succeeded(project):
    project.study("""
        methods = {"sound": lambda x: {"a": x}, "void": lambda x: {"a": np.nan, "b": [np.inf]}}
        study = Study(grid={"n": [1]}, generate=lambda rng, n: 1, methods=methods)
    """)
    printed = project.run(status=1)
    assert "'void' never gave a finite result" in printed
    assert "'sound'" not in printed


def test_a_study_in_which_nothing_works_stops_early(project):
    project.study("""
        import time
        methods = {"broken": lambda x: time.sleep(0.01) or x.nothing}
        study = Study(grid={"n": [1, 2]}, generate=lambda rng, n: 1, methods=methods)
    """)
    assert "every method has failed on every replicate" in project.run(
        "--replicates", 10**6, status=1
    )


@pytest.mark.parametrize("blanks", [[0], [7], [0, 1, 2, 3, 4]])
def test_a_bare_nan_may_stand_for_a_vector(project, blanks):
    project.study(f"""
        study = Study(
            grid={{"n": [3, 4]}},
            generate=lambda rng, n: rng.random(n),
            methods={{"m": lambda x, replicate: {{"v": np.nan if replicate in {blanks} else x}}}},
            rates=[Rate("v.mse", None)],
        )
    """)
    project.run("--replicates", 5, status=int(len(blanks) == 5))
    project.run("--replicates", 9)
    assert "nothing to compute" in project.run("--replicates", 9)
    assert f"{2 * len(blanks)} rows (failed before)" in project.run(
        "--replicates", 9, "--retry-failed"
    )
    summary = load(project.out).summaries("v.mse")[0, "m"]
    assert (summary.ok, summary.failed) == (9 - len(blanks), len(blanks))


def test_closing_standard_output_harms_nobody(project):
    project.study("""
        import sys
        study = Study(
            grid={"n": [1]},
            generate=lambda rng, n: n,
            methods={"m": lambda x: sys.stdout.close() or x},
            replicates=5,
        )
    """)
    project.run()
    assert [row["estimate"] for row in project.rows()] == [1] * 5


def test_a_time_out_ends_what_the_method_started(project):
    project.study("""
        import subprocess, sys

        def wait(x):
            other = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
            tally(other.pid)
            other.wait()

        study = Study(grid={"n": [1]}, generate=lambda rng, n: n, methods={"m": wait}, replicates=1)
    """)
    project.run("--timeout", 0.5, status=1)
    (pid,) = map(int, project.tallies())
    assert not psutil.pid_exists(pid) or ended(psutil.Process(pid))
