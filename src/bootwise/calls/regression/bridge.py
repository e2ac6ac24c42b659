"""A statsmodels model, fitted or not, as the input of `regress`. What is not listed is refused."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.frames import is_frame, to_pandas
from bootwise.data.model_frame import ArrayEncoder, Check, ModelFrame, from_arrays
from bootwise.errors import DataError, InputTypeError, MethodError, argument
from bootwise.losses import Huber, Loss, Quantile, Squared

_RESULTS = ("RegressionResults", "OLSResults", "QuantRegResults", "RLMResults")
# Covariances that take the rows to be independent, and those that take them in one-way clusters.
_BY_ROW = ("nonrobust", "hc0", "hc1", "hc2", "hc3", "robust", "iid", "h1", "h2", "h3")
_BY_CLUSTER = ("cluster", "cluster-crv3", "cluster-jk")


def is_statsmodels(value: object) -> bool:
    return type(value).__module__.startswith("statsmodels.")


def loss_of(fitted: Any) -> Loss:
    model = getattr(fitted, "model", fitted)
    kind = type(model).__name__
    if kind in ("OLS", "WLS"):
        return Squared()
    if kind == "QuantReg":
        return Quantile(getattr(fitted, "q", 0.5))
    if kind == "RLM" and type(model.M).__name__ == "HuberT":
        return Huber(model.M.t, "mad" if fitted is model else float(fitted.scale))
    norm = f" with {type(model.M).__name__}" if kind == "RLM" else ""
    raise InputTypeError(
        f"a statsmodels model must be OLS, WLS, QuantReg, or RLM with HuberT, got {kind}{norm}",
        "for another convex loss pass the data and losses.Smooth",
    )


def from_statsmodels(fitted: Any, options: Mapping[str, Any], check: Check) -> ModelFrame:
    """The model's own weights and clusters stand in for those that ``options`` leave out."""
    import pandas as pd

    model, own = getattr(fitted, "model", fitted), {}
    loss_of(fitted)
    if type(model).__name__ == "WLS":
        own["weights"] = np.asarray(model.weights)
    if fitted is not model:
        _check_plain_fit(fitted)
        own["cluster"] = _clusters(fitted)
    roles = {**options, **{role: value for role, value in own.items() if options[role] is None}}
    index = model.data.row_labels
    y = model.endog if index is None else pd.Series(model.endog, index)
    if roles.get("absorb") is not None:
        raise MethodError(
            "a statsmodels model cannot absorb effects", "pass a formula and its data"
        )
    found = from_arrays(model.exog, y, False, roles, check)
    encode = found.encode
    if hasattr(model, "formula"):
        encode = partial(_by_formula, model)
    elif is_frame(model.data.orig_exog):
        encode = ArrayEncoder(len(found.names), tuple(model.data.orig_exog.columns), False)
    return replace(found, names=tuple(map(str, model.exog_names)), encode=encode)


def _check_plain_fit(fitted: Any) -> None:
    results = getattr(fitted, "_results", fitted)
    if type(results).__name__ not in _RESULTS or getattr(results, "regularized", False):
        raise MethodError(
            "a statsmodels result must come from the model's plain fit, got "
            f"{type(results).__name__}",
            "regress has no penalties or constraints; bootstrap a function that fits the model",
        )


def _clusters(fitted: Any) -> Any:
    covariance = str(getattr(fitted, "cov_type", "nonrobust"))
    if covariance.lower() in _BY_ROW:
        return None
    if covariance.lower() in _BY_CLUSTER:
        groups = fitted.cov_kwds["groups"]
        if np.squeeze(groups).ndim == 1:
            return groups if np.ndim(groups) == 1 else np.squeeze(np.asarray(groups))
    raise MethodError(
        f"the model's cov_type={covariance!r} assumes more than independent rows or one-way "
        "clusters, such as serial dependence, which does not carry over",
        f"pass the model unfitted, with {argument('time', '')} or {argument('cluster', '')}",
    )


def _by_formula(model: Any, new: Any) -> Floats:
    """The design of new rows by statsmodels' own formula: predictions from unit coefficients."""
    from statsmodels.base.model import Results

    from bootwise.data.column_types import as_fitted

    if not (is_frame(new) or isinstance(new, dict)):
        raise InputTypeError("the model has a formula, so the new data must be a frame")
    design, fitted = Results(model, np.eye(model.exog.shape[1])).predict, model.data.frame
    fitted, new = to_pandas(fitted), to_pandas(new).reset_index(drop=True)
    if len(fitted) != len(model.exog):
        fitted = fitted.loc[model.data.row_labels]
    for row in {*model.exog.argmin(axis=0)[-20:], *model.exog.argmax(axis=0)[-20:]}:
        alone = np.asarray(design(fitted.iloc[[row]]))
        if alone.shape != (1, model.exog.shape[1]) or not np.allclose(
            alone, model.exog[row], atol=0
        ):
            raise MethodError(
                "a term of the formula depends on other rows, so it has no value for new ones",
                "use center(x) or standardize(x), which remember the fitted rows",
            )
    shared = [name for name in new.columns if name in fitted.columns and str(name) in model.formula]
    typed = new.assign(**{name: as_fitted(new[name], fitted[name].dtype) for name in shared})
    try:
        return np.asarray(design(typed), dtype=float)
    except Exception as error:  # of patsy or of formulaic, whichever statsmodels was set to use
        raise DataError(f"the formula cannot be evaluated on the new data: {error}") from error
