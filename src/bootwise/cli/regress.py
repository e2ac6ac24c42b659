"""``bootwise regress``."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bootwise.cli.loss import Loss
from bootwise.cli.options import Design, Intervals, Sampling, Source
from bootwise.cli.reports import result_report
from bootwise.errors import OptionError
from bootwise.io.report import Report

if TYPE_CHECKING:
    from bootwise.io.table import Role, Table

_NAME = r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*\(|\s*=[^=])"
_WORDS = re.compile(rf"""'[^']*'|"[^"]*"|{_NAME}""")
_FACTORS = re.compile(rf"\bC\(\s*(?:{_NAME})\s*[,)]")


def regress(
    source: Source,
    formula: Annotated[
        str,
        Argument(metavar="FORMULA", help='E.g. "y ~ dose + C(site)"; "y ~ ." takes every column.'),
    ],
    loss: Loss,
    design: Design,
    intervals: Intervals,
    sampling: Sampling,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto, residual, standardized, predicted, deconvolution, pairs, weighted, "
            "bayesian, wild, jackknife, corrected-jackknife or classical.",
        ),
    ] = "auto",
) -> Report:
    """Regression coefficients with intervals that hold at any p/n.

    Write a name with spaces in backticks, or with underscores: 'y ~ `dose mg`', 'y ~ dose_mg'.
    """
    import bootwise as bw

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
            nan_policy=table.nan_policy,
            **columns,
            **sampling.arguments(),
        )
    facts = {"n_coefficients": len(fit.names), **columns, "loss": name}
    return result_report(f"Regression: {formula}", fit, intervals, source, table, facts)


def formula_frame(formula: str, table: "Table", reserved: Mapping[str, "Role"]) -> Any:
    """The ``reserved`` columns and those that ``formula`` reads, as it spells them.

    The columns are renamed and the formula never is, so no text from the file gets evaluated.
    """
    from bootwise.regression.formula import columns_used

    outside_quotes = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", formula)
    for name in table.names:
        if re.search(r"\w +[\w(]", name) and name in outside_quotes:
            raise OptionError(
                f"write `{name}` in backticks, with the formula in single quotes",
                column=name,
                option="formula",
            )
    names = list(table.names)
    typed = [word for word in _names_in(_WORDS, formula) if table.matches(word)]
    for word in (*reserved, *typed):
        names[table.index(word)] = word
    factors = _names_in(_FACTORS, formula)
    left = formula.partition("~")[0]
    response = [] if "==" in left or "!=" in left else _names_in(_WORDS, left)

    def role(name: str) -> "Role":
        if name in response:
            return "number"
        if name in factors and factors.count(name) == typed.count(name):
            return "factor"
        return "either"

    used = columns_used(formula, list(dict.fromkeys(names)), reserved)
    # A column that is named only after a minus sign must exist, but is never read.
    return table.data({**reserved, **{name: role(name) for name in used}}, unread=typed)


def _names_in(pattern: re.Pattern[str], text: str) -> list[str]:
    return [quoted or bare for quoted, bare in pattern.findall(text) if quoted or bare]
