"""Where the table lies in a grid: below any titles, and above any totals and footnotes."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.arrays import Ints
from bootwise.data.files.column import TextColumn
from bootwise.data.files.grid import SAMPLE_ROWS, Grid
from bootwise.data.files.options import ReadOptions, RowError
from bootwise.data.files.spellings import decimal_marks, is_numeric, is_word
from bootwise.data.files.table import Table
from bootwise.data.files.totals import TOTAL, summary_rows
from bootwise.errors import DataError, OptionError

_SAMPLE_COLUMNS = 100
_YEAR = re.compile(r"(19|20)\d\d")
_STATISTIC = re.compile(r"(mean|average|avg|median|sd|std|stdev|min|max|count|overall):?")


def find_table(grid: Grid, options: ReadOptions) -> Table:
    """Name the columns and keep the rows of data. Every row left out, unless empty, is noted."""
    filled = np.concatenate([[0], np.cumsum(pc.binary_length(grid.cells).to_numpy() > 0)])
    rows = np.flatnonzero(np.diff(filled[grid.starts]))
    if not rows.size:
        raise DataError("the file is empty")
    notes = list(grid.notes)
    header = _header(grid, rows) if options.header_row is None else options.header_row - 1
    if header >= 0 and header not in rows:
        raise OptionError(f"--header-row {header + 1} is an empty row", option="header_row")
    if options.header_row is None and header > rows[0]:
        notes.append(f"Took row {header + 1} as the header, and skipped the rows above it.")
    names = (
        grid.row(header) if header >= 0 else [f"V{j + 1}" for j in range(len(grid.row(rows[0])))]
    )
    rows = rows[(rows > header) & (rows < (options.last_row or np.inf))]
    if options.last_row is None:
        rows = _without_footer(grid, rows, names, notes)
    if not rows.size:
        raise DataError("the file has a header but no rows of data")
    if _has_row_names(grid, rows, len(names)):
        names = ["", *names]
    width = max(j + 1 for j, name in enumerate(names) if name)
    _check_lengths(grid, rows, width, len(names), filled)

    def cells(column: int) -> pa.Array:
        return grid.cells.take(grid.starts[rows] + column)

    usual_decimal = cache(lambda mark: _usual_decimal(grid, rows, mark))

    def column(j: int, own_notes: list[str]) -> TextColumn:
        stored = None if grid.numbers is None else grid.numbers[grid.starts[rows] + j]
        return TextColumn(names[j], cells(j), rows + 1, options, usual_decimal, own_notes, stored)

    named = [j for j in range(width) if names[j]]
    for j in range(width):
        if not names[j] and pc.max(pc.binary_length(cells(j))).as_py():
            notes.append(f"Left out column {j + 1}, which has no name.")
    first = grid.row(rows[0])[: min(width, _SAMPLE_COLUMNS)]
    labels = [cells(j) for j, cell in enumerate(first) if j == 0 or not is_numeric(cell)]
    summaries = summary_rows(
        labels, lambda: [column(j, []) for j in named[:_SAMPLE_COLUMNS]], notes
    )
    rows = rows[~summaries]
    return Table(
        [names[j] for j in named], lambda j: column(named[j], notes), rows + 1, options, notes
    )


def _header(grid: Grid, rows: Ints) -> int:
    """The fullest row of words above the first row of numbers."""
    sample = {int(at): grid.row(at)[:_SAMPLE_COLUMNS] for at in rows[:SAMPLE_ROWS]}
    # The lower half is clear of titles, even in a short file.
    body = list(zip_longest(*list(sample.values())[len(sample) // 2 :], fillvalue=""))
    n_used = sum(2 * sum(map(bool, column)) >= len(column) for column in body)
    numeric = [j for j, c in enumerate(body) if sum(map(is_numeric, c)) > sum(map(is_word, c))]

    def count(at: int) -> int:
        return sum(map(bool, sample[at]))

    def is_data(at: int) -> bool:
        cells = [sample[at][j] for j in numeric if j < len(sample[at])]
        return 2 * count(at) > n_used and any(map(is_numeric, cells)) > any(map(is_word, cells))

    def rank(at: int) -> tuple[int, bool]:
        set_apart = at + 1 not in sample or sample[at][0].startswith("#")
        return count(at) + sum(map(is_word, sample[at])), not set_apart

    def could_be_header(at: int) -> bool:
        # A frame's index has no name, whereas a title stands in the first cell.
        return 2 * count(at) + (not sample[at][0]) > n_used

    first = next(filter(is_data, sample), None)
    if first is None:
        return next(filter(could_be_header, sample), int(rows[0]))
    if above := [at for at in sample if at < first and could_be_header(at)]:
        return max(above, key=rank)
    cells = [sample[first][j] for j in numeric if j < len(sample[first])]
    if _are_labels(cells, [cell for j in numeric for cell in body[j][-3:]]):
        return first
    raise RowError(
        "holds numbers where column names should be",
        "pass --header-row N for the row that has the names, or --header-row 0 to call the "
        "columns V1, V2, ...",
        row=first,
    )


def _are_labels(cells: Sequence[str], below: Sequence[str]) -> bool:
    """Whether numbers read as column names: years, wavelengths, or 0, 1, 2."""
    if not all(re.fullmatch(r"-?\d+([.,]\d+)?", cell) for cell in cells):
        return False
    values = np.array([cell.replace(",", ".") for cell in cells], dtype=float)
    steps = np.diff(values)
    years = all(map(_YEAR.fullmatch, cells)) and not all(map(_YEAR.fullmatch, below))
    regular = years or len(steps) >= 9 or (len(steps) >= 2 and len(set(steps)) == 1)
    return bool(regular and ((steps > 0).all() or (steps < 0).all()))


def _without_footer(grid: Grid, rows: Ints, names: list[str], notes: list[str]) -> Ints:
    while len(rows) > 1:
        last = grid.row(rows[-1])
        cells = [cell for cell in last if cell]
        label, column = cells[0], last.index(cells[0])
        alone = len(cells) == 1 and column == 0 and sum(map(bool, names)) > 1
        set_apart = len(last) == 1 or rows[-1] > rows[-2] + 1 or re.search(r": | .+ ", label)
        is_footer = (alone and set_apart and is_word(label)) or re.fullmatch(
            TOTAL, label.casefold()
        )
        if not (is_footer or _STATISTIC.fullmatch(label.casefold())):
            break
        if pc.any(pc.equal(grid.cells.take(grid.starts[rows[:-1]] + column), label)).as_py():
            break  # a category like any other
        if not is_footer:
            raise RowError(
                f"is labelled {label!r}, like a summary of the rows above",
                "name the last row of data with --last-row",
                row=rows[-1],
            )
        notes.append(f"Left out row {rows[-1] + 1} ({label[:40]!r}), below the data.")
        rows = rows[:-1]
    return rows


def _has_row_names(grid: Grid, rows: Ints, n_names: int) -> bool:
    """R's ``write.table`` starts each row with its name, and gives that column no header."""
    starts, ends = grid.starts[rows], grid.starts[rows + 1]
    if (ends - starts != n_names + 1).any() or not grid.cells[ends[0] - 1].as_py():
        return False
    labels = grid.cells.take(starts)
    counts_up = labels[:3].to_pylist() == ["1", "2", "3"]
    return (counts_up or is_word(labels[0].as_py())) and len(labels.unique()) == len(rows)


