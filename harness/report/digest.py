"""A screenful of results, for the terminal and for a notebook."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from rich import table as rich_table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from harness.report import tables
from harness.report.escaping import line
from harness.report.findings import size, suspicions
from harness.report.layout import spread, text
from harness.report.rounding import PAD, Number, bare
from harness.report.table import Column, Table
from harness.report.view import View

if TYPE_CHECKING:
    from harness.results import Results

FRAME = 3  # the lines around a table's rows: a blank one, its caption and its headings
SPARED = 3  # the lines left for what the command prints next
WIDEST_NAME = 22
FOREMOST = ("Failed", "Bias", "Coverage")
ERRORS = " (Monte Carlo error)"
TONES = {"matches": "green", "faster": "cyan", "slower": "red", "inconclusive": "yellow"}


def show(results: "Results", console: Console) -> None:
    view = View(results)
    console.print(Text(_headline(view), "bold"), no_wrap=True, overflow="ellipsis")
    doubts = list(suspicions(view))[:2]
    for doubt in doubts:
        console.print(Text(line(doubt), "yellow"), no_wrap=True, overflow="ellipsis")
    for table in _digest(view, max(console.height, 24) - SPARED - 1 - len(doubts)):
        table = _narrowed(table, console.width)
        console.print()
        console.print(Text(line(table.caption), "dim"), no_wrap=True, overflow="ellipsis")
        console.print(_rich(table))


def html(results: "Results") -> str:
    from harness.report.templates import render

    view = View(results)
    return render("notebook.html", headline=_headline(view), tables=list(_digest(view, 48)))


def _headline(view: View) -> str:
    return f"{line(view.design.name)}{' (unfinished)' * (not view.results.complete)}: {size(view)}"


def _digest(view: View, lines: int) -> Iterator[Table]:
    """The means, and then the slopes, which have first call on the lines."""
    slopes = _slopes(view, lines - 2 * FRAME - min(len(view.cells) * len(view.design.methods), 6))
    rows = lines - FRAME - sum(len(table) + FRAME for table in slopes)
    if view.results.estimands:
        cells = _sampled(view, max(rows // len(view.design.methods), 1))
        table = tables.measures(view, view.results.estimands[0], cells)
        # Columns are dropped from the right, and a wide grid leaves room for few.
        table = replace(table, columns=sorted(table.columns, key=lambda c: c.title not in FOREMOST))
        caption = f"Estimates of {view.estimand(view.results.estimands[0])}"
        yield _captioned(view, table.take(range(min(rows, len(table)))), caption, cells)
    elif view.metrics:
        yield _means(view, rows)
    yield from slopes


def _means(view: View, rows: int) -> Table:
    """A row for each cell and method if they fit, or if methods are many; else a row to a cell."""
    methods = view.design.methods
    metrics = sorted(view.metrics, key=lambda metric: not view.families_of(metric))
    entries = {metric: tables.mean_entry(view, metric) for metric in metrics}
    if len(view.cells) * len(methods) <= rows or 3 < len(methods) <= rows:
        cells = _sampled(view, rows // len(methods))
        keys = [(cell, method) for cell in cells for method in methods]
        columns = [Column(metric, list(map(entries[metric], keys))) for metric in metrics]
        table = Table("", "", tables.by_method(view, keys), columns)
        return _captioned(view, table, "Means", cells)
    cells = _sampled(view, rows)
    columns = [
        replace(column, title=f"{metric}: {column.title}" if metrics[1:] else column.title)
        for metric in metrics
        for column in tables.method_columns(cells, view.methods(metric), entries[metric])
    ]
    table = Table("", "", tables.by_cell(view, cells), columns)
    return _captioned(view, table, "Means" if metrics[1:] else f"Mean {metrics[0]}", cells)


def _sampled(view: View, most: int) -> list[int]:
    """The cells to show: all if they fit; on a tuning grid, the best; else an even sample."""
    if len(view.cells) <= most:
        return view.cells
    if view.tuning:
        best = [
            view.minimum(metric, method, cells)
            for cells in view.scenarios
            for metric in view.metrics
            for method in view.methods(metric) * (metric in view.results.losses)
        ]
        if found := [cell for cell in dict.fromkeys(best) if cell is not None]:
            return spread(found, most)
    return [view.cells[row] for row in tables.excerpt_rows(view, most)]


def _captioned(view: View, table: Table, subject: str, cells: list[int]) -> Table:
    some = f", {len(cells)} of {len(view.cells):,} cells" * (len(cells) < len(view.cells))
    if some and view.tuning and view.results.losses:
        some += " (the minima)"
    names = {view.label(factor): factor for factor in view.factors}  # as `--set` takes them
    keys = [replace(key, title=names.get(key.title, key.title)) for key in table.keys]
    return replace(table, caption=f"{subject}{ERRORS}{some}", keys=keys)


def _slopes(view: View, rows: int) -> list[Table]:
    """A row to a fit if there is room. Otherwise methods go side by side, if they share claims."""
    every = [(family, fit) for family in view.families for fit in family.fits]
    fits = every if len(every) <= rows else [each for each in every if each[1].verdict] or every
    methods = [{fit.method for each, fit in fits if each is family} for family in view.families]
    side_by_side = len(fits) > rows and all(each in (set(), methods[0]) for each in methods)
    groups: dict[tuple[str, ...], dict[str, Number | str]] = {}
    for family, fit in fits:
        held = ", ".join(f"{factor}={text(fit.held[factor])}" for factor in family.held)
        theory = "" if fit.theory is None else str(tables.theory(fit))
        theory += f" log^{fit.log_power:g}" * bool(fit.log_power)
        if side_by_side:
            told = f"{bare(*fit.slope[:2])} {fit.verdict or ''}".strip() + "*" * fit.bends
            groups.setdefault((family.name, held, "", theory), {})[fit.method] = told
        else:
            key = family.name, held, fit.method, theory
            groups[key] = {"slope": tables.slope(fit), "verdict": tables.verdict(fit)}
    shown = spread(list(groups), rows)
    keys = [
        Column.of(title, (key[i] for key in shown))
        for i, title in enumerate(["metric", "where", "method", "theory"])
        if any(key[i] for key in shown)
    ]
    titles = dict.fromkeys(title for key in shown for title, each in groups[key].items() if each)
    columns = [Column.of(title, (groups[key].get(title, "") for key in shown)) for title in titles]
    caption = f"Log-log slopes{ERRORS}"
    if len(every) > rows:
        some = len(shown) < len(groups) or len(fits) < len(every)
        tally = Counter(fit.verdict for _, fit in every if fit.verdict)
        caption = f"{'Some of ' * some}{len(every)} slopes"
        caption += " (* bends)" * (side_by_side and any(fit.bends for _, fit in fits))
        caption += ": " * bool(tally) + ", ".join(f"{n} {verdict}" for verdict, n in tally.items())
    return [Table("", caption, keys, columns)] * bool(fits)


def _narrowed(table: Table, width: int) -> Table:
    """What fits the width: all, or else the values without their errors, or else some of those."""
    if len(_fitting(table, width)) == len(table.columns):
        return table
    table = replace(table, columns=list(map(_without_errors, table.columns)))
    kept = _fitting(table, width) or table.columns[:1]
    some = f", {len(kept)} of {len(table.columns)} columns" * (len(kept) < len(table.columns))
    return replace(table, columns=kept, caption=table.caption.replace(ERRORS, "") + some)


def _fitting(table: Table, width: int) -> list[Column]:
    room = width + 2 - sum(_width(key, WIDEST_NAME) + 2 for key in table.keys)
    return [column for column in table.columns if (room := room - _width(column, width) - 2) >= 0]


def _without_errors(column: Column) -> Column:
    entries = [
        e._replace(content=e.content._replace(error="")) if isinstance(e.content, Number) else e
        for e in column.entries
    ]
    return replace(column, entries=entries)


def _width(column: Column, most: int) -> int:
    entries = min(max(map(cell_len, column.texts), default=0), most)
    return max(entries, min(cell_len(column.title), WIDEST_NAME))


def _rich(table: Table) -> rich_table.Table:
    grid = rich_table.Table(box=None, pad_edge=False, header_style="underline")
    for column in table.keys:  # these give way first, by an ellipsis
        grid.add_column(
            Text(line(column.title), no_wrap=True), max_width=_width(column, WIDEST_NAME)
        )
    for column in table.columns:
        grid.add_column(Text(line(column.title)), no_wrap=True, width=_width(column, 60))
    for row in table.rows():
        texts = [Text(t.replace(PAD, " "), "bold" * bold, no_wrap=True) for t, bold in row.places]
        for each in texts[len(table.keys) :]:
            for word, tone in TONES.items():
                each.highlight_words([word], tone)
        grid.add_row(*texts)
    return grid
