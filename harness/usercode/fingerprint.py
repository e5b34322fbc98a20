"""A digest of a function or value and of all that it reaches, which is equal in every process."""

import copyreg
import hashlib
import random
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path, PurePath
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from harness.usercode import syntax
from harness.usercode.digest import digest
from harness.usercode.origin import SCRIPTS, Origins, owner_of_path

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_SCALARS = {type(None), bool, int, float, complex}
_CLASS_NOISE = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__dataclass_fields__"),
    *("__dataclass_params__", "__orig_bases__", "_abc_impl"),
}


class Fingerprint:
    """Follows constants, closures, defaults, classes and calls through the user's code and ours.

    A library's functions count by name only. Paths count relative to `root`, so that a project
    can move. On the way it collects what must travel with the code.
    """

    def __init__(self, value: Any, origins: Origins, root: Path) -> None:
        self.generators: list[Any] = []  # random generators; they are reseeded, so no state counts
        self.modules: set[str] = set()  # the user's modules that are imported inside a function
        self.libraries: set[str] = set()  # libraries that the user imports inside a function
        self.quoted: list[tuple[FunctionType, dict[str, Any]]] = []  # globals named in its strings
        self.definitions: list[Any] = []  # the functions and classes of the study's own file
        self._origins, self._root = origins, str(root)
        self._seen: dict[int, tuple[Any, str]] = {}
        self.digest = digest(self._text(value))

    def _text(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if type(value) is str or isinstance(value, PurePath):
            return repr(str(value).removeprefix(self._root))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle {len(self._seen)}"
            self._seen[id(value)] = value, digest(*map(self._text, self._parts(value)))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        """The values that together say what this one is."""
        kind = type(value)
        yield kind.__name__
        if isinstance(value, FunctionType | type) and value.__module__ in SCRIPTS:
            self.definitions.append(value)
        if kind in (list, tuple):
            yield from value
        elif kind in (dict, MappingProxyType):
            yield from (part for pair in list(value.items()) for part in pair)
        elif kind in (set, frozenset):
            yield from sorted(map(self._text, value))
        elif kind in (bytes, bytearray):
            yield hashlib.sha256(value).hexdigest()
        elif kind is np.ndarray and not value.dtype.hasobject:
            yield from (str(value.dtype), value.shape)
            yield hashlib.sha256(value.ravel().view(np.uint8)).hexdigest()
        elif isinstance(value, GENERATORS):
            self.generators.append(value)
        elif isinstance(value, ModuleType):
            yield from self._module(value, None)
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, cached_property):
            yield value.func
        elif isinstance(value, staticmethod | classmethod) or hasattr(kind, "cache_clear"):
            yield value.__wrapped__
        elif kind.__module__.startswith("numba.") and hasattr(value, "py_func"):
            yield value.py_func  # its pickle holds a random identifier
        else:
            yield from self._pickled(value)

    def _pickled(self, value: Any) -> Iterator[Any]:
        yield type(value)
        try:
            reduce = copyreg.dispatch_table.get(type(value))
            recipe = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # a lock, a file or a descriptor: nothing that a result depends on
            return
        if isinstance(recipe, str):
            yield from (getattr(value, "__module__", None), recipe)
            yield getattr(value, "__wrapped__", None)
        else:
            yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)

    def _class(self, cls: type) -> Iterator[Any]:
        yield cls.__name__
        if self._origins.owner(cls.__module__) == "library":
            yield cls.__module__.partition(".")[0]
        else:
            yield cls.__bases__
            yield {name: vars(cls)[name] for name in sorted(vars(cls).keys() - _CLASS_NOISE)}

    def _function(self, function: FunctionType) -> Iterator[Any]:
        scope = function.__globals__
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that is not assigned yet
                cells.append(cell.cell_contents)
        owner = self._origins.owner(scope.get("__name__"))
        if owner == "library":
            yield from (str(scope["__name__"]).partition(".")[0], function.__code__.co_qualname)
            public = getattr(sys.modules.get(function.__module__), function.__name__, None)
            if public is not function or self._origins.owner(function.__module__) != "library":
                yield cells  # made by a library from the user's own values or functions
            return
        reading = syntax.read(function.__code__)
        yield from (reading.text, function.__defaults__, function.__kwdefaults__, vars(function))
        used = [scope[name] for name in reading.globals if name in scope and name != "__name__"]
        used += self._quoted(function, used)
        for name, level, members in reading.imports:
            absolute = resolve_name("." * level + name, scope.get("__package__")) if level else name
            used += self._import(absolute, members, owner == "user")
        for value in [*cells, *used]:
            if isinstance(value, ModuleType):
                yield from self._module(value, reading.names)
            else:
                yield value

    def _quoted(self, function: FunctionType, used: list[Any]) -> list[Any]:
        """The globals that a formula, a data frame's query or `eval` would look up by name."""
        scope, reading = function.__globals__, syntax.read(function.__code__)
        words = set()
        for text in (each for each in (*reading.strings, *used) if isinstance(each, str)):
            is_code = "eval" in reading.names or re.search(r"~(?![/\\])", text)
            words.update(re.findall(r"\w+" if is_code else r"@(\w+)", text))
        values = {word: scope[word] for word in sorted(words & scope.keys() - {*reading.globals})}
        self.quoted += [(function, values)] * bool(values)
        return list(values.values())

    def _module(self, module: ModuleType, names: list[str] | None, depth: int = 0) -> Iterator[Any]:
        """The attributes that a function names, or all of them where that cannot be told."""
        if self._origins.owner(module.__name__) == "library":
            yield module.__name__
            return
        attributes = [name for name in names or () if hasattr(module, name)]
        if not names or not attributes or {"getattr", "vars", "__dict__"} & set(names):
            attributes = sorted(name for name in vars(module) if not name.startswith("__"))
        for name in attributes:
            value = getattr(module, name)
            if not isinstance(value, ModuleType) or names is None:
                yield from (name, value)
            elif depth < 4:  # modules may import each other in a circle
                yield from self._module(value, names, depth + 1)

    def _import(self, name: str, members: tuple[str, ...], travels: bool) -> list[ModuleType]:
        """Import now what a function would import when called, unless it is a library."""
        top = name.partition(".")[0]
        if top in sys.modules:
            owner = self._origins.owner(top)
        elif spec := find_spec(top):
            location = spec.origin or next(iter(spec.submodule_search_locations or ()))
            owner = owner_of_path(location) if spec.has_location or not spec.origin else "library"
        else:
            return []
        if owner == "library":
            if travels:
                self.libraries.update([name, *(f"{name}.{member}" for member in members)])
            return []
        try:
            __import__(name, fromlist=members)
        except Exception:  # the call itself will raise this again, as a failed replicate
            return []
        if owner == "user":
            self.modules.update(each for each in sys.modules if each.partition(".")[0] == top)
        return [import_module(name)]
