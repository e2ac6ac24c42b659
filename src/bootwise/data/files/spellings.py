"""How people and spreadsheets write numbers and missing values. Patterns suit `re` and RE2."""

import re
import unicodedata

# Missing in any column. "None", "-" and "Na" can name a category, so they count only among numbers.
MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N", ".", "?")
MISSING_NUMBER = (
    *(spelling.lower() for spelling in MISSING),
    *("n.a.", "n.a", "#na", "#nv", "#null!", "none", "nil", "missing", "-nan"),
    *("-", "--", "---", "–", "—", "..", "..."),
)
# What a spreadsheet shows, and exports, where a formula has failed.
FAILED_FORMULA = "^#([A-Z][A-Z/0_]+[!?]|##+)$"
# Spaces of every width, and the NUL, end-of-file and byte-order marks that exports leave.
PADDING = " \t\r\n\0\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
DOTTED_DATE = "^[0-9]{1,4}[.] ?[0-9]{1,2}[.] ?([0-9]{1,4}[.]?)?$"
GROUPING = "[ '’\xa0\u2009\u202f]"
CURRENCY = "[$€£¥₹]"


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark. The other mark may separate thousands."""
    mark, other = ("[.]", "[,]") if decimal == "." else ("[,]", "[.]")
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}(({other}|{GROUPING})[0-9]{{3}})+)"
    digits = f"({whole}({mark}[0-9]*)?|{mark}[0-9]+)([eE][-+]?[0-9]+)?"
    return f"^[-+−–]?({digits}|(?i:inf|infinity))$"


NUMBER = {decimal: number_pattern(decimal) for decimal in ".,"}
# A number with a sign, bracket or unit around it: "12 mg", "<0.5", "(3.5)", "$4", "5%".
QUANTITY = (
    f"^[-+−–(<>≤≥~]? ?{CURRENCY}? ?[-−]?[.,]?[0-9]([0-9.,]|{GROUPING})*"
    f"([-)%*]|{CURRENCY}|[A-Za-zµμ°/²³]{{1,6}})?$"
)
_NUMBER = {decimal: re.compile(pattern) for decimal, pattern in NUMBER.items()}


def decimal_marks(cell: str) -> set[str]:
    """The decimal marks under which ``cell`` is a number: none, one or both."""
    return {decimal for decimal, pattern in _NUMBER.items() if pattern.match(cell)}


def is_numeric(cell: str) -> bool:
    """Whether ``cell`` is a number, perhaps with a currency or per cent sign."""
    return bool(decimal_marks(re.sub(f"{CURRENCY}|%", "", cell).strip()))


def is_word(cell: str) -> bool:
    """Whether ``cell`` is neither empty, missing nor numeric."""
    return bool(cell) and cell.lower() not in MISSING_NUMBER and not is_numeric(cell)


def fold(name: str) -> str:
    """A name without its letter case, accents and choice of space or underscore."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.sub(r"[\s_]+", " ", re.sub("[\u0300-\u036f]", "", letters)).strip()
