"""From a path to a `Table`. The content tells the format, so standard input takes any of them."""

import gzip
import io
import sys
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.data.files.column import TextColumn
from bootwise.data.files.grid import from_text
from bootwise.data.files.layout import find_table
from bootwise.data.files.options import ReadOptions
from bootwise.data.files.packages import from_package, package_format
from bootwise.data.files.table import Table
from bootwise.errors import DataError, InputTypeError, OptionError, SizeError

MAX_FILE_BYTES = 2 * 2**30
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: str | Path, options: ReadOptions | None = None) -> Table:
    """Read text, a workbook, or a Parquet, Stata, SPSS or SAS file. ``"-"`` is standard input."""
    options = options or ReadOptions()
    if path != "-" and _is_partitioned(Path(path)):
        from bootwise.data.files.folder import Folder

        return Folder.of(path, options)
    content = _content(path)
    is_workbook = content.startswith(_WORKBOOKS)
    if options.sheet is not None and not is_workbook:
        raise OptionError("--sheet applies to workbooks, and this file is not one", option="sheet")
    package, is_parquet = package_format(content), content.startswith(b"PAR1") and b"\0" in content
    if (package or is_parquet) and (options.header_row, options.last_row) != (None, None):
        raise OptionError("--header-row and --last-row apply only to text and workbooks")
    if package:
        return from_package(content, package, Path(path), options)
    if is_parquet:
        return _from_parquet(content, options)
    if is_workbook:
        from bootwise.data.files.workbook import from_workbook

        return find_table(from_workbook(content, options.sheet), options)
    return find_table(from_text(content, options), options)


def _is_partitioned(path: Path) -> bool:
    """Whether it is a folder, or a Parquet file too large to be read whole."""
    if not path.is_file() or path.stat().st_size <= MAX_FILE_BYTES:
        return path.is_dir()
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _content(path: str | Path) -> bytes:
    if path == "-":
        content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    else:
        with open(path, "rb") as file:
            _check_length(Path(path).stat().st_size)
            content = file.read(MAX_FILE_BYTES + 1)
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
        except (EOFError, OSError, zlib.error) as error:
            raise DataError(f"the gzip file is damaged or incomplete: {error}") from None
    _check_length(len(content))
    return content


def _check_length(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise SizeError(
            f"the data are over the limit of {MAX_FILE_BYTES / 2**30:g} GiB a file",
            "export only the columns needed, or load them in Python",
        )


def _from_parquet(content: bytes, options: ReadOptions) -> Table:
    import pyarrow.parquet as pq

    try:
        stored = pq.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"the Parquet file is damaged or incomplete: {error}") from None
    kept = [at for at, name in enumerate(stored.column_names) if not name.startswith("__index_")]
    names, rows = [stored.column_names[at] for at in kept], range(1, len(stored) + 1)

    def column(at: int) -> TextColumn | pd.Series:
        cells, kind = stored.column(kept[at]).combine_chunks(), pa.types
        if kind.is_nested(cells.type):
            problem = f"column {names[at]!r} holds {cells.type}"
            raise InputTypeError(problem, "leave it out", column=names[at])
        if kind.is_dictionary(cells.type) or kind.is_floating(cells.type):
            return cells.to_pandas()  # keeps the order of levels, and the precision
        if kind.is_decimal(cells.type) and cells.type.scale:
            return cells.cast(pa.string()).cast(pa.float64()).to_pandas()
        text = cells.cast(pa.large_string())
        is_whole = (kind.is_integer, kind.is_decimal, kind.is_boolean, kind.is_duration)
        if any(test(cells.type) for test in is_whole):  # as text, long ids keep every digit
            return TextColumn(names[at], text.fill_null(""), rows, options, lambda _: ".", [])
        return pc.if_else(pc.equal(text, ""), None, text).to_pandas()

    return Table(names, column, rows, options)
