"""The order of a report, and the files that it becomes."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
from matplotlib.figure import Figure
from PIL import Image

from harness.report import booktabs, findings, plots, tables
from harness.report.escaping import FileNames
from harness.report.folder import claim, replace_files
from harness.report.plots.sheet import Plot
from harness.report.plots.style import house_style
from harness.report.table import Table, csv_text
from harness.report.templates import render
from harness.report.view import View

if TYPE_CHECKING:
    from harness.results import Results

DPI = 200
PAGE_DPI = 129  # CSS pixels to an inch of figure, so that a full-width one fills the column
ALWAYS_WRITTEN = ("summary", "rates")
WRITTEN_IF_ANY = (
    "measures",
    "comparisons",
    "winners",
    "local_slopes",
    "slope_differences",
    "references",
)


@dataclass(frozen=True)
class FigureBlock:
    number: int
    name: str
    caption: str
    base64: str
    width: int
    height: int
    kind: str = "Figure"


@dataclass(frozen=True)
class TableBlock:
    number: int
    name: str
    table: Table
    kind: str = "Table"


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[FigureBlock | TableBlock] = field(default_factory=list)


def contents(view: View) -> Iterator[str | Plot | Table]:
    """Headings, each followed by its figures and tables. A figure is drawn when reached."""
    yield "Findings"
    yield from (tables.rates(view, family) for family in view.families)
    for estimand in view.results.estimands:
        yield f"Estimates of {view.estimand(estimand)}"
        yield from plots.of_estimand(view, estimand)
        yield tables.measures(view, estimand, view.cells)
    for metric in view.metrics:
        yield f"Mean {view.label(metric)}"
        yield from plots.of_metric(view, metric)
        yield from tables.slope_differences(view, metric)
        yield from tables.minima(view, metric)
        yield from tables.references(view, metric)
        yield from tables.means(view, metric)
    yield "Exhibits"
    yield from plots.exhibits(view)
    yield "Failures"
    yield from tables.failures(view)


def all_figures(results: "Results") -> dict[str, Figure]:
    with house_style():
        return {each.name: each.figure for each in _named(View(results)) if isinstance(each, Plot)}


def write(results: "Results", folder: Path) -> Path:
    claim(folder)  # a refusal should come before the work
    view = View(results)
    files: dict[str, bytes] = {}
    sections: list[Section] = []
    figure_numbers, table_names = count(1), []
    with house_style():
        for each in _named(view):
            if isinstance(each, str):
                sections.append(Section(each))
            elif isinstance(each, Table):
                table_names.append(each.name)
                forms = {"tex": booktabs.booktabs(each), "md": each.markdown(), "csv": each.csv()}
                files |= {f"tables/{each.name}.{k}": text.encode() for k, text in forms.items()}
                sections[-1].blocks.append(TableBlock(len(table_names), each.name, each))
            else:
                png = _png(each.figure)
                files[f"figures/{each.name}.png"] = png
                files[f"figures/{each.name}.pdf"] = _pdf(each.figure)
                width, height = map(round, each.figure.get_size_inches() * PAGE_DPI)
                encoded = base64.b64encode(png).decode()
                block = FigureBlock(next(figure_numbers), *each[:2], encoded, width, height)
                sections[-1].blocks.append(block)
    files["tables/all.tex"] = booktabs.document(table_names).encode()
    files |= {f"{name}.csv": _csv(table) for name, table in _analysis_tables(results)}
    values = {
        "design": view.design,
        "size": findings.size(view),
        "unfinished": findings.unfinished(view),
        "findings": findings.findings(view),
        "sections": [sections[0], *(section for section in sections[1:] if section.blocks)],
        "provenance": findings.provenance(view),
    }
    files |= {page: render(page, **values).encode() for page in ("report.md", "index.html")}
    replace_files(folder, files)
    return folder / "index.html"


def _named(view: View) -> Iterator[str | Plot | Table]:
    """The contents, with each figure's and table's name made safe and unique."""
    table_name, figure_name = FileNames(), FileNames()
    for each in contents(view):
        if isinstance(each, Table):
            each = replace(each, name=table_name(each.name))
        elif isinstance(each, Plot):
            each = each._replace(name=figure_name(each.name))
        yield each


def _analysis_tables(results: "Results") -> Iterator[tuple[str, pa.Table]]:
    for name in (*ALWAYS_WRITTEN, *WRITTEN_IF_ANY):
        table = getattr(results, name)()
        if len(table) or name in ALWAYS_WRITTEN:
            yield name, table


def _csv(table: pa.Table) -> bytes:
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return csv_text([table.column_names, *rows]).encode()


def _png(figure: Figure) -> bytes:
    """A palette image, a quarter the size of a true-colour one."""
    figure.set_dpi(DPI)
    pixels = io.BytesIO()
    figure.savefig(pixels, format="rgba", dpi=DPI)
    size = figure.canvas.get_width_height()
    image = Image.frombytes("RGB", size, pixels.getvalue(), "raw", "RGBX")
    image = image.quantize(128, Image.Quantize.FASTOCTREE)
    # The paper comes out averaged with its palest neighbours; make it white again.
    image.putpalette([255 if level > 250 else level for level in image.getpalette() or ()])
    file = io.BytesIO()
    image.save(file, "png")
    return file.getvalue()


def _pdf(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    return file.getvalue()
