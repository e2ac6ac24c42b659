"""What a user can say about a file when it does not speak for itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """``None`` means that the file decides. Rows count from 1, as in a spreadsheet."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    missing: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    drop_missing: bool = True
