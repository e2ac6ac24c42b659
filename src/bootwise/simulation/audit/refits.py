"""A regression's methods on simulated responses, and what they cost."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bootwise import schemes
from bootwise.arrays import Floats
from bootwise.calls.regression.methods import METHODS, lookup
from bootwise.data.sampling import Sampling
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.leave_out import with_single_shifts
from bootwise.estimators.regression.model import Model, robust_scale
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.huber import HuberFit
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.losses import Absolute, Squared
from bootwise.results.result import Result
from bootwise.results.uncertainty import Uncertainty
from bootwise.simulation.audit.world import Method, Sampler
from bootwise.variance.named import VARIANCES, by_name, is_named
from bootwise.variance.newey_west import is_newey_west

Draw = Callable[[np.random.Generator], Floats]
_REWEIGHTING = ("pairs", "weighted", "bayesian")
_NEW_ERRORS = ("residual", "standardized", "predicted", "deconvolution", "wild")
_LEAVING_OUT = ("predicted", "deconvolution", "jackknife", "corrected-jackknife")


@dataclass(frozen=True, eq=False)
class Refit:
    """One simulated response, with the fits that its methods share."""

    original: Model
    response: Floats

    @cached_property
    def model(self) -> Model:
        own = self.original
        return Model.of(own.design, self.response, own.loss, own.sampling)

    @cached_property
    def linear(self) -> Linearisation:
        return self.model.linearise()

    @cached_property
    def left_out(self) -> Model:
        """The same, with its fits without each row at hand."""
        model = self.model
        if model.cluster or isinstance(model.fit, LeastSquaresFit):
            return model
        return replace(model, fit=with_single_shifts(model.fit, Run.start(0, 1, False)))


def methods(model: Model, matrix: Floats, used: str) -> Iterator[Method]:
    """Those that can honour the model's clusters and time, for the combinations ``matrix``."""
    rows = replace(model.sampling, strata=None)
    names = [*METHODS, *textbook(rows, used)]
    if not (rows.cluster and isinstance(model.loss, Squared)):
        names.remove("wild-restricted")
    for name in dict.fromkeys(names):
        with suppress(MethodError):
            lookup(name).check(rows)
            yield Method(name, (name,), partial(_infer, matrix), *_costs(model, name))


def textbook(rows: Sampling, used: str) -> list[str]:
    """The sandwiches for such rows; for a series, blocks and the method ``used`` too."""
    if rows.time:
        return [] if rows.cluster else ["newey-west", "blocks", *[used] * is_serial(used)]
    return [name for name in VARIANCES if name.startswith("cr") == bool(rows.cluster)]


def is_serial(method: str) -> bool:
    """Whether a textbook method takes the rows to be a series."""
    return is_newey_west(method) or (method in schemes.NAMES and lookup(method).time)


def _infer(
    matrix: Floats,
    refit: Refit,
    rng: np.random.Generator,
    labels: tuple[str],
    n_resamples: int,
    level: float,
) -> tuple:
    (name,) = labels
    if is_named(name):
        found = by_name(name, refit.linear, refit.model.names).uncertainty
        return answer(found, matrix, name, level)
    model = refit.left_out if name in _LEAVING_OUT else refit.model
    found = lookup(name).infer(model, Run.start(rng, 1, False), n_resamples).uncertainty
    return answer(found, matrix, name, level)


def answer(found: Uncertainty, matrix: Floats, name: str, level: float) -> tuple:
    """The estimates, errors and limits of the combinations ``matrix``."""
    if matrix.shape[0] > matrix.shape[1]:
        found = found.combined(matrix, matrix @ found.estimate)
    result = Result.of(found, names=("",) * len(matrix), method=name)
    return result.estimate, result.se, *result.interval(level)


def bare_fits(model: Model, matrix: Floats, draw: Draw, truth: Floats) -> Sampler:
    """Where it can, this takes the solvers' quicker path for a block of new errors."""
    fit, seconds, solve = model.fit, _fit_seconds(model), partial(_one_by_one, model)
    if model.loss == fit.loss and not model.tied:
        seconds, solve = fit.seconds(False) + 6e-8 * fit.design.n, partial(_together, fit)
    elif isinstance(fit, HuberFit) and model.loss == replace(fit.loss, scale=None):
        absolute = QuantileFit.of(fit.design, fit.residuals, Absolute())
        seconds, solve = seconds / 3, partial(_rescaled, model, absolute)
    return Sampler(partial(_errors, solve, matrix, draw, truth), seconds)


def _errors(
    solve: Callable[[Floats], Floats], matrix: Floats, draw: Draw, truth: Floats, block: Block
) -> Floats:
    rng = block.generator()
    return (solve(np.array([draw(rng) for _ in range(block.size)])) - truth) @ matrix.T


def _together(fit: Fit, responses: Floats) -> Floats:
    return fit.with_errors(lambda rows: responses[:, rows])


def _rescaled(model: Model, absolute: QuantileFit, responses: Floats) -> Floats:
    """Huber's fits, each at the scale of its own absolute-loss fit: they are equivariant."""
    design, ratios = model.design, np.empty((len(responses), 1))
    fitted = absolute._with_errors(responses, design.masses[None]) @ design.basis.T
    for ratio, residuals in zip(ratios, responses - fitted, strict=True):
        ratio[0] = robust_scale(design, residuals, np.abs(residuals).argsort()[: design.p])
    ratios = np.maximum(ratios / model.scale, 1e-6)
    return ratios * _together(model.fit, responses / ratios)


def _one_by_one(model: Model, responses: Floats) -> Floats:
    coefficients = np.full((len(responses), model.design.p), np.nan)
    for b, response in enumerate(responses):
        with suppress(MethodError):
            coefficients[b] = Refit(model, response).model.coefficients
    return coefficients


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
    if model.cluster:  # sums by cluster for each coefficient, or the clusters' blocks of the hat
        ways = len(model.sampling.clusterings) ** 2
        fixed += ways * (3e-4 + p * (2e-4 + 2e-8 * n) * (name in ("auto", "cr2")))
    if model.design.effects and name not in ("auto", "cr1", "hc0", "hc1", *_REWEIGHTING):
        fixed += 3e-7 * n
    if name in _LEAVING_OUT:
        units = model.cluster.count if model.cluster else n
        each = units * fit.seconds_left_out(n / units)
        fixed += each + 2e-10 * n * p * p + 0.02 * (name == "deconvolution")
    if name == "wild-restricted":
        return fixed + 1e-3 * p, p * (1e-6 + 5e-9 * (p + 5) * model.units.n_units)
    if name == "auto" and model.sampling.time:
        fixed += 5e-3 * p
    reweights = name in (*_REWEIGHTING, *schemes.NAMES) or (name == "auto" and model.discrete)
    if not (reweights or name in _NEW_ERRORS):
        return fixed, 0.0
    refit = fit.seconds(reweights) * 2
    return fixed, refit + 5e-8 * p
