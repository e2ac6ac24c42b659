"""Sheets as LaTeX tables, to ``\\input`` in a document."""

import re
import unicodedata
from collections.abc import Sequence

from bootwise.report.sheet import Sheet

_ROWS_PER_PAGE = 40
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SIGNS = "leq geq neq approx infty surd sim"
# What TeX would act on, and the signs that pdfLaTeX lacks. Other letters stay as UTF-8.
_MATH = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True))
_MATH |= dict(zip("≤≥≠≈∞√~", _SIGNS.split(), strict=True))
_ESCAPES = str.maketrans(
    {sign: f"$\\{name}$" for sign, name in _MATH.items()}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"−": "$-$", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"\\": r"\textbackslash{}", '"': r"\texttt{\char34}"}
)
_MINUS = re.compile(r"(?<![^\s\[(])-(?=\d|inf)")


def as_latex(sheets: Sequence[Sheet]) -> str:
    """A sheet with a title is a float, and one too long for a page is a ``longtable``."""
    return "\n".join(map(_table, sheets))


def _table(sheet: Sheet) -> str:
    def lines(rows: list[list[str]]) -> list[str]:
        # The braces keep a leading [ or * from being read as an option of the line break above.
        cells = (" & ".join(map(_escaped, row)) + r" \\" for row in rows)
        return [re.sub(r"^(?=\s*[\[*])", "{}", line) for line in cells]

    caption = f"\\caption{{{_escaped(sheet.title)}}}" if sheet.title else ""
    head = [r"\toprule", *lines(sheet.header), r"\midrule"]
    rest = [*lines(sheet.body), *[r"\midrule"] * bool(sheet.footer), *lines(sheet.footer)]
    notes = [
        rf"\par\smallskip{{\footnotesize\raggedright\noindent {_escaped(sheet.footnote)}\par}}"
    ]
    packages, kind = "booktabs", "tabular"
    if len(sheet.rows) > _ROWS_PER_PAGE:
        packages, kind = "booktabs,longtable", "longtable"
        head = [caption and caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead"]
    parts = [
        rf"\begin{{{kind}}}{{{sheet.align}}}",
        *head,
        *rest,
        r"\bottomrule",
        rf"\end{{{kind}}}",
    ]
    parts += notes if sheet.notes else []
    if caption and kind == "tabular":
        parts = [r"\begin{table}[htbp]", r"\centering", caption, *parts, r"\end{table}"]
    return "\n".join(filter(None, [rf"% Needs \usepackage{{{packages}}}", *parts])) + "\n"


def _escaped(text: str) -> str:
    text = _MINUS.sub("−", unicodedata.normalize("NFC", text)).translate(_ESCAPES)
    return re.sub(r"([-',])(?=\1)", r"\1{}", text)  # doubled, they would join into one sign
