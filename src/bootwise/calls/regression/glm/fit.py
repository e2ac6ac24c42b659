"""From a table and a family, through a method, to the result."""

from functools import partial

from bootwise.calls.regression.absorbed import Absorbed
from bootwise.calls.regression.glm import notes
from bootwise.calls.regression.glm.absorbed import informative
from bootwise.calls.regression.glm.checks import check_outcome
from bootwise.calls.regression.glm.result import GLMResult
from bootwise.calls.regression.methods import RegressionMethod, linear_variance
from bootwise.calls.regression.series import ignored_time_notes
from bootwise.data.model_frame import ModelFrame
from bootwise.display import listed
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.glm.absorbed import AbsorbedPoisson
from bootwise.estimators.glm.families import Family
from bootwise.estimators.glm.model import GLM, are_counts
from bootwise.estimators.regression.design import Design


def fit_family(
    table: ModelFrame, family: Family, method: RegressionMethod, run: Run, total: int
) -> GLMResult:
    check_outcome(family, table)
    by_default, absorbed = method.name == "auto", None
    left_out: tuple[str, ...] = ()
    model: GLM
    if table.sampling.absorbed:
        table, left_out = informative(table, family, method.name)
        model = fitted = AbsorbedPoisson.of_table(table, by_default)
        assert table.factors is not None
        variance = partial(linear_variance, fitted.working, method.name)
        absorbed = Absorbed(fitted.working, table.factors, variance)
    else:
        model = GLM.of(
            _design(table, family, method.name), table.response, family, table.sampling, by_default
        )
    rows = table.sampling
    if model.separated and not by_default:
        raise MethodError(
            f"the outcomes are separated by {listed(model.separated)}, so the maximum-likelihood "
            "estimate is infinite",
            f"use {argument('method', 'auto')}, whose estimate is finite",
            column=model.separated[0],
        )
    inference = method.infer(model, run, total)
    verdict = () if by_default else notes.verdict(model, method.name, inference.uncertainty, run)
    event = None if table.labels is None else table.labels[1]
    residuals = table.response - model.trials * family.mean(model.eta)
    serial = () if method.is_serial else ignored_time_notes(model.design, rows, residuals)
    return GLMResult.about_table(
        table,
        model,
        inference,
        notes=(*notes.about(model, table), *left_out, *verdict, *inference.notes, *serial),
        seed=run.seed,
        residuals=residuals,
        scale=1.0,
        weakly_determined=(),
        family=family.name,
        link=family.link,
        event=event,
        separated=model.separated,
        _absorbed=absorbed,
        _changes=table.changes,
    )


def _design(table: ModelFrame, family: Family, method: str) -> Design:
    """Counts have a known variance, so some methods need no more rows than coefficients."""
    rows = table.sampling
    columns = table.matrix, table.names, rows.weights, table.precedence, rows.freq_weights
    counts = rows.trials is not None or (family.name == "poisson" and are_counts(table.response))
    return Design.of(*columns, may_saturate=counts and method in ("auto", "classical"))
