"""The result of `regress`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.regression.absorbed import Absorbed, Modelled
from bootwise.calls.regression.event_study import EventStudy, best_paths, event_study
from bootwise.data.model_frame import ModelFrame
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.estimators.regression.merged import MergedFit
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.working.linearise import with_working_model
from bootwise.results.contrasts import read_contrast
from bootwise.results.result import Result
from bootwise.results.uncertainty import Inference, Uncertainty
from bootwise.variance.named import is_named
from bootwise.variance.sandwich import Sandwich, sandwich

if TYPE_CHECKING:
    import pandas as pd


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
    response : the response's name
    clusters, absorbed : the numbers of clusters, and of the absorbed factors' levels, by name
    n_periods : the number of distinct times; None if the fit has no ``time``
    r_squared, within_r_squared : the share of the response's variance that a least-squares fit
        explains, and of what the absorbed effects leave of it; None where there is none
    """

    residuals: Floats
    scale: float
    aliased: tuple[str, ...]
    confounded: tuple[str, ...]
    weakly_determined: tuple[str, ...]
    response: str = "y"
    clusters: dict[str, int] = field(default_factory=dict)
    absorbed: dict[str, int] = field(default_factory=dict)
    n_periods: int | None = None
    r_squared: float | None = None
    within_r_squared: float | None = None
    _absorbed: Absorbed | None = None
    _encode: Callable[[Any], Floats]
    _terms: Mapping[str, list[int]]
    _levels: Mapping[str, Any] = field(default_factory=dict)
    _model: Model | MergedFit
    _always_wald = True
    _draws = "weighted"

    @classmethod
    def about(cls, model: Any, found: Inference, **fields: Any) -> Self:
        return cls.of(
            found.uncertainty,
            null=model.null,
            names=model.names,
            method=found.method,
            aliased=model.design.aliased,
            confounded=model.design.confounded,
            partitioned=isinstance(model, MergedFit),
            _model=model,
            _to_draw=f"fit with {argument('method', cls._draws)} or {argument('method', 'pairs')}",
            **fields,
        )

    @classmethod
    def about_table(cls, table: ModelFrame, model: Any, found: Inference, **fields: Any) -> Self:
        """The same for rows in memory."""
        rows = table.sampling
        return cls.about(
            model,
            found,
            n_rows=rows.count,
            n_dropped=rows.n_dropped,
            response=table.response_name,
            clusters={name: own.count for name, own in rows.clusterings.items()},
            absorbed={name: own.count for name, own in rows.absorbed.items()},
            n_periods=rows.time and rows.time.count,
            _encode=table.encode,
            _terms=table.terms,
            _levels=table.levels,
            **fields,
        )

    @cached_property
    def leverage(self) -> Any:
        if isinstance(self._model, MergedFit):
            return None
        with one_blas_thread():
            leverage = self._model.design.leverage.view()
        leverage.flags.writeable = False
        return leverage

    @cached_property
    def error_norm(self) -> float:
        """The estimated distance from the estimate to the true coefficients, for any method."""
        found, model = self._uncertainty, self._model
        if isinstance(model, Model) and not (isinstance(found, Sandwich) or model.discrete):
            with one_blas_thread():
                found = sandwich(with_working_model(model))
        return float(np.linalg.norm([found.se, found.bias]))

    def absorbed_effects(self) -> dict[str, "pd.Series"]:
        """The estimates for each absorbed factor's levels, as dummies would give them.

        The first factor holds the intercept. Each later one is 0 at its first level, in each part
        of the data that no row joins to another. One that a finer factor determines is left out.
        """
        return self._absorbed.estimates() if self._absorbed else {}

    def event_study(self, term: Any = None, *, reference: Any = None) -> EventStudy:
        """The effect in each period against a ``reference`` period, as a result to print or plot.

        ``term`` is a part of the name of a factor or interaction that runs over the periods, or a
        dict of the times of dummies by their names. It is needed only where the model leaves doubt.
        """
        design = self._model.design
        return event_study(self, design, best_paths(design, self._levels, term), reference)

    @cached_property
    def is_event_study(self) -> bool:
        """Whether the model plainly is one, so that `plot` draws it as one."""
        paths = best_paths(self._model.design, self._levels)
        return (
            len(paths) == 1 and paths[0].is_evident and paths[0].is_identified(self._model.design)
        )

    def predict(self, new: Any, *, absorb: Any = None) -> Result:
        """The fitted mean, or quantile, at each new row; not the range of a new response.

        ``new`` is like the ``X`` or the ``data`` of the fit. Levels that the fit took as arrays go
        in ``absorb``, and all must have been seen.
        """
        matrix = self._new_rows(new)
        if not self._absorbed and absorb is None:
            return self._combinations(self._model.design.estimable(matrix), None, "row", None)
        found, notes = self._with_effects(matrix, new, absorb)
        names = tuple(f"row {j}" for j in range(len(matrix)))
        return self._derived(found, False, None, names, notes, None)

    def _with_effects(
        self, matrix: Floats, new: Any, absorb: Any, offset: Floats | float = 0.0
    ) -> tuple[Uncertainty, tuple[str, ...]]:
        """Predictions that include the absorbed effects, and their notes."""
        if not self._absorbed:
            raise OptionError("this fit has no absorbed effects", option="absorb")
        with one_blas_thread():
            found = self._absorbed.predict(matrix, new, absorb, self._uncertainty, offset)
        notes = self.notes + (Modelled.NOTE,) * isinstance(found, Modelled)
        refits = self.method != "classical" and not is_named(self.method)
        if refits and not isinstance(self._uncertainty, Sandwich):
            notes += ("The refits keep no absorbed effects, so these are the default's intervals.",)
        return found, notes

    def _new_rows(self, new: Any) -> Floats:
        matrix = self._encode(new)
        if not len(matrix):
            raise DataError("there are no rows to predict")
        if (bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))).size:
            raise DataError(
                "the new data have a missing or infinite predictor", "drop that row", row=bad[0]
            )
        return matrix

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

    def _subject(self) -> str:
        return f"{self._model.loss.title} regression"

    def _footnotes(self) -> list[str]:
        dropped = [f"Rows dropped for missing values: {self.n_dropped:,}."] * (self.n_dropped > 0)
        return super()._footnotes() + dropped
