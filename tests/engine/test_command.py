"""The command line and the Python interface, as a new user meets them."""

import os
import pty
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from driver import finish, rows

from harness import Curve, Exhibit, Rate, Study, StudyError, batched, load

SMALL = """
study = Study(grid={"n": [5]}, generate=lambda rng, n: rng.random(n), methods={"m": np.mean})
"""


def test_the_starter_study_runs_and_gives_the_same_rows_on_one_worker_and_two(project):
    project.call("new", "study.py")
    printed = project.call("run", "study.py", "--workers", 2)
    project.run("--workers", 1, "-o", "one")
    assert project.rows() == project.rows("one")
    columns = ["n", "df", "method", "replicate", "status", "error", "seconds", "squared_error"]
    table = pq.read_table(project.out / "results.parquet")
    assert (table.column_names, len(table)) == (columns, 16_000)
    assert "results/study/report/index.html" in printed
    for row in load(project.out).summary().to_pylist():
        if row["method"] == "mean":  # the variance of t is df / (df - 2)
            assert abs(row["mean"] - row["df"] / (row["df"] - 2) / row["n"]) < 4 * row["mcse"]
    assert "exists already" in project.call("new", "study.py", status=2)


def test_list_help_and_version_import_nothing_heavy(project):
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for word, expected in [
        ("list", "density-contest"),
        ("--help", "replay"),
        ("--version", "ratebench 0."),
    ]:
        printed = project.call(word)
        assert expected in printed
        assert "numpy" not in printed


@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        (SMALL, ["densty"], "did you mean 'density'?"),
        (SMALL, ["absent.py"], "Cannot read absent.py"),
        (SMALL, ["study.py:other"], "run study.py:study"),
        (SMALL, ["study.py", "--set", "m=1"], "no factor 'm'"),
        (SMALL, ["study.py", "--method", "x"], "no method 'x'"),
        (SMALL, ["study.py", "-o", "study.py/out"], "Cannot write to study.py/out"),
        (SMALL, ["study.py", "-o", "."], "is not empty"),
        (SMALL, ["study.py", "--replicates", 10**10], "10,000,000,000 rows"),
        (SMALL + "study.run()", ["study.py"], 'if __name__ == "__main__":'),
        ("def broken(:\n", ["study.py"], "SyntaxError"),
        ("import no_such_thing\n", ["study.py"], "No module named 'no_such_thing'"),
    ],
)
def test_a_mistake_gets_a_short_message_and_writes_nothing(project, source, words, message):
    project.study(source)
    printed = project.call("run", *words, status=2)
    assert message in printed
    assert len(printed.splitlines()) <= 6
    assert "harness/" not in printed
    assert [path.name for path in project.folder.iterdir()] == ["study.py"]


def test_a_study_gets_its_own_estimators_and_scenarios(project):
    project.write(
        "estimators.py", "import functools\n@functools.cache\ndef value():\n    return 1\n"
    )
    project.write("scenarios/truth.py", "from .deep import VALUE\n")
    project.write("scenarios/deep.py", "VALUE = 20\n")
    project.write(
        "utils.py", "import config\nLOG = open(__file__)\ndef value():\n    return config.VALUE\n"
    )
    project.write("config.py", "import utils\nVALUE = 0\n")
    project.study("""
        import config, estimators, utils
        from scipy.special import stdtrit
        config.VALUE = 300

        def method(x):
            from scenarios import truth
            return estimators.value() + truth.VALUE + utils.value() + round(stdtrit(5, 0.5))

        study = Study(grid={"n": [1]}, generate=lambda rng, n: print("hi"), methods={"m": method})
    """)
    project.run("--replicates", 2)
    assert [row["estimate"] for row in project.rows()] == [321, 321]


def test_a_script_needs_no_guard_and_shares_rows_with_the_command(project):
    project.study(SMALL + "print(len(study.run(report=False)))")
    assert "100" in project.call("study.py", command=[sys.executable])
    project.study(SMALL)
    assert "nothing to compute" in project.run()


def test_a_rerun_with_nothing_to_do_starts_no_cluster(project):
    project.study(SMALL)
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert "distributed.scheduler" in project.run()
    assert "distributed" not in project.run()


def test_a_terminal_gets_a_live_bar(project):
    project.study(SMALL)
    reader, terminal = pty.openpty()
    finish(project.start("run", "study.py", "--no-report", stderr=terminal))
    assert b"of 100 rows (" in os.read(reader, 2**16)
    os.close(reader)
    os.close(terminal)


