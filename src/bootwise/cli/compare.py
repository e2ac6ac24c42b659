"""``bootwise compare``."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from bootwise.cli.options import Intervals, RoleOptions, RunOptions, Source
from bootwise.cli.reports import result_report
from bootwise.cli.statistic import Statistic
from bootwise.report.report import Report

if TYPE_CHECKING:
    import pandas as pd


def compare(
    source: Source,
    by: Annotated[str, Option(metavar="COLUMN", help="The column that names the groups.")],
    statistic: Statistic,
    design: RoleOptions,
    intervals: Intervals,
    sampling: RunOptions,
    reference: Annotated[
        str | None, Option(metavar="GROUP", help="Default: the first group in sorted order.")
    ] = None,
    contrast: Annotated[
        Literal["difference", "ratio", "lift"], Option(help="lift is the ratio minus 1.")
    ] = "difference",
) -> Report:
    """A statistic in each group against the same in a reference group."""
    import bootwise as bw

    table = source.read()
    arguments = statistic.arguments(table, design, by)
    level = (
        reference if reference is None or table.partitioned else _level(reference, arguments["by"])
    )
    with table.rows_as_in_file():
        result = bw.compare(**arguments, reference=level, contrast=contrast, **sampling.arguments())
    facts = {"by": by, "contrast": contrast, **design.arguments()}
    title = f"Comparison: {statistic.title(table, arguments)}"
    return result_report(title, result, intervals, source, table, facts)


def _level(typed: str, groups: "pd.Series") -> Any:
    """The group that ``typed`` names, which may be a number or be written in another case."""
    from bootwise.data.files.spellings import fold

    levels = {str(level): level for level in groups.dropna().unique()}
    if groups.dtype.kind == "f":
        levels |= {f"{level:g}": level for level in levels.values()}
    alike = [level for text, level in levels.items() if fold(text) == fold(typed)]
    return levels.get(typed, alike[0] if len(alike) == 1 else typed)
