"""``bootwise regress``."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import bootwise as bw
from bootwise.cli.loss import LossOptions
from bootwise.cli.options import Intervals, RoleOptions, RunOptions, Source
from bootwise.cli.reports import result_report
from bootwise.errors import OptionError
from bootwise.report.report import Report

if TYPE_CHECKING:
    from bootwise.data.files.table import Role, Table


def regress(
    source: Source,
    formula: Annotated[
        str,
        Argument(metavar="FORMULA", help='E.g. "y ~ dose + C(site)"; "y ~ ." takes every column.'),
    ],
    loss: LossOptions,
    design: RoleOptions,
    intervals: Intervals,
    sampling: RunOptions,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto, residual, standardized, predicted, deconvolution, pairs, weighted, "
            "bayesian, wild, jackknife, corrected-jackknife, classical, hc0 to hc3, cr1 to cr3, "
            "or blocks.",
        ),
    ] = "auto",
) -> Report:
    """Regression coefficients with intervals that hold at any p/n.

    Write a name with spaces in backticks, or with underscores: 'y ~ `dose mg`', 'y ~ dose_mg'.
    """
    name, chosen = loss.choose()
    table = source.read()
    columns = design.arguments()
    frame = formula_frame(formula, table, design.roles())
    with table.rows_as_in_file():
        fit = bw.regress(
            formula,
            data=frame,
            loss=chosen,
            method=method,
            nan_policy=source.nan_policy,
            **columns,
            **sampling.arguments(),
        )
    facts = {"n_coefficients": len(fit.names), **columns, "loss": name}
    return result_report(f"Regression: {formula}", fit, intervals, source, table, facts)


def formula_frame(formula: str, table: "Table", reserved: Mapping[str, "Role"]) -> Any:
    """The ``reserved`` columns and those that ``formula`` reads, as it spells them.

    The columns are renamed and the formula never is, so no text from the file gets evaluated.
    """
    from bootwise.data.formula import Formula

    names = _as_typed(formula, table, reserved)
    parsed = Formula.parse(formula, names, reserved)
    roles: dict[str, Role] = dict.fromkeys(parsed.used, "either")
    roles |= dict.fromkeys(parsed.labels, "label")
    if parsed.response.text in roles:
        roles[parsed.response.text] = "number"
    # A column that is named only after a minus sign must exist, but is never read.
    return table.data({**reserved, **roles}, unread=[name for name in names if name in formula])


def _as_typed(formula: str, table: "Table", reserved: Iterable[str]) -> list[str]:
    """The table's names, in the letter case and spacing in which the user typed them."""
    from bootwise.data.formula import Formula

    typed = {table.index(name): name for name in reserved}
    while True:
        names = list(dict.fromkeys(typed.get(at, name) for at, name in enumerate(table.names)))
        try:
            Formula.parse(formula, names)
            return names
        except OptionError as error:
            word = error.column or ""
            if word not in names and table.matches(word) and table.index(word) not in typed:
                typed[table.index(word)] = word
                continue
            for name in names:
                if " " in name and name in formula and f"`{name}`" not in formula:
                    problem = f"write `{name}` in backticks, with the formula in single quotes"
                    raise OptionError(problem, column=name, option="formula") from error
            raise
