"""Progress on standard error: a live bar on a terminal or in a notebook, plain lines in a log."""

import sys
from html import escape
from time import monotonic
from typing import Any, Self


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.{1 if seconds < 10 * size else 0}f} {unit}"
    return f"{seconds:.{1 if seconds < 10 else 0}f} s"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)  # a live bar redirects this to the line above it


class Progress:
    """Plain lines, ever further apart."""

    def __init__(self, total: int) -> None:
        self.total, self.done = total, 0
        self._began = monotonic()
        self._due = self._pause(0)

    @staticmethod
    def suited(total: int) -> "Progress":
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        if hasattr(shell, "kernel"):
            return _Notebook(total)
        return _Terminal(total) if sys.stderr.isatty() else Progress(total)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    @property
    def due(self) -> bool:
        return monotonic() - self._began >= self._due

    def show(self, seconds_left: float | None) -> None:
        elapsed = monotonic() - self._began
        self._due = elapsed + self._pause(elapsed)
        self._draw(self._text(seconds_left))

    def _text(self, seconds_left: float | None = None) -> str:
        left = "" if seconds_left is None else f", about {duration(seconds_left)} left"
        return f"{self.done:,} of {self.total:,} rows ({100 * self.done // self.total}%){left}"

    def _pause(self, elapsed: float) -> float:
        return min(600.0, max(5.0, elapsed / 2))

    def _draw(self, text: str) -> None:
        say(text)


class _Terminal(Progress):
    def __enter__(self) -> Self:
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.TextColumn("{task.description}")
        self._bar = progress.Progress(
            *columns,
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            auto_refresh=False,
        )
        self._task = self._bar.add_task(self._text(), total=self.total)
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def _pause(self, elapsed: float) -> float:
        return 0.2

    def _draw(self, text: str) -> None:
        self._bar.update(self._task, completed=self.done, description=text, refresh=True)


class _Notebook(Progress):
    def __enter__(self) -> Self:
        display: Any = sys.modules["IPython"].display.display
        self._handle = display(self._bundle(self._text()), raw=True, display_id=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._draw(self._text())

    def _pause(self, elapsed: float) -> float:
        return 0.5

    def _draw(self, text: str) -> None:
        self._handle.update(self._bundle(text), raw=True)

    def _bundle(self, text: str) -> dict[str, str]:
        bar = f'<progress value="{self.done}" max="{self.total}"></progress>'
        return {"text/html": f"{bar} {escape(text)}", "text/plain": text}
