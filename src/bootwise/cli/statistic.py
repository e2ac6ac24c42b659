"""``bootwise estimate`` and ``bootwise compare``: statistics of a file's columns."""

import re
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


_TYPED = re.compile(r"(?:([^=(:]+)=)?((?:\([^)]*\)|[^:])*)(?::(.*))?", re.DOTALL)
SchemeName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="multinomial, bayesian, poisson, blocks, subsample, ... Default: as suits --stat.",
    ),
]


@dataclass(frozen=True)
class StatisticOptions:
    stat: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]STAT[:COLUMNS]",
            help="mean (default), median, var, std, min, max, skew, kurtosis, sharpe, "
            "'quantile(0.9)', 'trimmed_mean(0.1)'; of two columns: ratio, cov, pearson, spearman, "
            "auc, smd, odds_ratio, accuracy, precision, recall, f1; of many: cronbach_alpha, "
            "correlation_matrix. Repeatable, as in ctr=ratio:clicks,views.",
        ),
    ] = None
    column: Annotated[
        list[str] | None,
        Option("--column", "-c", metavar="NAME", help="Repeat it, or list names with commas."),
    ] = None
    within: Annotated[
        str | None, Option(metavar="COLUMN", help="Do it all again in each segment of this column.")
    ] = None

    def read(self, table: "Table", design: RoleOptions, by: str | None) -> tuple[str, dict]:
        """A title, and the keywords of `bootwise.bootstrap` with the data from ``table``."""
        from bootwise.calls.statistics.statistic import title

        groups = {k: name for k, name in {"by": by, "within": self.within}.items() if name}
        roles: dict[str, Role] = design.roles() | dict.fromkeys(groups.values(), "label")
        names, entries = zip(
            *(self._entry(s, table, roles) for s in self.stat or ["mean"]), strict=True
        )
        used: dict[str, Role] = {}
        for own, *columns in entries:
            labelled = len(columns[: own.labels.count]) if own.labels else int(own.labelled)
            kinds: dict[str, Role] = dict.fromkeys(columns[:labelled], "either")
            used = roles | kinds | used | dict.fromkeys(columns[labelled:], "number")
        data, named = table.data(used), groups | design.arguments()
        titles = [title(own, columns) for own, *columns in entries]
        statistic: Any = {n or t: e for n, t, e in zip(names, titles, entries, strict=True)}
        if len(statistic) < len(entries):
            raise OptionError("two statistics have the same name", "rename one", option="stat")
        several = len(entries) > 1 or names[0] is not None
        if not several:
            statistic, *columns = entries[0]
        if table.partitioned:
            data = data if several else replace(data, chosen=tuple(columns))
        else:
            named = {key: data[name] for key, name in named.items()}
            data = data if several else data[columns]
        named |= {"nan_policy": table.options.nan_policy}
        return ", ".join(titles), dict(named, data=data, statistic=statistic)

    def _entry(self, typed: str, table: "Table", roles: "dict[str, Role]") -> tuple[Any, tuple]:
        """The name, if any, and the statistic with its columns."""
        name, text, own = _TYPED.fullmatch(typed).groups()  # type: ignore[union-attr]
        statistic, asked = bw.stats.lookup(text), [own] if own else self.column
        columns = table.select(asked, without=roles)
        if not asked and len(columns) != statistic.arity and statistic.takes == "each":
            raise OptionError(
                "name the data with --column",
                f"the numeric columns are {columns[:12]}",
                option="column",
            )
        several = statistic.takes != "each" or statistic.labelled or statistic.labels
        if len(columns) < statistic.arity or (statistic.arity == 2 < len(columns) and not several):
            raise OptionError(
                f"{text} takes two columns, got {len(columns)}", "use -c A -c B", option="column"
            )
        return name, (statistic, *columns)


@dataclass(frozen=True)
class Groupings:
    """What a comparison sets against what."""

    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column of groups. Without it, columns are compared."),
    ] = None
    reference: Annotated[
        str | None, Option(metavar="GROUP", help="Default: control, or the first in sorted order.")
    ] = None
    contrast: Annotated[Contrast, Option(help="lift is the ratio minus 1.")] = "difference"

    def read(
        self, table: "Table", statistic: StatisticOptions, design: RoleOptions
    ) -> tuple[str, dict]:
        """A title, and the keywords of `bootwise.compare`."""
        title, arguments = statistic.read(table, design, self.by)
        reference = self.reference
        if reference is not None and self.by and not table.partitioned:
            reference = _level(reference, arguments["by"])
        return title, arguments | {"reference": reference, "contrast": self.contrast}

    def facts(self, statistic: StatisticOptions, design: RoleOptions) -> dict[str, Any]:
        facts = {"by": self.by, "within": statistic.within, "contrast": self.contrast}
        return facts | design.arguments()


def estimate(
    source: Source,
    statistic: StatisticOptions,
    design: RoleOptions,
    intervals: Intervals,
    sampling: RunOptions,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give a row for each value of this column.")
    ] = None,
    scheme: SchemeName = None,
) -> Report:
    """A mean, median or other statistic, with its interval."""
    table = source.read()
    title, arguments = statistic.read(table, design, by)
    with table.rows_as_in_file():
        result = bw.bootstrap(**arguments, scheme=scheme, **sampling.arguments())
    facts = {"by": by, "within": statistic.within, **design.arguments()}
    report = result_report(f"Estimate: {title}", result, intervals, source, table, facts)
    return replace(report, appendices={"matrix": result.matrix()}) if result.has_matrix else report


def compare(
    source: Source,
    groups: Groupings,
    statistic: StatisticOptions,
    design: RoleOptions,
    intervals: Intervals,
    sampling: RunOptions,
    scheme: SchemeName = None,
) -> Report:
    """A statistic in each group against the same in a reference group."""
    table = source.read()
    title, arguments = groups.read(table, statistic, design)
    with table.rows_as_in_file():
        result = bw.compare(**arguments, scheme=scheme, **sampling.arguments())
    facts = groups.facts(statistic, design)
    return result_report(f"Comparison: {title}", result, intervals, source, table, facts)


def _level(typed: str, groups: "pd.Series") -> Any:
    """The group that ``typed`` names, which may be a number or be written in another case."""
    levels = {str(level): level for level in groups.dropna().unique()}
    if groups.dtype.kind == "f":
        levels |= {f"{level:g}": level for level in levels.values()}
    alike = [level for text, level in levels.items() if fold(text) == fold(typed)]
    return levels.get(typed, alike[0] if len(alike) == 1 else typed)
