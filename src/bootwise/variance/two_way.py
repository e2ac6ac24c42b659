"""Variances when rows that share a cluster of either of two clusterings may be dependent.

With G and H the clusterings and GH their cells, the variance is V(G) + V(H) − V(GH) (Cameron,
Gelbach and Miller 2011). As it stands, that can be negative.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.data.groups import crossed
from bootwise.engine.algebra import quadratic, squared_lengths, unit_rows
from bootwise.estimators.linearisation import Linearisation
from bootwise.variance.base import NamedVariance
from bootwise.variance.cluster_variance import ClusterVariance
from bootwise.variance.cr import CR1
from bootwise.variance.default import summed

_ZERO = 1e-10


def _one_way(linear: Linearisation) -> list[Linearisation]:
    """Clustered by G, by H and by their cells, in the coordinates of the basis."""
    assert linear.cluster is not None and linear.second_cluster is not None
    ways = linear.cluster, linear.second_cluster
    plain = replace(linear.without_counts(), transform=np.eye(linear.p), second_cluster=None)
    return [replace(plain, cluster=own) for own in (*ways, crossed(ways, labelled=False))]


class TwoWay(NamedVariance):
    """That sum of a named cluster variance, on min(G, H) − 1 degrees of freedom.

    An estimate for which it is not positive gets V(GH). The correlations are those of the sum with
    V(GH) in every such direction.
    """

    def __init__(self, linear: Linearisation, kind: Callable[..., NamedVariance]) -> None:
        super().__init__(linear)
        parts = _one_way(linear)
        ways = [part.cluster for part in parts[:2] if part.cluster]
        self._df = min(map(linear.n_clusters, ways)) - 1.0
        roots = [(CR1(part, ways) if kind is CR1 else kind(part)).root() for part in parts]
        first, second, self._cells = (root.T @ root for root in roots)
        self._sum = first + second - self._cells
        values, vectors = np.linalg.eigh(self._cells)
        seen = values > 1e-14 * values[-1]
        whiten = vectors[:, seen] / np.sqrt(values[seen])
        ratios, axes = np.linalg.eigh(whiten.T @ self._sum @ whiten)
        self._root = self._cells @ whiten @ axes * np.sqrt(np.where(ratios < _ZERO, 1, ratios))

    def replaced(self, directions: Floats) -> Bools:
        """Which of those estimates get V(GH)."""
        return quadratic(directions, self._sum) < _ZERO * quadratic(directions, self._cells)

    def root(self) -> Floats:
        return self.combined_root(self.linear.transform, self._root)

    def combined_root(self, directions: Floats, root: Floats) -> Floats:
        directions, lengths = unit_rows(directions)
        either = quadratic(directions, self._cells), quadratic(directions, self._sum)
        se = np.sqrt(np.maximum(np.where(self.replaced(directions), *either), 0))
        return unit_rows(directions @ self._root)[0].T * (lengths * se)

    def df(self, directions: Floats) -> float:
        return self._df


def either_way(variances: Floats, df: Floats, cells: Floats) -> tuple[Floats, Floats]:
    """The part ``cells`` that two rows of ``variances`` share, plus whatever each adds to it.

    The degrees of freedom are those of the two, each as far as it counts in the sum.
    """
    total = cells + np.maximum(variances - cells, 0).sum(axis=0)
    noise = squared_lengths((variances / np.maximum(total, 1e-300) / np.sqrt(df)).T)
    return total, 1 / np.clip(noise, 1 / df.max(axis=0), 1 / df.min(axis=0))


class TwoWayVariance:
    """The default: V(GH), plus whatever the default variance of each clustering adds to it."""

    def __init__(self, linear: Linearisation) -> None:
        first, second, cells = _one_way(linear)
        self.ways = ClusterVariance(first), ClusterVariance(second)
        root = cells.influence(cells.scores, by_cluster=True)
        self._cells = root.T @ root * (linear.n_informative / linear.residual_df)

    @property
    def cov(self) -> Floats:
        cov = self._cells
        for way in self.ways:
            values, vectors = np.linalg.eigh(way.cov - self._cells)
            cov = cov + (vectors * np.maximum(values, 0)) @ vectors.T
        return cov

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        variances, df = np.stack([way.each(directions) for way in self.ways], axis=1)
        return either_way(variances, df, quadratic(directions, self._cells))

    def total(self, directions: Floats) -> tuple[float, float]:
        return summed(self, directions)
