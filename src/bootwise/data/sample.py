"""The user's data, checked and copied, with what is known of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data import containers
from bootwise.data.frames import as_floats, index_of, is_frame, is_unusable, to_pandas
from bootwise.data.sampling import Sampling
from bootwise.errors import DataError, InputTypeError


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(Sampling):
    """Containers whose rows go together. They are private copies of the rows in use.

    ``stems`` are what errors and results call them, and ``index`` is the pandas index, if any, that
    the rows had when they were read.
    """

    arrays: tuple[Any, ...]
    stems: tuple[str, ...]
    is_tuple: bool
    index: Any = None

    @classmethod
    def read(
        cls,
        data: Any,
        nan_policy: str = "raise",
        stem: str = "data",
        own_function: bool = False,
        shared: int | None = None,
        **roles: Any,
    ) -> "Sample":
        """From one container or a tuple of paired ones; the roles are as for `Sampling.of`.

        If each column after the first ``shared`` is analysed by itself, a row is omitted only if
        it is of no use to any.
        """
        is_tuple = isinstance(data, tuple)
        stems = tuple(f"{stem}[{j}]" for j in range(len(data))) if is_tuple else (stem,)
        originals = dict(zip(stems, data if is_tuple else (data,), strict=True))
        given = [containers.as_container(part, name) for name, part in originals.items()]
        dense = [part.shape for part in given if not hasattr(part, "tocsr")]
        check_size("a copy of the data", sum(prod(s) + 2 * s[0] for s in dense), "use a part of it")
        frame = next((to_pandas(part) for part in given if is_frame(part)), None)
        named = [value for value in roles.values() if isinstance(value, str)]
        values: dict[str, Any] = {}
        for part, name in zip(given, stems, strict=True):
            values |= containers.fields(part, name, named) or containers.fields(part, name)
        if not values:
            raise DataError("there is nothing to analyse: the data have no columns")
        if shared is not None and nan_policy == "omit":
            values = _any_usable(values, shared)
        sampling = Sampling.of(
            values,
            given=originals,
            frame=frame,
            nan_policy=nan_policy,
            own_function=own_function,
            **roles,
        )
        arrays = tuple(containers.take(part, sampling.rows) for part in given)
        index = None if (given_index := index_of(originals)) is None else sampling.kept(given_index)
        return cls(**vars(sampling), arrays=arrays, stems=stems, is_tuple=is_tuple, index=index)

    @property
    def data(self) -> Any:
        """The data in the form in which they were given."""
        return self.arrays if self.is_tuple else self.arrays[0]

    @cached_property
    def columns(self) -> list[tuple[str, Any]]:
        """The name and values of each column that plays no role."""
        pairs = zip(self.arrays, self.stems, strict=True)
        found = [entry for array, stem in pairs for entry in containers.columns(array, stem)]
        return [(name, values) for name, values in found if name not in self.named.values()]

    def floats(self, j: int) -> Floats:
        """Column ``j`` as doubles, with NaN where the policy let a missing value through."""
        name, values = self.columns[j]
        what = name if name.startswith("data") else f"column {name!r}"
        try:
            numbers = as_floats(values, what)
        except InputTypeError as error:
            error.row = None if error.row is None else int(self.rows[error.row])
            raise
        if self.nan_policy == "raise" and not (finite := np.isfinite(numbers)).all():
            # Text such as "nan", which was not missing as text.
            raise DataError(f"{what} must hold finite numbers", row=self.rows[finite.argmin()])
        return numbers

    def take(self, rows: Ints) -> Self:
        arrays = tuple(containers.take(array, rows) for array in self.arrays)
        return replace(super().take(rows), arrays=arrays)

    def with_columns(self, columns: Sequence[tuple[str, Any]]) -> "Sample":
        """The same rows, with these named columns as their arrays."""
        names, arrays = zip(*columns, strict=True)
        return replace(self, arrays=arrays, stems=names, is_tuple=len(names) > 1, named={})

    def without_roles(self) -> "Sample":
        """With the columns that play a role taken out of the frames."""
        arrays = tuple(containers.without(array, self.named.values()) for array in self.arrays)
        return replace(self, arrays=arrays)

    def repeated(self) -> "Sample":
        """With each row as often as its count says, for a function that can take only rows."""
        if self.freq_weights is None:
            return self
        size = self.count * (3 + sum(prod(array.shape[1:]) for array in self.arrays))
        check_size("repeating the rows", size, "use a built-in or a weighted statistic")
        rows = np.repeat(np.arange(len(self.rows)), self.freq_weights.astype(np.int64))
        return replace(self.take(rows), freq_weights=None)


def _any_usable(values: dict[str, Any], shared: int) -> dict[str, Any]:
    """The first ``shared`` columns, and one that is missing where all the others are."""
    gaps = [is_unusable(own).reshape(len(own), -1) for own in values.values()]
    if len({len(own) for own in gaps}) > 1 or sum(own.shape[1] for own in gaps) <= shared + 1:
        return values
    bad = np.hstack(gaps)
    useless = bad[:, :shared].any(axis=1) | bad[:, shared:].all(axis=1)
    return {"data": np.where(useless, np.nan, 0)}
