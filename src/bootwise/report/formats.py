"""A report as text: a table to read, or JSON and CSV at full precision."""

import csv
import io
import json
import math
import re
import shutil
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from bootwise import __version__
from bootwise.display import printable, rounded, shortened
from bootwise.report.report import Report

_ROWS_PER_HEADER = 40
_LONGEST_NAME = 60
_FACT_NAMES = {"n_rows": "rows used", "n_dropped": "rows dropped", "n_failed": "resamples failed"}
_GOES_WITHOUT_SAYING = [("n_failed", 0), ("alternative", "two-sided"), ("simultaneous", False)]
# A spreadsheet runs a cell that starts with one of these, and may split cells at semicolons.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@])")


def as_json(report: Report) -> str:
    """An object with the facts, ``rows``, any appendices and ``notes``. NaN and ±inf are null."""
    tables = {"rows": report.table, **report.appendices}
    whole = {"title": report.title, **report.facts}
    whole |= {key: _records(table) for key, table in tables.items()}
    whole |= {"notes": report.notes, "version": __version__}
    return json.dumps(_plain(whole), indent=2, allow_nan=False) + "\n"


def as_csv(report: Report) -> str:
    """The main table. Controls are spelled out, and what a spreadsheet would run gets a ``'``."""

    def inert(cell: Any) -> Any:
        if isinstance(cell, str):
            return _FORMULA_START.sub("'", printable(cell))
        return "" if pd.isna(cell) else cell

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, ["name", *report.printed_table.columns]))
    writer.writerows(map(inert, row.values()) for row in _records(report.printed_table))
    return text.getvalue()


def as_table(report: Report) -> str:
    """Aligned plain text. No number is ever cut, and a long table repeats its header."""
    width = max(shutil.get_terminal_size((100, 24)).columns, 40)
    # Lines break between facts only.
    facts = (f"{name}: {value}".replace(" ", "\0") for name, value in readable_facts(report))
    heading = textwrap.fill(", ".join(facts), width, break_long_words=False, break_on_hyphens=False)
    parts = [
        f"{printable(report.title)}\n{heading}".replace("\0", " "),
        _aligned(report.printed_table),
    ]
    parts += [f"{key}\n{_aligned(table)}" for key, table in report.appendices.items()]
    return "\n\n".join(parts) + "\n"


FORMATS = {"table": as_table, "json": as_json, "csv": as_csv}


def readable_facts(report: Report) -> list[tuple[str, str]]:
    """The facts as (name, value) in words."""
    return [
        (_FACT_NAMES.get(key, key.removeprefix("n_").replace("_", " ")), _readable(value))
        for key, value in report.facts.items()
        if value is not None and (key, value) not in _GOES_WITHOUT_SAYING
    ]


def readable_rows(table: pd.DataFrame) -> list[list[str]]:
    """The header and then each row, rounded for reading."""
    rows = [["name", *map(printable, table.columns)]]
    for record in _records(table):
        spread = dict.fromkeys(("estimate", "low", "high"), record.get("se", math.nan))
        rows.append(
            [
                f"{value:.2g}"
                if key == "pvalue" and not math.isnan(value)
                else _readable(value, spread.get(key, math.nan))
                for key, value in record.items()
            ]
        )
    return rows


def text_columns(table: pd.DataFrame) -> list[bool]:
    """Which columns of `readable_rows` hold words, and so align left."""
    return [True, *(kind.kind not in "iuf" for kind in table.dtypes)]


def _aligned(table: pd.DataFrame) -> str:
    rows = [[shortened(name, _LONGEST_NAME), *rest] for name, *rest in readable_rows(table)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    is_text = text_columns(table)

    def line(row: list[str]) -> str:
        pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = zip(row, pads, is_text, strict=True)
        return "  ".join(c + pad if left else pad + c for c, pad, left in cells).rstrip()

    header, *body = map(line, rows)
    pages = (body[at : at + _ROWS_PER_HEADER] for at in range(0, len(body), _ROWS_PER_HEADER))
    return "\n\n".join("\n".join([header, *page]) for page in pages)


def _readable(value: Any, se: float = math.nan) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return rounded(value, se) if isinstance(value, float) else printable(value)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    rows = zip(table.index, table.to_dict("records"), strict=True)
    return [{"name": str(name), **row} for name, row in rows]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
