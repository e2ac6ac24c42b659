"""The results of a regression: its coefficients, and linear combinations of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_size, suggestion
from bootwise.data.frames import as_floats
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.regression.algebra import unit_rows
from bootwise.regression.auto.assemble import sandwich
from bootwise.regression.auto.sandwich import Sandwich
from bootwise.regression.clusters import summing_matrix
from bootwise.regression.model import Model
from bootwise.regression.uncertainty import JointTest, Uncertainty
from bootwise.results.bca import BCa
from bootwise.results.curves import Curve
from bootwise.results.result import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinearResult(Result):
    """Linear combinations of a regression's coefficients: the rows of ``_matrix``."""

    _model: Model
    _uncertainty: Uncertainty
    _matrix: Floats

    @classmethod
    def of(cls, model: Model, uncertainty: Uncertainty, matrix: Floats, **fields: Any) -> Any:
        """A vector for ``matrix`` gives a scalar result."""
        rows = np.atleast_2d(matrix)
        estimate = rows @ model.coefficients
        with one_blas_thread():
            spread = uncertainty.spread(rows, estimate)
        pick: Callable[[Floats], Any] = (lambda v: float(v[0])) if matrix.ndim == 1 else np.asarray
        replicates, failed = spread.replicates, np.atleast_1d(spread.n_failed)
        return cls(
            estimate=pick(estimate),
            se=pick(spread.se),
            bias=pick(spread.bias),
            replicates=replicates[:, 0]
            if replicates is not None and matrix.ndim == 1
            else replicates,
            n_failed=failed if np.ptp(failed) else int(failed[0]),
            default_interval=spread.default_interval,
            _curves=spread.curves,
            partitioned=model.condensed,
            _model=model,
            _uncertainty=uncertainty,
            _matrix=rows,
            **fields,
        )

    @cached_property
    def cov(self) -> Floats:
        """The covariance of the estimate, of shape (k, k)."""
        check_size("the covariance", len(self.names) ** 2, "ask for fewer rows at once")
        with one_blas_thread():
            return self._uncertainty.cov(self._matrix)

    def contrast(self, weights: Any, names: Sequence[str] | None = None) -> "LinearResult":
        """Linear combinations of the components, with intervals of their own.

        ``weights`` is a vector, a name, or a dict such as ``{"a": 1, "b": -1}`` for one
        combination; a matrix or a list of those for several.
        """
        return self._combinations(self._read(weights), names, "contrast")

    def test(self, restrictions: Any, null: Any = 0) -> JointTest:
        """Test that several combinations all equal ``null``.

        ``restrictions`` is as for `contrast`. The name of a formula's term, such as a factor,
        stands for all of its coefficients.
        """
        matrix = np.atleast_2d(self._read(restrictions))
        nulls = as_floats(null, "null")
        if nulls.shape not in ((), (len(matrix),)) or not np.isfinite(nulls).all():
            raise OptionError(
                f"null must be one finite number or {len(matrix)}, got {null!r}", option="null"
            )
        directions = unit_rows(matrix @ self._model.design.transform)[0]
        if np.linalg.matrix_rank(directions, rtol=1e-13) < len(matrix):
            raise OptionError(
                "the restrictions must be linearly independent", "drop those that repeat"
            )
        with one_blas_thread():
            return self._uncertainty.test(matrix, matrix @ self._model.coefficients - nulls)

    def _combinations(
        self, matrix: Floats, names: Sequence[str] | None, label: str
    ) -> "LinearResult":
        count = len(np.atleast_2d(matrix))
        if names is None:
            names = [label] if matrix.ndim == 1 else [f"{label} {j}" for j in range(count)]
        names = [names] if isinstance(names, str) else names
        if len(names) != count:
            raise OptionError(
                f"names must hold one name for each of {count} rows, got {len(names)}",
                option="names",
            )
        shared = ("method", "notes", "seed", "n_rows", "n_dropped")
        fields = {name: getattr(self, name) for name in shared}
        return LinearResult.of(self._model, self._uncertainty, matrix, names=tuple(names), **fields)

    def _read(self, weights: Any) -> Floats:
        """The combinations that ``weights`` describes, as weights on the coefficients."""
        if isinstance(weights, str):
            return self._named(weights)
        if (
            hasattr(weights, "items")
            and np.ndim(weights) < 2
            and isinstance(next(iter(weights.keys()), 0), str)
        ):
            return np.sum([float(v) * self._named(name) for name, v in weights.items()], axis=0)
        if isinstance(weights, list | tuple) and any(isinstance(w, str | Mapping) for w in weights):
            return np.vstack([self._read(row) for row in weights])
        matrix = as_floats(weights, "a contrast")
        if matrix.ndim not in (1, 2) or not matrix.size or not np.isfinite(matrix).all():
            raise OptionError(f"a contrast must be a finite vector or matrix, got {weights!r}")
        return self._on_coefficients(matrix)

    def _named(self, name: str) -> Floats:
        if name not in self.names:
            raise OptionError(f"no estimate is named {name!r}", suggestion(name, self.names))
        return self._matrix[self.names.index(name)]

    def _on_coefficients(self, matrix: Floats) -> Floats:
        if matrix.shape[-1] != len(self.names):
            raise OptionError(
                f"a contrast needs one weight for each of the {len(self.names)} estimates "
                f"({self.names[0]} first), got {matrix.shape[-1]}"
            )
        return matrix @ self._matrix

    def _how_to_draw(self) -> str:
        return f"fit with {argument('method', 'weighted')} or {argument('method', 'pairs')}"

    def _curve(self, method: str) -> Curve:
        if method != "bca" or self.partitioned:
            return super()._curve(method)
        model, design = self._model, self._model.design
        influence = design.basis @ (self._matrix @ design.transform).T
        influence *= (design.weights * model.fit.scores)[:, None]
        if model.cluster:
            influence = summing_matrix(model.cluster) @ influence
        return BCa.of(np.atleast_1d(self.estimate), self._draws(method), influence)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RegressionResult(LinearResult):
    """The coefficients of a regression, without those of aliased columns.

    Attributes
    ----------
    residuals, leverage : one for each row used; leverage is that of least squares. Both are None
        if the result is ``partitioned``
    scale : the scale of Huber's or a user's loss; the residual standard error for squared loss,
        and its robust counterpart for quantile loss
    aliased : the columns that earlier ones determine, which are left out
    weakly_determined : the coefficients that rest on very few rows or clusters
    """

    residuals: Floats
    leverage: Floats
    scale: float
    aliased: tuple[str, ...]
    weakly_determined: tuple[str, ...]
    _encode: Callable[[Any], Floats]
    _terms: Mapping[str, list[int]]

    @cached_property
    def error_norm(self) -> float:
        """The estimated distance from the estimate to the true coefficients, for any method."""
        with one_blas_thread():
            known = isinstance(self._uncertainty, Sandwich) or self._model.tied or self.partitioned
            uncertainty = self._uncertainty if known else sandwich(self._model)
            spread = uncertainty.spread(self._matrix, self.estimate)
        return float(np.linalg.norm([spread.se, spread.bias]))

    def predict(self, new: Any) -> LinearResult:
        """The fitted mean, or quantile, at each new row; not the range of a new response.

        ``new`` is like the ``X`` or the ``data`` of the fit.
        """
        matrix = self._encode(new)
        if not len(matrix):
            raise DataError("there are no rows to predict")
        if (bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))).size:
            raise DataError(
                f"new row {bad[0]} has a missing or infinite predictor", "drop that row"
            )
        return self._combinations(self._model.design.estimable(matrix), None, "row")

    def _named(self, name: str) -> Floats:
        design = self._model.design
        if name in self._terms and name not in self.names:
            matrix = np.eye(len(design.kept))[self._terms[name]][:, design.kept]
            if matrix.any():
                return matrix[matrix.any(axis=1)]
        if name in self.aliased:
            raise MethodError(f"{name!r} is aliased with other columns, and has no estimate")
        return super()._named(name)

    def _on_coefficients(self, matrix: Floats) -> Floats:
        design = self._model.design
        if matrix.shape[-1] == len(design.kept):
            return design.estimable(matrix)
        return super()._on_coefficients(matrix)

    def _heading(self) -> str:
        return f"{self._model.loss} regression: {super()._heading()}"
