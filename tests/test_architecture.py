"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path
from sys import stdlib_module_names

import pytest

import harness

ROOT = Path(__file__).parents[1]


def imports(node):
    """Every name imported when the code runs, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def imported_by(pattern):
    paths = sorted(ROOT.glob(pattern))
    assert paths
    return {name for path in paths for name in imports(ast.parse(path.read_bytes()))}


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def test_estimators_need_only_numpy_and_scipy():
    tops = {name.partition(".")[0] for name in imported_by("estimators/**/*.py")}
    assert tops - stdlib_module_names <= {"estimators", "numpy", "scipy"}


def test_scenarios_use_only_the_public_harness():
    used = {name for name in imported_by("scenarios/**/*.py") if within(name, "harness")}
    assert used <= {f"harness.{name}" for name in harness.__all__}


ENGINE = [
    "harness.run",
    "harness.execution",
    "harness.usercode",
    "harness.study",
    "harness.finding",
]


@pytest.mark.parametrize(
    ("pattern", "forbidden"),
    [
        ("harness/**/*.py", ["estimators", "scenarios", "pandas"]),
        ("harness/analysis/**/*.py", [*ENGINE, "harness.report"]),
        ("harness/report/**/*.py", ENGINE),
        ("harness/store/*.py", ["harness.run", "harness.analysis", "harness.report"]),
        (
            "harness/execution/*.py",
            ["dask", "distributed", "pyarrow", "harness.run", "harness.store"],
        ),
    ],
)
def test_a_layer_imports_nothing_that_it_must_not(pattern, forbidden):
    assert not {name for name in imported_by(pattern) if within(name, *forbidden)}


def test_modules_form_no_cycle_at_import():
    graph = {}
    for package in ("harness", "estimators", "scenarios"):
        for path in (ROOT / package).rglob("*.py"):
            top = [
                n
                for n in ast.parse(path.read_bytes()).body
                if not isinstance(n, ast.FunctionDef | ast.ClassDef)
            ]
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            graph[module] = {
                part
                for node in top
                for name in imports(node)
                for part in (name, name.rpartition(".")[0])
            }
    assert set(graph) <= set(TopologicalSorter(graph).static_order())  # raises at a cycle
