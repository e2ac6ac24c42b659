"""``bootwise theory``."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from typer import Option

import bootwise as bw
from bootwise.cli.loss import LossOptions
from bootwise.errors import MethodError, OptionError
from bootwise.report.report import Report


def theory(
    loss: LossOptions,
    kappa: Annotated[
        list[float] | None, Option(metavar="P/N", help="Predictors per row. Repeatable.")
    ] = None,
    n: Annotated[int | None, Option("--n", min=1, metavar="N", help="Rows.")] = None,
    p: Annotated[int | None, Option("--p", min=1, metavar="P", help="Predictors.")] = None,
    errors: Annotated[
        str, Option(metavar="LAW", help="normal, laplace, logistic, or t and its degrees: t3.")
    ] = "normal",
    scale: Annotated[float, Option(metavar="S", help="The scale parameter of --errors.")] = 1.0,
    family: Annotated[
        str | None, Option(metavar="NAME", help="binomial, for logistic regression.")
    ] = None,
    signal: Annotated[
        float | None, Option(metavar="SD", help="With --family: the s.d. of the linear predictor.")
    ] = None,
    intercept: Annotated[
        float | None, Option(metavar="LOGIT", help="With --family: its mean. Default: 0.")
    ] = None,
    seed: Annotated[int | None, Option(hidden=True)] = None,
) -> Report:
    """What large-sample theory says of regression at a given p/n."""
    from bootwise.plots.inflation import inflation

    if (n is None) != (p is None) or bool(kappa) == (n is not None):
        raise OptionError("give either --kappa, or both --n and --p")
    kappas = [p / n] if n and p else kappa or []
    for value in kappas:
        if not 0 < value < 1:
            raise OptionError(f"p/n must lie between 0 and 1, got {value:g}", option="kappa")
    if (family, signal, intercept) != (None, None, None):
        if (loss, errors, scale) != (LossOptions(), "normal", 1.0):
            raise OptionError(
                "--family cannot go with --loss, --errors or --scale", option="family"
            )
        return _logistic(kappas, family, signal, intercept or 0.0)
    name, chosen = loss.choose()
    law = _law(errors, scale)
    notes: list[str] = []
    rows = [row for value in kappas for row in _rows(chosen, law, value, notes)]
    facts = {"loss": name, "errors": errors, "scale": scale}
    figures = {"inflation": lambda shown: inflation(kappas)}
    return Report(
        "Regression on a Gaussian design, as n grows", facts, _table(rows), (*notes,), figures
    )


def _table(rows: list[tuple[Any, ...]]) -> Any:
    import pandas as pd

    return pd.DataFrame(rows, columns=["name", "kappa", "estimate", "meaning"]).set_index("name")


def _logistic(kappas: list[float], family: str | None, signal: float | None, mean: float) -> Report:
    from scipy.special import ndtr, ndtri

    if (family or "").lower() != "binomial" or signal is None:
        raise OptionError(
            "the theory of a family is that of logistic regression at a given signal",
            "give --family binomial and --signal, the standard deviation of the linear predictor",
            option="family",
        )
    if not 0 <= signal < math.inf:
        raise OptionError(f"--signal must not be negative, got {signal:g}", option="signal")
    edge, rows, notes = float(bw.theory.logistic_boundary(signal, mean)), [], []
    for kappa in kappas:
        rows.append(("boundary", kappa, edge, "p/n past which the outcomes are separated"))
        if kappa >= edge:
            notes.append(f"At p/n = {kappa:g} there is no maximum-likelihood fit.")
            continue
        limit = bw.theory.logistic_limit(kappa, signal, mean)
        misses = 2 * ndtr(ndtri(0.025) / math.sqrt(limit.ratio))
        quantities = {
            "alpha": (limit.alpha, "mean of a fitted slope over the true one"),
            "sigma": (limit.sigma, "its s.d. times √n, for a predictor of variance 1"),
            "lambda": (limit.lam, "step of the proximal map that gives fitted values"),
            "intercept": (round(limit.intercept, 9), "limit of the fitted intercept"),
            "ratio": (limit.ratio, "likelihood ratio over its usual chi-square law"),
            "wald_miss_rate": (misses, "of the classical 95% interval for a slope of 0"),
        }
        rows += [(name, kappa, float(value), text) for name, (value, text) in quantities.items()]
    facts = {"family": "binomial", "signal": signal, "intercept": mean}
    title = "Logistic regression on a Gaussian design, as n grows"
    return Report(title, facts, _table(rows), (*notes,), {})


def _rows(loss: Any, law: Any, kappa: float, notes: list[str]) -> list[tuple[Any, ...]]:
    theory = bw.theory
    risk = theory.risk(loss, law, kappa)
    # Heavy tails carry over to residuals, where quadrature would give a finite spread.
    has_sd = math.isfinite(law.std())
    quantities: dict[str, tuple[Callable[[], Any], str]] = {
        "r": (lambda: risk.r, "norm of the coefficients' error"),
        "c": (lambda: risk.c, "step of the proximal map that gives residuals"),
        "error_sd": (law.std, "s.d. of the true errors"),
        "residual_sd": ((risk.residuals if has_sd else law).std, "s.d. of the residuals"),
        "predicted_error_sd": (
            (risk.predicted_errors if has_sd else law).std,
            "s.d. of the leave-one-out errors",
        ),
        "predicted_risk": (
            partial(theory.relative_risk, loss, law, kappa, resampled="predicted"),
            "risk from scaled predicted errors, over the true risk",
        ),
        "gaussian_risk": (
            partial(theory.relative_risk, loss, law, kappa, resampled="gaussian"),
            "risk from Gaussian errors, over the true risk",
        ),
    }
    for method in ("pairs", "bayesian", "jackknife"):
        quantities[f"{method}_inflation"] = (
            partial(getattr(theory, f"{method}_inflation"), kappa),
            f"{method} variance over the true one, squared loss",
        )
    quantities["calibrated_alpha"] = (
        partial(theory.calibrated_alpha, kappa),
        "weights 1 - a + a Poisson(1) give the true variance",
    )
    rows = []
    for name, (compute, meaning) in quantities.items():
        try:
            value = float(compute())
        except (MethodError, OptionError) as error:  # each has its own range of kappa and laws
            value = math.nan
            notes.append(f"No {name}: {error}.")
        rows.append((name, kappa, value, meaning))
    return rows


def _law(name: str, scale: float) -> Any:
    from scipy import stats

    if not 0 < scale < math.inf:
        raise OptionError(f"--scale must be positive, got {scale:g}", option="scale")
    if found := re.fullmatch(r"t\(?([1-9]\d*(\.\d+)?)\)?", name.lower()):
        return stats.t(float(found[1]), scale=scale)
    laws = {"normal": stats.norm, "laplace": stats.laplace, "logistic": stats.logistic}
    if name.lower() not in laws:
        raise OptionError(
            f"--errors must be normal, laplace, logistic or like t3, got {name!r}", option="errors"
        )
    return laws[name.lower()](scale=scale)
