"""Whose code a module is: the user's, ours, or a library's."""

import site
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import packages_distributions, version
from pathlib import Path
from platform import python_version
from types import ModuleType
from typing import Literal

HARNESS = Path(__file__).resolve().parents[1]
NEIGHBOURS = ("estimators", "scenarios")  # installed with us, under names that users have too
STUDY_MODULE = "__study__"
SCRIPTS = ("__main__", STUDY_MODULE)
_ALWAYS_NAMED = ("ratebench", "numpy", "scipy", "pyarrow", "distributed")

Owner = Literal["user", "neighbour", "library"]


@cache
def _library_roots() -> list[Path]:
    roots = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    roots += [*site.getsitepackages(), site.getusersitepackages()]
    return [HARNESS, *(Path(root).resolve() for root in roots)]


@cache
def owner_of_path(location: str) -> Owner:
    path = Path(location).resolve()
    if any(path.is_relative_to(HARNESS.parent / name) for name in NEIGHBOURS):
        return "neighbour"
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return "library" if installed or any(map(path.is_relative_to, _library_roots())) else "user"


class Origins:
    """The owners of the modules that are loaded now.

    A package with compiled parts is a library wherever it lives, since it cannot travel.
    """

    def __init__(self) -> None:
        self._compiled = {
            name.partition(".")[0]
            for name, module in list(sys.modules.items())
            if _location(module).endswith(tuple(EXTENSION_SUFFIXES))
        }

    def owner(self, name: str | None) -> Owner:
        if name in SCRIPTS or name not in sys.modules:
            return "user"
        top = name.partition(".")[0]
        location = _location(sys.modules.get(top))
        return owner_of_path(location) if location and top not in self._compiled else "library"

    def user_modules(self) -> list[ModuleType]:
        return [
            module
            for name, module in list(sys.modules.items())
            if getattr(module, "__name__", None) == name and self.owner(name) == "user"
        ]


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Those of Python, of what every run rests on, and of the libraries with these import names."""
    known = {*_ALWAYS_NAMED, *NEIGHBOURS, HARNESS.name, "cloudpickle", *sys.stdlib_module_names}
    others = sorted(set(libraries) - known)
    homes = packages_distributions() if others else {}  # it reads every installed package's files
    names = [*_ALWAYS_NAMED, *(home for name in others for home in homes.get(name, ()))]
    return {"python": python_version(), **{name: version(name) for name in names}}


def _location(module: ModuleType | None) -> str:
    """A module's file, or the folder of a package that has no `__init__.py`."""
    attributes = getattr(module, "__dict__", {})
    return str(attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), ""))
