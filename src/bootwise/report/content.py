"""A report in each format."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootwise import __version__
from bootwise.display import percent, printable
from bootwise.report.formats import written
from bootwise.report.report import Report
from bootwise.report.sheet import Sheet
from bootwise.report.text import as_plain, wrapped
from bootwise.results.printing import cell_text
from bootwise.wording import adjustment_in_words, limits_in_words, method_in_words

_FACT_NAMES = {
    "n_rows": "rows used",
    "n_dropped": "rows dropped",
    "n_failed": "resamples failed",
    "n_separated": "components clear of the noise",
    "interval": "limits from",
    "adjust": "p-values adjusted by",
    "absorbed": "fixed effects",
    "r_squared": "R²",
    "within_r_squared": "within R²",
}
_FACT_WORDS: dict[str, Any] = {
    "method": method_in_words,
    "interval": limits_in_words,
    "adjust": adjustment_in_words,
    "confidence_level": percent,
}
_GOES_WITHOUT_SAYING = [
    ("n_dropped", 0),
    ("n_failed", 0),
    ("alternative", "two-sided"),
    ("simultaneous", False),
    ("loss", "squared"),
]


def content_of(report: Report, file_format: str) -> bytes:
    """A document carries the facts and notes under its table; plain text leaves the notes out."""
    if file_format == "json":
        return _as_json(report).encode()
    title, (main, *rest) = printable(report.title), sheets_of(report)
    facts = [f"{name}: {value}" for name, value in readable_facts(report)]
    if file_format == "table":
        # Lines break between facts only.
        heading = wrapped(", ".join(fact.replace(" ", "\0") for fact in facts)).replace("\0", " ")
        return f"{title}\n{heading}\n\n{as_plain([main, *rest])}".encode()
    stated = [f"{fact[0].upper()}{fact[1:]}." for fact in facts]
    notes = (*main.notes, *stated, *map(printable, report.notes))
    return written([replace(main, title=title, notes=notes), *rest], file_format)


def sheets_of(report: Report) -> list[Sheet]:
    """The main table, without a title, and then the appendices."""
    table = report.table.drop(columns=list(report.json_only), errors="ignore")
    main = report.layout(table) if report.layout else Sheet.of("", table)
    main = replace(main, notes=(*main.notes, *report.legend))
    return [main, *(Sheet.of(name, own) for name, own in report.appendices.items())]


def readable_facts(report: Report) -> list[tuple[str, str]]:
    """The facts as (name, value) in words."""

    def text(key: str, value: Any) -> str:
        if isinstance(value, dict):
            value = [f"{name} ({count:,})" for name, count in value.items()]
        if isinstance(value, list | tuple):
            return " and ".join(map(cell_text, value))
        return str(_FACT_WORDS.get(key, cell_text)(value))

    return [
        (_FACT_NAMES.get(key, key.removeprefix("n_").replace("_", " ")), text(key, value))
        for key, value in report.facts.items()
        if not (value is None or key in report.json_only or (key, value) in _GOES_WITHOUT_SAYING)
    ]


def _as_json(report: Report) -> str:
    """An object with the facts, ``rows``, any appendices and ``notes``. NaN and ±inf are null."""
    tables = {"rows": report.table, **report.appendices}
    whole = {"title": report.title, **report.facts}
    whole |= {key: _records(table) for key, table in tables.items()}
    whole |= {"notes": report.notes, "version": __version__}
    return json.dumps(_plain(whole), indent=2, allow_nan=False) + "\n"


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
