"""The tangent of T(w) at equal weights: all that a variance estimator may know of an estimate."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import Groups
from bootwise.data.units import Units
from bootwise.errors import MethodError
from bootwise.estimators import counted
from bootwise.estimators.effects.effects import Effects
from bootwise.estimators.hat import Hat, summing_matrix


@dataclass(frozen=True, eq=False)
class Secants:
    """A second covariance, ``root.T @ root``, from refits, and the most weight that it may have."""

    root: Floats
    reliance: float


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """A model of the errors, fitted to all rows, on which a variance leans where data are few.

    Independent rows have ``variances``, ``squares`` and ``dispersion``; clusters have ``shared``.

    Attributes
    ----------
    df : the degrees of freedom of the model's overall level
    variances : the errors' variances
    squares : the squared scores, or steadier stand-ins with the same expectation
    dispersion : the squared coefficient of variation of those, over that of a chi-square(1)
    unbounded : whether the squares can have a long tail, which a few rows may fail to show
    secants : what refits show, where the fit is far from linear
    shared : how a cluster's random effect enters each of its rows
    gross_shifts : (m, p) moves of the fit that bounded scores hide, whose squares add to a variance
    fragile_rows : the rows of the basis at which one gross error could cause such a move
    unsettled : the parts of the model whose iterations stopped at their caps
    """

    df: float
    variances: Floats = field(default_factory=lambda: np.empty(0))
    squares: Floats = field(default_factory=lambda: np.empty(0))
    dispersion: Floats = field(default_factory=lambda: np.empty(0))
    unbounded: bool = False
    secants: Secants | None = None
    shared: Floats = field(default_factory=lambda: np.empty(0))
    gross_shifts: Floats | None = None
    fragile_rows: Floats | None = None
    unsettled: set[str] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Bias:
    """The estimate's bias, and what subtracting it adds to the covariance."""

    shift: Floats
    cov: Floats


@dataclass(frozen=True, eq=False)
class Linearisation:
    """The estimate's error is about ``transform @ basis.T @ errors``, as in least squares.

    A regression has one column of errors. A statistic of k components is the mean of its
    influence values: its basis is constant, and it has a column of errors for each component.

    Attributes
    ----------
    estimate : (k,)
    transform : (k, p), the bread of a sandwich
    basis : (n, p), orthonormal over all the copies
    scores : (n, 1) or (n, k), the errors less their projection on the basis
    weights : the rows' weights, whose roots ``basis`` and ``scores`` hold; None if they are equal
    counts : how many rows each stands for, which sums over rows must allow for; None if one
    cluster : the rows' clusters; None if the rows are independent
    working, bias : what the default variance adds to the textbook's, in the basis's coordinates
    n_observations : n, if the arrays hold only some rows, or a root of each cluster's products
    effects : absorbed effects, which are part of the `hat` matrix
    n_absorbed : how many of the last columns of ``basis`` lie among them; the rest are orthogonal
    second_cluster : a second clustering; rows may be dependent if they share either cluster
    time : the rows' periods, whose levels are numbers; rows of nearby periods may be dependent
    """

    estimate: Floats
    transform: Floats
    basis: Floats
    scores: Floats
    weights: Floats | None = None
    counts: Floats | None = None
    cluster: Groups | None = None
    working: WorkingModel | None = None
    bias: Bias | None = None
    n_observations: float | None = None
    effects: Effects | None = None
    n_absorbed: int = 0
    second_cluster: Groups | None = None
    time: Groups | None = None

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
        return self.n_observations or counted.size(self.basis.T, self.counts)

    @property
    def p(self) -> int:
        return self.basis.shape[1]

    @cached_property
    def hat(self) -> Hat:
        return Hat(self.basis[:, : self.p - self.n_absorbed], self.effects, self.counts)

    @property
    def leverage(self) -> Floats:
        return self.hat.leverage

    @property
    def residual_df(self) -> float:
        return self.n - self.hat.rank

    @property
    def n_informative(self) -> float:
        """n without the singletons, which tell nothing and so must change no variance."""
        return self.n - (np.count_nonzero(self.effects.singletons) if self.effects else 0)

    def n_clusters(self, cluster: Groups) -> int:
        """Likewise, the clusters that hold more than singletons."""
        if self.n_informative == self.n:
            return cluster.count
        assert self.effects is not None
        return int(np.count_nonzero(np.bincount(cluster.codes, ~self.effects.singletons)))

    def without_counts(self) -> "Linearisation":
        """For sums over clusters, within which c copies of a row act as one row times √c."""
        if self.counts is None:
            return self
        roots, working = np.sqrt(self.counts), self.working
        return replace(
            self,
            basis=roots[:, None] * self.basis,
            scores=roots[:, None] * self.scores,
            counts=None,
            working=working and replace(working, shared=roots * working.shared),
            n_observations=self.n,
        )

    def influence(self, scores: Floats, by_cluster: bool = False) -> Floats:
        """Each row's or cluster's part in the estimate's error, were these its ``scores``.

        The rows of the result are independent, so its cross-products are a covariance.
        """
        single = scores.shape[1] == 1
        factors, rows = (scores[:, 0], self.basis) if single else (self.basis[:, 0], scores)
        if self.counts is not None:
            factors = factors * (self.counts if by_cluster else np.sqrt(self.counts))
        if by_cluster:
            assert self.cluster is not None
            parts = summing_matrix(self.cluster, factors) @ rows
        else:
            parts = factors[:, None] * rows
        return parts @ self.transform.T if single else parts * self.transform.T
