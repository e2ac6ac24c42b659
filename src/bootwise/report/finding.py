"""What a table of estimates says, in a sentence."""

import math
from typing import TYPE_CHECKING, Any

from bootwise.display import p_equals, percent, rounded

if TYPE_CHECKING:
    import pandas as pd

_MOST_LISTED = 3


def finding(table: "pd.DataFrame", level: float, alternative: str = "two-sided") -> str:
    """The estimates if they are few; or else how many differ from their nulls, and the clearest."""
    rows = [(str(name), row) for name, row in table.iterrows()]
    rows = [(name, row) for name, row in rows if name != "Intercept"] or rows
    tested = [(name, row) for name, row in rows if not math.isnan(row.get("pvalue", math.nan))]
    if not tested and len(rows) <= _MOST_LISTED:
        return _sentence("; ".join(_estimate(*own, level) for own in rows))
    if not tested:
        ordered = sorted(rows, key=lambda own: own[1]["estimate"])
        lowest, highest = (f"{_value(row, level)} for {n}" for n, row in (ordered[0], ordered[-1]))
        return f"The {len(rows)} estimates run from {lowest} to {highest}."
    name, row = min(tested, key=lambda own: own[1]["pvalue"])
    nulls = {own.get("null", 0.0) for _, own in tested}
    null = f"{nulls.pop():g}" if len(nulls) == 1 else "their values under no effect"
    relation = {"two-sided": "different from", "less": "below", "greater": "above"}[alternative]
    clearly, p = f"clearly {relation} {null}", p_equals(row["pvalue"])
    count = sum(own["pvalue"] < 1 - level for _, own in tested)
    if len(tested) == 1:
        return _sentence(
            f"{_estimate(name, row, level)}, which is {'not ' * (not count)}{clearly} ({p})"
        )
    verb, best = "are" if count > 1 else "is", "clearest" if count else "nearest"
    return (
        f"Of {len(tested)} estimates, {count or 'none'} {verb} {clearly}; "
        f"the {best} is {name}, at {_value(row, level)}, with {p}."
    )


def pca_finding(table: "pd.DataFrame", level: float, n_separated: int) -> str:
    """How many components are more than noise, and the share of the first that is shown."""
    row = table.iloc[0]
    subject = {0: "No component stands", 1: "One component stands"}
    limits = _limits(row["share_low"], row["share_high"], "{:.1%}".format)
    return (
        f"{subject.get(n_separated, f'{n_separated} components stand')} clear of the noise; "
        f"{table.index[0]} carries {row['share']:.1%} of the variance "
        f"({percent(level)} interval {limits})."
    )


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _estimate(name: str, row: Any, level: float) -> str:
    return f"the estimate for {name} is {_value(row, level)}"


def _value(row: Any, level: float) -> str:
    def text(value: float) -> str:
        return rounded(value, row["se"])

    limits = _limits(row["low"], row["high"], text)
    return f"{text(row['estimate'])} ({percent(level)} interval {limits})"


def _limits(low: float, high: float, text: Any) -> str:
    if math.isinf(low):
        return "unbounded" if math.isinf(high) else f"up to {text(high)}"
    return f"from {text(low)} up" if math.isinf(high) else f"{text(low)} to {text(high)}"
