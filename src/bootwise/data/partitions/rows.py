"""The columns that play a role, and the usable rows of a piece."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import pandas as pd

from bootwise.arrays import Ints
from bootwise.data.frames import check_column, is_dask
from bootwise.data.partitions.slots import label_ids
from bootwise.data.partitions.source import DaskFrame, Partitions
from bootwise.data.sampling import MEASURES, Sampling, check_policy
from bootwise.errors import InputTypeError, MethodError, argument


@dataclass(frozen=True, eq=False)
class Piece(Sampling):
    """The rows in use of one piece. Its clusters go by ids that all pieces agree on."""

    cluster_ids: Ints | None = None

    def take(self, rows: Ints) -> Self:
        ids = None if self.cluster_ids is None else self.cluster_ids[rows]
        return replace(super().take(rows), cluster_ids=ids)


@dataclass(frozen=True)
class Roles:
    """What to do with missing values, and each role's column or a measure's one value."""

    nan_policy: str
    by: str | None = None
    cluster: str | None = None
    weights: str | None = None
    freq_weights: str | None = None
    trials: str | float | None = None
    offset: str | float | None = None
    exposure: str | float | None = None

    @property
    def names(self) -> list[str]:
        given = (getattr(self, item.name) for item in fields(self)[1:])
        return [name for name in given if isinstance(name, str)]

    def piece(self, frame: pd.DataFrame, values: Mapping[str, Any]) -> Piece:
        """Pass the roles and ``values``, keyed by what errors call them, through the gate."""
        labels = {f"column {n!r}": frame[n] for n in (self.by, self.cluster) if n is not None}
        sampling = Sampling.of(
            labels | dict(values),
            frame=frame,
            nan_policy=self.nan_policy,
            may_be_empty=True,
            weights=self.weights,
            freq_weights=self.freq_weights,
            **{role: getattr(self, role) for role in MEASURES},
        )
        ids = None if self.cluster is None else label_ids(sampling.kept(frame[self.cluster]))
        return Piece(**vars(sampling), cluster_ids=ids)


def open_data(data: Any, options: Mapping[str, Any]) -> tuple[Partitions, Roles]:
    """The partitions and roles that a call's arguments give."""
    given = {role: value for role, value in options.items() if value is not None}
    nan_policy = check_policy(given.pop("nan_policy", None))
    if "strata" in given:
        raise MethodError(
            "strata cannot be honoured on partitioned data",
            "leave them out, which errs on the wide side, or load the data into memory",
            option="strata",
        )
    if "within" in given:
        raise MethodError(
            f"{argument('within')} cannot be honoured on partitioned data",
            "take one segment at a time, or load the data into memory",
            option="within",
        )
    table = _partitions(data)
    numbers = {role: given.pop(role) for role in MEASURES if isinstance(given.get(role), Real)}
    for role, value in given.items():
        if isinstance(table, DaskFrame) and is_dask(value) and value.ndim == 1:
            given[role] = f"<{role}>"
            table = table.with_column(given[role], value)
        elif not isinstance(value, str):
            raise InputTypeError(
                f"on partitioned data, {role} must be the name of a column, got "
                f"{type(value).__name__}"
            )
    return table, Roles(
        nan_policy,
        **numbers,
        **{r: check_column(name, table.columns, r) for r, name in given.items()},
    )


def check_drawable(roles: Roles) -> None:
    """Keyed weights go to a row or a cluster, and never to each of a row's copies."""
    if roles.freq_weights and not roles.cluster:
        raise MethodError(
            "on partitioned data, a bootstrap can honour freq_weights only with "
            f"{argument('cluster', '')}",
            "add up the counts of equal rows and load those into memory",
            option="freq_weights",
        )


def _partitions(data: Any) -> Partitions:
    if isinstance(data, Partitions):
        return data
    if is_dask(data) or isinstance(data, tuple):
        return DaskFrame.of(data)
    from bootwise.data.partitions.parquet import open_files

    return open_files(data)
