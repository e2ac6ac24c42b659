"""What a fit says of its absorbed effects: their estimates, and predictions that include them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data.factors import Factors
from bootwise.data.groups import Groups, crossed
from bootwise.engine.algebra import quadratic
from bootwise.errors import DataError
from bootwise.estimators.effects.effects import Effects
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.least_squares import AbsorbedFit
from bootwise.results.curves import Student
from bootwise.results.uncertainty import Factored, HypothesisTest, Uncertainty

if TYPE_CHECKING:
    import pandas as pd

# Predictions get the fit's own kind of variance if they add at most this to its basis.
_MOST_VALUES, _MOST_COLUMNS = 2e7, 600


@dataclass(frozen=True, eq=False)
class Absorbed:
    """``variance`` gives the fit's kind of uncertainty for a change to its linearisation."""

    model: Model
    factors: Factors
    variance: Callable[[Callable[[Linearisation], Linearisation]], Uncertainty]

    @property
    def _effects(self) -> Effects:
        assert self.model.design.effects is not None
        return self.model.design.effects

    @cached_property
    def _names(self) -> list[str]:
        """Those of the factors in `Effects`."""
        named = self.model.sampling.absorbed.items()
        return [next(n for n, own in named if own is factor) for factor in self._effects.factors]

    @cached_property
    def _estimates(self) -> list[Floats]:
        design, fit = self.model.design, self.model.fit
        assert isinstance(fit, AbsorbedFit)
        pairs = zip(fit.response_effects, design.column_effects, strict=True)
        return [y[:, 0] - X[:, design.kept] @ self.model.estimate for y, X in pairs]

    def estimates(self) -> dict[str, "pd.Series"]:
        """In each part of the data that it connects, a later factor's first level is 0."""
        import pandas as pd
        from scipy.sparse.csgraph import connected_components

        absorbed, found = (
            self.model.sampling.absorbed,
            dict(zip(self._names, self._estimates, strict=True)),
        )
        first, *later = (name for name in absorbed if name in found)
        for name in later:
            count, size = absorbed[first].count, absorbed[first].count + absorbed[name].count
            edges = absorbed[first].codes, count + absorbed[name].codes
            graph = csr_array((np.ones(len(edges[0])), edges), shape=(size, size))
            parts = connected_components(graph, directed=False)[1]
            shifts = found[name][np.unique(parts[count:], return_index=True)[1]]
            found[first] = found[first] + shifts[parts[:count]]
            found[name] = found[name] - shifts[parts[count:]]
        return {
            name: pd.Series(found[name], pd.Index(absorbed[name].levels.tolist()), name=name)
            for name in (first, *later)
        }

    def predict(
        self, matrix: Floats, new: Any, absorb: Any, slopes: Uncertainty, offset: Floats | float
    ) -> Uncertainty:
        """For the predictors ``matrix``, and the levels in the frame ``new`` or in ``absorb``."""
        design, factors, m = self.model.design, self._effects.factors, len(matrix)
        codes = self.factors.codes(self.model.sampling, self._names, new, absorb, m)
        self._check_connected(codes)
        parts = [own[rows] for own, rows in zip(design.column_effects, codes, strict=True)]
        within = matrix - sum(parts)
        rounding = 1e-9 * sum(np.ptp(own, axis=0) for own in design.column_effects)
        within[np.abs(within) <= rounding + 1e-14 * np.abs(matrix)] = 0
        estimate = matrix[:, design.kept] @ self.model.estimate + offset
        estimate += sum(own[rows] for own, rows in zip(self._estimates, codes, strict=True))
        weights = [
            csr_array((np.ones(m), rows, np.arange(m + 1)), shape=(m, factor.count))
            for rows, factor in zip(codes, factors, strict=True)
        ]
        cells = crossed([Groups(c, f.levels) for c, f in zip(codes, factors, strict=True)], False)
        return self.combined(estimate, design.estimable(within), weights, cells.count, slopes)

    def combined(
        self,
        estimate: Floats,
        within: Floats,
        weights: list[csr_array],
        distinct: int,
        slopes: Uncertainty,
    ) -> Uncertainty:
        """That of ``within`` times the slopes plus ``weights`` times the response's effects."""
        design, effects = self.model.design, self._effects
        width = min(distinct, effects.rank)
        if width > max(min(_MOST_COLUMNS, _MOST_VALUES / len(design.basis)), 1):
            return Modelled(self, estimate, within, weights, slopes)
        mixing = np.random.default_rng(0).standard_normal((len(estimate), width + 3))
        sums = [own.T @ mixing for own in weights]
        spanning = effects.from_sums(sums)
        values, vectors = np.linalg.eigh(sum(a.T @ b for a, b in zip(spanning, sums, strict=True)))
        used = values > 1e-13 * values[-1]
        spanning = [own @ (vectors[:, used] / np.sqrt(values[used])) for own in spanning]
        loadings = sum(own @ columns for own, columns in zip(weights, spanning, strict=True))
        columns = np.sqrt(design.weights)[:, None] * effects.fitted(spanning)

        def extended(linear: Linearisation) -> Linearisation:
            return replace(
                linear,
                estimate=estimate,
                transform=np.hstack([within @ linear.transform, loadings]),
                basis=np.hstack([linear.basis, columns]),
                n_absorbed=columns.shape[1],
            )

        return self.variance(extended)

    def _check_connected(self, codes: list[Ints]) -> None:
        """A value is determined if the difference between two solutions leaves it unchanged."""
        effects, rng = self._effects, np.random.default_rng(0)
        drawn = [rng.standard_normal((factor.count, 1)) for factor in effects.factors]
        solved = effects.solve(effects.fitted(drawn))
        gaps = sum((a - b)[rows, 0] for a, b, rows in zip(drawn, solved, codes, strict=True))
        if (loose := np.abs(gaps) > 1e-5).any():
            raise DataError(
                "no chain of fitted rows joins these levels of the absorbed factors, so the sum of "
                "their effects cannot be estimated",
                "drop that row",
                row=loose.argmax(),
            )


