"""``bootwise estimate``."""

from typing import Annotated

from typer import Option

from bootwise.cli.options import Intervals, RoleOptions, RunOptions, Source
from bootwise.cli.reports import result_report
from bootwise.cli.statistic import Statistic
from bootwise.report.report import Report


def estimate(
    source: Source,
    statistic: Statistic,
    design: RoleOptions,
    intervals: Intervals,
    sampling: RunOptions,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give a row for each value of this column.")
    ] = None,
) -> Report:
    """A mean, median or other statistic, with its interval."""
    import bootwise as bw

    table = source.read()
    arguments = statistic.arguments(table, design, by)
    with table.rows_as_in_file():
        result = bw.bootstrap(**arguments, **sampling.arguments())
    facts = {"by": by, **design.arguments()}
    title = f"Estimate: {statistic.title(table, arguments)}"
    return result_report(title, result, intervals, source, table, facts)
