"""A statsmodels model, fitted or not, as the input of `regress`. What is not listed is refused."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.changes import of_columns
from bootwise.data.frames import is_frame, to_pandas
from bootwise.data.model_frame import ArrayEncoder, Check, ModelFrame, from_arrays
from bootwise.errors import DataError, InputTypeError, MethodError, OptionError, argument
from bootwise.losses import Huber, Loss, Quantile, Squared

_RESULTS = (
    "RegressionResults",
    "OLSResults",
    "QuantRegResults",
    "RLMResults",
    "LogitResults",
    "ProbitResults",
    "PoissonResults",
    "GLMResults",
)
_FAMILIES = {
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "Poisson": ("poisson", "log"),
}
# Covariances that take the rows to be independent, and those that take them in one-way clusters.
_BY_ROW = ("nonrobust", "hc0", "hc1", "hc2", "hc3", "robust", "iid", "h1", "h2", "h3")
_BY_CLUSTER = ("cluster", "cluster-crv3", "cluster-jk")


def is_statsmodels(value: object) -> bool:
    return type(value).__module__.startswith("statsmodels.")


def family_in(fitted: Any, family: str | None, link: str | None) -> tuple[str | None, str | None]:
    """The model's family and link, which any that are given must match. A linear one has none."""
    model = getattr(fitted, "model", fitted)
    own: Any = _FAMILIES.get(kind := type(model).__name__, (None, None))
    if kind == "GLM":
        own = tuple(type(part).__name__.lower() for part in (model.family, model.family.link))
        if own not in _FAMILIES.values():
            raise InputTypeError(
                "a statsmodels GLM must be Binomial with a logit or probit link, or Poisson with a "
                f"log link, got the {own[0]} family and the {own[1]} link",
                "for a linear model use OLS; Poisson fits the log of any mean that is not negative",
            )
    for option, given, found in zip(("family", "link"), (family, link), own, strict=True):
        if given not in (None, found):
            problem = f"{argument(option, given)} is not that of this statsmodels {kind} model"
            raise OptionError(problem, "leave it out, or pass the data", option=option)
    return own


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
        f"a statsmodels model must be OLS, WLS, QuantReg, RLM with HuberT, Logit, Probit, Poisson "
        f"or GLM, got {kind}{norm}",
        "for another convex loss pass the data and losses.Smooth",
    )


def from_statsmodels(fitted: Any, options: Mapping[str, Any], check: Check) -> ModelFrame:
    """The model's own weights, offsets and clusters stand in for those that ``options`` omit."""
    import pandas as pd

    model, own = getattr(fitted, "model", fitted), dict[str, Any]()
    y = model.endog
    if family_in(fitted, None, None)[0]:
        y, own = _outcome_and_roles(model)
    else:
        loss_of(fitted)
    if type(model).__name__ == "WLS":
        own["weights"] = np.asarray(model.weights)
    if fitted is not model:
        _check_plain_fit(fitted)
        own["cluster"] = _clusters(fitted)
    roles = {**options, **{role: value for role, value in own.items() if options[role] is None}}
    index = model.data.row_labels
    y = y if index is None else pd.Series(y, index)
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
    names, name = tuple(map(str, model.exog_names)), model.endog_names
    return replace(
        found,
        names=names,
        encode=encode,
        response_name=str(name[0] if isinstance(name, list) else name),
        changes=partial(of_columns, found.matrix, names),
    )


def _outcome_and_roles(model: Any) -> tuple[Floats, dict[str, Any]]:
    """statsmodels keeps a binomial outcome as a share, and an exposure as its logarithm.

    The trials are the sums of an outcome's two columns or, as in R, the weights of shares.
    """
    y, own = np.asarray(model.endog, dtype=float), {"offset": getattr(model, "offset", None)}
    if (exposure := getattr(model, "exposure", None)) is not None:
        own["exposure"] = np.exp(exposure)
    if type(model).__name__ == "GLM":
        weights, trials = model.var_weights, model.n_trials
        if type(model.family).__name__ == "Binomial" and (y % 1).any() and np.all(trials == 1):
            weights, trials = 1, weights
        roles = {"weights": weights, "freq_weights": model.freq_weights, "trials": trials}
        own |= {role: value for role, value in roles.items() if np.any(value != 1)}
        if "trials" in own:
            y = np.round(y * trials, 6)
    return y, own


def _check_plain_fit(fitted: Any) -> None:
    results = getattr(fitted, "_results", fitted)
    if type(results).__name__ not in _RESULTS or any(
        getattr(results, own, None) for own in ("regularized", "constraints")
    ):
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
    scale = {"which": "linear"} if family_in(model, None, None)[0] else {}
    design = partial(Results(model, np.eye(model.exog.shape[1])).predict, **scale)
    fitted, new = to_pandas(model.data.frame), to_pandas(new).reset_index(drop=True)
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
