"""Exceptions and warnings from the user's code, as text."""

import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.execution.program import Fault
from harness.usercode.origin import HARNESS, owner_of_path

MAX_MESSAGE = 2000
_NUMBER = re.compile(r"[-+]?\d[\w.+-]*")


def kind_of(message: str) -> str:
    """What messages have in common when they differ only in their numbers."""
    return _NUMBER.sub("#", message.partition("\n")[0])[:200]


def describe_error(error: BaseException) -> str:
    summary = traceback.TracebackException(type(error), error, None).format_exception_only()
    return "".join(summary).strip()[:MAX_MESSAGE].encode(errors="replace").decode()


def fault_of(error: BaseException) -> Fault:
    return Fault(
        "error", describe_error(error), user_frames(traceback.extract_tb(error.__traceback__))
    )


def user_frames(frames: list[traceback.FrameSummary]) -> str:
    """The user's frames; failing those, the innermost that are not the harness's."""
    foreign = [
        frame
        for frame in frames
        if not frame.filename.startswith("<frozen")
        and HARNESS not in Path(frame.filename).resolve().parents
    ]
    own = [frame for frame in foreign if owner_of_path(frame.filename) != "library"]
    return "".join(traceback.format_list(own[-8:] or foreign[-1:])).rstrip()


def current_filters() -> list[tuple[str, str, str, str, str]]:
    """The warning filters in force, by name, so that sending them imports nothing."""

    def pattern(part: Any) -> str:
        return getattr(part, "pattern", part) or ""

    return [
        (action, pattern(text), category.__module__, category.__name__, pattern(module))
        for action, text, category, module, _ in warnings.filters
        if action in ("error", "ignore")
    ]


@contextmanager
def caught_warnings(filters: list[tuple[str, str, str, str, str]], show: Any) -> Iterator[None]:
    """Pass every warning that the filters leave to `show`, each time that it is raised."""
    with warnings.catch_warnings(action="always"):
        for action, text, home, name, module in reversed(filters):
            if category := getattr(sys.modules.get(home), name, None):
                warnings.filterwarnings(action, text, category, module)  # type: ignore[arg-type]
        warnings.showwarning = show
        yield
