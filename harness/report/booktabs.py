"""Tables as LaTeX that stays within the text width and, if long, breaks across pages."""

import re

from harness.report.escaping import latex
from harness.report.table import GAP, LINE, PAGE_ROWS, Column, Table, length

BREAK = "\N{ZERO WIDTH SPACE}"
PIECE = re.compile(r"[^_/–-]{1,12}[_/–-]*|.")  # a long name breaks after a joint, if it has one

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
\extrafloats{100}
"""


def document(names: list[str]) -> str:
    """A document that holds the named tables, to be compiled in their folder."""
    inputs = "".join(f"\\input{{{name}}}\\clearpage\n" for name in names)
    return f"{PREAMBLE}\\begin{{document}}\n{inputs or '~'}\\end{{document}}\n"


def booktabs(table: Table) -> str:
    """One environment, or several that repeat the keys if the columns are too many."""
    first, *others = table.parts()
    environments = [
        _environment(first, rf"\caption{{{_text(table.caption)}}}\label{{tab:{table.name}}}")
    ]
    environments += [_environment(part, r"\caption{Continued.}") for part in others]
    return "\\addtocounter{table}{-1}\n".join(environments)


def _environment(table: Table, caption: str) -> str:
    columns = [*table.keys, *table.columns]
    widths = _widths(columns)
    sized = list(zip(columns, widths, strict=True))
    spec = "".join("l" if column.longest <= width else _paragraph(width) for column, width in sized)
    head = [r"\toprule", *_group_headings(table, widths)]
    head += [_row([_text(column.title) for column in columns]), r"\midrule"]
    body = []
    for row in table.rows():
        texts = [rf"\textbf{{{_text(text)}}}" if bold else _text(text) for text, bold in row.places]
        body += [r"\addlinespace"] * row.opens_group + [_row(texts)]
    heights = [[length(text) // (width + 1) + 1 for text in c.texts] for c, width in sized]
    setting = r"\small\setlength{\tabcolsep}{4pt}"
    if sum(map(max, zip(*heights, strict=True))) > PAGE_ROWS:
        lines = [f"{{{setting}", rf"\begin{{longtable}}{{@{{}}{spec}@{{}}}}", caption + r"\\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"]
        lines += [*body, r"\end{longtable}}"]
    else:
        lines = [r"\begin{table}[htbp]", caption, rf"\medskip\centering{setting}"]
        lines += [rf"\begin{{tabular}}{{@{{}}{spec}@{{}}}}", *head, *body, r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _widths(columns: list[Column]) -> list[float]:
    """Each column's characters: what it needs, and a share of the rest if it has to wrap."""
    room, needed = LINE - GAP * len(columns), sum(column.width for column in columns)
    if needed > room:
        return [column.width * room / needed for column in columns]
    lacking = sum(column.longest for column in columns) - needed
    share = min((room - needed) / lacking, 1) if lacking else 0
    return [column.width + share * (column.longest - column.width) for column in columns]


def _group_headings(table: Table, widths: list[float]) -> list[str]:
    cells, rules, first = [], [], 0
    for title, span in table.groups():
        width = sum(widths[first : first + span]) + GAP * (span - 1)
        spec = _paragraph(width) if length(title) > width else "l"
        cells.append(rf"\multicolumn{{{span}}}{{{spec}}}{{{_text(title)}}}")
        rules += [rf"\cmidrule(l){{{first + 1}-{first + span}}}"] * bool(title)
        first += span
    return [_row(cells), "".join(rules)] if cells else []


def _paragraph(width: float) -> str:
    return rf">{{\raggedright\arraybackslash}}p{{{width / LINE:.3f}\linewidth}}"


def _text(text: str) -> str:
    """Escaped text in which a line may also end inside a long name."""
    marked = re.sub(r"[^\s×]{14,}", lambda word: BREAK.join(PIECE.findall(word[0])), text)
    return latex(marked).replace(BREAK, r"\allowbreak{}")


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
