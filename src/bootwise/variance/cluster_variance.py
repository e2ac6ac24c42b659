"""The variance of linear combinations when rows are independent only between clusters.

It is CR2 (Bell and McCaffrey 2002), with the degrees of freedom of Imbens and Kolesár (2016) from
a working model of a random effect per cluster. What CR2 misses under that model is added to it.
"""

from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import squared_lengths
from bootwise.estimators.hat import adjusted_for_leverage, by_size, summing_matrix, weighted_by
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.tuning import TUNING

# Covariances between clusters' scores affect the degrees of freedom only among the largest.
_PAIRED = 100


class ClusterVariance:
    """Σ (aᵍᵀ Aᵍ eᵍ)² over clusters g, with loadings a, scores e and A about (I − Hᵍᵍ)^(−1/2).

    The working covariance of a cluster's errors is own · I + effect · s sᵀ, with s ``shared``.
    """

    def __init__(self, linear: Linearisation) -> None:
        linear = linear.without_counts()
        assert linear.cluster is not None and linear.working is not None
        self.basis, self.residuals, self.n = linear.basis, linear.scores[:, 0], linear.n
        self.cluster, self._sum = linear.cluster, summing_matrix(linear.cluster)
        self.shared, self.level_df = linear.working.shared, linear.working.df

    @cached_property
    def _adjusted(self) -> Floats:
        return adjusted_for_leverage(self.basis, self.cluster, self.basis, self.n, TUNING.caution)

    @cached_property
    def _scores(self) -> Floats:
        return self._sum @ (self._adjusted * self.residuals[:, None])

    @cached_property
    def _effects(self) -> Floats:
        """How each cluster's effect moves the fit."""
        return self._sum @ (self.basis * self.shared[:, None])

    @cached_property
    def components(self) -> tuple[float, float]:
        """The variances of a row's own error and of a cluster's effect, by their moments."""
        n, p = self.n, self.basis.shape[1]
        sizes, effects = self._sum @ self.shared**2, self._effects
        left = sizes - squared_lengths(effects)
        spread = squared_lengths(effects @ np.linalg.qr(effects).R.T)
        between = (self._sum @ (self.shared * self.residuals)) ** 2
        system = [
            [n - p, left.sum()],
            [left @ (1 / sizes), (2 * sizes * left - sizes**2 + spread) @ (1 / sizes)],
        ]
        total = self.residuals @ self.residuals
        if np.linalg.det(system) > 1e-6 * (n - p) * (n + system[1][1]):
            own, effect = np.linalg.solve(system, [total, between @ (1 / sizes)])
            if effect > 0:
                return max(own, 0), effect
        return total / (n - p), 0.0

    @cached_property
    def _factor(self) -> Floats:
        """F such that, under the working model, Cov e = Cov ε + U Fᵀ + F Uᵀ for the basis U."""
        (own, effect), effects = self.components, self._effects
        spread = np.linalg.multi_dot([self.basis, effects.T, effects]) / 2
        spread -= self.shared[:, None] * effects[self.cluster.codes]
        return effect * spread - own / 2 * self.basis

    @cached_property
    def cov(self) -> Floats:
        """A positive semi-definite covariance in the coordinates of ``basis``."""
        own, effect = self.components
        working = own * np.eye(self.basis.shape[1]) + effect * self._effects.T @ self._effects
        # G scores span at most G directions: the working model fills in the rest.
        borrowed = 1 / self.cluster.count
        return (1 - borrowed) * self._scores.T @ self._scores + borrowed * working

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        (own, effect), count = self.components, self.cluster.count
        if own + effect == 0:
            return np.zeros(len(directions)), np.full(len(directions), count - 1.0)
        # The variances of the clusters' scores under the working model, and then their covariances.
        loadings = self._adjusted @ directions.T
        sums = self._sum @ (self.shared[:, None] * loadings)
        unfitted = own * (self._sum @ loadings**2) + effect * sums**2
        variances = unfitted + 2 * self._departures(loadings)
        noise = np.einsum("gk,gk->k", variances, variances)
        noise += [self._crossed(*pair) for pair in zip(loadings.T, unfitted.T, strict=True)]

        truth = own * squared_lengths(directions)
        truth += effect * squared_lengths(directions @ self._effects.T)
        seen = variances.sum(axis=0)
        missed = np.maximum(truth - seen, 0)
        noise += missed**2 / (count - 1)
        df = 1 / (noise / np.maximum(seen + missed, 1e-150) ** 2 + 1 / self.level_df)
        return squared_lengths(directions @ self._scores.T) + missed, np.maximum(df, 1.0)

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        variances, df = self.each(directions)
        cov = directions @ self.cov @ directions.T
        independent = np.trace(cov) ** 2 / max(np.square(cov).sum(), 1e-300)
        return variances.sum(), np.sqrt(independent) / np.mean(1 / df)

    def _departures(self, loadings: Floats) -> Floats:
        """(G, k): each cluster's block of U Fᵀ as a form in its ``loadings``."""
        out = np.empty((self.cluster.count, loadings.shape[1]))
        for rows in by_size(self.cluster.codes):
            basis, factor, own = self.basis[rows], self._factor[rows], loadings[rows]
            if rows.shape[1] <= basis.shape[2]:
                left, right = own, (basis @ factor.mT) @ own
            else:
                left, right = basis.mT @ own, factor.mT @ own
            out[self.cluster.codes[rows[:, 0]]] = np.einsum("gjk,gjk->gk", left, right)
        return out

    def _crossed(self, loadings: Floats, variances: Floats) -> float:
        """The sum of squared covariances between the scores of the clusters that vary most."""
        largest = np.argpartition(-variances, min(_PAIRED, len(variances)) - 1)[:_PAIRED]
        weighted = weighted_by(self._sum[largest], loadings)
        part = (weighted @ self.basis) @ (weighted @ self._factor).T
        np.fill_diagonal(part, 0)
        return float(np.square(part + part.T).sum())
