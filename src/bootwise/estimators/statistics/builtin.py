"""A built-in statistic as a value, before it meets any data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.frames import as_floats, as_series
from bootwise.data.units import Units
from bootwise.errors import DataError, InputTypeError
from bootwise.estimators.base import Estimator
from bootwise.estimators.statistics.labels import Labels


@dataclass(frozen=True)
class Builtin:
    """A statistic of ``arity`` columns that has a compiled path. Calling it gives its value.

    Of more columns it ``takes`` each in turn after the first ``arity - 1``, all at once, or every
    pair.
    """

    name: str
    arity: int
    # From the columns, the rows' relative weights (or None) and the units.
    build: Callable[[Sequence[Floats], Floats | None, Units], Estimator] = field(repr=False)
    labelled: bool = field(default=False, repr=False)  # whether column 0 holds two samples
    null: float = field(default=np.nan, repr=False)
    labels: Labels | None = field(default=None, repr=False)
    takes: Literal["each", "all", "pairs"] = field(default="each", repr=False)

    def __call__(self, *columns: Any) -> Any:
        if len(columns) < self.arity or (self.takes == "each" and len(columns) > self.arity):
            raise InputTypeError(f"{self.name} takes {self.arity} arrays, got {len(columns)}")
        named = [(f"data[{j}]", values) for j, values in enumerate(columns)]
        own = self.learnt([(n, as_series(x, n)) for n, x in named]) if self.labels else self
        coded = [own.encoded(j, values) for j, values in enumerate(columns)]
        pairs = zip(columns, coded, strict=True)
        arrays = [as_floats(x, "data").ravel() if c is None else c for x, c in pairs]
        n = len(arrays[0])
        if any(len(array) != n for array in arrays):
            raise DataError(f"{self.name} needs arrays of one length")
        if not n or any(np.isnan(array).any() for array in arrays):
            return np.nan
        units, sets = Units(np.array([0, n]), np.arange(n)), self.sets([n for n, _ in named])
        values = [self.build([arrays[j] for j in js], None, units).estimate[0] for _, js in sets]
        return np.array(values) if self.takes == "pairs" else float(values[0])

    def sets(self, names: Sequence[str]) -> list[tuple[str, list[int]]]:
        """For columns of those ``names``, each component's name and the columns that it is of."""
        shared, every = self.arity - 1, range(len(names))
        if len(names) <= shared:
            raise DataError(
                f"{self.name} needs {self.arity} columns, got {len(names)}",
                "pass a tuple such as (x, y), or a frame of those columns",
            )
        if self.takes == "pairs":
            return [(f"{names[i]} ~ {names[j]}", [i, j]) for i, j in combinations(every, 2)]
        if self.takes == "all" or len(names) == self.arity:
            return [(self.name, list(every))]
        return [(names[j], [*range(shared), j]) for j in every[shared:]]

    @property
    def shared(self) -> int | None:
        """How many of the first columns every component needs; None for all."""
        return {"each": self.arity - 1, "pairs": 0, "all": None}[self.takes]

    def learnt(self, columns: Sequence[tuple[str, Any]]) -> "Builtin":
        """With a coding for any labels in these named columns."""
        return self if self.labels is None else replace(self, labels=self.labels.learnt(columns))

    def encoded(self, j: int, values: Any) -> Floats | None:
        return None if self.labels is None else self.labels.encoded(j, values)


class OfRows(Estimator):
    """A built-in statistic that keeps its rows, whose own weights are ``mass``, or else equal."""

    mass: Floats | None

    def _rows(self, weights: Floats) -> Floats:
        """(b, rows) weights, from those of the units."""
        rows = self.units.per_row(weights)
        return np.ascontiguousarray(rows if self.mass is None else rows * self.mass)

    def _by_unit(self, values: Floats) -> Floats:
        """A gradient, from (b, rows) derivatives."""
        return self.units.per_unit(values if self.mass is None else values * self.mass)[:, None]
