"""The default variance when rows depend both on nearby periods and on all of their cluster."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from bootwise.arrays import Floats
from bootwise.engine.algebra import reciprocal
from bootwise.estimators.linearisation import Linearisation
from bootwise.variance.cluster_variance import ClusterVariance
from bootwise.variance.default import summed
from bootwise.variance.series import SeriesVariance
from bootwise.variance.two_way import either_way


@dataclass(frozen=True, eq=False)
class PanelVariance:
    """The sum of the two variances, as for two-way clusters (Thompson 2011).

    Both variances count the dependence between nearby periods of one cluster, so it is taken once.
    """

    clusters: ClusterVariance
    series: SeriesVariance

    @classmethod
    def of(cls, linear: Linearisation) -> "PanelVariance":
        return cls(ClusterVariance(linear), SeriesVariance(linear))

    @property
    def ways(self) -> tuple[ClusterVariance, SeriesVariance]:
        return self.clusters, self.series

    @cached_property
    def cov(self) -> Floats:
        cov = self.clusters.cov + self.series.cov
        variances = self.each(np.eye(len(cov)))[0]
        scale = np.sqrt(variances * reciprocal(np.diag(cov)))
        return scale[:, None] * cov * scale

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        variance, df, _, gain, borrowed, _ = np.array([self.series.of(own) for own in directions]).T
        ways = np.stack([self.clusters.each(directions), (variance, df)], axis=1)
        shared = borrowed + gain * np.array([self._within_clusters(own) for own in directions])
        return either_way(ways[0], ways[1], np.minimum(shared, ways[0].max(axis=0)))

    def total(self, directions: Floats) -> tuple[float, float]:
        return summed(self, directions)

    def _within_clusters(self, direction: Floats) -> float:
        """The sum over clusters of the mean square of their own cosine projections."""
        series = self.series
        terms = series.linear.basis @ direction * series.residuals
        table = csr_array((terms, (self.clusters.cluster.codes, series.periods.codes)))
        return np.sum((table @ series.cosines) ** 2)
