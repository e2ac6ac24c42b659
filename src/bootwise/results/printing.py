"""A result as a terminal or a notebook shows it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bootwise.display import printable, pvalue_text, rounded
from bootwise.errors import MethodError
from bootwise.wording import limits_in_words, method_in_words

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 60
# In standard errors. Such a bias takes a 95% interval's coverage to 94.9%.
_NEGLIGIBLE_BIAS = 0.1


@dataclass(frozen=True)
class Description:
    """What a heading or a table says of a model. Results derived from the model's keep it."""

    subject: str = "Estimates"
    response: str = ""
    clusters: Mapping[str, int] = field(default_factory=dict)
    absorbed: Mapping[str, int] = field(default_factory=dict)
    n_periods: int | None = None
    r_squared: float | None = None
    within_r_squared: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Printed:
    """The display methods of `Result`."""

    _inherited: Description = Description()

    def __repr__(self: Any) -> str:
        return "\n".join([self._heading(), self._table().to_string(), *self._footnotes()])

    def _repr_html_(self: Any) -> str:
        notes = "<br>".join(map(escape, self._footnotes()))
        parts = f"<p>{escape(self._heading())}</p>{self._table().to_html()}<p>{notes}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'  # $ is no formula

    def _subject(self) -> str:
        """What kind of result this is."""
        return self._inherited.subject

    @property
    def _description(self) -> Description:
        own = {f.name: vars(self)[f.name] for f in fields(Description) if f.name in vars(self)}
        return replace(self._inherited, subject=self._subject(), **own)

    def _titled(self, subject: str) -> Self:
        return replace(self, _inherited=replace(self._inherited, subject=subject))

    def _heading(self: Any) -> str:
        model = self._description
        subject = model.subject + (f" of {model.response}" if model.response else "")
        about = [f"{self.n_rows:,} rows"]
        about += [f"{count:,} clusters by {name}" for name, count in model.clusters.items()]
        about += [f"{model.n_periods:,} periods"] if model.n_periods else []
        about += [f"fixed effects for {' and '.join(model.absorbed)}"] if model.absorbed else []
        return printable(f"{subject}, with 95% intervals: {', '.join(about)}")

    def _table(self: Any) -> "pd.DataFrame":
        try:
            table = self.summary()
        except MethodError:  # too few replicates for limits, but a repr must not raise
            table = self.summary(method="normal")[["estimate", "se"]]
        return readable(table.head(_MOST_ROWS))

    def _footnotes(self: Any) -> list[str]:
        rest = len(self.names) - _MOST_ROWS
        lines = [f"... and {rest:,} more rows, which .summary() lists."] if rest > 0 else []
        lines.append(f"Method: {described(self)}.")
        return lines + [f"Note: {printable(note)}" for note in self.notes]


def described(result: Any, interval: str = "auto") -> str:
    """How a result's intervals were made, in words."""
    drawn = "" if result.replicates is None else f" ({len(result.replicates):,} resamples)"
    limits = limits_in_words(result.default_interval if interval == "auto" else interval)
    return f"{method_in_words(result.method)}{drawn}, with limits from {limits}"


def readable(table: "pd.DataFrame") -> "pd.DataFrame":
    """A table as text, rounded for reading. A bias that is too small to matter is left out."""
    import pandas as pd

    se = table.get("se", pd.Series(math.nan, table.index))
    if "bias" in table and not (table["bias"].abs() > _NEGLIGIBLE_BIAS * se.fillna(0)).any():
        table = table.drop(columns="bias")

    def texts(name: str, values: "pd.Series") -> Any:
        if name == "pvalue":
            return map(pvalue_text, values)
        return map(cell_text, values, se if name in ("estimate", "low", "high") else se * math.nan)

    columns = {printable(name): list(texts(name, values)) for name, values in table.items()}
    return pd.DataFrame(columns, index=[printable(name) for name in table.index])


def cell_text(value: Any, se: float = math.nan) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return rounded(value, se) if isinstance(value, float) else printable(value)
