"""Finding a study by its installed name, or in a file."""

import ast
import sys
from collections.abc import Sequence
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from harness.errors import StudyError, unknown
from harness.usercode.origin import NEIGHBOURS, STUDY_MODULE

if TYPE_CHECKING:
    from harness.study import Study

LOADING = ContextVar("LOADING", default=False)  # whether a study file is being executed


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group="ratebench.studies"))}


def headline(entry: EntryPoint) -> str:
    """The first line of the docstring of a study's module, read without importing it."""
    top, *inner = entry.module.split(".")
    spec = find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, spec.submodule_search_locations)
    if not spec or not spec.origin or not spec.origin.endswith(".py"):
        return ""
    docstring = ast.get_docstring(ast.parse(Path(spec.origin).read_bytes()))
    return (docstring or "").partition("\n")[0]


def find_study(spec: str) -> "Study":
    """The study that a name, `file.py` or `file.py:variable` means."""
    from harness.study import Study

    file, found, variable = spec.rpartition(".py:")
    if not found and not spec.endswith(".py"):
        if spec not in (studies := installed()):
            raise unknown("installed study", spec, [*studies, *Path().glob("*.py")])
        return studies[spec].load()
    path, variable = (Path(f"{file}.py"), variable) if found else (Path(spec), "study")
    scope = _execute(path)
    if not isinstance(scope.get(variable), Study):
        others = [name for name, value in scope.items() if isinstance(value, Study)]
        remedy = f"run {path}:{others[0]}" if others else f"add `{variable} = Study(...)` to it"
        raise StudyError(f"{path} has no Study named {variable!r}; {remedy}.")
    return scope[variable]


def _execute(path: Path) -> dict[str, Any]:
    """Run a file as Python would, with its folder first on the search path."""
    from harness.execution.faults import fault_of

    try:
        source = path.read_bytes()
    except OSError as error:
        raise StudyError(f"Cannot read {path}: {error.strerror}.") from None
    folder = path.resolve().parent
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(0, _UsersFirst(folder))
    module = sys.modules[STUDY_MODULE] = ModuleType(STUDY_MODULE)
    module.__file__ = str(path.resolve())
    token = LOADING.set(True)
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
    except StudyError:
        raise
    except (Exception, SystemExit) as error:
        raise StudyError(f"{path} could not be loaded:\n{fault_of(error)}") from error
    finally:
        LOADING.reset(token)
    return vars(module)


class _UsersFirst:
    """Lets a user's `scenarios/` win over ours even if it has no `__init__.py`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        folder = self._folder / name
        if (
            name not in NEIGHBOURS
            or (folder / "__init__.py").exists()
            or not any(folder.glob("*.py"))
        ):
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        return spec
