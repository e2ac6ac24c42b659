"""Statistics as functions of weights. Pass one, or its name, as the ``statistic``."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from bootwise.checks import check_choice
from bootwise.errors import OptionError
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.functions import weighted
from bootwise.estimators.statistics.learners import estimator
from bootwise.estimators.statistics.moments import (
    cov,
    kurtosis,
    mean,
    pearson,
    ratio,
    sharpe,
    skew,
    std,
    var,
)
from bootwise.estimators.statistics.order import quantile, trimmed_mean
from bootwise.estimators.statistics.ranks import auc, spearman
from bootwise.estimators.statistics.scales import correlation_matrix, cronbach_alpha, smd
from bootwise.estimators.statistics.tables import accuracy, f1, odds_ratio, precision, recall

__all__ = [
    "NAMES",
    "Builtin",
    "accuracy",
    "auc",
    "correlation_matrix",
    "cov",
    "cronbach_alpha",
    "estimator",
    "f1",
    "kurtosis",
    "lookup",
    "mean",
    "median",
    "odds_ratio",
    "pearson",
    "precision",
    "quantile",
    "ratio",
    "recall",
    "sharpe",
    "skew",
    "smd",
    "spearman",
    "std",
    "trimmed_mean",
    "var",
    "weighted",
]


def median() -> Builtin:
    """The median."""
    return quantile(0.5)


_MAKERS: list[Callable[..., Builtin]] = [mean, var, std, median, quantile, trimmed_mean, skew]
_MAKERS += [kurtosis, sharpe, ratio, cov, pearson, spearman, auc, smd, odds_ratio]
_MAKERS += [accuracy, precision, recall, f1, cronbach_alpha, correlation_matrix]
_BY_NAME = {make.__name__: make for make in _MAKERS}
_BY_NAME |= {"min": partial(quantile, 0), "max": partial(quantile, 1)}
NAMES = tuple(_BY_NAME)


def _parse_arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    """The literals up to the closing bracket of a call. Nothing is evaluated."""
    call = ast.parse(f"f({text}", mode="eval").body
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise SyntaxError(text)
    options = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    return [ast.literal_eval(node) for node in call.args], options


def lookup(text: str) -> Builtin:
    """The built-in statistic of a name, which may carry literals as arguments.

    >>> lookup("quantile(0.9)").name, lookup("var(ddof=1)")([1, 2, 3])
    ('quantile(0.9)', 1.0)
    """
    name, bracket, rest = text.partition("(")
    make = _BY_NAME[check_choice("statistic", name.strip().casefold().replace("-", "_"), NAMES)]
    try:
        arguments, options = _parse_arguments(rest) if bracket else ([], {})
    except (SyntaxError, ValueError):
        raise OptionError(
            f"cannot read the statistic {text!r}", "write it like quantile(0.9)", option="statistic"
        ) from None
    try:
        return make(*arguments, **options)
    except TypeError:
        raise OptionError(
            f"the statistic {text!r} has the wrong arguments",
            "those that take any are written like quantile(0.9), var(ddof=1) and recall('yes')",
            option="statistic",
        ) from None
