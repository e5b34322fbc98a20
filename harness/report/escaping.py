"""Users' text, made inert for each place where it is written."""

import re
import unicodedata

from harness.report.rounding import PAD, RAISED

_LOWERED = str.maketrans(RAISED, "-0123456789")
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
# Each of these compiles with any engine and font encoding, and forms no ligature.
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # after `\\` they would be read as its argument
    | {
        char: f"$\\{name}$"
        for char, name in zip(map(chr, range(0x3B1, 0x3CA)), _GREEK.split(), strict=True)
        if name != "-"
    }
    | {char: f"$\\{unicodedata.name(char).split()[-1].title()}$" for char in "ΓΔΘΞΠΣΦΨΩ"}
    | {"Λ": r"$\Lambda$", "≤": r"$\leq$", "≥": r"$\geq$", "∞": r"$\infty$", "−": "$-$"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": r"\textbar{}", '"': r"\texttt{\char34}", PAD: r"\phantom{0}"}
    | {"'": r"\textquotesingle{}", "`": r"\textasciigrave{}"}
)


def line(text: object) -> str:
    """Text on one line, with no control character left to act on a terminal or a typesetter."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", str(text))


def latex(text: str) -> str:
    escaped = re.sub(r"([-,])(?=\1)", r"\1\\kern0pt", line(text).translate(_LATEX))
    # The text fonts have a lone ¹, ² or ³, and no other raised character.
    return re.sub(f"[{RAISED}]{{2,}}|(?![¹²³])[{RAISED}]", _superscript, escaped)


def _superscript(match: re.Match[str]) -> str:
    return f"$^{{{match[0].translate(_LOWERED)}}}$"


def markdown(text: object) -> str:
    # An underscore between two letters or digits is literal, and common in names.
    inline = re.sub(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line(text))
    return re.sub(r"^\s*(\d*)([-+.)])(?=\s|-|$)", r"\1\\\2", inline)  # else it opens a list


def spreadsheet(value: object) -> object:
    """A CSV field: text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(value, str) or re.fullmatch(r"-[\d.]+(e[-+]?\d+)?", value):
        return value
    return f"'{value}" if re.match(r"\s*[-=+@]|[\t\r]", value) else value


class FileNames:
    """Hands out portable file names that differ even where case is ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def __call__(self, text: str) -> str:
        words = re.findall(r"[a-z0-9_]+", unicodedata.normalize("NFKD", text).lower())
        stem = "-".join(words)[:60].rstrip("-")
        name, copy = stem, 1
        while name in self._taken:
            copy += 1
            name = f"{stem}-{copy}"
        self._taken.add(name)
        return name
