"""``bootwise pca``."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from bootwise.cli.options import Intervals, RoleOptions, RunOptions, Source
from bootwise.cli.reports import result_report
from bootwise.errors import OptionError
from bootwise.report.report import Report


def pca(
    source: Source,
    intervals: Intervals,
    design: RoleOptions,
    sampling: RunOptions,
    column: Annotated[
        list[str] | None,
        Option("--column", "-c", metavar="NAME", help="Repeatable. Default: all numeric columns."),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave out this column. Repeatable.")
    ] = None,
    components: Annotated[
        int | None,
        Option("--components", "--n-components", "-k", metavar="K", help="Components to report."),
    ] = None,
    correlation: Annotated[
        bool, Option("--correlation", help="Scale every column to unit variance.")
    ] = False,
    method: Annotated[
        str, Option(metavar="NAME", help="auto, bootstrap, subsample or spectral.")
    ] = "auto",
    loadings: Annotated[
        bool, Option("--loadings", help="Also list the loadings, with intervals.")
    ] = False,
) -> Report:
    """Population eigenvalues and shares of variance, with intervals."""
    import pandas as pd

    import bootwise as bw

    if column and exclude:
        raise OptionError("give either --column or --exclude, not both", option="exclude")
    table = source.read()
    roles = design.roles()
    unwanted = [*roles, *(table.select(exclude) if exclude else [])]
    columns = table.select(column, without=unwanted)
    if len(columns) < 2:
        raise OptionError(f"PCA needs at least two numeric columns, got {columns}", option="column")
    if not column:
        known = {table.index(name) for name in (*columns, *unwanted)}
        if text := [name for at, name in enumerate(table.names) if at not in known]:
            table.notes.append(f"Left out the columns that are not numeric: {', '.join(text)}.")
    frame = table.frame(roles | dict.fromkeys(columns, "number"))
    with table.rows_as_in_file():
        result = bw.pca(
            frame[columns],
            components,
            correlation=correlation,
            method=method,
            nan_policy="omit",
            **{role: frame[name] for role, name in design.arguments().items()},
            **sampling.arguments(),
        )
    facts: dict[str, object] = {
        "n_variables": len(result.columns),
        "n_separated": result.n_separated,
    }
    facts |= {"null_hypothesis": result.hypothesis, **design.arguments()}
    listed = ", ".join(columns if len(columns) <= 16 else [*columns[:8], "...", *columns[-2:]])
    title = f"PCA of the {'correlations' if correlation else 'covariances'} of {listed}"
    report = result_report(title, result, intervals, source, table, facts)
    if not loadings:
        return report
    appendix, notes = pd.DataFrame(index=result.columns), report.notes
    asked = (
        intervals if method == "bootstrap" else replace(intervals, interval="auto")
    ).arguments()
    for k, name in enumerate(result.names):
        own = result.loading(k, workers=sampling.workers, progress=sampling.progress)
        appendix[name] = own.estimate
        appendix[f"{name}_low"], appendix[f"{name}_high"] = own.interval(**asked)
        notes += own.notes
    return replace(report, notes=notes, appendices={"loadings": appendix})
