"""A worksheet as a `Grid`."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import python_calamine as calamine

from bootwise.checks import suggestion
from bootwise.data.files.grid import SAMPLE_ROWS, Grid
from bootwise.errors import DataError, OptionError


def from_workbook(content: bytes, name: str | None) -> Grid:
    """Read the named sheet, or else the first visible one that has a table of numbers."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if name is not None and name not in book.sheet_names:
            hint = suggestion(name, book.sheet_names) or f"it has {book.sheet_names}"
            raise OptionError(f"the workbook has no sheet {name!r}", hint, option="sheet")
        shown = calamine.SheetVisibleEnum.Visible
        wanted = [name] if name else [s.name for s in book.sheets_metadata if s.visible == shown]
        merges = b"opendocument" not in content[:100]  # which Calamine cannot read from ODS
        sheets = [book.get_sheet_by_name(own, load_merged_cells=merges) for own in wanted]
        sheets = [sheet for sheet in sheets if sheet.height]
        if not sheets:
            raise DataError("the sheet is empty")
        sheet = max(sheets, key=_has_numbers)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except calamine.CalamineError as error:
        raise DataError(f"the file is not a readable workbook: {error}") from None
    notes = []
    if len(wanted) > 1:
        notes.append(f"Read sheet {sheet.name!r} of {len(wanted)}; choose another with --sheet.")
    if merges and _fill_merged(rows, sheet.merged_cell_ranges):
        notes.append("A cell that is merged down several rows counts in each of them.")
    numbers: list[Any] = [c if type(c) in (int, float) else np.nan for row in rows for c in row]
    grid = Grid.of((list(map(_text, row)) for row in rows), notes)
    return replace(grid, numbers=np.array(numbers, dtype=float))


def _has_numbers(sheet: Any) -> bool:
    """Whether two rows hold numbers, as those of a cover sheet rarely do."""
    rows = sheet.to_python(nrows=SAMPLE_ROWS)
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows) > 1


def _fill_merged(rows: list[list[Any]], ranges: Any) -> bool:
    """Copy merged cells down, into rows with something of their own. Tell whether any were."""
    filled = False
    for (top, column), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and any(cell != "" for cell in row):
                row[column], filled = rows[top][column], True
    return filled


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)