def _check_lengths(grid: Grid, rows: Ints, width: int, n_names: int, filled: Ints) -> None:
    """A row with a cell too few or too many would put values under the wrong names."""
    starts, lengths = grid.starts[rows], np.diff(grid.starts)[rows]
    overflow = filled[starts + lengths] - filled[starts + np.minimum(lengths, n_names)]
    if (wrong := np.flatnonzero((lengths < width) | (overflow > 0))).size:
        at = wrong[0]
        remedy = "quote cells that hold the separator" if overflow[at] else "add the empty cells"
        raise RowError(
            f"has {lengths[at]} cells but the header has {width}",
            f"{remedy}, or see --delimiter, --header-row and --last-row",
            row=rows[at],
        )


def _usual_decimal(grid: Grid, rows: Ints, mark: str) -> str | None:
    """The decimal mark for a column like 1.234 (``mark`` is "."), or None if nothing tells."""
    if grid.numbers is not None:
        return None  # stored numbers have no mark, and text among them came from elsewhere
    cells = (cell for at in rows[:1000] for cell in grid.row(at)[:_SAMPLE_COLUMNS])
    seen = {marks.pop() for cell in cells if len(marks := decimal_marks(cell)) == 1}
    if len(seen) == 1:
        return seen.pop()
    return "." if mark == "." and not seen and grid.delimiter != ";" else None