def make(**options):
    defaults = {
        "grid": {"n": [5, 10]},
        "generate": lambda rng, n: rng.random(n),
        "methods": {"m": np.mean},
    }
    return Study(**defaults | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": lambda x: {"status": x}}, "metric 'status' has the name of a column"),
        ({"score": lambda x: {"n": x}}, "metric 'n' has the name of a factor"),
        ({"score": lambda x, replicate: {"v": [x] * (1 + replicate)}}, "one shape"),
        ({"truth": 2, "score": lambda x: [x]}, "'estimate' is a vector, but a truth"),
        ({"score": lambda x: {"b.estimate": x, "b.truth": [1, 2]}}, "'b.truth' is a vector"),
        ({"rates": [Rate("loss", -1)]}, "rate for 'loss', which no method returns"),
    ],
)
def test_a_mistake_in_the_metrics_leaves_the_last_results(tmp_path, options, message):
    make().run(tmp_path, report=False, workers=1)
    before = rows(tmp_path)
    with pytest.raises(StudyError, match=message):
        make(**options).run(tmp_path, report=False, workers=1)
    assert rows(tmp_path) == before


def test_methods_may_return_different_metrics(tmp_path):
    methods = {"a": lambda x: {"low": x.min(), "ends": x[:2]}, "b": lambda x: {"high": x.max()}}
    results = make(methods=methods).run(tmp_path, report=False, levels={"n": [3]}, replicates=4)
    present = [{k for k in ("low", "ends", "high") if row[k] is not None} for row in rows(tmp_path)]
    assert present == [{"low", "ends"}] * 4 + [{"high"}] * 4
    assert results.values("ends")[0, "a"].shape == (4, 2)


def test_an_exhibit_shows_the_stored_replicate(tmp_path):
    exhibit = Exhibit(
        "Sorted",
        fitted=lambda fit, data: Curve(fit, data),
        truth=lambda n: {"edge": Curve([0, 1], [0, n])},
        where={"n": [5.0]},
        replicate=7,
    )
    methods = {"m": batched(lambda x: np.sort(x, axis=1))}
    results = make(methods=methods, exhibits=[exhibit]).run(tmp_path, report=False)
    truth, fitted = results.drawings
    assert (truth.method, truth.panel, truth.y) == (None, "edge", [0, 5])
    assert fitted.x == sorted(fitted.y) == results.values("estimate")[0, "m"][7].tolist()


def test_an_exhibits_truth_follows_the_setup(tmp_path):
    exhibits = [Exhibit("Line", truth=lambda setup: Curve([0, 1], setup), where={"n": 5})]
    for ends in ([1, 2], [3, 4]):
        study = make(setup=lambda rng, ends=ends: ends, exhibits=exhibits)
        assert [each.y for each in study.run(tmp_path, report=False).drawings] == [ends]


def test_a_study_may_dispatch_on_types_and_its_libraries_are_recorded(project):
    project.study("""
        import functools, psutil

        @functools.singledispatch
        def size(x):
            return psutil.version_info[0] * 0

        size.register(list, lambda x: 7)
        study = Study(
            grid={"n": [1]}, generate=lambda rng, n: [n], methods={"m": lambda x: size(x)}, truth=1
        )
    """)
    project.run()
    project.edit("study.py", "7", "{'other': 8}")
    assert "The truth is not used" in project.run()
    assert {row["other"] for row in project.rows()} == {8}
    assert "psutil" in load(project.out).design.versions


def test_a_worker_sees_the_study_as_python_would(project):
    project.write("precise.py", "import decimal\nDIGITS = 3\ndecimal.getcontext().prec = DIGITS\n")
    project.study("""
        import decimal, joblib, pickle, sys
        import precise
        from sys import setrecursionlimit

        setrecursionlimit(1234)
        os.environ["FLAVOUR"] = "7"
        os.makedirs("made")  # no setting, and a second call would raise
        LIMIT = 5

        class Point:
            x = 2

        def look_up(query):
            return sys._getframe(1).f_globals[query.partition("@")[2]]

        def method(_):
            return {
                "third": float(decimal.Decimal(1) / 3),
                "depth": sys.getrecursionlimit(),
                "flavour": int(os.environ["FLAVOUR"]),
                "copied": pickle.loads(pickle.dumps(Point())).x,
                "nested": sum(joblib.Parallel(2)([joblib.delayed(lambda: Point.x)()] * 2)),
                "quoted": look_up("a > @LIMIT"),
            }

        study = Study(grid={"n": [1]}, generate=lambda rng, n: n, methods={"m": method})
    """)
    project.run("--replicates", 1)
    expected = {"third": 0.333, "depth": 1234, "flavour": 7, "copied": 2, "nested": 4, "quoted": 5}
    assert expected.items() < project.rows()[0].items()


@pytest.mark.parametrize("levels", [[2**63, 2**63 + 1], [2**53, 2**53 + 1, 0.5]])
def test_large_levels_stay_apart(tmp_path, levels):
    study = make(grid={"n": levels}, generate=lambda rng, n: rng.random(2), replicates=3)
    summary = study.run(tmp_path, report=False, workers=1).summary()
    assert summary["ok"].to_pylist() == [3] * len(levels)
