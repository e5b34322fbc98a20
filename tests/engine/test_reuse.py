"""Reuse and staleness through the real command, proved by counting executions."""

import shutil

import pytest
from driver import Project

from harness.run.recheck import MOST
from harness.run.stored import agree

STUDY = """
import helper

def generate(rng, n):
    return rng.normal(size=n) * 1.0

def first(x, n, replicate):
    tally("first", n, replicate)
    return x.mean() * helper.factor() + float(open("data.txt").read())

def second(x, n, replicate, power=1):
    from tools.late import SHIFT
    tally("second", n, replicate)
    return x.max() ** power + SHIFT

study = Study(
    grid={"n": [5, 10]},
    generate=generate,
    methods={"first": first, "second": second},
    score=lambda estimate: {"loss": estimate**2},
    replicates=50,
)
"""


def lines(method, sizes=(5, 10), replicates=range(50)):
    return {f"{method} {n} {replicate}" for n in sizes for replicate in replicates}


def assert_computed(project, expected):
    """Each expected replicate ran, and no others but the few that were replayed."""
    tallies = project.tallies()
    assert expected <= set(tallies)
    assert len(set(tallies) - expected) <= 6
    assert tallies.total() <= len(expected) + 2 * MOST


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template"))
    project.study(STUDY)
    project.write(
        "helper.py", "FACTOR = 2\ndef factor():\n    return FACTOR\ndef unused():\n    return 7\n"
    )
    project.write("tools/late.py", "SHIFT = 3\n")
    project.write("data.txt", "0.5")
    project.run()
    assert project.tallies() == dict.fromkeys(lines("first") | lines("second"), 1)
    return project


@pytest.fixture
def done(template, project):
    """A finished run, moved to another folder."""
    shutil.copytree(template.folder, project.folder, dirs_exist_ok=True)
    return project


def test_cosmetic_edits_and_reordering_compute_nothing(done, template):
    done.edit("study.py", "def generate(rng, n):", 'def generate(rng,   n):  # draw\n    "Data."')
    done.edit("study.py", "[5, 10]", "np.array([10, 5, 10])")
    done.edit("study.py", '"first": first, "second": second', '"second": second, "first": first')
    done.edit("study.py", "replicates=50", 'replicates=50, rates=[Rate("loss", -1)]')
    done.edit("helper.py", "return 7", "return 8")
    assert "Reusing 200 rows; nothing to compute." in done.run()
    assert_computed(done, set())
    assert sorted(map(str, done.rows())) == sorted(map(str, template.rows()))


def test_extending_computes_what_is_missing_and_equals_a_clean_run(done):
    done.edit("study.py", '"second": second}', '"second": second, "third": np.min}')
    options = ["--set", "n=5:15:5", "--replicates", 60]
    done.run(*options)
    more = [
        lines(m, [15], range(60)) | lines(m, [5, 10], range(50, 60)) for m in ("first", "second")
    ]
    assert_computed(done, more[0] | more[1])
    done.run(*options, "-o", "clean", "--workers", 1)
    assert done.rows() == done.rows("clean")


def test_narrowing_loses_nothing(done, template):
    done.run("--set", "n=5", "--replicates", 10, "--method", "second")
    assert (
        done.rows() == [r for r in template.rows() if (r["n"], r["method"]) == (5, "second")][:10]
    )
    assert "nothing to compute" in done.run()
    assert done.rows() == template.rows()


@pytest.mark.parametrize(
    ("edit", "stale", "reason"),
    [
        (("helper.py", "= 2", "= 4"), ["first"], "the method 'first' changed"),
        (("tools/late.py", "3", "4"), ["second"], "the method 'second' changed"),
        (("study.py", "power=1", "power=3"), ["second"], "the method 'second' changed"),
        (("study.py", "* 1.0", "* 1.5"), ["first", "second"], "generate changed"),
        (("study.py", "estimate**2", "estimate**4"), ["first", "second"], "score changed"),
        (
            ("study.py", "replicates=50", "seed=9, replicates=50"),
            ["first", "second"],
            "seed changed",
        ),
        (("data.txt", "0.5", "0.7"), ["first"], "replays of 'first' differ"),
    ],
)
def test_an_edit_recomputes_what_it_touches_and_its_undoing_nothing(
    done, template, edit, stale, reason
):
    name, old, new = edit
    done.edit(name, old, new)
    assert reason in done.run()
    assert_computed(done, {line for method in stale for line in lines(method)})
    for before, after in zip(template.rows(), done.rows(), strict=True):
        assert (before != after) == (before["method"] in stale)
    done.edit(name, new, old)
    assert "nothing to compute" in done.run()
    assert done.rows() == template.rows()


