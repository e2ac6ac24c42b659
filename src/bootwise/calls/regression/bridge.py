"""A statsmodels model, fitted or not, as the arguments of `regress`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.errors import InputTypeError, MethodError, argument
from bootwise.losses import Huber, Loss, Quantile, Squared


@dataclass(frozen=True, eq=False)
class FittedModel:
    """``options`` holds the weights and clusters that the model was given."""

    X: Any
    y: Any
    names: list[str]
    loss: Loss
    options: dict[str, Any]


def is_statsmodels(value: object) -> bool:
    return type(value).__module__.startswith("statsmodels.")


def from_statsmodels(fitted: Any) -> FittedModel:
    model = getattr(fitted, "model", fitted)
    kind, options = type(model).__name__, {}
    loss: Loss
    if kind in ("OLS", "WLS"):
        loss = Squared()
        if kind == "WLS":
            options["weights"] = np.asarray(model.weights)
    elif kind == "QuantReg":
        loss = Quantile(getattr(fitted, "q", 0.5))
    elif kind == "RLM" and type(model.M).__name__ == "HuberT":
        loss = Huber(model.M.t, "mad" if fitted is model else float(fitted.scale))
    else:
        norm = f" with {type(model.M).__name__}" if kind == "RLM" else ""
        raise InputTypeError(
            f"a statsmodels model must be OLS, WLS, QuantReg, or RLM with HuberT, got {kind}{norm}",
            "for another convex loss pass the data and losses.Smooth",
        )
    covariance = str(getattr(fitted, "cov_type", "")).lower()
    if covariance == "cluster":
        options["cluster"] = np.asarray(fitted.cov_kwds["groups"])
    elif covariance.startswith(("hac", "nw")):
        raise MethodError(
            f"the model allows for serial dependence (cov_type={fitted.cov_type!r}), which "
            "regress does not",
            f"pass its data with {argument('cluster', '')} set to blocks of time",
        )
    return FittedModel(model.exog, model.endog, list(model.exog_names), loss, options)
