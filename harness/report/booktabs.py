"""Tables as LaTeX that stays within the text width and, if long, breaks across pages."""

import re
from dataclasses import replace
from itertools import groupby

from harness.report.escaping import latex
from harness.report.table import Column, Table

LINE = 92  # the characters of \small type that fit 16 cm
GAP = 2  # between columns, likewise
LONGEST_ENTRY = 30  # longer text wraps
SHORTEST_WRAP = 12

PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[hmargin=2.5cm,vmargin=2cm]{geometry}
\usepackage{array,booktabs,iftex,longtable}
\iftutex
  \usepackage{fontspec}
  \IfFontExistsTF{DejaVu Serif}{\setmainfont{DejaVu Serif}[Scale=0.8]}{}
\else
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}\usepackage[T1]{fontenc}}{}
\fi
\setlength{\LTcapwidth}{\linewidth}
\extrafloats{500}
"""


def document(names: list[str]) -> str:
    """A document that holds the named tables, to be compiled in their folder."""
    inputs = "".join(f"\\input{{{name}}}\\clearpage\n" for name in names)
    return f"{PREAMBLE}\\begin{{document}}\n{inputs or '~'}\\end{{document}}\n"


def booktabs(table: Table) -> str:
    """One environment, or several that repeat the keys if the columns are too many."""
    return "\n".join(
        _environment(
            replace(table, columns=columns),
            r"\caption{Continued.}"
            if number
            else f"\\caption{{{_breakable(table.caption)}}}\\label{{tab:{table.name}}}",
        )
        for number, columns in enumerate(_parts(table))
    )


def _environment(table: Table, caption: str) -> str:
    columns = [*table.keys, *table.columns]
    widths = [_width(column) for column in columns]
    squeeze = min(1.0, (LINE - GAP * len(columns)) / sum(widths))
    wraps = [
        _longest(column) > width * squeeze for column, width in zip(columns, widths, strict=True)
    ]
    shares = [width * squeeze / LINE for width in widths]
    spec = "".join(_paragraph(s) if wrap else "l" for s, wrap in zip(shares, wraps, strict=True))
    head = [r"\toprule", *_group_headings(table, shares)]
    head += [_row([_breakable(column.title) for column in columns]), r"\midrule"]
    body = []
    for row in table.rows():
        texts = [
            f"\\textbf{{{_breakable(t)}}}" if bold else _breakable(t) for t, bold in row.places
        ]
        body += [r"\addlinespace"] * row.opens_group + [_row(texts)]
    setting = r"\small\setlength{\tabcolsep}{4pt}"
    lines_high = sum(
        max(len(str(entry)) // width + 1 for entry, width in zip(entries, widths, strict=True))
        for entries in zip(*(column.entries for column in columns), strict=True)
    )
    if table.long or lines_high > 50:
        lines = [f"{{{setting}", f"\\begin{{longtable}}{{@{{}}{spec}@{{}}}}", caption + r"\\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"]
        lines += [*body, r"\end{longtable}}"]
    else:
        lines = [r"\begin{table}[htbp]", caption, rf"\medskip\centering{setting}"]
        lines += [f"\\begin{{tabular}}{{@{{}}{spec}@{{}}}}", *head, *body, r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _group_headings(table: Table, shares: list[float]) -> list[str]:
    cells, rules, first = [], [], 0
    for title, span in table.groups():
        share = sum(shares[first : first + span])
        spec = _paragraph(share) if len(title) > share * LINE + GAP * (span - 1) else "l"
        cells.append(f"\\multicolumn{{{span}}}{{{spec}}}{{{_breakable(title)}}}")
        rules += [f"\\cmidrule(lr){{{first + 1}-{first + span}}}"] * bool(title)
        first += span
    return [_row(cells), "".join(rules)] if cells else []


def _parts(table: Table) -> list[list[Column]]:
    """The columns in sets that fit beside the keys, with each group kept together."""
    room = LINE - sum(_width(key) + GAP for key in table.keys)
    parts: list[list[Column]] = [[]]
    for _, run in groupby(table.columns, lambda column: column.group or id(column)):
        group = list(run)
        if parts[-1] and sum(_width(column) + GAP for column in parts[-1] + group) > room:
            parts.append([])
        parts[-1] += group
    return parts


def _width(column: Column) -> int:
    """The characters that a column is given. Its title wraps sooner than its entries."""
    entries = min(max(map(len, column.texts())), LONGEST_ENTRY)
    return max(entries, min(len(column.title), SHORTEST_WRAP), 1)


def _longest(column: Column) -> int:
    return max(map(len, [column.title, *column.texts()]))


def _paragraph(share: float) -> str:
    return f">{{\\raggedright\\arraybackslash}}p{{{share:.3f}\\linewidth}}"


def _breakable(text: str) -> str:
    """Escaped text in which a line may also end inside a long name."""
    marked = re.sub(
        rf"[!-~]{{{SHORTEST_WRAP + 3},}}",
        lambda word: "\N{ZERO WIDTH SPACE}".join(re.findall(r"[^_/]{1,10}[_/]*|.", word[0])),
        text,
    )
    return latex(marked).replace("\N{ZERO WIDTH SPACE}", r"\allowbreak{}")


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
