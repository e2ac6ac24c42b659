"""The layout of a paper's table: a column for each result, and facts about each at the foot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bootwise.display import p_equals, printable, rounded
from bootwise.report.sheet import Sheet
from bootwise.results.printing import described
from bootwise.wording import adjustment_in_words

BELOW = ("interval", "se", "pvalue")
STARS = (0.05, 0.01, 0.001)


@dataclass(frozen=True)
class Style:
    """The options of `bootwise.table`. ``level`` is in words, such as "95%"."""

    level: str
    below: Sequence[str] = ("interval",)
    stars: Sequence[float] = ()
    digits: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    interval: str = "auto"
    adjust: str | None = None

    def label(self, name: str) -> str:
        return printable(self.labels.get(name, name))


def side_by_side(
    results: Mapping[str, Any], rows: pd.DataFrame, names: Sequence[str], style: Style
) -> Sheet:
    """``rows`` stacks the results' summaries, with each one's key in the column ``model``."""
    own = {key: rows[rows["model"] == key].drop(columns="model") for key in results}
    records = [table.to_dict("index") for table in own.values()]
    header = [["", *map(printable, results)]]
    responses = [result._description.response for result in results.values()]
    if any(responses):
        header.append(["", *map(style.label, responses)])
    body: list[list[str]] = []
    for name in names:
        cells = [_cells(record.get(name), style) for record in records]
        stub = [style.label(name), *[""] * len(style.below)]
        body += map(list, zip(stub, *cells, strict=True))
    facts = _facts(results, style)
    footer = [
        [name, *("" if math.isnan(value) else form.format(value) for value in values)]
        for name, form, values in facts
    ]
    columns = {}
    for at, table in enumerate(own.values()):
        heading = " ".join(filter(None, (row[at + 1] for row in header)))
        for column in ("estimate", "se", "low", "high", "pvalue", "null"):
            if column in table and table[column].notna().any():
                foot = [values[at] if column == "estimate" else math.nan for *_, values in facts]
                columns[f"{heading} {column}"] = [*table[column].reindex(names), *foot]
    values = pd.DataFrame(columns, [*map(style.label, names), *(fact[0] for fact in facts)])
    align, legend = "l" + "c" * len(results), _legend(results, style)
    return Sheet("", header, body, footer, align, values, legend)


def stacked(summaries: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, with each row's key in the column ``model``."""
    return pd.concat(summaries, names=["model", "name"]).reset_index("model")


def in_order(results: Mapping[str, Any]) -> list[str]:
    """Every name, as it first appears."""
    return list(dict.fromkeys(name for result in results.values() for name in result.names))


def attributed(texts: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Each text once, led by the keys that have it, unless all do."""
    holders: dict[str, list[str]] = {}
    for key, own in texts.items():
        for text in dict.fromkeys(own):
            holders.setdefault(text, []).append(key)
    return tuple(
        printable(text if len(keys) == len(texts) else f"In {', '.join(keys)}: {text}")
        for text, keys in holders.items()
    )


def _cells(row: Mapping[Any, float] | None, style: Style) -> list[str]:
    """An estimate, and the lines below it."""
    if row is None:
        return [""] * (1 + len(style.below))
    # A ratio's error can dwarf its lower limit, which must not round to 0 or 1.
    scale = min(row["se"], row["low"]) if row.get("null") == 1 and row["low"] > 0 else row["se"]
    estimate, se, low, high = (
        _number(row[key], scale, style.digits) for key in ("estimate", "se", "low", "high")
    )
    p = row.get("pvalue", math.nan)
    below = {
        "interval": f"[{low}, {high}]",
        "se": f"({se})",
        "pvalue": "" if math.isnan(p) else p_equals(p),
    }
    stars = "*" * sum(p < cutoff for cutoff in style.stars)
    return [estimate + stars, *(below[kind] for kind in style.below)]


def _number(value: float, se: float, digits: int | None) -> str:
    """With ``digits`` decimals, or as many as show three digits of the standard error."""
    if digits is None and 1e-7 < se < 1e12 and se > 1e-12 * abs(value):
        digits = max(2 - math.floor(math.log10(se)), 0)
    return rounded(value, se) if digits is None or math.isnan(value) else f"{value:z.{digits}f}"


def _facts(results: Mapping[str, Any], style: Style) -> list[tuple[str, str, list[float]]]:
    """The name, number format and values of each fact that any result has."""

    def each(attribute: str) -> list[Any]:
        return [getattr(result._description, attribute) for result in results.values()]

    facts = [("Rows used", "{:,}", [result.n_rows for result in results.values()])]
    facts.append(("Periods", "{:,}", each("n_periods")))
    for attribute, title in (("clusters", "Clusters: {}"), ("absorbed", "Fixed effects: {}")):
        counts = each(attribute)
        for name in dict.fromkeys(name for own in counts for name in own):
            facts.append((title.format(style.label(name)), "{:,}", [c.get(name) for c in counts]))
    facts += [
        ("Periods", "{:,}", each("n_periods")),
        ("R²", "{:.3f}", each("r_squared")),
        ("Within R²", "{:.3f}", each("within_r_squared")),
    ]
    return [
        (name, form, [math.nan if value is None else value for value in values])
        for name, form, values in facts
        if any(value is not None for value in values)
    ]


def _legend(results: Mapping[str, Any], style: Style) -> tuple[str, ...]:
    meanings = {
        "interval": f"{style.level} intervals are in brackets.",
        "se": "Standard errors are in parentheses.",
    }
    legend = [meanings[kind] for kind in style.below if kind in meanings]
    if style.stars:
        cutoffs = enumerate(sorted(style.stars, reverse=True), 1)
        legend.append(", ".join(f"{'*' * count} p < {p:g}" for count, p in cutoffs) + ".")
    if style.adjust:
        legend.append(f"P-values are adjusted by {adjustment_in_words(style.adjust)}.")
    about = {}
    for key, result in results.items():
        about[key] = [f"{result._subject()}; {described(result, style.interval)}."]
        nulls = np.unique(np.nan_to_num(result._nulls))
        tested = "against " + " or ".join(map(rounded, nulls))
        tested = f"that {result.hypothesis}" if hasattr(result, "hypothesis") else tested
        if tested != "against 0" and (style.stars or "pvalue" in style.below):
            about[key].append(f"P-values test {tested}.")
    return (*legend, *attributed(about))
