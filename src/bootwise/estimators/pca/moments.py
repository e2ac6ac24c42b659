"""The second and fourth moments of the scores: all that the default intervals need of the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.pca.decompose import Components


@dataclass(frozen=True, eq=False)
class Moments:
    """Moments along the r ``components``, which come from ``rows`` or from their balanced form.

    The eigenvalues and cross kurtoses of the components tell how sampling spreads the spectrum.
    The rows' own variances along them set its level, so balancing does not change what is
    estimated.
    """

    rows: Floats
    components: Components
    balanced: bool
    correlation: bool

    @property
    def df(self) -> int:
        return len(self.rows) - 1

    @property
    def values(self) -> Floats:
        return self.components.values

    @property
    def rank(self) -> int:
        return len(self.values)

    @property
    def dimension(self) -> int:
        """The number of population eigenvalues that may be positive."""
        n, p = self.rows.shape
        return self.rank if p < n else p

    @cached_property
    def scores(self) -> Floats:
        """(n, r): the unbalanced rows along the components."""
        return self.rows @ self.components.vectors if self.balanced else self.components.scores

    @cached_property
    def variances(self) -> Floats:
        """(r,): the variances of `scores`."""
        return np.einsum("ij,ij->j", self.scores, self.scores) / self.df

    @cached_property
    def trace(self) -> float:
        return float(np.vdot(self.rows, self.rows)) / self.df

    @cached_property
    def kurtosis(self) -> Floats:
        """(r, r): E[u² v²] for pairs of standardised scores, 1 for Gaussian rows (3 if u is v)."""
        n = len(self.rows)
        squares = self.components.scores**2 / (self.df * self.values)
        return squares.T @ squares * (n * (n + 1) / (n - 1))

    def own_noise(self, k: int) -> float:
        """The variance of log eigenvalue ``k`` beyond what elliptical rows would give it.

        It is large for a component that is one sparse or heavy-tailed column.
        """
        own, others = self.kurtosis[k, k], np.delete(self.kurtosis[k], k)
        elliptical = 3 * max(others.sum() / max(len(others), 1), 1)
        return max(own - elliptical * (1 + 3 / np.sqrt(self.df)), 0) / self.df

    @cached_property
    def influence(self) -> Floats:
        """(n, r): each row's influence on each of the `variances`."""
        squares = self.scores**2
        if self.correlation:  # a row also changes the standard deviations that divide the columns
            squares -= (self.rows**2 @ self.components.vectors**2) * self.variances
        squares -= squares.mean(axis=0)
        return squares

    @cached_property
    def covariance(self) -> Floats:
        """(r, r): the first-order sampling covariance of the `variances`."""
        n = len(self.rows)
        # Sample fourth moments run low; for Gaussian scores this divisor undoes that.
        return self.influence.T @ self.influence * ((n + 1) / (n - 1) ** 2 / (n - 2))

    @cached_property
    def repulsion(self) -> Floats:
        """(r + 1, r + 1): entry (a, b) sums value_j / (value_i - value_j) over i < a and j >= b."""
        pairs = np.triu(self.values / gaps(self.values[:, None], self.values), 1)
        return np.pad(pairs[:, ::-1].cumsum(axis=1)[:, ::-1].cumsum(axis=0), ((1, 0), (0, 1)))


def gaps(value: Floats, others: Floats) -> Floats:
    """Distances between eigenvalues, kept from zero so that exact ties can be divided by."""
    return np.maximum(np.abs(value - others), 1e-9 * value)
