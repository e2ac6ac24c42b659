"""The world of a regression: the user's design, weights, clusters and loss, with new responses."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.calls.regression.discrete import Percentiles
from bootwise.calls.regression.result import RegressionResult
from bootwise.calls.regression.size import peak_values
from bootwise.checks import check_size
from bootwise.data.groups import Groups
from bootwise.data.sampling import Sampling
from bootwise.errors import MethodError, SizeError, argument
from bootwise.estimators.effects.effects import Effects
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.losses import Loss, PiecewiseLinear
from bootwise.results.result import Result
from bootwise.simulation.audit import refits
from bootwise.simulation.audit.assumptions import assumptions
from bootwise.simulation.audit.dependence import is_dependent
from bootwise.simulation.audit.errors import ErrorModel
from bootwise.simulation.audit.headline import headline
from bootwise.simulation.audit.ties import Margin, TiedResponse
from bootwise.simulation.audit.world import Method, World

Names = tuple[str, ...]
# Under this many entries in the design, a fit spends its time in Python and not in kernels.
_SMALL = 20_000
_MOST_COPIES = 1_000_000


def regression_world(fit: RegressionResult, result: Result, rng: np.random.Generator) -> World:
    """For a ``fit``, or a ``result`` that holds contrasts or predictions of it.

    The fits are equivariant, so without ties the true coefficients may as well be zero.
    """
    assert isinstance(fit._model, Model)
    if not fit._model.fit.residuals.any():
        raise MethodError("the fit is exact, so there are no errors to simulate")
    model = _with_a_row_per_copy(fit._model)
    model = replace(model, sampling=as_series(model.sampling, result.method))
    design, (matrix, pooled, nuisance) = model.design, scored(fit, result)
    margin = Margin.of(model)
    has_ties = margin.tied or model.discrete
    tied = TiedResponse.of(model, margin, rng) if has_ties and not design.effects else None
    law = tied or ErrorModel.of(model)
    truth = tied.truth(model) if tied else np.zeros(design.p)
    # Where an interval's width follows its own error closely, only a plain count of misses serves.
    counted = tied is not None and (tied.probit or isinstance(model.fit.loss, PiecewiseLinear))
    methods = tuple(refits.methods(model, matrix, result.method))
    squared, small = isinstance(model.fit, LeastSquaresFit), design.basis.size < _SMALL
    absorbed = f", with {design.effects.rank} absorbed effects" if design.effects else ""
    size = f"{design.n} rows and {design.p} coefficients{absorbed}"
    return World(
        title=f"{model.loss.title} regression, {size}",
        assumptions=assumptions(model, law, has_ties),
        names=result.names,
        truth=matrix @ truth,
        pooled=pooled,
        nuisance=nuisance,
        draw=law.draw,
        shared=partial(refits.Refit, model),
        methods=methods,
        own=used(fit, methods),
        budget=(2.5 if squared else 200 / 12) * len(methods),
        datasets=(50 if counted else 20, 1000 if squared or small else 500),
        estimator=None if counted else refits.bare_fits(model, matrix, law.draw, truth),
        holds_gil=model.fit.holds_gil or small,
    )


def scored(fit: RegressionResult, result: Result) -> tuple[Floats, Names, Names]:
    """The combinations of the coefficients to score, the pooled ones and the nuisance ones."""
    design = fit._model.design
    assert isinstance(design, Design)
    if result._origin is None:
        pooled, nuisance = headline(design, fit._terms)
        return np.eye(design.p), pooled, nuisance
    return np.vstack([result._origin[1], np.eye(design.p)]), result.names, ()


def used(fit: RegressionResult, methods: Iterable[Method]) -> str:
    """Which of them gave the fit. Among ties, the default goes by the name of another."""
    named = fit.method in [own.name for own in methods]
    return fit.method if named and not isinstance(fit._uncertainty, Percentiles) else "auto"


def as_series(rows: Sampling, method: str) -> Sampling:
    """With the order of the rows as their time, if ``method`` took it for that."""
    if is_dependent(rows) or not refits.is_serial(method):
        return rows
    places = np.arange(len(rows.rows))
    return replace(rows, time=Groups(places, 1.0 * places))


def copied_rows(design: Design, loss: Loss) -> Ints:
    """Each copy draws an error of its own, so a simulation cannot keep them as counts."""
    assert design.counts is not None
    n, remedy = design.n, "audit a fit with smaller counts, in the same proportions"
    if n > max(_MOST_COPIES, len(design.counts)):
        raise SizeError(
            f"an audit simulates each of the {n:,} rows that {argument('freq_weights')} stand for, "
            f"and its limit is {_MOST_COPIES:,}",
            remedy,
            option="freq_weights",
        )
    check_size("the audit", peak_values(n, design.p, loss, "auto", True, 1, False), remedy)
    return np.repeat(np.arange(len(design.counts)), design.counts.astype(np.int64))


def _with_a_row_per_copy(model: Model) -> Model:
    if model.design.counts is None:
        return model
    model = model.with_distinct_scores()
    model = model.take(copied_rows(model.design, model.loss), None)
    if not model.design.effects:
        return model
    effects = Effects.of(model.sampling.absorbed.values(), model.design.weights)
    return replace(model, fit=replace(model.fit, design=replace(model.design, effects=effects)))
