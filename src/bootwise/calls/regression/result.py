"""The result of `regress`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, MethodError, argument
from bootwise.estimators.regression.merged import MergedFit
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.working.linearise import with_working_model
from bootwise.results.contrasts import read_contrast
from bootwise.results.result import Result
from bootwise.results.uncertainty import Inference
from bootwise.variance.sandwich import Sandwich, sandwich


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RegressionResult(Result):
    """The coefficients of a regression, without those of aliased columns.

    Attributes
    ----------
    residuals, leverage : one for each row used; leverage is that of least squares. Both are None
        if the result is ``partitioned``
    scale : the scale of Huber's or a user's loss; the residual standard error for squared loss,
        and its robust counterpart for quantile loss
    aliased : the columns that others determine, which are left out
    confounded : the coefficients that take up their effects, and so are not identified
    weakly_determined : the coefficients that rest on very few rows or clusters
    """

    residuals: Floats
    leverage: Floats
    scale: float
    aliased: tuple[str, ...]
    confounded: tuple[str, ...]
    weakly_determined: tuple[str, ...]
    _encode: Callable[[Any], Floats]
    _terms: Mapping[str, list[int]]
    _model: Model | MergedFit
    _always_wald = True

    @classmethod
    def about(cls, model: Model | MergedFit, found: Inference, **fields: Any) -> "RegressionResult":
        return cls.of(
            found.uncertainty,
            null=model.null,
            names=model.names,
            method=found.method,
            aliased=model.design.aliased,
            confounded=model.design.confounded,
            partitioned=isinstance(model, MergedFit),
            _model=model,
            _to_draw=f"fit with {argument('method', 'weighted')} or {argument('method', 'pairs')}",
            **fields,
        )

    @cached_property
    def error_norm(self) -> float:
        """The estimated distance from the estimate to the true coefficients, for any method."""
        found, model = self._uncertainty, self._model
        if isinstance(model, Model) and not (isinstance(found, Sandwich) or model.discrete):
            with one_blas_thread():
                found = sandwich(with_working_model(model))
        return float(np.linalg.norm([found.se, found.bias]))

    def predict(self, new: Any) -> Result:
        """The fitted mean, or quantile, at each new row; not the range of a new response.

        ``new`` is like the ``X`` or the ``data`` of the fit.
        """
        matrix = self._encode(new)
        if not len(matrix):
            raise DataError("there are no rows to predict")
        if (bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))).size:
            raise DataError(
                "the new data have a missing or infinite predictor", "drop that row", row=bad[0]
            )
        return self._combinations(self._model.design.estimable(matrix), None, "row", None)

    def _read(self, weights: Any) -> Floats:
        """An array may have weights for the aliased columns too. A term means its kept columns."""
        design = self._model.design
        if isinstance(weights, str) and weights in self.aliased:
            raise MethodError(f"{weights!r} is aliased with other columns, and has no estimate")
        places = design.kept.cumsum() - 1
        terms = {term: places[own][design.kept[own]] for term, own in self._terms.items()}
        terms = {term: own for term, own in terms.items() if len(own)}
        matrix = read_contrast(weights, self.names, terms, len(design.kept))
        return matrix if matrix.shape[-1] == design.p else design.estimable(matrix)

    def _heading(self) -> str:
        return f"{self._model.loss} regression: {super()._heading()}"
