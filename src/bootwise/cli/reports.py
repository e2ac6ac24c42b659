"""From a `Result` to a `Report`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bootwise.cli.options import Intervals, Source
from bootwise.display import percent
from bootwise.report.finding import finding, pca_finding
from bootwise.report.report import Report
from bootwise.wording import PCA_LEGEND

if TYPE_CHECKING:
    import pandas as pd

    from bootwise.data.files.table import Table
    from bootwise.results.result import Result

_SHARED_FACTS = ("file", "alternative", "adjust", "seed")


def result_report(
    title: str,
    result: "Result",
    intervals: Intervals,
    source: Source,
    table: "Table",
    facts: Mapping[str, Any],
) -> Report:
    """The report of one result. ``facts`` are those particular to the command."""
    from bootwise.plots import kinds

    options = intervals.arguments()
    interval = result.interval(**options)
    everything = {
        **run_facts(result, source, table, facts),
        "interval": interval.method,
        "confidence_level": intervals.level,
        "alternative": intervals.alternative,
        "simultaneous": intervals.simultaneous,
        "adjust": intervals.adjust,
        "seed": result.seed,
    }
    if (residuals := getattr(result, "residuals", None)) is None:
        options["row_labels"] = None if "cluster" in facts else table.row_numbers
    elif not table.partitioned and len(residuals) == len(table.complete_rows):
        # Otherwise the fit left out further rows.
        options["row_labels"] = table.complete_rows
    figures = {kind: partial(_draw, result, kind, options) for kind in kinds(result)}
    notes = (*table.notes, *result.notes)
    rows = result.summary(**intervals.arguments(), adjust=intervals.adjust)
    sentence = partial(finding, level=intervals.level, alternative=intervals.alternative)
    report = Report(title, everything, rows, notes, figures, finding=sentence, result=result)
    if "n_separated" not in facts:
        return report
    sentence = partial(pca_finding, level=intervals.level, n_separated=facts["n_separated"])
    return replace(report, finding=sentence, legend=(PCA_LEGEND,))


def run_facts(
    result: "Result", source: Source, table: "Table", facts: Mapping[str, Any]
) -> dict[str, Any]:
    """What was read and what was run, around the command's own ``facts``."""
    import numpy as np

    return {
        "file": "standard input" if source.file == "-" else Path(source.file).name,
        "n_columns": len(table.names),
        "n_rows": result.n_rows,
        "n_dropped": result.n_dropped,
        **facts,
        "method": result.method,
        "n_resamples": None if result.replicates is None else len(result.replicates),
        "n_failed": int(np.max(result.n_failed)),
    }


def models_report(
    reports: Sequence[Report], intervals: Intervals, below: str, stars: bool
) -> Report:
    """Several reports side by side. In JSON each row names its model, whose facts are apart."""
    from bootwise.plots.forest import draw_rows
    from bootwise.report.columns import STARS, Style, attributed, side_by_side, stacked

    models = {f"({at})": report for at, report in enumerate(reports, 1)}
    level = percent(intervals.level) + " simultaneous" * intervals.simultaneous
    style = Style(level, [below], STARS * stars, interval=intervals.interval)

    def layout(shown: "pd.DataFrame") -> Any:
        results = {key: own.result for key, own in models.items()}
        return side_by_side(results, shown, list(shown.index.unique()), style)

    def by_name(shown: "pd.DataFrame") -> "pd.DataFrame":
        """Each coefficient's rows together, named with their models."""
        rows = shown.loc[
            [name for name in shown.index.unique() if name != "Intercept"] or slice(None)
        ]
        return rows.set_axis(rows.index + " " + rows["model"].to_numpy())

    facts = {key: reports[0].facts[key] for key in _SHARED_FACTS}
    facts["models"] = {key: {"title": own.title, **own.facts} for key, own in models.items()}
    return Report(
        "Regression models",
        facts,
        stacked({key: own.table for key, own in models.items()}),
        attributed({key: own.notes for key, own in models.items()}),
        {"forest": lambda shown: draw_rows(by_name(shown), level)},
        finding=lambda shown: finding(by_name(shown), intervals.level, intervals.alternative),
        layout=layout,
        json_only=("models",),
    )


def _draw(result: "Result", kind: str, options: dict[str, Any], shown: "pd.DataFrame") -> Any:
    names = list(shown.index) if len(shown) < len(result.names) else None
    return result.plot(kind, names=names, **options)
