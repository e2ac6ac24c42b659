"""The tangent of T(w) at equal weights: all that a variance estimator may know of an estimate."""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import Groups
from bootwise.data.units import Units
from bootwise.engine.algebra import squared_lengths
from bootwise.errors import MethodError
from bootwise.estimators.hat import summing_matrix


@dataclass(frozen=True, eq=False)
class Linearisation:
    """The estimate's error is about ``transform @ basis.T @ errors``, as in least squares.

    A regression has one column of errors. A statistic of k components is the mean of its
    influence values: its basis is constant, and it has a column of errors for each component.

    Attributes
    ----------
    estimate : (k,)
    transform : (k, p), the bread of a sandwich
    basis : (n, p), with orthonormal columns; the hat matrix is ``basis @ basis.T``
    scores : (n, 1) or (n, k), the errors less their projection on the basis
    weights : the rows' weights, whose roots ``basis`` and ``scores`` hold; None if they are equal
    counts : how many rows each stands for, which sums over rows must allow for; None if one
    cluster : the rows' clusters; None if the rows are independent
    """

    estimate: Floats
    transform: Floats
    basis: Floats
    scores: Floats
    weights: Floats | None = None
    counts: Floats | None = None
    cluster: Groups | None = None

    @classmethod
    def of_slopes(cls, estimate: Floats, slopes: Floats, units: Units) -> "Linearisation":
        """From (k, units) influence values over n. Each unit weighs as much as its rows."""
        if units.stratified:
            raise MethodError(
                "a named variance cannot honour strata", "leave out the method", option="strata"
            )
        shares = np.ones(units.n_units) if units.masses is None else units.masses
        shares = np.maximum(shares / (shares @ units.observed), 1e-300)
        basis = np.sqrt(shares)[:, None]
        weights = None if units.clustered or units.masses is None else shares * units.size
        cluster = Groups(np.arange(units.n_units), units.labels) if units.clustered else None
        ones = np.ones((len(estimate), 1))
        return cls(estimate, ones, basis, slopes.T / basis, weights, units.copies, cluster)

    @property
    def n(self) -> float:
        return len(self.basis) if self.counts is None else float(self.counts.sum())

    @property
    def p(self) -> int:
        return self.basis.shape[1]

    @property
    def leverage(self) -> Floats:
        return squared_lengths(self.basis)

    def influence(self, scores: Floats, by_cluster: bool = False) -> Floats:
        """Each row's or cluster's part in the estimate's error, were these its ``scores``.

        The rows of the result are independent, so its cross-products are a covariance.
        """
        parts = self.basis * scores
        if self.counts is not None:
            parts *= (self.counts if by_cluster else np.sqrt(self.counts))[:, None]
        if by_cluster:
            assert self.cluster is not None
            parts = summing_matrix(self.cluster) @ parts
        return parts @ self.transform.T if scores.shape[1] == 1 else parts * self.transform.T
