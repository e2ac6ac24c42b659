"""The `Linearisation` from which a family's default variance is computed."""

from dataclasses import replace

import numpy as np

from bootwise.estimators.glm.model import GLM
from bootwise.estimators.linearisation import Linearisation, WorkingModel


def with_working_model(model: GLM) -> Linearisation:
    linear = model.linearise()
    leverage, roots = linear.leverage, np.sqrt(model.weights)
    scores = linear.scores[:, 0] + leverage * model.family.tilt(model.eta) / 2 / roots
    if linear.cluster or linear.time:
        working = WorkingModel(np.inf, shared=roots)
    else:
        working = WorkingModel(np.inf, model.design.weights, scores**2)
    return replace(linear, scores=scores[:, None], working=working)
