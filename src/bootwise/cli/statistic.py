"""The options that ``estimate`` and ``compare`` share: a statistic of one or two columns."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bootwise.cli.options import RoleOptions
from bootwise.errors import OptionError

if TYPE_CHECKING:
    from bootwise.data.files.table import Role, Table


@dataclass(frozen=True)
class Statistic:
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

    def arguments(self, table: "Table", design: RoleOptions, by: str | None) -> dict[str, Any]:
        """The keywords of `bootwise.bootstrap`, with the data read from ``table``."""
        from bootwise.stats import lookup

        statistic = lookup(self.stat.lower())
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
        data, named = (
            table.data(roles | dict.fromkeys(columns, "number")),
            groups | design.arguments(),
        )
        if table.partitioned:
            data = replace(data, chosen=tuple(columns))
        else:
            data, named = data[columns], {key: data[name] for key, name in named.items()}
        options = {"statistic": statistic, "scheme": self.scheme, "nan_policy": table.nan_policy}
        return {"data": data, **options, **named}

    def title(self, table: "Table", arguments: dict[str, Any]) -> str:
        data = arguments["data"]
        return f"{self.stat} of {', '.join(data.chosen if table.partitioned else data.columns)}"
