"""A file's named columns. Only those that a command asks for are parsed, or can be at fault."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.arrays import Bools
from bootwise.checks import suggestion
from bootwise.data.frames import is_missing
from bootwise.io.column import TextColumn
from bootwise.io.grid import PADDING
from bootwise.io.options import ReadOptions
from bootwise.io.spellings import fold

# Labels name groups of rows. A factor is a label in a formula, which must never count as a number.
Role: TypeAlias = Literal["number", "label", "factor", "either"]


@dataclass
class Table:
    """``cells(j)`` gives column ``j``; ``row_numbers`` are the rows' places in the file."""

    names: list[str]
    cells: Callable[[int], pa.Array]
    row_numbers: Any
    options: ReadOptions
    usual_decimal: Callable[[str], str | None]
    notes: list[str] = field(default_factory=list)
    partitioned = False

    def __post_init__(self) -> None:
        self.names = [" ".join(unicodedata.normalize("NFC", name).split()) for name in self.names]
        self._places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            self._places.setdefault(fold(name), []).append(at)
        self.complete_rows = self.row_numbers  # those of the last `frame` with no value missing
        self._column = cache(self._load)
        self._categorical = {self.index(name) for name in self.options.categorical}

    def matches(self, name: str) -> list[int]:
        """The columns called ``name``, or failing that, so called in another case or spacing."""
        alike = self._places.get(fold(name), [])
        return [at for at in alike if self.names[at] == name] or alike

    def index(self, name: str) -> int:
        """The one column that ``name`` means."""
        found = self.matches(name)
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are called {name!r}; rename all but one")
        if not found:
            listed = ", ".join(repr(known[:60]) for known in self.names[:12])
            more = f" and {len(self.names) - 12} more" if len(self.names) > 12 else ""
            hint = "; " + (suggestion(name, self.names) or f"the columns are {listed}{more}")
            # The notes say which sheet, header row and encoding were taken.
            notes = "".join(f" ({note})" for note in self.notes)
            raise ValueError(f"the file has no column {name!r}{hint}{notes}")
        return found[0]

    def is_numeric(self, name: str) -> bool:
        """Whether the column is meant to hold numbers, whatever strays it has."""
        at = self.index(name)
        column = self._column(at)
        if at in self._categorical:
            return False
        return (
            column.is_numeric() if isinstance(column, TextColumn) else column.dtype.kind in "biuf"
        )

    def select(self, typed: Sequence[str] | None, without: Iterable[str] = ()) -> list[str]:
        """The names typed, singly or in lists with commas; by default every numeric column."""
        if typed:
            lists = ([item] if self.matches(item) else item.split(",") for item in typed)
            return [name.strip() for names in lists for name in names]
        taken = {self.index(name) for name in without}
        return [n for at, n in enumerate(self.names) if at not in taken and self.is_numeric(n)]

    def frame(self, roles: Mapping[str, Role]) -> pd.DataFrame:
        """The named columns, under the names given, with NaN or NA where values are missing."""
        columns = {name: self._values(name, role) for name, role in roles.items()}
        frame = pd.DataFrame(columns)
        if not len(frame):
            raise ValueError("the file has no rows of data")
        absent = np.array([_absent(np.asarray(values)) for values in columns.values()]).T
        gaps = pd.Series(absent.sum(axis=0), index=frame.columns)
        self.complete_rows = np.asarray(self.row_numbers)[~absent.any(axis=1)]
        if (gaps == len(frame)).any():
            raise ValueError(f"column {gaps.idxmax()!r} has no values; leave it out")
        if gaps.any() and not self.options.drop_missing:
            row, column = np.argwhere(absent)[0]
            raise ValueError(
                f"row {self.row_numbers[row]}, column {frame.columns[column]!r} is missing or "
                "infinite; correct it, or pass --nan-policy omit"
            )
        if gaps.any():
            worst = gaps[gaps > 0].sort_values(ascending=False, kind="stable")
            listed = ", ".join(f"{count} in {name!r}" for name, count in worst[:8].items())
            self.notes.append(f"Missing or infinite: {listed}{', ...' if len(worst) > 8 else ''}.")
        if self.options.last_row is None:
            self._check_no_total(frame[[name for name in roles if roles[name] != "label"]])
        return frame

    def data(self, roles: Mapping[str, Role], unread: Iterable[str] = ()) -> Any:
        """The `frame` as a command hands it to the library, with ``unread`` columns of zeros."""
        frame = self.frame(roles)
        for name in set(unread).difference(frame.columns):
            frame[name] = 0.0
        return frame

    @property
    def nan_policy(self) -> str:
        return "omit" if self.options.drop_missing else "raise"

    @contextmanager
    def rows_as_in_file(self) -> Iterator[None]:
        """Renumber the row in the library's errors about a `frame`, which count from 0."""
        try:
            yield
        except ValueError as error:
            if not (found := re.search(r"(?<=but row )\d+", str(error))):
                raise
            before, after = str(error)[: found.start()], str(error)[found.end() :]
            raise ValueError(f"{before}{self.row_numbers[int(found[0])]}{after}") from error

    def _values(self, name: str, role: Role) -> Any:
        at = self.index(name)
        if role == "number" and at in self._categorical:
            raise ValueError(f"column {name!r} must hold numbers here, so cannot be --categorical")
        numeric = role == "number" or (role == "either" and self.is_numeric(name))
        column = self._column(at)
        if isinstance(column, TextColumn):
            values = column.numbers() if numeric else column.labels()
        elif numeric and column.dtype.kind not in "biuf":
            raise ValueError(f"column {name!r} holds categories, and numbers are needed here")
        else:
            values = column.astype(float) if numeric else column
        return values if numeric or role == "label" else values.astype("category")

    def _load(self, at: int) -> TextColumn | pd.Series:
        """Text, still to be parsed, or the values of a format that has types."""
        cells, kind = self.cells(at), pa.types
        if kind.is_nested(cells.type):
            raise ValueError(f"column {self.names[at]!r} holds {cells.type}; leave it out")
        if kind.is_dictionary(cells.type):
            return cells.to_pandas()  # keeps the order of its levels
        if kind.is_floating(cells.type) or kind.is_decimal(cells.type):
            values = pc.cast(cells, pa.float64()).to_pandas()
            return values.mask(
                values.isin(pd.to_numeric(list(self.options.missing), errors="coerce"))
            )
        if not kind.is_large_string(cells.type) or cells.null_count:
            cells = pc.utf8_trim(pc.cast(cells, pa.large_string()), PADDING).fill_null("")
        return TextColumn(
            self.names[at], cells, self.row_numbers, self.options, self.usual_decimal, self.notes
        )

    def _check_no_total(self, frame: pd.DataFrame) -> None:
        """An unlabelled row of sums looks like data, except that it is exactly the sums."""
        values = frame.select_dtypes(float).to_numpy()
        with np.errstate(all="ignore"):
            is_sum = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-9, atol=0)
        telling = (np.count_nonzero(np.nan_to_num(values[:-1]), axis=0) >= 5) & np.isfinite(
            values[-1]
        )
        if telling.any() and is_sum[telling].all():
            raise ValueError(
                f"row {self.row_numbers[-1]} is the sum of the rows above it; "
                "name the last row of data with --last-row"
            )


def _absent(values: np.ndarray) -> Bools:
    return ~np.isfinite(values) if values.dtype == float else is_missing(values)
