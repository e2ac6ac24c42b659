"""``bootwise estimate`` and ``bootwise compare``: a statistic of one or two columns."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import bootwise as bw
from bootwise.cli.options import Contrast, Intervals, RoleOptions, RunOptions, Source
from bootwise.cli.reports import result_report
from bootwise.data.files.spellings import fold
from bootwise.errors import OptionError
from bootwise.report.report import Report

if TYPE_CHECKING:
    import pandas as pd

    from bootwise.data.files.table import Role, Table


@dataclass(frozen=True)
class StatisticOptions:
    stat: Annotated[
        str,
        Option(
            metavar="NAME",
            help="mean, median, var, std, min, max, skew, kurtosis, sharpe, 'quantile(0.9)', "
            "'trimmed_mean(0.1)'; of two columns: ratio, cov, pearson, spearman, auc.",
        ),
    ] = "mean"
    column: Annotated[
        list[str] | None,
        Option("--column", "-c", metavar="NAME", help="Repeat it, or list names with commas."),
    ] = None
    scheme: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="multinomial, bayesian, poisson, blocks, subsample, ... Default: as suits --stat.",
        ),
    ] = None

    def read(self, table: "Table", design: RoleOptions, by: str | None) -> tuple[str, dict]:
        """A title, and the keywords of `bootwise.bootstrap` with the data from ``table``."""
        statistic = bw.stats.lookup(self.stat.lower())
        groups = {} if by is None else {"by": by}
        roles: dict[str, Role] = design.roles() | dict.fromkeys(groups.values(), "label")
        columns = table.select(self.column, without=roles)
        if not self.column and len(columns) != statistic.arity:
            raise OptionError(
                "name the data with --column",
                f"the numeric columns are {columns[:12]}",
                option="column",
            )
        if statistic.arity == 2 and len(columns) != 2:
            raise OptionError(
                f"{self.stat} takes two columns, got {len(columns)}",
                "use -c A -c B",
                option="column",
            )
        data = table.data(roles | dict.fromkeys(columns, "number"))
        named = groups | design.arguments()
        if table.partitioned:
            data = replace(data, chosen=tuple(columns))
        else:
            data, named = data[columns], {key: data[name] for key, name in named.items()}
        named |= {"scheme": self.scheme, "nan_policy": table.options.nan_policy}
        return f"{self.stat} of {', '.join(columns)}", dict(named, data=data, statistic=statistic)


def estimate(
    source: Source,
    statistic: StatisticOptions,
    design: RoleOptions,
    intervals: Intervals,
    sampling: RunOptions,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give a row for each value of this column.")
    ] = None,
) -> Report:
    """A mean, median or other statistic, with its interval."""
    table = source.read()
    title, arguments = statistic.read(table, design, by)
    with table.rows_as_in_file():
        result = bw.bootstrap(**arguments, **sampling.arguments())
    facts = {"by": by, **design.arguments()}
    return result_report(f"Estimate: {title}", result, intervals, source, table, facts)


def compare(
    source: Source,
    by: Annotated[str, Option(metavar="COLUMN", help="The column that names the groups.")],
    statistic: StatisticOptions,
    design: RoleOptions,
    intervals: Intervals,
    sampling: RunOptions,
    reference: Annotated[
        str | None, Option(metavar="GROUP", help="Default: the first group in sorted order.")
    ] = None,
    contrast: Annotated[Contrast, Option(help="lift is the ratio minus 1.")] = "difference",
) -> Report:
    """A statistic in each group against the same in a reference group."""
    table = source.read()
    title, arguments = statistic.read(table, design, by)
    if reference is not None:
        arguments["reference"] = (
            reference if table.partitioned else _level(reference, arguments["by"])
        )
    with table.rows_as_in_file():
        result = bw.compare(**arguments, contrast=contrast, **sampling.arguments())
    facts = {"by": by, "contrast": contrast, **design.arguments()}
    return result_report(f"Comparison: {title}", result, intervals, source, table, facts)


def _level(typed: str, groups: "pd.Series") -> Any:
    """The group that ``typed`` names, which may be a number or be written in another case."""
    levels = {str(level): level for level in groups.dropna().unique()}
    if groups.dtype.kind == "f":
        levels |= {f"{level:g}": level for level in levels.values()}
    alike = [level for text, level in levels.items() if fold(text) == fold(typed)]
    return levels.get(typed, alike[0] if len(alike) == 1 else typed)
