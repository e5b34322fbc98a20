"""Pickles that carry the user's code inside them, so that a worker needs no copy of it."""

import functools
import io
import marshal
import pkgutil
import random
import sys
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from harness.errors import StudyError
from harness.usercode.origin import Origins

_LOCKS = {type(threading.Lock()): "Lock", type(threading.RLock()): "RLock"}
_CACHED = type(functools.cache(len))
_DISPATCHER = functools.singledispatch(len).__code__  # type: ignore[attr-defined]


def global_generator(index: int) -> Any:
    """The hidden generator behind `np.random.*` (0) or `random.*` (1)."""
    return (np.random.random, random.random)[index].__self__  # type: ignore[attr-defined]


class Pickler(cloudpickle.Pickler):
    """Keeps the global generators global.

    A frozen SciPy distribution holds NumPy's, and a copy would repeat its draws on every worker.
    """

    def reducer_override(self, obj: Any) -> Any:
        for index in (0, 1):
            if obj is global_generator(index):
                return global_generator, (index,)
        if type(obj) in _LOCKS:
            return _lock, (_LOCKS[type(obj)],)
        return super().reducer_override(obj)


class _Shipper(Pickler):
    """Also sends the user's modules by value, and notes the libraries that the pickle needs."""

    def __init__(self, file: io.BytesIO, origins: Origins) -> None:
        super().__init__(file, protocol=5)
        self.origins = origins
        self.libraries: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType | FunctionType | type | _CACHED):
            name = obj.__name__ if isinstance(obj, ModuleType) else obj.__module__
            if self.origins.owner(name) != "user":
                self.libraries.add(name.partition(".")[0])
            elif isinstance(obj, ModuleType):  # state comes second, so that modules may form cycles
                return ModuleType, (name,), _contents(obj), None, None, _fill
            elif isinstance(obj, _CACHED):
                return _cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, FunctionType) and obj.__code__ is _DISPATCHER:
            return _dispatcher, (dict(vars(obj)["registry"]),)
        if isinstance(obj, np.ufunc) and (home := self._home(obj)):
            self.libraries.add(home.partition(".")[0])
            return pkgutil.resolve_name, (f"{home}:{obj.__name__}",)
        if type(obj) is CodeType:  # cloudpickle would drop the file name, which tracebacks need
            return marshal.loads, (marshal.dumps(obj),)
        if type(obj) is functools.cached_property:
            return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
        return super().reducer_override(obj)

    def _home(self, function: np.ufunc) -> str | None:
        """A ufunc does not know its module, and pickle might credit it to the user's."""
        holders = [
            name
            for name, module in list(sys.modules.items())
            if getattr(module, "__dict__", {}).get(function.__name__) is function
            and self.origins.owner(name) == "library"
        ]
        return holders[0] if holders else None


def pack(value: Any, origins: Origins) -> tuple[bytes, set[str]]:
    """A pickle of `value`, and the names of the libraries that loading it imports."""
    file = io.BytesIO()
    shipper = _Shipper(file, origins)
    with ExitStack() as registered:
        already = cloudpickle.list_registry_pickle_by_value()
        for module in origins.user_modules():
            if module.__name__ not in already:
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            shipper.dump(value)
        except Exception as error:
            raise StudyError(
                f"The study uses something that cannot be sent to a worker ({error}); create it "
                "inside the function that needs it."
            ) from error
    return file.getvalue(), shipper.libraries


def modules_named(names: Iterable[str]) -> dict[str, ModuleType]:
    return {name: sys.modules[name] for name in sorted(names)}


def _contents(module: ModuleType) -> dict[str, Any]:
    """A module's attributes, less those that cannot travel, such as an open file."""
    contents = {"__path__": list(module.__path__)} if hasattr(module, "__path__") else {}
    for name, value in vars(module).items():
        if name not in ("__builtins__", "__loader__", "__spec__", "__path__") and _travels(value):
            contents[name] = value
    return contents


def _travels(value: Any) -> bool:
    if isinstance(value, ModuleType | FunctionType | type | _CACHED):
        return True
    try:
        Pickler(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


def _fill(module: ModuleType, contents: dict[str, Any]) -> None:
    vars(module).update(contents)


def _lock(kind: str) -> Any:
    return getattr(threading, kind)()


def _cached(function: FunctionType, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def _dispatcher(registry: dict[type, FunctionType]) -> Any:
    dispatcher = functools.singledispatch(registry[object])
    for kind, function in registry.items():
        dispatcher.register(kind, function)
    return dispatcher