def test_a_changed_file_shows_through_a_metric_that_is_mostly_zero(project):
    project.study("""
        study = Study(
            grid={"n": [1]},
            generate=lambda rng, n: rng.random(),
            methods={"test": lambda p: {"rejected": p < float(open("level.txt").read())}},
            replicates=500,
        )
    """)
    project.write("level.txt", "0.05")
    project.run()
    project.write("level.txt", "0")
    assert "replays of 'test' differ" in project.run()
    assert not any(row["rejected"] for row in project.rows())


@pytest.mark.parametrize("line", ["np.seterr(all='raise')", "warnings.simplefilter('error')"])
def test_making_warnings_errors_recomputes(project, line):
    project.study("""
        import warnings
        # here
        study = Study(
            grid={"n": [1]},
            generate=lambda rng, n, replicate: replicate,
            methods={"m": lambda x: np.log(abs(x - 70))},
        )
    """)
    project.run()
    project.edit("study.py", "# here", line)
    assert "now errors" in project.run()
    assert [row["replicate"] for row in project.rows() if row["error"]] == [70]


def test_rows_redone_after_a_replay_are_then_reused(done):
    done.write("data.txt", "0.9")
    done.run()
    redone = done.rows()
    assert "nothing to compute" in done.run()
    assert done.rows() == redone


def test_a_replay_that_raises_is_a_change_and_loses_nothing(done, template):
    done.write("data.txt", "no number")
    assert "replays of 'first' differ" in done.run(status=1)
    assert {row["status"] for row in done.rows() if row["method"] == "first"} == {"error"}
    done.write("data.txt", "0.5")
    assert "nothing to compute" in done.run()
    assert done.rows() == template.rows()


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({"a": 1e-21}, {"a": 2e-21}, False),
        ({"a": 1e-17, "b": 0.5}, {"a": -3e-17, "b": 0.5}, True),
        ({"a": float("nan"), "b": [1.0, 2.0]}, {"b": [1.0, 2.0 + 1e-9]}, True),
        ({"a": float("inf")}, {"a": float("inf")}, True),
        ({"a": 1.0}, {"a": float("nan")}, False),
    ],
)
def test_replays_agree_up_to_rounding(first, second, same):
    assert agree(first, second) == same


def test_an_irreproducible_method_keeps_its_rows(project):
    project.study("""
        import time
        calls = []
        methods = {
            "unseeded": lambda x: np.random.default_rng().random(),
            "timed": lambda x: {"value": x, "clock": time.perf_counter() % 1},
            "counting": lambda x: calls.append(0) or len(calls),
            "sound": lambda x: x,
        }
        study = Study(grid={"n": [1]}, generate=lambda rng, n: rng.random(), methods=methods)
    """)
    project.run()
    before, printed = project.rows(), project.run()
    assert all(
        f"{name!r} is irreproducible" in printed for name in ("unseeded", "timed", "counting")
    )
    assert "'sound'" not in printed
    assert "nothing to compute" in printed
    assert project.rows() == before


def test_an_object_or_a_setup_recomputes_only_its_cells(project):
    project.study("""
        def method(x, law, n, setup):
            tally(law.name, n)
            return x + law.shift + setup

        class Law:
            def __init__(self, name, shift):
                self.name, self.shift = name, shift

        study = Study(
            grid={"law": {"a": Law("a", 1), "b": Law("b", 2)}, "n": [1, 2]},
            setup=lambda rng, n: rng.random() + float(open(f"{n}.txt").read()),
            generate=lambda rng: rng.random(),
            methods={"m": method},
        )
    """)
    project.write("1.txt", "1")
    project.write("2.txt", "2")
    project.run()
    project.tallies()
    project.edit("study.py", '"b", 2', '"b", 3')
    project.write("1.txt", "5")
    project.run()
    assert {line for line, count in project.tallies().items() if count >= 100} == {
        "a 1",
        "b 1",
        "b 2",
    }


