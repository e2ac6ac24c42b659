"""Sheets as plain text, Markdown and CSV."""

import csv
import io
import re
import shutil
import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd
from rich.cells import cell_len

from bootwise.display import printable, shortened
from bootwise.report.sheet import Sheet

_ROWS_PER_HEADER = 40
_LONGEST_NAME = 60
# A spreadsheet runs a cell that starts with one of these, and may split cells at semicolons.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@])")
# Markup in some dialect of Markdown. An underscore within a word, or a lone bracket, is none.
_MARKUP = re.compile(
    r"[\\`*|&$~^@#{]|<(?![\d ])|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]|:(?=\w+:|//)|(?<=-)-"
)


def as_plain(sheets: Sequence[Sheet]) -> str:
    """Aligned columns. No number is ever cut, and a long table repeats its header."""
    return "\n\n".join(map(_plain, sheets)) + "\n"


def wrapped(text: str) -> str:
    width = max(shutil.get_terminal_size((100, 24)).columns, 40)
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def as_markdown(sheets: Sequence[Sheet]) -> str:
    """Pipe tables."""

    def escaped(text: str) -> str:
        # Every dialect reads entities, but each has its own list of backslash escapes.
        return _MARKUP.sub(lambda m: f"\\{m[0]}" if m[0] in "`*_" else f"&#{ord(m[0])};", text)

    parts = []
    for sheet in sheets:
        header, *rest = _padded([list(map(escaped, row)) for row in sheet.rows], sheet.align)
        rule = [
            {"l": ":{}-", "c": ":{}:", "r": "-{}:"}[side].format("-" * max(cell_len(cell) - 2, 1))
            for cell, side in zip(header, sheet.align, strict=True)
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rest))
        parts += [sheet.title and f"**{escaped(sheet.title)}**", table, escaped(sheet.footnote)]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_csv(sheets: Sequence[Sheet]) -> str:
    """The first sheet. Controls are spelled out, and what a spreadsheet would run gets a ``'``."""

    def inert(cell: Any) -> Any:
        if isinstance(cell, str):
            return _FORMULA_START.sub("'", printable(cell))
        return "" if pd.isna(cell) else cell

    values, text = sheets[0].values.rename(index=str), io.StringIO()
    rows = [("name", *values), *values.itertuples(name=None)]
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return text.getvalue()


def _plain(sheet: Sheet) -> str:
    rows = [[shortened(name, _LONGEST_NAME), *rest] for name, *rest in sheet.rows]
    lines = ["  ".join(row) for row in _padded(rows, sheet.align)]
    start, end = len(sheet.header), len(lines) - len(sheet.footer)
    rule = ["-" * cell_len(lines[0])] if sheet.footer else []
    header, body = lines[:start] + rule, lines[start:end]
    pages = (body[at : at + _ROWS_PER_HEADER] for at in range(0, len(body), _ROWS_PER_HEADER))
    lines = (
        [line for page in pages for line in ("", *header, *page)][1:] + rule + lines[end:] + rule
    )
    lines = [sheet.title] * bool(sheet.title) + lines + [wrapped(note) for note in sheet.notes]
    return "\n".join(map(str.rstrip, lines))


def _padded(rows: list[list[str]], align: str) -> list[list[str]]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, side: str) -> str:
        room = width - cell_len(cell)
        before = {"l": 0, "c": room // 2, "r": room}[side]
        return " " * before + cell + " " * (room - before)

    return [list(map(pad, row, widths, align)) for row in rows]
