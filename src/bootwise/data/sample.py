"""The user's data, checked and copied, with what is known of each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data import containers
from bootwise.data.frames import as_floats, column, is_frame, to_pandas
from bootwise.data.rows import Groups, select_rows
from bootwise.data.units import Units, units_of
from bootwise.errors import DataError

ROLES = ("by", "cluster", "strata", "weights", "freq_weights")


@dataclass(frozen=True, eq=False)
class Sample:
    """Containers whose rows go together. They are private copies, without the unusable rows.

    ``rows`` are their row numbers in the input, and ``named`` gives the column that plays each
    role, where a column does.
    """

    arrays: tuple[Any, ...]
    stems: tuple[str, ...]
    is_tuple: bool
    rows: Ints
    n_dropped: int
    named: dict[str, str]
    by: Groups | None
    cluster: Groups | None
    strata: Groups | None
    weights: Floats | None
    freq_weights: Floats | None

    @classmethod
    def read(
        cls, data: Any, nan_policy: str = "raise", stem: str = "data", **roles: Any
    ) -> "Sample":
        """From one container or a tuple of paired ones; each of `ROLES` is an array or a name."""
        is_tuple = isinstance(data, tuple)
        stems = tuple(f"{stem}[{j}]" for j in range(len(data))) if is_tuple else (stem,)
        given = [
            containers.as_container(part, name)
            for part, name in zip(data if is_tuple else (data,), stems, strict=True)
        ]
        dense = [part.shape for part in given if not hasattr(part, "tocsr")]
        check_size("a copy of the data", sum(prod(s) + 2 * s[0] for s in dense), "use a part of it")
        frame = next((to_pandas(part) for part in given if is_frame(part)), None)
        values: dict[str, np.ndarray] = {}
        for part, name in zip(given, stems, strict=True):
            values |= containers.fields(part, name)
        if not values:
            raise DataError("there is nothing to analyse: the data have no columns")
        named = {role: value for role, value in roles.items() if isinstance(value, str)}
        by = roles.pop("by", None)
        if by is not None:
            by = column(frame, by, "by") if isinstance(by, str) else by
            values["by"] = np.asarray(by, dtype=object if isinstance(by, list | tuple) else None)
            if values["by"].ndim != 1:
                raise DataError(f"by must have one value per row, got shape {values['by'].shape}")
        kept = select_rows(values, frame=frame, nan_policy=nan_policy, **roles)
        rows = np.flatnonzero(kept.keep)
        groups = None if by is None else _in_own_order(Groups.of(kept.take(values["by"])), by)
        return cls(
            tuple(containers.take(part, rows) for part in given),
            stems,
            is_tuple,
            rows,
            kept.n_dropped,
            named,
            groups,
            kept.cluster,
            kept.strata,
            kept.weights,
            kept.freq_weights,
        )

    @property
    def data(self) -> Any:
        """The data in the form in which they were given."""
        return self.arrays if self.is_tuple else self.arrays[0]

    @property
    def count(self) -> int:
        """The rows, with each repeated as its frequency weight says."""
        return len(self.rows) if self.freq_weights is None else int(self.freq_weights.sum())

    def role(self, name: str) -> Any:
        """The argument that gives one of `ROLES` for these rows."""
        value = self.named.get(name, getattr(self, name))
        return value.levels[value.codes] if isinstance(value, Groups) else value

    @cached_property
    def columns(self) -> list[tuple[str, Any]]:
        """The name and values of each column that plays no role."""
        pairs = zip(self.arrays, self.stems, strict=True)
        found = [entry for array, stem in pairs for entry in containers.columns(array, stem)]
        return [(name, values) for name, values in found if name not in self.named.values()]

    def floats(self, j: int) -> Floats:
        """Column ``j`` as doubles."""
        name, values = self.columns[j]
        numbers = as_floats(values, name if name.startswith("data") else f"column {name!r}")
        if not np.isfinite(numbers).all():  # text such as "nan", which was not missing as text
            row = self.rows[np.argmin(np.isfinite(numbers))]
            raise DataError(f"{name} must hold finite numbers, but row {row} does not")
        return numbers

    def take(self, rows: Ints) -> "Sample":
        """Those rows, with the levels that they do not hold left out."""
        changes: dict[str, Any] = {"rows": self.rows[rows]}
        changes["arrays"] = tuple(containers.take(array, rows) for array in self.arrays)
        for name in ROLES:
            value = getattr(self, name)
            if isinstance(value, Groups):
                changes[name] = value.take(rows)
            elif value is not None:
                changes[name] = value[rows]
        return replace(self, **changes)

    def repeated(self) -> "Sample":
        """With frequency weights spelled out as rows."""
        if self.freq_weights is None:
            return self
        check_size("repeating the rows", 4 * self.count, "use a built-in or a weighted statistic")
        rows = np.repeat(np.arange(len(self.rows)), self.freq_weights.astype(np.int64))
        return replace(self.take(rows), freq_weights=None)

    @cached_property
    def mass(self) -> Floats | None:
        """What each row weighs when its unit is drawn once; None if all weigh 1."""
        mass = None
        if self.weights is not None and np.ptp(self.weights) > 0:
            mass = self.weights / self.weights.max()
            mass /= np.average(mass, weights=self.freq_weights)
        if self.cluster is not None and self.freq_weights is not None:
            return self.freq_weights if mass is None else mass * self.freq_weights
        return mass

    def units(self, classes: Ints | None = None, where: str = "") -> Units:
        """The units and strata, with the units' masses; see `units_of`."""
        units = units_of(self.rows, self.cluster, self.strata, self.freq_weights, classes, where)
        if self.mass is None and self.cluster is None:
            return units
        mass = np.ones(len(self.rows)) if self.mass is None else self.mass
        return replace(units, masses=units.per_unit(mass))


def _in_own_order(groups: Groups, labels: Any) -> Groups:
    """With the levels in the order of the categories, if pandas ``labels`` have any."""
    categories = getattr(getattr(labels, "dtype", None), "categories", None)
    if not hasattr(categories, "get_indexer"):
        return groups
    order = np.argsort(categories.get_indexer(groups.levels))  # type: ignore[union-attr]
    return Groups(np.argsort(order)[groups.codes], groups.levels[order])
