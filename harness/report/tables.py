"""The report's tables, built from the analysis's records."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from harness.analysis.names import part
from harness.analysis.records import Comparison, Fit
from harness.errors import kind_of
from harness.report.escaping import line
from harness.report.layout import spread, text
from harness.report.rounding import Number, fixed, interval, rounded
from harness.report.table import PAGE_ROWS, Column, Entry, Table
from harness.report.view import MEASURES, Family, View
from harness.rows import Key

ERRORS = "Monte Carlo standard errors are in parentheses."
BOLD = "Bold marks a lowest mean that paired tests tell from all the others."
FAILED = "Failed replicates are counted in brackets, and left out of the value."
LONGEST_MESSAGE = 240


def means(view: View, metric: str) -> Iterator[Table]:
    """A metric's mean and its paired comparisons; in one table if that fits the line."""
    methods, subject = view.methods(metric), f"Mean {view.label(metric)}"
    paired, others = view.results.paired(metric), view.rivals(metric)
    by_ratio = view.compares_by_ratio(metric)

    def compared(key: Key) -> Entry:
        return Entry(_comparison(paired[key], by_ratio) if key in paired else "")

    if len(view.cells) == 1:
        keys = [(0, method) for method in methods]
        columns = [Column(subject, list(map(mean_entry(view, metric), keys)))]
        columns += [Column(view.comparison(metric), list(map(compared, keys)))] * bool(others)
        yield _table(f"{metric} means", f"{subject}.", by_method(view, keys), columns)
        return
    own = method_columns(view.cells, methods, mean_entry(view, metric))
    versus = method_columns(view.cells, others, compared, view.comparison(metric))
    keys_, excerpt = by_cell(view, view.cells), excerpt_rows(view, PAGE_ROWS * 3 // 4)
    whole = _table(f"{metric} means", f"{subject}.", keys_, own + versus, excerpt)
    if not versus or len(whole.parts()) == 1:
        yield whole
    else:
        yield _table(f"{metric} means", f"{subject}.", keys_, own, excerpt)
        caption = f"{subject} of each method against the baseline's, on the same data."
        yield _table(f"{metric} paired", caption, keys_, versus, excerpt)


def references(view: View, metric: str) -> Iterator[Table]:
    """For each source of reference values, our means beside them."""
    sources = defaultdict(list)
    place = {cell: i for i, cell in enumerate(view.cells)}
    for cell, agreement in sorted(view.agreements(metric), key=lambda each: place[each[0]]):
        sources[line(agreement.reference_label)].append((cell, agreement))
    for label, found in sources.items():
        keys = [(cell, each.method) for cell, each in found]
        stated = [each for _, each in found]
        columns = [
            Column("This run", list(map(mean_entry(view, metric), keys))),
            Column.of(
                label, (rounded(a.reference_value, a.reference_mcse or math.nan) for a in stated)
            ),
            Column.of("Ratio", (fixed(each.mean_ratio, 2) for each in stated)),
            Column.of("z", (fixed(each.z_score, 1) for each in stated)),
        ]
        caption = (
            f"Mean {view.label(metric)} beside its reference values ({label}); "
            "z is their difference in combined standard errors."
        )
        yield _table(f"{metric} references", caption, by_method(view, keys), columns)


def minima(view: View, metric: str) -> Iterator[Table]:
    """Where on the tuning grid each method does best."""
    found = [
        (cell, method)
        for cells in (view.scenarios if view.tuning else [])
        for method in view.methods(metric)
        if (cell := view.minimum(metric, method, cells)) is not None
    ]
    if found:
        columns = by_cell(view, [cell for cell, _ in found], view.inner)
        entries = [entry._replace(bold=False) for entry in map(mean_entry(view, metric), found)]
        columns.append(Column("Lowest mean", entries))
        caption = f"The lowest mean {view.label(metric)} on the grid, and where it lies."
        yield _table(f"{metric} minima", caption, by_method(view, found, view.outer), columns)


def rates(view: View, family: Family) -> Table:
    fits = family.fits
    columns = [
        Column.of("Slope", (slope(fit) for fit in fits)),
        Column.of(
            "95% interval", (interval(f.slope.low, f.slope.high, f.slope.mcse) for f in fits)
        ),
    ]
    if any(fit.theory is not None for fit in fits):
        columns.append(Column.of("Theory", map(theory, fits)))
    if any(fit.log_power for fit in fits):
        columns.append(Column.of("Log power", (rounded(fit.log_power, digits=3) for fit in fits)))
    if any(map(verdict, fits)):
        columns.append(Column.of("Verdict", map(verdict, fits)))
    keys = by_method(view, [(fit.cells[0], fit.method) for fit in fits], family.held)
    caption = f"Log-log slopes of {family.subject}{fitted_from(view, fits)}."
    if tolerances := [fit.tolerance for fit in fits if fit.theory is not None]:
        ends = " to ".join(dict.fromkeys(f"{end(tolerances):.2g}" for end in (min, max)))
        caption += f" A slope matches if its whole interval is within {ends} of the theory."
    readings = [
        f"{', '.join(filter(None, [fit.method, view.name(fit.held, family.held)]))}: {fit.sentence}"
        for fit in fits
    ]
    return replace(_table(f"{family.name} rates", caption, keys, columns), readings=readings)


def slope_differences(view: View, metric: str) -> Iterator[Table]:
    for family in view.families_of(metric):
        if gaps := [gap for fit in family.fits if (gap := view.gap(fit))]:
            found = [gap.difference for gap in gaps]
            columns = [
                Column.of("Difference", (rounded(each.value, each.mcse) for each in found)),
                Column.of("95% interval", (interval(d.low, d.high, d.mcse) for d in found)),
            ]
            keys = by_method(
                view, [(gap.fit.cells[0], gap.fit.method) for gap in gaps], family.held
            )
            caption = (
                f"Slopes of {family.subject} minus those of {gaps[0].versus}, on the same data."
            )
            yield _table(f"{family.name} slope differences", caption, keys, columns)


def measures(view: View, estimand: str, cells: Sequence[int]) -> Table:
    performance = view.results.performance(estimand)
    keys = [(c, m) for c in cells for m in view.design.methods if (c, m) in performance]
    summaries = view.results.summaries(part(estimand, "estimate"))

    def entry(key: Key, name: str) -> Entry:
        """It counts the replicates that have an estimate, but lack what else this measure needs."""
        if name not in performance[key]:
            return Entry("")
        value, error, ok = performance[key][name]
        lacking = max(summaries[key].ok - ok, 0) if name != "empirical_se" else 0
        return Entry(rounded(value, error), failed=lacking)

    columns = [
        Column(MEASURES[name], [entry(key, name) for key in keys])
        for name in view.measures(estimand)
    ]
    if not columns or any(summaries[key].failed for key in keys):
        columns.insert(0, Column.of("Failed", (Number(str(summaries[k].failed)) for k in keys)))
    caption = f"How well each method estimates {view.estimand(estimand)}."
    return _table(f"{estimand} measures", caption, by_method(view, keys), columns)


def failures(view: View) -> Iterator[Table]:
    kinds = defaultdict(list)
    for failure in view.results.failures:
        kinds[failure.method, failure.status, kind_of(failure.error)].append(failure)
    ranked = sorted(kinds.values(), key=lambda kind: -sum(each.count for each in kind))
    if shown := ranked[:PAGE_ROWS]:
        firsts = [kind[0] for kind in shown]
        places = (
            ", ".join(filter(None, [view.name(f.cell), f"replicate {f.first}"])) for f in firsts
        )
        columns = [
            Column.of("Count", (Number(str(sum(f.count for f in kind))) for kind in shown)),
            Column.of("Message", (_cut(first.error) for first in firsts)),
            Column.of("First seen", places),
        ]
        caption = "Failed replicates, by method and kind, each with the message of its first."
        if len(ranked) > len(shown):
            caption += f" These are the commonest {len(shown)} of {len(ranked):,} kinds."
        yield Table("failures", caption, [Column.of("Method", (f.method for f in firsts))], columns)


def slope(fit: Fit) -> Number:
    return rounded(fit.slope.value, fit.slope.mcse)


def theory(fit: Fit) -> Number:
    return rounded(math.nan if fit.theory is None else fit.theory, digits=3)


def verdict(fit: Fit) -> str:
    few = fit.sizes < (3 if fit.verdict else 2)
    return ", ".join(filter(None, [fit.verdict, "bends" * fit.bends, "too few sizes" * few]))


def fitted_from(view: View, fits: Sequence[Fit]) -> str:
    """What a caption must add about the range and the log factor of these fits."""
    starts = {fit.claim.start for fit in fits}
    axis = view.label(fits[0].claim.against)
    words = ""
    if starts != {None}:
        start = starts.pop()
        own = starts or start is None
        words = ", each from its claim's start" if own else f", for {axis} ≥ {text(start or 0)}"
    if any(fit.log_power for fit in fits):
        words += ", with the claimed log factor divided out"
    return words


def mean_entry(view: View, metric: str) -> Callable[[Key], Entry]:
    summaries, best = view.results.summaries(metric), view.results.best(metric)

    def entry(key: Key) -> Entry:
        if key not in summaries:
            return Entry("")
        summary, winner = summaries[key], best.get(key[0])
        bold = bool(winner and winner.clear_winner and winner.method == key[1])
        return Entry(rounded(summary.mean, summary.mcse), bold, summary.failed)

    return entry


def method_columns(
    cells: Sequence[int],
    methods: Sequence[str],
    entry: Callable[[Key], Entry],
    group: str = "",
) -> list[Column]:
    return [Column(m, [entry((cell, m)) for cell in cells], group) for m in methods]


def by_cell(view: View, cells: Sequence[int], factors: Sequence[str] | None = None) -> list[Column]:
    """The key columns of rows that are cells."""
    return [
        Column.of(view.label(factor), (text(view.design.cells[cell][factor]) for cell in cells))
        for factor in ([*view.outer, *view.inner] if factors is None else factors)
    ]


def by_method(
    view: View, keys: Sequence[Key], factors: Sequence[str] | None = None
) -> list[Column]:
    """The key columns of rows that are a cell and a method."""
    methods = Column.of("Method", (method for _, method in keys))
    return [*by_cell(view, [cell for cell, _ in keys], factors), methods]


def excerpt_rows(view: View, most: int) -> list[int]:
    """Positions in `view.cells` that sample the grid: a few cells from as many panels as fit."""
    scenarios = spread(view.scenarios, most)
    place = {cell: i for i, cell in enumerate(view.cells)}
    each = most // len(scenarios)
    return [place[cell] for cells in scenarios for cell in reversed(spread(cells[::-1], each))]


def _table(
    name: str, caption: str, keys: list[Column], columns: list[Column], excerpt: Sequence[int] = ()
) -> Table:
    """A table whose caption explains the marks that it uses."""
    entries = [entry for column in columns for entry in column.entries]
    notes = [ERRORS] * any(isinstance(e.content, Number) and e.content.error for e in entries)
    notes += [BOLD] * any(entry.bold for entry in entries)
    notes += [FAILED] * any(entry.failed for entry in entries)
    return Table(name, " ".join([caption, *notes]), keys, columns, list(excerpt))


def _comparison(paired: Comparison, by_ratio: bool) -> Number:
    if by_ratio:
        return rounded(paired.mean_ratio, paired.ratio_mcse)
    return rounded(paired.mean_difference, paired.difference_mcse)


def _cut(message: str) -> str:
    message = line(message)
    return message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "…"
