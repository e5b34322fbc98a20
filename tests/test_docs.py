"""The examples, and the code in the README and the docs, run as printed."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from harness import load

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?:`(\S+\.py)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL
)  # with a file to save it as


def steps(page):
    for file, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield file, code
        elif language == "sh":
            lines = [shlex.split(line, comments=True) for line in code.splitlines()]
            yield from ((None, words[1:]) for words in lines if words[:1] == ["ratebench"])


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda page: page.name)
def test_a_pages_code_runs(project, page):
    script = ""
    for file, code in steps(page):
        if file is None:
            project.call(*code)
        elif file:
            project.write(file, code)
        else:
            script += code
    project.write("page.py", script)
    project.call("page.py", command=[sys.executable])


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("reports/**/*.md")], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def run_example(project, name, *options):
    path = ROOT / "examples" / f"{name}.py"
    assert len(path.read_text().splitlines()) < 60
    project.call("run", path, "-o", "out", "--no-report", *options)
    results = load(project.folder / "out")
    assert not results.failures
    return results


def test_the_percentile_interval_covers_least_in_small_skewed_samples(project):
    measures = run_example(
        project, "bootstrap_coverage", "--set", "n=10", "--set", "sigma=1"
    ).measures()
    coverage = {r["method"]: r["value"] for r in measures.to_pylist() if r["measure"] == "coverage"}
    assert coverage["percentile"] < coverage["student"] < coverage["studentised"] < 0.95


def test_least_squares_learns_at_the_parametric_rate(project):
    rates = run_example(project, "learning_rate", "--set", "d=2", "--replicates", 60).rates()
    linear, neighbours = rates.to_pylist()
    assert abs(linear["slope"] + 1) < 4 * linear["mcse"]
    assert linear["high"] < neighbours["low"]


def test_the_t_test_has_its_exact_power(project):
    references = run_example(project, "power", "--set", "noise=normal").references()
    assert [abs(z) < 4 for z in references["z_score"].to_pylist()] == [True] * 8
