"""The cells of a text file or worksheet, as trimmed text, before any is taken for a header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.arrays import Ints
from bootwise.checks import suggestion
from bootwise.io.options import ReadOptions

# Spaces of every width, and the NUL, end-of-file and byte-order marks that exports leave.
PADDING = " \t\r\n\0\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
# Other code pages cannot be told from Windows-1252 by a few accents in a table of numbers.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_LINES, _SAMPLE_BYTES = 60, 2**17
_ONE_COLUMN = "\x1f"  # a delimiter that does not occur


@dataclass(frozen=True)
class Grid:
    """Row ``i`` is ``cells[starts[i]:starts[i + 1]]``. Rows may differ in length.

    ``decimal`` is the decimal mark where the format fixes it.
    """

    cells: pa.Array
    starts: Ints
    notes: list[str]
    delimiter: str | None = None
    decimal: str | None = None

    def row(self, at: int) -> list[str]:
        """The cells of row ``at``, counting from 0."""
        return list(self.cells[self.starts[at] : self.starts[at + 1]].to_pylist())


def from_text(content: bytes, options: ReadOptions) -> Grid:
    """Split delimited text."""
    content, notes = _as_utf8(content, options.encoding)
    delimiter = _delimiter(content, options.delimiter)
    if b'"' in content:
        # Padding after a closing quote is harmless, while other faults of quoting swallow rows.
        content = re.sub(rb'" +(?=%s|\r|\n|$)' % re.escape(delimiter.encode()), b'"', content)
    if b'"' in content or delimiter == " ":
        rows = _pack(_split(content, delimiter))
    else:  # the same rows, several times sooner
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = pc.split_pattern(pa.array([content], pa.large_string()), "\n").flatten()
        rows = pc.split_pattern(lines, delimiter)
    return Grid(*_trimmed(rows), notes, delimiter=delimiter)


def from_workbook(content: bytes, options: ReadOptions) -> Grid:
    """Read the named sheet, or else the first visible one that has a table of numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if options.sheet is not None and options.sheet not in book.sheet_names:
            hint = "; " + (
                suggestion(options.sheet, book.sheet_names) or f"it has {book.sheet_names}"
            )
            raise ValueError(f"the workbook has no sheet {options.sheet!r}{hint}")
        wanted = [options.sheet] if options.sheet else visible
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
        if not any(sheet.height for sheet in sheets):
            raise ValueError("the sheet is empty")
        sheet = max(sheets, key=lambda sheet: (_has_numbers(sheet), sheet.height > 0))
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise ValueError(f"the file is not a readable workbook: {error}") from None
    notes = []
    if options.sheet is None and len(visible) > 1:
        notes.append(f"Read sheet {sheet.name!r} of {len(visible)}; choose another with --sheet.")
    decimal = options.decimal or "."

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal)
        return cell.value if isinstance(cell, CellError) else str(cell)

    return Grid(*_trimmed(_pack(list(map(text, row)) for row in rows)), notes, decimal=decimal)


def _has_numbers(sheet: Any) -> bool:
    """Whether two rows hold numbers, as those of a cover sheet rarely do."""
    rows = sheet.to_python(nrows=_SAMPLE_LINES)
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows) > 1


def _as_utf8(content: bytes, given: str | None) -> tuple[bytes, list[str]]:
    encoding = (
        given
        or chardet.detect(
            content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1, compat_names=False
        )["encoding"]
    )
    if encoding is None:
        raise ValueError(
            "the file is not Parquet, a workbook, or text in UTF-8, UTF-16 or Windows-1252; "
            "if it is text, name its encoding with --encoding"
        )
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"cannot read the text ({error}); name its --encoding") from None
    note = "Read the text as Windows-1252; if names look wrong, pass --encoding."
    return text.encode(), [note] if encoding == "cp1252" and not given else []


def _delimiter(content: bytes, given: str | None) -> str:
    if given is not None:
        given = {"tab": "\t", r"\t": "\t", "space": " "}.get(given, given)
        if len(given) != 1 or given in '"\r\n':
            raise ValueError(f"--delimiter must be one character, 'tab' or 'space', got {given!r}")
        return given
    lines = content[:_SAMPLE_BYTES].decode(errors="ignore").replace("\0", "").splitlines()
    lines = [line for line in lines if line.strip()][:_SAMPLE_LINES]
    sample = "\n".join(lines)
    if re.fullmatch(r"[^,;\t|\n]+(\n *[-+]?\d+(,\d+)? *)+", sample):
        return _ONE_COLUMN  # one name above numbers with decimal commas
    candidates = [mark for mark in ",;\t|" if mark in sample]
    if len(candidates) == 1 and all(candidates[0] in line for line in lines):
        return candidates[0]
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=list(",;\t|"))
    if dialect is None:
        raise ValueError("cannot tell what separates the columns; name it with --delimiter")
    return str(dialect.delimiter or _ONE_COLUMN)


def _split(content: bytes, delimiter: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    csv.field_size_limit(2**31 - 1)
    done = 0
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            done += 1
            yield row
    except csv.Error:
        raise ValueError(
            f"row {done + 1} opens a quotation mark that does not close at the end of a cell; "
            "remove it, or double the marks inside a quoted cell"
        ) from None


def _pack(rows: Iterable[list[str]]) -> pa.Array:
    """Move rows to Arrow in batches, since Python strings take several times the memory."""
    kind, remaining = pa.large_list(pa.large_string()), iter(rows)
    batches = [pa.array([], kind)]
    while batch := list(islice(remaining, 256)):
        batches.append(pa.array(batch, kind))
    return pa.concat_arrays(batches)


def _trimmed(rows: pa.Array) -> tuple[pa.Array, Ints]:
    return pc.utf8_trim(rows.flatten(), PADDING), rows.offsets.to_numpy().astype(np.int64)
