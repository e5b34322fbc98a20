"""Exceptions and warnings from the user's code, as text."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from harness.execution.program import Fault, Filter, Frame
from harness.usercode.origin import HARNESS, STUDY_MODULE, owner_of_path

MAX_MESSAGE, MAX_FRAMES = 2000, 8


def fault_of(error: BaseException) -> Fault:
    summary = "".join(traceback.format_exception_only(error)).strip()
    summary = summary.removeprefix(f"{STUDY_MODULE}.")
    message = summary[:MAX_MESSAGE].encode(errors="replace").decode()
    steps = traceback.walk_tb(error.__traceback__)
    frames = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in steps]
    return Fault("error", message, user_frames(frames))


def user_frames(frames: list[Frame]) -> tuple[Frame, ...]:
    """The user's frames; failing those, the innermost that is not the harness's."""
    foreign = [frame for frame in frames if not _is_ours(frame[0])]
    own = [frame for frame in foreign if owner_of_path(frame[0]) != "library"]
    return tuple(own[-MAX_FRAMES:] or foreign[-1:])


@cache
def _is_ours(file: str) -> bool:
    return file.startswith("<frozen") or Path(file).resolve().is_relative_to(HARNESS)


def current_filters() -> list[Filter]:
    """The warning filters in force, by name, so that sending them imports nothing."""

    def pattern(part: Any) -> str:
        return getattr(part, "pattern", part) or ""

    return [
        (action, pattern(text), category.__module__, category.__name__, pattern(module))
        for action, text, category, module, _ in warnings.filters
        if action in ("error", "ignore") and isinstance(category, type)
    ]


@contextmanager
def caught_warnings(filters: list[Filter], show: Any) -> Iterator[None]:
    """Pass every warning that the filters leave to `show`, each time that it is raised."""
    with warnings.catch_warnings(action="always"):
        for action, text, home, name, module in reversed(filters):
            if category := getattr(sys.modules.get(home), name, None):
                warnings.filterwarnings(action, text, category, module)  # type: ignore[arg-type]
        warnings.showwarning = show
        yield
