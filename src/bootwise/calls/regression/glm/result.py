"""The result of `regress` with a family."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.regression.glm.effects import average_effects
from bootwise.calls.regression.result import RegressionResult
from bootwise.checks import check_choice
from bootwise.data.changes import Change
from bootwise.data.frames import as_floats, column, is_frame, to_pandas
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.estimators.glm.model import GLM, total_offset
from bootwise.results.monotone import Increasing, Monotone
from bootwise.results.result import Result
from bootwise.variance.family_variance import robust_variance

_EXP = Increasing(np.exp, np.exp, np.log, (0.0, np.inf))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GLMResult(RegressionResult):
    """The coefficients of a binomial or Poisson regression, on the scale of the link.

    Attributes
    ----------
    family, link : their names
    event : the label that counts as 1, if the outcome has two labels
    separated : the columns that make the maximum-likelihood estimate infinite
    residuals, leverage : the outcome less its fitted mean, and the weighted hat values
    """

    family: str
    link: str
    event: Any = None
    separated: tuple[str, ...] = ()
    _changes: Callable[[], Iterator[Change]]
    _model: GLM  # type: ignore[assignment]
    _draws = "bayesian"

    @cached_property
    def leverage(self) -> Floats:
        with one_blas_thread():
            return self._model.linearise().leverage

    @cached_property
    def error_norm(self) -> float:
        with one_blas_thread():
            found = robust_variance(self._model)
        return float(np.linalg.norm([found.se, found.bias]))

    def exp(self) -> Result:
        """Odds ratios or rate ratios, whose null is 1. The intercept's is the baseline's value."""
        if not self._model.family.ratio:
            raise MethodError(
                f"the exponential of a {self.link} coefficient is no ratio",
                f"use effects(), or {argument('link', 'logit')} for odds ratios",
            )
        found = Monotone(self._uncertainty, _EXP)
        ratios = self._derived(found, False, np.ones(len(self.names)), self.names, self.notes, None)
        family = self._model.family
        return ratios._titled(f"{family.ratio.capitalize()}s from a {family.title} regression")

    def effects(self) -> Result:
        """Average marginal effects on the probability or the mean count, over the fitted rows.

        A variable of numbers has the mean derivative, through every term that uses it. One of 0
        and 1, and each level of a factor, has the mean change from the reference level.
        """
        with one_blas_thread():
            found, names, notes = average_effects(self._model, self._uncertainty, self._changes())
        effects = self._derived(found, False, np.zeros(len(names)), names, self.notes + notes, None)
        return effects._titled(f"Average effects from a {self._model.family.title} regression")

    def predict(
        self,
        new: Any,
        *,
        scale: str = "response",
        offset: Any = None,
        exposure: Any = None,
        absorb: Any = None,
    ) -> Result:
        """The probability or the mean count at each new row; with ``scale="link"``, its link.

        An ``offset`` or ``exposure`` that the fit took from a column is read from ``new``. Give one
        here if the fit took an array, or to replace it: ``exposure=1`` predicts rates.
        """
        check_choice("scale", scale, ("response", "link"))
        matrix, notes = self._new_rows(new), self.notes
        m, family, own = len(matrix), self._model.family, self._uncertainty
        given = {"offset": offset, "exposure": exposure}
        known = total_offset(m, *(self._measure(role, v, new, m) for role, v in given.items()))
        if self._absorbed or absorb is not None:
            found, notes = self._with_effects(matrix, new, absorb, known)
        else:
            matrix = self._model.design.estimable(matrix)
            with one_blas_thread():
                found = own.combined(matrix, matrix @ own.estimate + known)
        if scale == "response":
            mean = Increasing(family.mean, family.slope, family.predictor, family.bounds)
            found = Monotone(found, mean)
        names = tuple(f"row {j}" for j in range(m))
        return self._derived(found, False, None, names, notes, None)

    def _measure(self, role: str, value: Any, new: Any, m: int) -> Floats | None:
        """The offset or the exposure of ``m`` new rows."""
        rows = self._model.sampling
        if getattr(rows, role) is None:
            if value is not None:
                raise OptionError(f"this fit has no {role}", option=role)
            return None
        value = rows.named.get(role) if value is None else value
        frame = to_pandas(new) if is_frame(new) or isinstance(new, dict) else None
        if value is None or (isinstance(value, str) and (frame is None or value not in frame)):
            source = f"a column {value!r} or " if value else ""
            raise DataError(
                f"the fit has an {role}, so the new rows need one",
                f"give {source}{argument(role, '')}",
                option=role,
            )
        values = as_floats(column(frame, value, role) if isinstance(value, str) else value, role)
        if values.shape not in ((), (m,)):
            problem = f"{role} must have one value, or one for each of {m} rows, got {values.shape}"
            raise DataError(problem, option=role)
        values, least = np.full(m, values), 0 if role == "exposure" else -np.inf
        if (bad := ~((values > least) & (values < np.inf))).any():
            rule = "positive" if role == "exposure" else "finite"
            problem = f"the new {role} must be {rule}, got {values[bad.argmax()]:g}"
            raise DataError(problem, "drop that row", row=bad.argmax(), option=role)
        return values

    def _subject(self) -> str:
        title = self._model.family.title
        return f"{title[0].upper()}{title[1:]} regression"
