"""The second and fourth moments of the scores: all that the default intervals need of the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.pca.decompose import Decomposition, eigenvalue_influence
from bootwise.estimators.pca.tuning import Tuning
from bootwise.estimators.pca.weighting import Weighting


@dataclass(frozen=True, eq=False)
class ScoreMoments:
    """Moments along the r ``axes``, which are those of the ``sample`` or of its balanced rows.

    The eigenvalues and cross kurtoses of the axes tell how sampling spreads the spectrum. The
    sample's own variances along them set its level, so balancing does not change what is estimated.
    """

    sample: Decomposition
    axes: Decomposition
    tuning: Tuning

    @property
    def balanced(self) -> bool:
        return self.axes is not self.sample

    @property
    def weighting(self) -> Weighting:
        return self.sample.weighting

    @property
    def df(self) -> int:
        return self.weighting.n - 1

    @property
    def values(self) -> Floats:
        return self.axes.values

    @property
    def rank(self) -> int:
        return self.axes.rank

    @property
    def dimension(self) -> int:
        """The number of population eigenvalues that may be positive."""
        p = self.sample.rows.shape[1]
        return self.rank if p <= self.df else p

    @cached_property
    def scores(self) -> Floats:
        """(n, r): the sample's rows along the axes."""
        return self.sample.rows @ self.axes.vectors if self.balanced else self.sample.scores

    @cached_property
    def variances(self) -> Floats:
        """(r,): the variances of `scores`."""
        return self.weighting.variances(self.scores)

    @property
    def trace(self) -> float:
        return float(self.sample.values.sum())

    @cached_property
    def kurtosis(self) -> Floats:
        """(r, r): κ = E[u² v²] for standardised scores, 1 for Gaussian rows (3 if u is v).

        The sample covariance of u and v has variance κ/n. Under clusters, strata or weights κ is
        defined by that, and so includes the design effect.
        """
        weighting, m = self.weighting, self.weighting.effective_units
        scores = self.axes.scores / np.sqrt(self.values)
        scale = (m + 1) / m * weighting.n / self.df**2
        kurtosis = weighting.product_variances(scores) * scale
        if not weighting.units.is_simple:  # E[u⁴] is the variance of u², plus that of a product
            own = (weighting.root(weighting.totals(scores**2 - self.df / weighting.n)) ** 2).sum(0)
            np.fill_diagonal(kurtosis, 0)
            np.fill_diagonal(kurtosis, own * scale + kurtosis.sum(axis=1) / max(self.rank - 1, 1))
        return kurtosis

    def own_noise(self, k: int) -> float:
        """The variance of log eigenvalue ``k`` beyond what elliptical rows would give it.

        It is large for a component that is one sparse or heavy-tailed column.
        """
        own, others = self.kurtosis[k, k], np.delete(self.kurtosis[k], k)
        elliptical = 3 * max(others.sum() / max(len(others), 1), 1)
        return max(own - elliptical, 0) / self.df

    @cached_property
    def influence(self) -> Floats:
        """(units, r): each unit's influence on each of the `variances`."""
        if self.sample.correlation:
            squares = eigenvalue_influence(self.sample.rows, self.axes.vectors, self.variances)
        else:
            squares = self.scores**2
        squares -= self.weighting.mean(squares)
        return self.weighting.totals(squares)

    @cached_property
    def covariance(self) -> Floats:
        """(r, r): the first-order sampling covariance of the `variances`."""
        root, m = self.weighting.root(self.influence), self.weighting.effective_units
        # Sample fourth moments run low; for Gaussian scores this factor undoes that.
        return root.T @ root * ((m**2 - 1) / (m * (m - 2)) / self.df**2)

    @cached_property
    def repulsion(self) -> Floats:
        """(r + 1, r + 1): entry (a, b) sums λⱼ / (λᵢ − λⱼ) over i < a and j ≥ b."""
        pairs = np.triu(self.values / gaps(self.values[:, None], self.values), 1)
        return np.pad(pairs[:, ::-1].cumsum(axis=1)[:, ::-1].cumsum(axis=0), ((1, 0), (0, 1)))


def gaps(value: Floats, others: Floats) -> Floats:
    """Distances between eigenvalues, kept from zero so that exact ties can be divided by."""
    return np.maximum(np.abs(value - others), 1e-9 * value)
