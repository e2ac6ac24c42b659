"""Names and numbers as a reader sees them, in a terminal, a page or a figure."""

import math
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import compress

_MOST_NAMES = 8
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """``text`` with line breaks, colour codes and other control characters spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def shortened(text: object, limit: int) -> str:
    """`printable` text of at most ``limit`` characters. Both ends stay, as names differ there."""
    whole = printable(text)
    return whole if len(whole) <= limit else f"{whole[: limit // 2]}…{whole[1 - limit // 2 :]}"


def rounded(value: float, se: float = math.nan) -> str:
    """Four significant digits, or more if two digits of the standard error ``se`` need them."""
    if not math.isfinite(value) or value == 0:
        return "NA" if math.isnan(value) else f"{value + 0:g}"
    magnitude, digits = math.floor(math.log10(abs(value))), 4
    if 0 < se < math.inf:
        digits = min(max(digits, magnitude - math.floor(math.log10(se)) + 2), 15)
    if digits <= magnitude < 9:
        return f"{value:.0f}"
    short = f"{value:.{digits}g}"
    return short if float(short) == value else f"{value:#.{digits}g}".removesuffix(".")


def pvalue_text(p: float) -> str:
    """Four decimals. No method is accurate further into the tail."""
    return "" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"


def p_equals(p: float) -> str:
    """A p-value as it stands in a sentence."""
    return f"p = {pvalue_text(p)}".replace("= <", "< ")


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def listed(names: Sequence[str], chosen: Iterable[object] | None = None) -> str:
    """The first few of the chosen names, and a count of the rest."""
    kept = list(names if chosen is None else compress(names, chosen))
    rest = len(kept) - _MOST_NAMES
    return ", ".join(kept[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    """The name ``pattern``; or those that fit it in any case, with ``*`` and ``?`` as wildcards.

    A factor stands for its levels: ``site`` finds ``site[T.b]`` and ``C(site)[T.b]``.
    """
    if pattern in names:
        return [pattern]
    wanted = pattern.casefold().replace("[", "[[]")  # brackets occur in names

    def spellings(name: str) -> tuple[str, ...]:
        term = re.sub(r"\[.*?\](?=:|$)", "", name)
        return name, term, re.sub(r"\bC\(([^,()]+)(,[^:]*)?\)", r"\1", term)

    return [n for n in names if any(fnmatchcase(own.casefold(), wanted) for own in spellings(n))]
