"""The methods that a family takes, by name."""

from dataclasses import replace
from functools import partial

import numpy as np

from bootwise import schemes
from bootwise.calls.regression import methods as linear
from bootwise.calls.regression.few_clusters import few_clusters_notes
from bootwise.calls.regression.methods import RegressionMethod
from bootwise.calls.regression.series import series_notes
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.glm.absorbed import AbsorbedPoisson
from bootwise.estimators.glm.model import GLM
from bootwise.estimators.glm.profile import Profile
from bootwise.resampling.jackknife import delete_one
from bootwise.resampling.resized import resized
from bootwise.results.uncertainty import Factored, Inference
from bootwise.schemes import Scheme
from bootwise.variance.family_variance import robust_variance
from bootwise.variance.profiled import Profiled


def lookup(method: str | Scheme) -> RegressionMethod:
    """One of `METHODS`, or what any regression has: a named variance, or a scheme."""
    if isinstance(method, str) and method in METHODS:
        return METHODS[method]
    if isinstance(method, str) and method in linear.METHODS:
        raise MethodError(
            f"{argument('method', method)} is only for linear models",
            f'use {argument("method", "auto")}, "classical", "pairs" or "resized"',
            option="method",
        )
    return linear.lookup(method, METHODS)


def _auto(model: GLM, run: Run, total: int) -> Inference:
    wald = robust_variance(model)
    notes = *few_clusters_notes(model.names, wald), *series_notes(model.names, wald)
    if isinstance(model, AbsorbedPoisson):
        return Inference("penalised-sandwich", wald, notes)
    return Inference("penalised-profile", Profiled(Profile(model, run), wald), notes)


def _classical(model: GLM, run: Run, total: int) -> Inference:
    """The inverse of the information. As in R's ``glm``, weights count as repeated rows."""
    weights = model.sampling.weights
    scale = 1 if weights is None else weights[0] / model.design.weights[0]
    root = (model.design.transform @ model.root).T / np.sqrt(model.unit * scale)
    return Inference("classical", Factored(model.estimate, root, np.zeros(model.design.p)))


def _jackknife(model: GLM, run: Run, total: int) -> Inference:
    found = delete_one(model, run)
    return Inference(found.method, found.uncertainty, found.notes)


def _drawn(name: str, scheme: Scheme) -> RegressionMethod:
    infer = partial(linear.reweighted, name, scheme, "")
    return replace(linear.METHODS[name], infer=infer)


METHODS = {
    method.name: method
    for method in (
        RegressionMethod("auto", _auto, time=True),
        RegressionMethod("classical", _classical, clusters=False),
        _drawn("pairs", schemes.Multinomial()),
        _drawn("bayesian", schemes.Bayesian()),
        RegressionMethod("jackknife", _jackknife, strata=True),
        RegressionMethod("resized", resized, clusters=False),
    )
}
