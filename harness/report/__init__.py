"""A study's results as a page, a Markdown file, tables and figures, from its stored rows alone."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import Console

    from harness.results import Results

# Each function imports what it needs when called, so that a run with no report loads no Matplotlib.


def write_report(results: "Results", folder: Path) -> Path:
    """Write the whole report into a folder, and return the path of its page."""
    from harness.report.document import write

    return write(results, Path(folder))


def figures(results: "Results") -> dict[str, "Figure"]:
    """The report's figures, by the names of their files."""
    from harness.report.document import all_figures

    return all_figures(results)


def notebook_html(results: "Results") -> str:
    """The summary and slopes as HTML tables for Jupyter."""
    from harness.report.digest import html

    return html(results)


def print_summary(results: "Results", console: "Console") -> None:
    """Print the summary, and the slopes beside theory, on one screen."""
    from harness.report.digest import show

    show(results, console)
