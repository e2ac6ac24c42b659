"""From a table and a loss, through a method, to the result."""

from functools import partial

from bootwise.calls.regression import diagnostics
from bootwise.calls.regression.absorbed import Absorbed
from bootwise.calls.regression.discrete import affordable
from bootwise.calls.regression.methods import RegressionMethod, linear_variance
from bootwise.calls.regression.result import RegressionResult
from bootwise.calls.regression.series import ignored_time_notes
from bootwise.data.model_frame import ModelFrame
from bootwise.engine.run import Run
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.losses import Loss


def fit_linear(
    table: ModelFrame,
    loss: Loss,
    method: RegressionMethod,
    run: Run,
    total: int,
    may_draw_fewer: bool,
) -> RegressionResult:
    rows, by_default = table.sampling, method.name == "auto"
    columns = table.matrix, table.names, rows.weights, table.precedence, rows.freq_weights
    design = Design.of(*columns, list(rows.absorbed.values()))
    model = Model.of(design, table.response, loss, rows)
    if by_default and may_draw_fewer:
        total = affordable(model, total)
    inference, weak = method.infer(model, run, total), diagnostics.weak_in(model)
    serial = () if method.is_serial else ignored_time_notes(design, rows, model.fit.scores)
    r_squared, within_r_squared = diagnostics.r_squared(model)
    absorbed = None
    if table.factors and rows.absorbed:
        absorbed = Absorbed(model, table.factors, partial(linear_variance, model, method.name))
    return RegressionResult.about_table(
        table,
        model,
        inference,
        notes=(*inference.notes, *diagnostics.notes(model, weak, by_default), *serial),
        seed=run.seed,
        residuals=model.fit.residuals,
        scale=model.scale,
        weakly_determined=weak,
        r_squared=r_squared,
        within_r_squared=within_r_squared,
        _absorbed=absorbed,
    )
