"""Methods that reweight rows, or whole clusters: pairs, calibrated weights and Bayesian."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.regression.methods.replicates import replicate
from bootwise.regression.model import Model
from bootwise.regression.solvers.fit import Fit
from bootwise.regression.uncertainty import Inference
from bootwise.regression.wording import verdict
from bootwise.schemes.design import Design as Units
from bootwise.schemes.units import design_of
from bootwise.schemes.weights import Bayesian, Multinomial, Poisson
from bootwise.theory import weights as theory

# The weights of a block, of shape (replicates, units).
Law = Callable[[Units, Block], Floats]

_DISTINCT_SHARE = 1 - np.exp(-1)
_alpha = lru_cache(theory.calibrated_alpha)  # simulations ask for one p/n again and again


def pairs(model: Model, run: Run, n_resamples: int) -> Inference:
    if model.kappa >= _DISTINCT_SHARE:
        raise MethodError(
            f"{argument('method', 'pairs')} needs p/n under 63%, the share of distinct rows in a "
            f"resample, but p/n is {model.kappa:.0%}",
            f"use {argument('method', 'auto')} or {argument('method', 'weighted')}",
            option="method",
        )
    note = verdict(model, theory.pairs_inflation(model.kappa), "it is wider still")
    return _reweight("pairs", Multinomial().weights, model, run, n_resamples, note)


def weighted(model: Model, run: Run, n_resamples: int) -> Inference:
    """Weights whose law makes the least-squares variance right at this p/n."""
    law: Law
    if model.kappa < theory.MAX_ALPHA_KAPPA - 0.01:
        alpha = float(_alpha(model.kappa))
        law = partial(_shifted_poisson, alpha)
        note = f"Weights are {1 - alpha:.3g} + {alpha:.3g} × Poisson(1). "
    else:
        low, high, chance = theory.calibrated_two_point(model.kappa)
        law = partial(_two_point, low, high, chance)
        note = f"Weights are {high:.3g} with probability {chance:.3g}, and else {low:.3g}. "
    note += verdict(model, 1.0, "it is too wide")
    return _reweight("weighted", law, model, run, n_resamples, note)


def bayesian(model: Model, run: Run, n_resamples: int) -> Inference:
    note = verdict(model, theory.bayesian_inflation(model.kappa), "the shortfall is smaller")
    return _reweight("bayesian", Bayesian().weights, model, run, n_resamples, note)


def _reweight(
    method: str, law: Law, model: Model, run: Run, n_resamples: int, note: str
) -> Inference:
    fit, cluster = model.fit, model.cluster
    if cluster:
        note = (
            f"Each of the {cluster.count} clusters gets one weight. With few or unequal clusters "
            f"this method is too narrow; {argument('method', 'auto')} allows for that."
        )
    units = design_of(np.arange(model.design.n), cluster, model.strata)
    task = partial(_refit, fit, law, units)
    return replicate(method, task, model, run, n_resamples, fit.seconds(), note)


def _refit(fit: Fit, law: Law, units: Units, block: Block) -> Floats:
    return fit.reweighted(units.per_row(law(units, block)))


def _shifted_poisson(alpha: float, units: Units, block: Block) -> Floats:
    return 1 - alpha + alpha * Poisson().weights(units, block)


def _two_point(low: float, high: float, chance: float, units: Units, block: Block) -> Floats:
    return np.where(block.generator().random((block.size, units.n_units)) < chance, high, low)
