"""The world of a regression: the user's design, weights, clusters and loss, with new responses."""

from contextlib import suppress
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.regression.methods import METHODS
from bootwise.calls.regression.result import RegressionResult
from bootwise.calls.regression.size import peak_values
from bootwise.checks import check_size
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError, SizeError, argument
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.losses import PiecewiseLinear
from bootwise.results.result import Result
from bootwise.simulation.audit.errors import ErrorModel
from bootwise.simulation.audit.headline import headline
from bootwise.simulation.audit.ties import Margin, TiedResponse
from bootwise.simulation.audit.world import Method, Sampler, World

ResponseLaw = ErrorModel | TiedResponse
_REWEIGHTING = ("pairs", "weighted", "bayesian")
_NEW_ERRORS = ("residual", "standardized", "predicted", "deconvolution", "wild")
_LEAVING_OUT = ("predicted", "deconvolution", "jackknife", "corrected-jackknife")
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
    design = model.design
    matrix = np.eye(design.p) if result._origin is None else result._origin[1]
    if result is fit:
        pooled, nuisance = headline(design, fit._terms)
    else:
        pooled, nuisance, matrix = result.names, (), np.vstack([matrix, np.eye(design.p)])
    margin = Margin.of(model)
    tied = TiedResponse.of(model, margin, rng) if margin.tied else None
    law = tied or ErrorModel.of(model)
    truth = tied.truth(model) if tied else np.zeros(design.p)
    # Where an interval's width follows its own error closely, only a plain count of misses serves.
    counted = tied is not None and (tied.probit or isinstance(model.fit.loss, PiecewiseLinear))
    names = [name for name, method in METHODS.items() if method.clusters or not model.cluster]
    squared = isinstance(model.fit, LeastSquaresFit)
    return World(
        title=f"{model.loss.title} regression, {design.n} rows and {design.p} coefficients",
        assumptions=_assumptions(model, law),
        names=result.names,
        truth=matrix @ truth,
        pooled=pooled,
        nuisance=nuisance,
        draw=law.draw,
        methods=tuple(
            Method(name, (name,), partial(_infer, model, matrix), *_costs(model, name))
            for name in names
        ),
        own=result.method if result.method in names else "auto",
        budget=30 if squared else 200,
        datasets=(50 if counted else 20, 1000),
        estimator=None if counted else _estimator(model, matrix, law, truth),
        holds_gil=model.fit.holds_gil or design.basis.size < _SMALL,
    )


def _with_a_row_per_copy(model: Model) -> Model:
    """Each copy draws an error of its own, so a simulation cannot keep them as counts."""
    n, p = model.design.n, model.design.p
    if model.design.counts is None:
        return model
    remedy = "audit a fit with smaller counts, in the same proportions"
    if n > max(_MOST_COPIES, len(model.design.counts)):
        raise SizeError(
            f"an audit simulates each of the {n:,} rows that {argument('freq_weights')} stand for, "
            f"and its limit is {_MOST_COPIES:,}",
            remedy,
            option="freq_weights",
        )
    check_size("the audit", peak_values(n, p, model.loss, "auto", True, 1, False), remedy)
    model = model.with_distinct_scores()
    counts = np.asarray(model.design.counts, dtype=np.int64)
    return model.take(np.repeat(np.arange(len(counts)), counts), None)


def _refit(model: Model, response: Floats) -> Model:
    return Model.of(model.design, response, model.loss, model.sampling)


def _estimator(model: Model, matrix: Floats, law: ResponseLaw, truth: Floats) -> Sampler:
    """A loss with no scale to estimate takes the solver's quicker path for new errors."""
    fit = model.fit
    settled = model.loss == fit.loss and not model.tied
    seconds = fit.seconds(False) + 6e-8 * fit.design.n if settled else _fit_seconds(model)
    return Sampler(partial(_errors, model, matrix, law, truth, settled), seconds)


def _errors(
    model: Model, matrix: Floats, law: ResponseLaw, truth: Floats, settled: bool, block: Block
) -> Floats:
    rng = block.generator()
    responses = np.array([law.draw(rng) for _ in range(block.size)])
    if settled:
        return (model.fit.with_errors(lambda rows: responses[:, rows]) - truth) @ matrix.T
    coefficients = np.full((block.size, model.design.p), np.nan)
    for b, response in enumerate(responses):
        with suppress(MethodError):
            coefficients[b] = _refit(model, response).coefficients
    return (coefficients - truth) @ matrix.T


