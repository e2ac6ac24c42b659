"""``bootwise permutation-test``."""

from typing import Annotated, Literal

from typer import Option

import bootwise as bw
from bootwise.cli.options import Adjust, RoleOptions, RunOptions, Source
from bootwise.cli.reports import run_facts
from bootwise.cli.statistic import Groupings, StatisticOptions
from bootwise.report.report import Report


def permutation_test(
    source: Source,
    groups: Groupings,
    statistic: StatisticOptions,
    design: RoleOptions,
    sampling: RunOptions,
    alternative: Annotated[
        Literal["two-sided", "less", "greater"],
        Option(help="Whether a group is to lie below or above the reference."),
    ] = "two-sided",
    adjust: Adjust = None,
    studentize: Annotated[
        bool | None,
        Option(help="Divide each difference by its error. Default: yes.", show_default=False),
    ] = None,
) -> Report:
    """P-values for differences between groups, by exchanging their labels."""
    table = source.read()
    title, arguments = groups.read(table, statistic, design)
    with table.rows_as_in_file():
        result = bw.permutation_test(**arguments, studentize=studentize, **sampling.arguments())
        overall = {"overall": result.overall.summary(adjust=adjust)} if result.n_groups > 2 else {}
    facts = run_facts(result, source, table, groups.facts(statistic, design))
    facts |= {"alternative": alternative, "adjust": adjust, "seed": result.seed}
    return Report(
        f"Permutation test: {title}",
        facts,
        result.summary(alternative=alternative, adjust=adjust),
        (*table.notes, *result.notes),
        appendices=overall,
        result=result,
    )
