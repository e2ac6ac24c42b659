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
    # From the columns, the rows' relative weights (or None) and the design.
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
