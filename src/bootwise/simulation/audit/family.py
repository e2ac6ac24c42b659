"""The world of a binomial or Poisson regression: the user's design, with new outcomes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.regression.glm.methods import METHODS, lookup
from bootwise.calls.regression.glm.result import GLMResult
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.estimators.glm.model import GLM
from bootwise.losses import Squared
from bootwise.results.result import Result
from bootwise.simulation.audit import refits
from bootwise.simulation.audit.assumptions import dependence_in_words
from bootwise.simulation.audit.outcomes import Outcomes
from bootwise.simulation.audit.regression import as_series, copied_rows, scored, used
from bootwise.simulation.audit.world import Method, World

_SECONDS_A_METHOD = 8


@dataclass(frozen=True, eq=False)
class Refit:
    """One simulated outcome, with the fits that its methods share."""

    original: GLM
    outcome: Floats

    @cached_property
    def penalised(self) -> GLM:
        return self._fitted(penalised=True)

    @cached_property
    def plain(self) -> GLM:
        return self._fitted(penalised=False)

    def _fitted(self, penalised: bool) -> GLM:
        own = self.original
        if np.isin(np.mean(self.outcome / own.trials), own.family.bounds):
            raise MethodError("the simulated outcomes are all alike")
        return GLM.of(own.design, self.outcome, own.family, own.sampling, penalised)


def family_world(fit: GLMResult, result: Result, rng: np.random.Generator) -> World:
    """For a ``fit``, or a ``result`` that holds contrasts of it."""
    model = fit._model
    design, sampling = model.design, model.sampling
    if sampling.absorbed:
        raise MethodError(
            "the audit cannot simulate a family's absorbed effects",
            "put the factors among the predictors, as in y ~ x + C(unit)",
            option="absorb",
        )
    outcome = model.likelihood.y * model.trials
    outcome = outcome.round() if model.unit == 1 else outcome
    if design.counts is not None:
        rows = copied_rows(design, Squared())
        design, outcome = design.take(rows, None), outcome[rows]
        sampling = replace(sampling.take(rows), freq_weights=None)
    sampling = as_series(sampling, result.method)
    model = GLM.of(design, outcome, model.family, sampling, penalised=True)
    law = Outcomes.of(model, rng)
    matrix, pooled, nuisance = scored(fit, result)
    methods = tuple(_methods(model, matrix, result.method))
    return World(
        title=f"{model.family.title} regression, {design.n} rows and {design.p} coefficients",
        assumptions=_assumptions(law),
        names=result.names,
        truth=matrix @ design.transform @ law.point,
        pooled=pooled,
        nuisance=nuisance,
        draw=law.draw,
        shared=partial(Refit, model),
        methods=methods,
        own=used(fit, methods),
        budget=_SECONDS_A_METHOD * len(methods),
        datasets=(50, 1000),
    )


def _methods(model: GLM, matrix: Floats, ran: str) -> Iterator[Method]:
    rows = replace(model.sampling, strata=None)
    for name in dict.fromkeys([*METHODS, *refits.textbook(rows, ran)]):
        with suppress(MethodError):
            lookup(name).check(rows)
            yield Method(name, (name,), partial(_infer, matrix), *_costs(model, name))


def _infer(
    matrix: Floats,
    refit: Refit,
    rng: np.random.Generator,
    labels: tuple[str],
    n_resamples: int,
    level: float,
) -> tuple:
    (name,) = labels
    model = refit.penalised if name == "auto" else refit.plain
    if name != "auto" and model.separated:
        raise MethodError("the outcomes are separated, so the maximum-likelihood fit is infinite")
    found = lookup(name).infer(model, Run.start(rng, 1, False), n_resamples).uncertainty
    return refits.answer(found, matrix, name, level)


def _costs(model: GLM, name: str) -> tuple[float, float]:
    """The seconds of a method apart from its replicates, and of each of those."""
    n, p = model.design.basis.shape
    refit = 2e-5 + n * (3e-7 + 1e-10 * p**2)
    fixed = 2e-3 + 3 * refit
    if name == "auto":
        return fixed + 0.01 + 10 * p * refit, 0.0
    refit *= 1 + 3 * bool((model.likelihood.y <= 1).all())  # these come near to separation
    if name == "jackknife":
        return fixed + model.units.n_units * refit, 0.0
    if name == "resized":
        return fixed + 0.03 + 90 * refit, refit
    return fixed, refit * (
        name in METHODS.keys() - {"classical"} or lookup(name).scheme is not None
    )


def _assumptions(law: Outcomes) -> tuple[str, ...]:
    model, dispersions = law.model, law.dispersions(law.eta)
    true, fitted = (np.std(model.design.basis @ own) for own in (law.point, model.point))
    signal = (
        f"The linear predictor, less any offset, has a standard deviation of {true:.2f}, at which "
        f"simulated fits show the {fitted:.2f} of the real one."
    )
    spread = "The outcomes have the family's own variance, as no excess stood out."
    if law.is_binary:
        spread = f"{model.family.mean(law.eta).mean():.1%} of the outcomes are events."
    elif model.unit != 1:
        spread = "The outcomes have gamma laws, whose variance is quadratic in the mean."
    elif law.excess.any():
        kind = "negative binomial" if model.family.name == "poisson" else "beta-binomial"
        ends = dict.fromkeys(f"{end:.1f}" for end in (dispersions.min(), dispersions.max()))
        spread = f"The outcomes are {kind}, with {' to '.join(ends)} times the family's variance."
    return (
        f"The {model.family.title} model of the mean is true, and the design is fixed as it is.",
        signal,
        spread,
        dependence_in_words(model.sampling, law.dependence, "latent errors"),
    )
