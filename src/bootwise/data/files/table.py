"""A file's named columns. Only those that a command asks for are parsed, or can be at fault."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from bootwise.arrays import Bools
from bootwise.checks import suggestion
from bootwise.data.files.column import TextColumn
from bootwise.data.files.labelled import LabelledColumn, without_codes
from bootwise.data.files.options import ReadOptions, RowError
from bootwise.data.files.spellings import fold, is_numeric
from bootwise.data.files.totals import ends_in_sums
from bootwise.data.frames import is_missing
from bootwise.errors import DataError, Error, OptionError

# Labels name groups of rows; a predictor is either, as its column decides. So is a binary
# outcome, which has no place for a refusal to answer.
Role: TypeAlias = Literal["number", "label", "either", "binary"]
Column: TypeAlias = TextColumn | LabelledColumn | pd.Series


@dataclass
class Table:
    """``load(j)`` gives column ``j``, as text still to be parsed, as codes, or in its stored type.

    ``row_numbers`` are the rows' places in the file.
    """

    names: list[str]
    load: Callable[[int], Column]
    row_numbers: Any
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    partitioned = False

    def __post_init__(self) -> None:
        self.names = [" ".join(unicodedata.normalize("NFC", name).split()) for name in self.names]
        self._places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            self._places.setdefault(fold(name), []).append(at)
        self.complete_rows = self.row_numbers  # those of the last `frame` with no value missing
        self._column = cache(self.load)
        self._categorical = {self.index(name) for name in self.options.categorical}
        self._numeric = {self.index(name) for name in self.options.numeric}

    def matches(self, name: str) -> list[int]:
        """The columns called ``name``, or failing that, so called in another case or spacing."""
        alike = self._places.get(fold(name), [])
        return [at for at in alike if self.names[at] == name] or alike

    def index(self, name: str) -> int:
        """The one column that ``name`` means."""
        found = self.matches(name)
        if len(found) > 1:
            raise DataError(
                f"{len(found)} columns are called {name!r}", "rename all but one", column=name
            )
        if not found:
            listed = ", ".join(repr(known[:60]) for known in self.names[:12])
            more = f" and {len(self.names) - 12} more" if len(self.names) > 12 else ""
            hint = suggestion(name, self.names) or f"the columns are {listed}{more}"
            # The notes say which sheet, header row and encoding were taken.
            notes = "".join(f" ({note})" for note in self.notes)
            raise OptionError(f"the file has no column {name!r}", hint + notes, column=name)
        return found[0]

    def is_numeric(self, name: str) -> bool:
        """Whether the column is meant to hold numbers, whatever strays it has."""
        at = self.index(name)
        column = self._column(at)
        if at in self._categorical or at in self._numeric:
            return at in self._numeric
        return column.dtype.kind in "biuf" if isinstance(column, pd.Series) else column.is_numeric()

    def has_codes(self, name: str) -> bool:
        """Whether the column has value labels, and may be read as the numbers behind them."""
        at = self.index(name)
        if self.partitioned or at in self._categorical:
            return False
        return isinstance(own := self._column(at), LabelledColumn) and own.stored.dtype.kind == "f"

    def select(self, typed: Sequence[str] | None, without: Iterable[str] = ()) -> list[str]:
        """The names typed, singly or in lists with commas; by default every numeric column."""
        if typed:
            lists = ([item] if self.matches(item) else item.split(",") for item in typed)
            chosen = [name.strip() for names in lists for name in names]
            name, count = Counter(self.names[self.index(name)] for name in chosen).most_common(1)[0]
            if count > 1:
                raise OptionError(f"column {name!r} is named twice", "name it once", column=name)
            return chosen
        taken = {self.index(name) for name in without}
        return [n for at, n in enumerate(self.names) if at not in taken and self.is_numeric(n)]

    def frame(self, roles: Mapping[str, Role]) -> pd.DataFrame:
        """The named columns, under the names given, with NaN or NA where values are missing."""
        columns = {name: self._values(name, role) for name, role in roles.items()}
        frame = pd.DataFrame(columns)
        if not len(frame):
            raise DataError("the file has no rows of data")
        absent = np.array([_absent(np.asarray(values)) for values in columns.values()]).T
        gaps = pd.Series(absent.sum(axis=0), index=frame.columns)
        self.complete_rows = np.asarray(self.row_numbers)[~absent.any(axis=1)]
        if (gaps == len(frame)).any():
            name = gaps.idxmax()
            raise DataError(f"column {name!r} has no values", "leave it out", column=name)
        if gaps.any() and self.options.nan_policy == "raise":
            row, column = np.argwhere(absent)[0]
            raise RowError(
                "is missing or infinite",
                "correct it, or pass --nan-policy omit",
                row=self.row_numbers[row] - 1,
                column=frame.columns[column],
            )
        if gaps.any():
            worst = gaps[gaps > 0].sort_values(ascending=False, kind="stable")
            listed = ", ".join(f"{count} in {name!r}" for name, count in worst[:8].items())
            self.notes.append(f"Missing or infinite: {listed}{', ...' if len(worst) > 8 else ''}.")
        measured = frame[[name for name in roles if roles[name] != "label"]].select_dtypes(float)
        if self.options.last_row is None and ends_in_sums(measured.to_numpy()):
            raise RowError(
                "is the sum of the rows above it",
                "name the last row of data with --last-row",
                row=self.row_numbers[-1] - 1,
            )
        return frame

    def data(self, roles: Mapping[str, Role], unread: Iterable[str] = ()) -> Any:
        """The `frame` as a command hands it to the library, with ``unread`` columns of zeros."""
        frame = self.frame(roles)
        for name in set(unread).difference(frame.columns):
            frame[name] = 0.0
        return frame

    @contextmanager
    def rows_as_in_file(self) -> Iterator[None]:
        """Renumber the row in the library's errors about a `frame`, which count from 0."""
        try:
            yield
        except Error as error:
            if error.row is None or self.partitioned:  # those errors name their file and row
                raise
            message = error.worded(f"row {self.row_numbers[error.row]}")
            raise type(error)(message, column=error.column, option=error.option) from error

    def _values(self, name: str, role: Role) -> pd.Series:
        at = self.index(name)
        if at in self._categorical and (role == "number" or at in self._numeric):
            raise OptionError(
                f"column {name!r} must hold numbers here, so cannot be --categorical",
                column=name,
                option="categorical",
            )
        numeric = role == "number" or (role != "label" and self.is_numeric(name))
        values = self._column(at)
        if role == "either" and not numeric and at not in self._categorical:
            self._note_codes(name, values)
        if isinstance(values, LabelledColumn):
            values = values.numbers() if numeric else values.labels(role == "binary")
        if numeric and isinstance(values, pd.Series) and values.dtype.kind not in "biuf":
            text = pa.array(values.astype("string").str.strip().fillna(""), pa.large_string())
            decimal = {".": "."}.get
            values = TextColumn(name, text, self.row_numbers, self.options, decimal, self.notes)
        if isinstance(values, TextColumn):
            values = pd.Series(values.numbers()) if numeric else values.labels()
        values = without_codes(values, self.options.missing)
        return values if role == "label" else values.astype(float if numeric else "category")

    def _note_codes(self, name: str, column: Column) -> None:
        """Say why a column that looks numeric counts as categories, if it does."""
        if isinstance(column, TextColumn):
            reason = column.code_sign
        elif isinstance(column, LabelledColumn):
            reason = "all its values have labels" if column.labels().nunique() > 2 else ""
        else:
            numerals = all(is_numeric(str(value)) for value in column.dropna()[:100])
            reason = "it is stored as text" if numerals and column.dtype != "category" else ""
        if reason:
            self.notes.append(f"Read {name!r} as categories, since {reason}; see --numeric.")


def _absent(values: np.ndarray) -> Bools:
    return ~np.isfinite(values) if values.dtype.kind == "f" else is_missing(values)
