"""scikit-learn estimators and metrics as statistics. Nothing here imports it until one is used."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bootwise.errors import InputTypeError, MethodError
from bootwise.estimators.statistics.functions import Weighted, parameters
from bootwise.results.function import name_of


class Refit:
    """Fits a fresh clone of a model, and returns something of the fit; see `estimator`."""

    def __init__(self, model: Any, extract: Callable[[Any], Any] | None) -> None:
        self.model, self.extract = model, extract or _coefficients
        self.__name__ = name_of(extract, type(model).__name__)

    def __call__(self, *data: Any, sample_weight: Any = None) -> Any:
        from sklearn.base import clone

        if sample_weight is not None and "sample_weight" not in parameters(self.model.fit):
            raise MethodError(f"{type(self.model).__name__}.fit takes no sample_weight")
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.extract(clone(self.model).fit(*data, **options))


def estimator(model: Any, extract: Callable[[Any], Any] | None = None) -> Refit:
    """The statistic ``extract(clone(model).fit(X, y))``, for data ``(X, y)`` or ``X``.

    By default it is the intercept and coefficients, or else the feature importances, named by
    feature. A model passed straight in as the statistic means the same.
    """
    if not is_estimator(model):
        raise InputTypeError(f"model must be a scikit-learn estimator, got {model!r}")
    return Refit(model, extract)


def is_estimator(model: Any) -> bool:
    return hasattr(model, "fit") and hasattr(model, "get_params") and not isinstance(model, type)


def by_sample_weight(function: Callable[..., Any]) -> Weighted | None:
    """``function`` as a weighted statistic, if it takes ``sample_weight``."""
    if "sample_weight" not in parameters(function):
        return None

    def of_weights(data: Any, w: Any) -> Any:
        # With mean 1, so that a penalty weighs against the data as it does with no weights.
        return function(*(data if isinstance(data, tuple) else (data,)), sample_weight=w * len(w))

    of_weights.__name__ = name_of(function, "statistic")
    return Weighted(of_weights)


def _coefficients(model: Any) -> dict[str, float]:
    last, features = model, getattr(model, "feature_names_in_", None)
    if hasattr(model, "steps"):
        last = model[-1]
        features = model[:-1].get_feature_names_out() if len(model) > 1 else features
    if not (hasattr(last, "coef_") or hasattr(last, "feature_importances_")):
        raise InputTypeError(
            f"{type(last).__name__} has neither coef_ nor feature_importances_",
            "say what to measure with bootwise.stats.estimator(model, extract=...)",
        )
    table = np.atleast_2d(last.coef_ if hasattr(last, "coef_") else last.feature_importances_)
    names = [f"x{j}" for j in range(table.shape[1])] if features is None else list(features)
    if hasattr(last, "intercept_") and getattr(last, "fit_intercept", True):
        table, names = np.column_stack([np.ravel(last.intercept_), table]), ["Intercept", *names]
    if len(table) == 1:
        return dict(zip(names, table[0], strict=True))
    outputs = getattr(last, "classes_", ())
    outputs = outputs if len(outputs) == len(table) else range(len(table))
    return {
        f"{output}: {name}": value
        for output, row in zip(outputs, table, strict=True)
        for name, value in zip(names, row, strict=True)
    }
