"""From a `Result` to a `Report`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bootwise.cli.options import Intervals, Source
from bootwise.report.finding import finding, pca_finding
from bootwise.report.report import Report

if TYPE_CHECKING:
    import pandas as pd

    from bootwise.data.files.table import Table
    from bootwise.results.result import Result


def result_report(
    title: str,
    result: "Result",
    intervals: Intervals,
    source: Source,
    table: "Table",
    facts: Mapping[str, Any],
) -> Report:
    """The report of one result. ``facts`` are those particular to the command."""
    import numpy as np

    from bootwise.plots import kinds

    options = intervals.arguments()
    interval = result.interval(**options)
    everything = {
        "file": "standard input" if source.file == "-" else Path(source.file).name,
        "n_columns": len(table.names),
        "n_rows": result.n_rows,
        "n_dropped": result.n_dropped,
        **facts,
        "method": result.method,
        "n_resamples": None if result.replicates is None else len(result.replicates),
        "n_failed": int(np.max(result.n_failed)),
        "interval": interval.method,
        "confidence_level": intervals.level,
        "alternative": intervals.alternative,
        "simultaneous": intervals.simultaneous,
        "adjust": intervals.adjust,
        "seed": result.seed,
    }
    if (leverage := getattr(result, "leverage", None)) is None:
        options["row_labels"] = None if "cluster" in facts else table.row_numbers
    elif not table.partitioned and len(leverage) == len(table.complete_rows):
        # Otherwise the fit left out further rows.
        options["row_labels"] = table.complete_rows
    figures = {kind: partial(_draw, result, kind, options) for kind in kinds(result)}
    notes = (*table.notes, *result.notes)
    rows = result.summary(**intervals.arguments(), adjust=intervals.adjust)
    sentence = partial(finding, level=intervals.level, alternative=intervals.alternative)
    if (n_separated := facts.get("n_separated")) is not None:
        sentence = partial(pca_finding, level=intervals.level, n_separated=n_separated)
    return Report(title, everything, rows, notes, figures, finding=sentence, result=result)


def _draw(result: "Result", kind: str, options: dict[str, Any], shown: "pd.DataFrame") -> Any:
    names = list(shown.index) if len(shown) < len(result.names) else None
    return result.plot(kind, names=names, **options)
