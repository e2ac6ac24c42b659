"""scikit-learn estimators and metrics as statistics. Nothing here imports it until one is used."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bootwise.data import containers
from bootwise.data.frames import to_pandas
from bootwise.errors import InputTypeError, MethodError
from bootwise.estimators.statistics.functions import Weighted, parameters
from bootwise.results.function import name_of


class Coefficients(dict[str, float]):
    """Named values for which 0 is the natural null."""


class Refit:
    """Fits a fresh clone of a model, and returns something of the fit; see `estimator`."""

    def __init__(self, model: Any, extract: Callable[[Any], Any] | None) -> None:
        self.model, self.extract = model, extract
        self.__name__ = name_of(extract, type(model).__name__)

    def seeded(self, rng: np.random.Generator) -> "Refit":
        """With a seed for every ``random_state`` that has none."""
        from sklearn.base import clone

        unset = [name for name, value in self._settings("random_state").items() if value is None]
        seeds = {name: int(rng.integers(2**31)) for name in unset}
        return Refit(clone(self.model).set_params(**seeds), self.extract)

    @property
    def splits_rows(self) -> bool:
        """Whether the model holds rows out to tune itself.

        It then gets each drawn row once, with its count as a weight: a copy on the other side of
        the split would leak.
        """
        stops = self._settings("early_stopping") | self._settings("n_iter_no_change")
        boosts = "validation_fraction" in self.model.get_params() and "early_stopping" not in stops
        stopping = any(value is True or (boosts and value) for value in stops.values())
        return bool(self._settings("cv")) or stopping

    @property
    def weights_are_counts(self) -> bool:
        """Whether a weight of c acts as c rows: in a linear model, unless it samples the rows."""
        model = self.model
        samples = {"shuffle", "max_trials"} & model.get_params().keys()
        linear = type(model).__module__.startswith("sklearn.linear_model")
        return linear and not samples and "sample_weight" in parameters(model.fit)

    def _settings(self, name: str) -> dict[str, Any]:
        """The parameters of that name, in the model and in any that it holds."""
        return {k: v for k, v in self.model.get_params().items() if k.split("__")[-1] == name}

    def __call__(self, *data: Any, sample_weight: Any = None) -> Any:
        from sklearn.base import clone

        options = {}
        if sample_weight is not None:
            rows = np.flatnonzero(sample_weight)
            data = tuple(containers.take(own, rows) for own in data)
            options = dict.fromkeys(_weight_arguments(self.model), sample_weight[rows])
        return (self.extract or _coefficients)(clone(self.model).fit(*data, **options))


def _weight_arguments(model: Any) -> list[str]:
    """The arguments of ``model.fit`` that carry weights to all of it."""
    if hasattr(model, "steps"):
        steps = [(name, step) for name, step in model.steps if is_estimator(step)]
        return [f"{name}__{own}" for name, step in steps for own in _weight_arguments(step)]
    if "sample_weight" in parameters(model.fit):
        return ["sample_weight"]
    if hasattr(model, "cv") and is_estimator(getattr(model, "estimator", None)):  # a search
        return _weight_arguments(model.estimator)
    raise MethodError(
        f"{type(model).__name__}.fit takes no sample_weight, which is needed for weights, and to "
        "keep the copies of a row in one fold",
        "choose a model that takes it, or fix the settings that are tuned",
    )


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


def by_sample_weight(function: Callable[..., Any], n_rows: int) -> Weighted | None:
    """``function`` as a weighted statistic of ``n_rows`` rows, if it takes ``sample_weight``."""
    if "sample_weight" not in parameters(function):
        return None

    def of_weights(data: Any, w: Any) -> Any:
        # With mean 1, so that a penalty weighs against the data as it does with no weights.
        return function(*(data if isinstance(data, tuple) else (data,)), sample_weight=w * n_rows)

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
    if type(last).__module__.startswith("sklearn.cross_decomposition"):
        # Their intercept_ is that of the centred features.
        centre = np.zeros((1, len(names)))
        if hasattr(last, "feature_names_in_"):
            centre = to_pandas(dict(zip(last.feature_names_in_, centre.T, strict=True)))
        table, names = np.column_stack([last.predict(centre).ravel(), table]), ["Intercept", *names]
    elif hasattr(last, "intercept_") and getattr(last, "fit_intercept", True):
        table, names = np.column_stack([np.ravel(last.intercept_), table]), ["Intercept", *names]
    if len(table) > 1:
        outputs = getattr(last, "classes_", ())
        outputs = outputs if len(outputs) == len(table) else range(len(table))
        names = [f"{output}: {name}" for output in outputs for name in names]
    return (Coefficients if hasattr(last, "coef_") else dict)(
        zip(names, table.ravel(), strict=True)
    )
