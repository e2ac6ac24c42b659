"""What a user can say about a file when it does not speak for itself, and a fault in a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from bootwise.errors import DataError


@dataclass(frozen=True)
class ReadOptions:
    """``None`` means that the file decides. Rows count from 1, as in a spreadsheet."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    nan_policy: str = "omit"


class RowError(DataError):
    """A fault in a file. ``row`` counts from 0 at its top, and the message from 1, as users do."""

    def __str__(self) -> str:
        assert self.row is not None
        column = "" if self.column is None else f", column {self.column!r}"
        return f"row {self.row + 1}{column} {self.worded(None)}"
