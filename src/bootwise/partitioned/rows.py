"""The columns that play a role, and the usable rows of a piece."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Bools, Floats, Ints
from bootwise.checks import check_choice
from bootwise.data.frames import as_floats
from bootwise.data.rows import select_rows
from bootwise.errors import InputTypeError, MethodError, argument
from bootwise.partitioned.source import DaskFrame, Partitions, is_dask
from bootwise.partitioned.units import label_ids


@dataclass(frozen=True, eq=False)
class Piece:
    """``keep`` marks the rows in use, and every other array covers only those."""

    keep: Bools
    n_dropped: int
    cluster: Ints | None
    weights: Floats | None
    freq_weights: Floats | None

    def take(self, values: Any) -> Any:
        return values if self.keep.all() else values[self.keep]


@dataclass(frozen=True)
class Roles:
    """The name of the column that plays each role, and what to do with missing values."""

    nan_policy: str
    by: str | None = None
    cluster: str | None = None
    weights: str | None = None
    freq_weights: str | None = None

    @property
    def names(self) -> list[str]:
        given = (getattr(self, item.name) for item in fields(self)[1:])
        return [name for name in given if name is not None]

    def piece(self, frame: pd.DataFrame, values: Mapping[str, np.ndarray]) -> Piece:
        """Apply the policy to the roles and to ``values``, keyed by what errors call them."""
        labels = {f"column {n!r}": gaps(frame[n]) for n in (self.by, self.cluster) if n is not None}
        weights = {
            role: numbers(frame, name)
            for role, name in (("weights", self.weights), ("freq_weights", self.freq_weights))
            if name is not None
        }
        rows = select_rows(
            labels | dict(values), nan_policy=self.nan_policy, may_be_empty=True, **weights
        )
        piece = Piece(rows.keep, rows.n_dropped, None, rows.weights, rows.freq_weights)
        if self.cluster is None:
            return piece
        return replace(piece, cluster=label_ids(piece.take(frame[self.cluster])))


def numbers(frame: pd.DataFrame, name: str) -> Floats:
    values = frame[name]
    if values.dtype.kind in "biuf":
        return values.to_numpy(dtype=float, na_value=np.nan)
    return as_floats(values, f"column {name!r}")


def gaps(values: pd.Series) -> np.ndarray:
    """An array that is NaN or infinite where ``values`` of any type are unusable."""
    if values.dtype.kind == "f":
        return values.to_numpy(dtype=float, na_value=np.nan)
    missing = values.isna().to_numpy()
    return np.where(missing, np.nan, 0.0) if missing.any() else missing


def open_data(data: Any, options: Mapping[str, Any]) -> tuple[Partitions, Roles]:
    """The partitions and roles that a call's arguments give."""
    given = {role: value for role, value in options.items() if value is not None}
    nan_policy = check_choice("nan_policy", given.pop("nan_policy", None), ("raise", "omit"))
    if "strata" in given:
        raise MethodError(
            "strata cannot be honoured on partitioned data",
            "leave them out, which errs on the wide side, or load the data into memory",
            option="strata",
        )
    if "freq_weights" in given and "cluster" not in given:
        raise MethodError(
            "on partitioned data, freq_weights can be honoured only with "
            f"{argument('cluster', '')}",
            "add up the counts of equal rows and load those into memory",
            option="freq_weights",
        )
    table = _partitions(data)
    for role, value in given.items():
        if isinstance(table, DaskFrame) and is_dask(value) and value.ndim == 1:
            given[role] = f"<{role}>"
            table = table.with_column(given[role], value)
        elif not isinstance(value, str):
            raise InputTypeError(
                f"on partitioned data, {role} must be the name of a column, got "
                f"{type(value).__name__}"
            )
    return table, Roles(nan_policy, **{r: table.check(name, r) for r, name in given.items()})


def _partitions(data: Any) -> Partitions:
    if isinstance(data, Partitions):
        return data
    if is_dask(data) or isinstance(data, tuple):
        return DaskFrame.of(data)
    from bootwise.partitioned.parquet import open_files

    return open_files(data)