class Modelled(Uncertainty):
    """Predictions at very many levels. The effects' errors are those of independent rows."""

    NOTE = (
        "For so many levels at once, the errors of the absorbed effects are those of independent "
        "rows of equal variance. A prediction for fewer levels assumes no more than the fit does."
    )

    def __init__(
        self,
        absorbed: Absorbed,
        estimate: Floats,
        within: Floats,
        weights: list[csr_array],
        slopes: Uncertainty,
    ) -> None:
        self._absorbed, self._within, self._weights, self._slopes = (
            absorbed,
            within,
            weights,
            slopes,
        )
        self._scale, self._effects = absorbed.model.scale, absorbed._effects
        variances = quadratic(within, slopes.cov())
        self.se = np.sqrt(variances + self._scale**2 * self._effects.variances(weights))
        self.estimate, self.bias = estimate, np.zeros(len(estimate))
        self._df = absorbed.model.design.residual_df
        self.curves = {
            "t": Student(estimate, self.se, self._df),
            "normal": Student(estimate, self.se),
        }

    def cov(self) -> Floats:
        levels = sum(own.shape[1] for own in self._weights)
        check_size("the covariance", 3 * levels * len(self.se), "predict fewer rows at once")
        solved = self._effects.from_sums([own.T.toarray() for own in self._weights])
        shared = sum(own @ part for own, part in zip(self._weights, solved, strict=True))
        return self._within @ self._slopes.cov() @ self._within.T + self._scale**2 * shared

    def combined(self, matrix: Floats, estimate: Floats) -> Uncertainty:
        weights = [csr_array(matrix) @ own for own in self._weights]
        within = matrix @ self._within
        return self._absorbed.combined(estimate, within, weights, len(matrix), self._slopes)

    def test(self, null: Floats) -> HypothesisTest:
        values, vectors = np.linalg.eigh(self.cov())
        root = (vectors * np.sqrt(np.maximum(values, 0))).T
        return Factored(self.estimate, root, self.bias, self._df).test(null)
