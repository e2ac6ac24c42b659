"""The cells of a text file or worksheet, as trimmed text, before any is taken for a header."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.arrays import Floats, Ints
from bootwise.data.files.options import ReadOptions, RowError
from bootwise.data.files.spellings import PADDING, is_numeric, is_word
from bootwise.errors import DataError, OptionError

SAMPLE_ROWS = 60
# Other code pages cannot be told from Windows-1252 by a few accents in a table of numbers.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))  # the marks of UTF-16 and of binary files
_ONE_COLUMN = "\x1f"  # a delimiter that does not occur


@dataclass(frozen=True)
class Grid:
    """Row ``i`` is ``cells[starts[i]:starts[i + 1]]``. Rows may differ in length.

    A worksheet has ``numbers``: the value of each cell that is stored as a number, or else NaN.
    """

    cells: pa.Array
    starts: Ints
    notes: list[str]
    delimiter: str | None = None
    numbers: Floats | None = None

    @classmethod
    def of(cls, rows: Iterable[list[str]], notes: list[str], delimiter: str | None = None) -> Self:
        """Move rows to Arrow in batches, since Python strings take several times the memory."""
        kind, remaining = pa.large_list(pa.large_string()), iter(rows)
        batches = [pa.array([], kind)]
        while batch := list(islice(remaining, 256)):
            batches.append(pa.array(batch, kind))
        packed = pa.concat_arrays(batches)
        cells = pc.utf8_trim(packed.flatten(), PADDING)
        return cls(cells, packed.offsets.to_numpy().astype(np.int64), notes, delimiter)

    def row(self, at: int) -> list[str]:
        """The cells of row ``at``, counting from 0."""
        return list(self.cells[self.starts[at] : self.starts[at + 1]].to_pylist())


def from_text(content: bytes, options: ReadOptions) -> Grid:
    """Split delimited text."""
    encoding = options.encoding or _encoding(content)
    if encoding is None:
        raise DataError(
            "the file is not Parquet, a workbook, or text in UTF-8, UTF-16 or Windows-1252, "
            "nor is it from Stata, SPSS or SAS",
            "if it is text, name its encoding with --encoding",
        )
    note = "Read the text as Windows-1252; if names look wrong, pass --encoding."
    notes = [note] if encoding == "cp1252" and not options.encoding else []
    try:
        text = io.TextIOWrapper(io.BytesIO(content.removeprefix(BOM_UTF8)), encoding, newline="")
        delimiter = (
            _detected(text.read(2**16)) if options.delimiter is None else _named(options.delimiter)
        )
        text.seek(0)
        return Grid.of(_rows(text, delimiter), notes, delimiter)
    except (LookupError, UnicodeError) as error:
        raise DataError(f"cannot read the text ({error})", "name its --encoding") from None


def _encoding(content: bytes) -> str | None:
    if content.isascii() and len(content.translate(None, _CONTROLS)) == len(content):
        return "ascii"
    import chardet

    return chardet.detect(
        content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1, compat_names=False
    )["encoding"]


def _named(given: str) -> str:
    given = {"tab": "\t", r"\t": "\t", "space": " "}.get(given, given)
    if len(given) != 1 or given in '"\r\n':
        problem = f"--delimiter must be one character, 'tab' or 'space', got {given!r}"
        raise OptionError(problem, option="delimiter")
    return given


def _detected(start: str) -> str:
    lines = [line for line in start.replace("\0", "").splitlines() if line.strip()][:SAMPLE_ROWS]
    # A comma that occurs only within numbers, below a single name, is part of those numbers.
    telling = "".join([line for line in lines if not is_numeric(line)] or lines)
    marks = [mark for mark in ",;\t|" if mark in telling]
    if not marks:
        return _ONE_COLUMN
    widths = {len(row) for row in csv.reader(lines, delimiter=marks[0])}
    if len(marks) == len(widths) == 1 and widths != {1}:
        return marks[0]
    from clevercsv import Detector  # slow to load

    dialect = Detector().detect("\n".join(lines), delimiters=marks)
    if dialect is None:
        raise OptionError("cannot tell what separates the columns", "name it with --delimiter")
    return str(dialect.delimiter or _ONE_COLUMN)


def _rows(text: TextIO, delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    n_lines, above = 0, [""]
    for at, row in enumerate(reader):
        if reader.line_num > n_lines + 1 and at and _swallows_rows(row, len(above), delimiter):
            raise RowError(
                "opens a quotation mark that takes in the rows below it",
                'remove the mark, or write it as """"',
                row=at,
            )
        n_lines, above = reader.line_num, row or above
        yield row


def _swallows_rows(row: list[str], width: int, delimiter: str) -> bool:
    """Whether the lines of a row that spans several are rows themselves, joined by a stray quote.

    Those of a cell of prose have other numbers of cells, or have words where the row has none.
    """
    cells = (cell if {"\n", "\r"} & set(cell) else cell.replace(delimiter, "") for cell in row)
    first, *rest = (delimiter.join(cells) + " ").splitlines()

    def is_row(line: str) -> bool:
        own = line.split(delimiter)
        pairs = zip(own, row, strict=False)
        misplaced = any(is_word(a.strip(' "')) and not is_word(b.strip()) for a, b in pairs)
        return len(own) == width > 1 and not misplaced

    return delimiter == _ONE_COLUMN or (is_row(first) and any(map(is_row, rest)))
