"""A built-in statistic as a value, before it meets any data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.frames import as_floats
from bootwise.data.units import Units
from bootwise.errors import DataError, InputTypeError
from bootwise.estimators.base import Estimator


@dataclass(frozen=True)
class Builtin:
    """A statistic of ``arity`` columns that has a compiled path. Calling it gives its value."""

    name: str
    arity: int
    # From the columns, the rows' relative weights (or None) and the units.
    build: Callable[[Sequence[Floats], Floats | None, Units], Estimator] = field(repr=False)
    labelled: bool = field(default=False, repr=False)  # whether column 0 holds two classes
    null: float = field(default=np.nan, repr=False)

    def __call__(self, *columns: Any) -> float:
        if len(columns) != self.arity:
            raise InputTypeError(f"{self.name} takes {self.arity} arrays, got {len(columns)}")
        arrays = [as_floats(values, "data").ravel() for values in columns]
        n = len(arrays[0])
        if any(len(array) != n for array in arrays):
            raise DataError(f"{self.name} needs arrays of one length")
        if not n or any(np.isnan(array).any() for array in arrays):
            return np.nan
        units = Units(np.array([0, n]), np.arange(n))
        return float(self.build(arrays, None, units).estimate[0])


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
