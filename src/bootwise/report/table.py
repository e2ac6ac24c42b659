"""`table`: results side by side, for a paper."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bootwise.checks import check_choice, check_count, check_fraction, suggestion
from bootwise.display import listed, matching, percent, printable
from bootwise.errors import InputTypeError, OptionError
from bootwise.report.columns import BELOW, STARS, Style, attributed, in_order, side_by_side, stacked
from bootwise.report.formats import ENDINGS, written
from bootwise.report.html import rendered
from bootwise.report.save import check_writable, save
from bootwise.report.sheet import Sheet
from bootwise.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """What `table` returns. It prints in a terminal and in a notebook."""

    _sheet: Sheet

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .tex, .docx, .xlsx, .html, .md, .csv, .parquet or .txt file."""
        path = Path(path).expanduser()
        if path.suffix.lower() not in ENDINGS:
            remedy = f"end its name with one of {', '.join(ENDINGS)}"
            raise OptionError(f"cannot tell the format of {path}", remedy, option="path")
        check_writable(path)
        save({path: written([self._sheet], ENDINGS[path.suffix.lower()])})

    def summary(self) -> pd.DataFrame:
        """The numbers at full precision, as a spreadsheet gets them."""
        return self._sheet.values.rename_axis("name")

    def __repr__(self) -> str:
        return written([self._sheet], "table").decode().rstrip()

    def _repr_html_(self) -> str:
        return rendered("sheet", sheet=self._sheet)


def table(
    results: Result | Sequence[Result] | Mapping[str, Result],
    *,
    keep: str | Sequence[str] | None = None,
    drop: str | Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    below: str | Sequence[str] = "interval",
    stars: bool | Sequence[float] = False,
    digits: int | None = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    adjust: str | None = None,
    title: str = "",
    notes: bool = True,
) -> Table:
    """Results side by side, with the rows used, clusters, absorbed effects and R² of each.

    Parameters
    ----------
    results : a list, whose columns are numbered, or a dict from headings to results.
    keep, drop : the rows to show, in that order, and those to leave out. Each is a name, a
        factor's name for all its levels, or a pattern with ``*`` and ``?``.
    labels : what to call rows, responses, clusters and absorbed effects, by their names.
    below : what stands under an estimate: ``"interval"``, ``"se"``, ``"pvalue"``, or a list.
    stars : ``True`` marks p-values under 0.05, 0.01 and 0.001; or give the cutoffs.
    digits : decimals. By default, those that show three digits of each standard error.
    confidence_level, simultaneous, adjust : as in `Result.summary`. The family is all the rows of
        one result, shown or not; pass ``fit[["a", "b"]]`` for a smaller one.
    title : the caption.
    notes : whether the results' own notes follow the table.

    Examples
    --------
    >>> import bootwise as bw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [1, 3, 2, 6, 4, 9]}
    >>> fits = [bw.regress("y ~ x", data=data, method=name) for name in ("classical", "hc3")]
    >>> bw.table(fits, keep="x").summary().loc["x"].filter(like=" se").round(2).tolist()
    [0.4, 0.53]
    """
    columns = _columns(results)
    names = everything = in_order(columns)
    if keep is not None:
        names = _chosen("keep", keep, everything)
    if drop is not None:
        dropped = set(_chosen("drop", drop, everything))
        names = [name for name in names if name not in dropped]
    if not names:
        raise OptionError("no rows are left", "keep more, or drop fewer", option="keep")
    if not isinstance(labels or {}, Mapping):
        raise InputTypeError(f"labels must be a dict from names to labels, got {labels!r}")
    cutoffs = STARS * stars if isinstance(stars, bool) else _each(stars)
    style = Style(
        percent(check_fraction("confidence_level", confidence_level))
        + " simultaneous" * bool(simultaneous),
        [check_choice("below", kind, BELOW) for kind in _each(below)],
        [check_fraction("stars", cutoff) for cutoff in cutoffs],
        None if digits is None else check_count("digits", digits, minimum=0),
        labels or {},
        adjust=adjust,
    )
    asked: Any = {"simultaneous": simultaneous, "adjust": adjust}
    rows = stacked({key: own.summary(confidence_level, **asked) for key, own in columns.items()})
    sheet = side_by_side(columns, rows, names, style)
    remarks = attributed({key: own.notes for key, own in columns.items()}) if notes else ()
    return Table(replace(sheet, title=printable(title or ""), notes=(*sheet.notes, *remarks)))


def _columns(results: Any) -> dict[str, Result]:
    if not isinstance(results, Mapping):
        results = {f"({at})": result for at, result in enumerate(_each(results), 1)}
    if not results:
        raise OptionError("there are no results", "give at least one", option="results")
    for key, result in results.items():
        if not isinstance(result, Result):
            problem = f"column {key} is a {type(result).__name__}, not a result"
            raise InputTypeError(problem, "give results such as regress returns", option="results")
        if result.default_interval == "none":
            problem = f"column {key} is a permutation test, which has no intervals"
            raise InputTypeError(problem, "save its summary(), or use compare", option="results")
        if len(set(result.names)) < len(result.names):
            problem = f"two rows of column {key} have one name"
            raise OptionError(problem, "name them apart", option="results")
    return {str(key): result for key, result in results.items()}


def _chosen(option: str, patterns: Any, names: list[str]) -> list[str]:
    chosen = []
    for pattern in map(str, _each(patterns)):
        if not (found := matching(pattern, names)):
            remedy = suggestion(pattern, names) or f"the rows are {listed(names)}"
            raise OptionError(f"{option}={pattern!r} matches no row", remedy, option=option)
        chosen += found
    return list(dict.fromkeys(chosen))


def _each(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
