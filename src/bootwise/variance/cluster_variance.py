"""The default variance of linear combinations when rows are independent only between clusters.

An estimate with loadings a has the error Σ aᵍᵀεᵍ over clusters g. A working model gives that term
the variance tᵍ, and gives aᵍᵀeᵍ, for the residuals e, the variance vᵍ. So rᵍ = (aᵍᵀeᵍ)² / vᵍ
estimates the cluster's variance over the model's, and Σ tᵍ rᵍ is unbiased under the model. That is
the idea of Bell and McCaffrey's (2002) CR2, taken one combination at a time.

A cluster that the fit all but passes through, or that decides the estimate, cannot vouch for
itself. It borrows the other clusters' r, and the limits allow for its being more variable.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import reciprocal, squared_lengths
from bootwise.estimators.effects.tables import Table, dense, totals
from bootwise.estimators.hat import EXACT_LEVERAGE, by_size, summing_matrix
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.tuning import TUNING
from bootwise.variance.critical import exact_df
from bootwise.variance.default import summed

# Correlations between clusters' terms affect the degrees of freedom only among the largest.
_PAIRED = 32
_MOST_SPREAD = 64
# If less of a variance than this is borrowed, it hardly matters from whom.
_LITTLE = 0.01
# The variance of a shock to a whole cluster, over that of the mean of an average cluster's rows.
_SLOPES = np.array([0, 0.1, 0.3, 1, 3, 10, 100])


class Terms(NamedTuple):
    """For each cluster, from a column a of loadings: t and v, and how they come about.

    ``tables`` are the `Hat.coordinates` of a, and ``left`` is aᵍᵀ(I − H)aᵍ.
    """

    modelled: Floats
    seen: Floats
    left: Floats
    tables: list[Table]


class ClusterVariance:
    """A cluster's errors have the working covariance own · I + effect · s sᵀ, for ``shared`` s."""

    def __init__(self, linear: Linearisation) -> None:
        linear = linear.without_counts()
        assert linear.cluster is not None and linear.working is not None
        self.linear, self.cluster, self.residuals = linear, linear.cluster, linear.scores[:, 0]
        self.shared, self.level_df = linear.working.shared, linear.working.df
        self.count = linear.n_clusters(linear.cluster)

    @cached_property
    def components(self) -> tuple[float, float]:
        """The variances of a row's own error and of a cluster's effect, by their moments."""
        linear, total = self.linear, float(self.residuals @ self.residuals)
        if not (linear.effects and any(linear.effects.nested_in(self.cluster))):
            sizes, spread, left, _ = self.terms(self.shared, (0, 1))
            weights = 1 / np.sqrt(sizes)
            between = totals(self.cluster, self.shared * self.residuals) ** 2 @ weights
            system = np.array(
                [[linear.residual_df, left.sum()], [left @ weights, spread @ weights]]
            )
            if np.linalg.det(system) > 1e-6 * linear.residual_df * linear.n:
                own, effect = np.linalg.solve(system, np.array([total, between]))
                if effect > 0:
                    return max(own, 0), effect
        return total / linear.residual_df, 0.0

    @cached_property
    def _sizes(self) -> Floats:
        sizes = totals(self.cluster, self.shared**2)
        return (sizes / sizes.mean()).round(9)

    @cached_property
    def _scores(self) -> Floats:
        return summing_matrix(self.cluster, self.residuals) @ self.linear.basis

    @cached_property
    def _effects(self) -> Floats:
        """How each cluster's effect moves the fit."""
        return summing_matrix(self.cluster, self.shared) @ self.linear.basis

    @cached_property
    def _effects_root(self) -> Floats:
        return np.linalg.qr(self._effects[:, : self.linear.hat.basis.shape[1]]).R.T

    def _spread(self, moves: Floats, fitted: Floats) -> Floats:
        """What all the clusters' effects add to each one's term, through the fit.

        Past the clusters of which most is ``fitted``, it is taken in proportion to that.
        """
        top = _largest(fitted, _MOST_SPREAD)
        exact = squared_lengths(moves[top] @ self._effects_root)
        spread = fitted * exact.sum() / (fitted[top].sum() or 1)
        spread[top] = exact
        return spread

    @cached_property
    def cov(self) -> Floats:
        """A positive semi-definite covariance in the coordinates of the basis.

        It is the clusters' own, plus the working model's in the share that the fit takes up.
        """
        (own, effect), basis = self.components, self.linear.basis
        working = own * np.eye(basis.shape[1])
        if effect:
            working += effect * self._effects.T @ self._effects
        seen, taken = self._scores.T @ self._scores, np.zeros_like(working)
        for rows in by_size(self.cluster.codes):  # Σ of the squares of the clusters' Gram matrices
            parts, few = basis[rows], rows.shape[1] <= len(taken)
            squared = (parts @ parts.mT) @ parts if few else parts @ (parts.mT @ parts)
            taken += np.tensordot(parts, squared, ([0, 1], [0, 1]))
        values, vectors = np.linalg.eigh(taken)
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
        return seen + root @ working @ root

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        if not self.residuals.any():
            return np.zeros(len(directions)), np.full(len(directions), self.count - 1.0)
        variance, mean, squares, cubes = np.array([self._moments(own) for own in directions]).T
        df = exact_df(squares, cubes, mean)
        return variance, np.maximum(1 / (1 / df + 1 / self.level_df), 1)

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        return summed(self, directions)

    def terms(self, loadings: Floats, components: tuple[float, float] | None = None) -> Terms:
        """Absorbed effects are taken to fit as much of a cluster's effect as of its own errors."""
        own, effect = components or self.components
        lengths, tables = (
            totals(self.cluster, loadings**2),
            self.linear.hat.coordinates(self.cluster, loadings, rough=True),
        )
        fitted, absorbed = _squared_rows(tables[:1]), _squared_rows(tables[1:])
        left = lengths - fitted - absorbed
        t, v = own * lengths, own * left
        if effect:
            sums, moves = totals(self.cluster, loadings * self.shared), np.asarray(tables[0])
            crossed = np.einsum("gj,gj->g", moves, self._effects[:, : moves.shape[1]])
            kept = sums**2 - 2 * sums * crossed + self._spread(moves, fitted)
            t += effect * sums**2
            v += effect * kept * reciprocal(lengths - fitted) * left
        unseen = (left <= EXACT_LEVERAGE * lengths) | (t <= 1e-16 * t.max())
        return Terms(t, np.where(unseen, 0, v), np.where(unseen, 0, left), tables)

    def _moments(self, direction: Floats) -> tuple[float, float, float, float]:
        """The variance V. Then, if V over the truth is Σ λ χ²₁: Σλ, Σλ² / (Σλ)² and Σλ³ / (Σλ)³."""
        terms = self.terms(self.linear.basis @ direction)
        t, seen = terms.modelled, terms.seen
        if not (total := t.sum()):
            return 0.0, 1.0, 1 / self.count, 1 / self.count**2
        ratios = (self._scores @ direction) ** 2 * reciprocal(seen)
        own = np.minimum(t, TUNING.most_gain * seen) * (1 - TUNING.pooling * t / total)
        # Clusters lend alike, but for those that barely count. The model counts as one more.
        lent = np.minimum(seen / np.median(seen[seen > 0]), 1) if seen.any() else seen
        lenders, trend = lent.sum() + 1, np.ones(len(t))
        if own.sum() < (1 - _LITTLE) * total and np.ptp(self._sizes) and ratios.any():
            trend = _trend(self._sizes, ratios, lent)
        variance = own @ ratios + (t - own) @ trend * (lent @ (ratios / trend) + 1) / lenders
        borrowed = (total - own.sum()) / lenders
        return variance, *self._law(terms, own + borrowed * lent, borrowed)

    def _law(self, terms: Terms, weights: Floats, fixed: float) -> tuple[float, float, float]:
        """Those sums of λ for V = ``weights`` @ r + ``fixed``, if leading clusters vary more."""
        t, df = terms.modelled, self.count - 1
        hedge = 1 + (TUNING.hedge - 1) * t / max(t.max(), t.sum() / 2)
        weights, fixed = weights * hedge / (t @ hedge), fixed / (t @ hedge)
        top = _largest(weights, _PAIRED)
        scale = np.sqrt(weights[top] * reciprocal(terms.left[top]))
        paired = -scale[:, None] * _products(terms.tables, top) * scale
        np.fill_diagonal(paired, weights[top])
        mean, weights[top] = weights.sum() + fixed, 0
        squares = np.sum(paired**2) + weights @ weights + fixed**2 / df
        cubes = np.sum(paired @ paired * paired) + weights**2 @ weights + fixed**3 / df**2
        return mean, max(squares / mean**2, 1 / df), cubes / mean**3


def _trend(sizes: Floats, ratios: Floats, counts: Floats) -> Floats:
    """How the ``ratios`` grow with the clusters' ``sizes``, as a mean over straight lines.

    A shock to a whole cluster does not average out over its rows (Ferman and Pinto 2019). Each
    line counts by its normal likelihood.
    """
    lines = 1 + _SLOPES[:, None] * sizes
    levels = (ratios / lines) @ counts / counts.sum()
    deviances = np.log(lines) @ counts + counts.sum() * np.log(levels)
    chances = np.exp((deviances.min() - deviances) / 2)
    trend = np.exp(chances @ np.log(lines) / chances.sum())
    return trend * counts.sum() / (counts @ trend)


def _largest(values: Floats, count: int) -> Ints:
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]


def _squared_rows(tables: list[Table]) -> Any:
    return sum(
        squared_lengths(own) if isinstance(own, np.ndarray) else (own * own).sum(axis=1)
        for own in tables
    )


def _products(tables: list[Table], rows: Ints) -> Any:
    return sum(dense(part @ part.T) for part in (own[rows] for own in tables))