def _infer(
    model: Model,
    matrix: Floats,
    response: Floats,
    rng: np.random.Generator,
    labels: tuple[str],
    n_resamples: int,
    level: float,
) -> tuple:
    model, (name,) = _refit(model, response), labels
    found = METHODS[name].infer(model, Run.start(rng, 1, False), n_resamples).uncertainty
    if matrix.shape[0] > matrix.shape[1]:
        found = found.combined(matrix, matrix @ found.estimate)
    result = Result.of(found, names=("",) * len(matrix), method=name)
    return result.estimate, result.se, *result.interval(level)


def _fit_seconds(model: Model) -> float:
    design = model.design
    if isinstance(model.fit, LeastSquaresFit):
        return 2e-4 + design.n * (1e-7 + 3e-9 * design.p)
    return 5e-4 + 5e-8 * design.basis.size + 2 * model.fit.seconds()


def _costs(model: Model, name: str) -> tuple[float, float]:
    """The seconds of a method apart from its replicates, and of each of those."""
    fit, n, p = model.fit, model.design.n, model.design.p
    squared = isinstance(fit, LeastSquaresFit)
    fixed = _fit_seconds(model) + 5e-4 + 2e-10 * p**3
    if name == "auto":
        fixed += 1e-3 + 1e-7 * n * p + 2e-10 * n * p * p + 6e-8 * min(n, 1500, 100 * p) ** 2
        fixed += 0 if squared else 0.03 + 3e-6 * n + 1e-9 * n * p * p
    if name in _LEAVING_OUT:
        units = model.cluster.count if model.cluster else n
        each = units * fit.seconds_left_out(n / units)
        fixed += each + 2e-10 * n * p * p + 0.02 * (name == "deconvolution")
    if name not in _REWEIGHTING + _NEW_ERRORS:
        return fixed, 0.0
    refit = fit.seconds(name in _REWEIGHTING) * 2
    return fixed, refit + 5e-8 * p


def _assumptions(model: Model, law: ResponseLaw) -> tuple[str, ...]:
    errors = law.errors if isinstance(law, TiedResponse) else law
    noun, shape = "errors", _shape(model, errors)
    mean = "The linear model is true, and the design is fixed as it is."
    if isinstance(law, TiedResponse):
        mean = (
            "The design is fixed as it is, and the truth is the fit to unlimited responses on it."
        )
        ties = (
            f"The response keeps its ties: it has {len(law.margin.values)} values, and "
            f"{law.margin.counts.max():,} of the {model.design.n:,} rows share the commonest."
        )
        if law.probit:
            noun, shape = "latent errors", f"{ties} It follows an ordered probit in the predictors."
            if law.hurdle is not None:
                shape += " Whether a row has the lowest value follows a probit of its own."
        else:
            shape = f"{ties} It is the fit plus an error, rounded. {shape}"
        if not law.converged:
            shape += " That fit stopped at its cap, so it does not quite match the data's trends."
    spread = f"The {noun} have equal variances, as no pattern stood out."
    if errors.drivers:
        spread = (
            f"The {noun}' standard deviation depends on {', '.join(errors.drivers)}, and varies "
            f"{errors.scales.max() / errors.scales.min():.1f}-fold over the rows."
        )
    dependence = "The rows are independent."
    if model.cluster:
        dependence = (
            f"The {model.cluster.count} clusters are independent, and any two {noun} within one "
            f"have correlation {errors.correlation:.2f}. The slopes are the same in all."
        )
    return mean, shape, spread, dependence


def _shape(model: Model, errors: ErrorModel) -> str:
    if model.tied or model.scale == 0:
        return "The errors are the residuals themselves, with their ties."
    low, middle, high, first, third = np.quantile(errors.quantiles, [0.025, 0.5, 0.975, 0.25, 0.75])
    return (
        "The errors share one shape, recovered from the leave-one-out errors. Its tails reach "
        f"{(middle - low) / (third - first):.1f} interquartile ranges below the median and "
        f"{(high - middle) / (third - first):.1f} above at 2.5% (normal: 1.5)."
    )