def test_a_method_runs_once_for_the_levels_that_it_ignores(project):
    project.study("""
        methods = {"tuned": lambda x, k: x * k, "plain": lambda x: tally("plain") or x}
        study = Study(grid={"k": [1, 2, 3]}, generate=lambda rng: rng.random(), methods=methods)
    """)
    project.run()
    assert project.tallies() == {"plain": 100}
    values = {
        (row["k"], row["method"], row["replicate"]): row["estimate"] for row in project.rows()
    }
    assert len(values) == 600
    assert all(
        values[k, "plain", r] == values[1, "tuned", r] for k in (1, 2, 3) for r in range(100)
    )


def test_plan_says_why_and_changes_nothing(done):
    def snapshot():
        return {path: path.read_bytes() for path in done.out.rglob("*") if path.is_file()}

    before = snapshot()
    done.edit("helper.py", "= 2", "= 4")
    printed = done.call("plan", "study.py", "--replicates", 60)
    assert "Would reuse 100 rows; would compute 140 rows" in printed
    assert "120 as the method 'first' changed, 20 not yet run" in printed
    assert "takes about" in printed
    assert snapshot() == before
    done.call("plan", "study.py", "-o", "elsewhere")
    assert not (done.folder / "elsewhere").exists()


def test_replay_compares_with_the_stored_row(done):
    words = ["replay", "study.py", "--set", "n=10", "--method", "first", "--replicate", 7]
    assert "This matches the stored row." in done.call(*words)
    assert done.tallies() == {"first 10 7": 1}
    done.edit("helper.py", "= 2", "= 4")
    assert "differs from the stored row, made by an earlier" in done.call(*words, status=1)
    assert "--set n=5" in done.call("replay", "study.py", status=2)


def test_precision_reaches_the_same_counts_however_the_rows_came(project):
    project.study("""
        study = Study(
            grid={"sd": [0.001, 0.5, 9]},
            generate=lambda rng, sd: rng.normal(1, sd),
            methods={"m": lambda x: x},
        )
    """)
    options = ["--precision", 0.02, "--replicates", 3000]
    assert "short of the precision: sd=9" in project.run(*options, "-o", "clean", "--workers", 1)
    project.run("--replicates", 1234)
    project.run(*options)
    assert project.rows() == project.rows("clean")
    counts = [sum(row["sd"] == sd for row in project.rows()) for sd in (0.001, 0.5, 9)]
    assert counts[0] == 100
    assert 500 < counts[1] < 1000  # (0.5 / 0.02)^2 = 625
    assert counts[2] == 3000
    assert f"Reusing {sum(counts):,} rows; nothing" in project.run(*options)
    assert f"reuse {sum(counts):,} rows; nothing" in project.call("plan", "study.py", *options)


def test_precision_reaches_the_squared_error_of_an_estimand(project):
    project.study("""
        study = Study(
            grid={"sd": [0.1]},
            generate=lambda rng, sd: rng.normal(5, sd),
            methods={"m": lambda x: x},
            truth=5,
        )
    """)
    project.run("--precision", 0.05, "--replicates", 3000)
    assert 600 < len(project.rows()) < 1200  # chi-squared(1) needs 2 / 0.05^2 = 800
    assert "short of the precision" in project.run("--precision", 0.05, "--replicates", 200)


def test_a_changed_file_is_seen_at_any_one_level(project):
    project.study("""
        study = Study(
            grid={"file": range(30), "n": [1, 2, 3]},
            generate=lambda rng, file, n: rng.random() + float(open(f"{file}.txt").read()),
            methods={"m": lambda x: x},
            replicates=3,
        )
    """)
    for file in range(30):
        project.write(f"{file}.txt", "0")
    project.run()
    project.write("4.txt", "100")
    assert "replays of 'm' differ" in project.run()
    assert {row["file"] for row in project.rows() if row["estimate"] > 1} == {4}
