"""Run a Monte Carlo study on every core, and check that its error falls at the claimed rate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.claims import Rate, Reference
    from harness.errors import IncompleteRun, StudyError
    from harness.exhibits import Curve, Exhibit, Surface
    from harness.loading import load
    from harness.results import Results
    from harness.stacks import batched
    from harness.streams import Streams
    from harness.study import Study

__all__ = [
    "Curve",
    "Exhibit",
    "IncompleteRun",
    "Rate",
    "Reference",
    "Results",
    "Streams",
    "Study",
    "StudyError",
    "Surface",
    "batched",
    "load",
]

# Imported on first use, so that `--help` loads no NumPy and a worker's child process no Arrow.
_MODULES = {
    "claims": ("Rate", "Reference"),
    "errors": ("IncompleteRun", "StudyError"),
    "exhibits": ("Curve", "Exhibit", "Surface"),
    "loading": ("load",),
    "results": ("Results",),
    "stacks": ("batched",),
    "streams": ("Streams",),
    "study": ("Study",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"harness.{module}"), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
