"""``bootwise regress``."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import bootwise as bw
from bootwise.cli.family import FamilyOptions
from bootwise.cli.loss import LossOptions
from bootwise.cli.model import RegressionRoles
from bootwise.cli.options import Intervals, RunOptions, Source
from bootwise.cli.reports import models_report, result_report
from bootwise.report.report import Report

if TYPE_CHECKING:
    pass


def regress(
    source: Source,
    formulas: Annotated[
        list[str],
        Argument(
            metavar="FORMULA...",
            help='E.g. "y ~ dose + C(site)" or "y ~ x | unit + year"; "y ~ ." takes every column.',
        ),
    ],
    loss: LossOptions,
    family: FamilyOptions,
    design: RegressionRoles,
    intervals: Intervals,
    sampling: RunOptions,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto, residual, standardized, predicted, deconvolution, pairs, weighted, "
            "bayesian, wild, wild-restricted, jackknife, corrected-jackknife, classical, "
            "hc0 to hc3, cr1 to cr3, newey-west, resized, or blocks.",
        ),
    ] = "auto",
    intercept: Annotated[bool, Option(help="Fit a constant.")] = True,
    below: Annotated[
        Literal["interval", "se", "pvalue"] | None,
        Option(help="What stands under each estimate in a table of models."),
    ] = None,
    stars: Annotated[
        bool, Option("--stars", help="In a table of models, mark p < 0.05, 0.01 and 0.001.")
    ] = False,
) -> Report:
    """Regression coefficients with intervals that hold at any p/n.

    Several formulas give a table of models, side by side.

    Write a name with spaces in backticks, or with underscores: 'y ~ `dose mg`', 'y ~ dose_mg'.
    """
    from bootwise.cli.formula import formula_frame
    from bootwise.engine.run import Run

    name, chosen = (None, None) if family.family and loss == LossOptions() else loss.choose()
    table = source.read()
    columns = design.arguments() | family.arguments(table)
    roles = design.roles_in(table) | family.roles_in(table)
    sampling = replace(sampling, seed=Run.start(sampling.seed).seed)
    of_file = list(table.notes)

    def fitted(formula: str) -> Report:
        table.notes[:] = of_file
        frame = formula_frame(formula, table, roles, family.response_role)
        with table.rows_as_in_file():
            fit = bw.regress(
                formula,
                data=frame,
                loss=chosen,
                method=method,
                intercept=intercept,
                nan_policy=source.nan_policy,
                **columns,
                **sampling.arguments(),
            )
        facts = {"n_coefficients": len(fit.names), **columns, "loss": name}
        facts |= {"n_clusters": fit.clusters or None, "absorbed": fit.absorbed or None}
        facts |= {"n_periods": fit.n_periods} if fit.n_periods else {}
        facts |= {"r_squared": fit.r_squared, "within_r_squared": fit.within_r_squared}
        result = family.reported(fit)
        title = f"{result._subject() if family.family else 'Regression'}: {formula}"
        report = result_report(title, result, intervals, source, table, facts)
        return replace(report, json_only=("cluster", "absorb"))  # their counts name them

    reports = [fitted(formula) for formula in formulas]
    if len(reports) == 1 and not (below or stars):
        return reports[0]
    return models_report(reports, intervals, below or "interval", stars)
