"""Cluster-robust variances, as R's ``clubSandwich`` gives them (Pustejovsky and Tipton 2018).

Each is Σ (aᵍᵀ Aᵍ eᵍ)² over clusters g, with loadings a, residuals e and an adjustment A.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from bootwise.arrays import Floats
from bootwise.checks import check_size
from bootwise.data.groups import Groups
from bootwise.engine.algebra import unit_rows
from bootwise.errors import MethodError, OptionError, argument
from bootwise.estimators.effects.effects import Effects
from bootwise.estimators.effects.tables import totals
from bootwise.estimators.hat import (
    Hat,
    HatBlocks,
    adjusted_for_leverage,
    residual_share,
    summing_matrix,
)
from bootwise.estimators.linearisation import Linearisation
from bootwise.results.uncertainty import HypothesisTest
from bootwise.variance.base import NamedVariance


class ClusterRobust(NamedVariance):
    """On G − 1 degrees of freedom, for G clusters."""

    def __init__(self, linear: Linearisation) -> None:
        if linear.cluster is None:
            raise OptionError(
                f"the cr variances need {argument('cluster', '')}",
                f"for independent rows use {argument('method', 'hc1')}, hc2 or hc3",
                option="cluster",
            )
        super().__init__(linear.without_counts())
        self.cluster, self.count = linear.cluster, linear.n_clusters(linear.cluster)

    def df(self, directions: Floats) -> Floats | float:
        return self.count - 1.0


class CR1(ClusterRobust):
    """A² = G / (G − 1) × (n − 1) / (n − p), which is Stata's factor.

    As in ``reghdfe`` and ``fixest``, p leaves out the effects that are nested in clusters. With two
    clusterings, G is the smaller count.
    """

    def __init__(self, linear: Linearisation, ways: Sequence[Groups] = ()) -> None:
        super().__init__(linear)
        self._ways = ways or (self.cluster,)

    def root(self) -> Floats:
        linear, count = self.linear, min(map(self.linear.n_clusters, self._ways))
        factor = count / (count - 1) * (linear.n_informative - 1) / self._residual_df()
        return linear.influence(linear.scores, by_cluster=True) * np.sqrt(factor)

    def _residual_df(self) -> float:
        linear, effects = self.linear, self.linear.effects
        if (
            effects is None
            or not (nested := np.any([*map(effects.nested_in, self._ways)], 0)).any()
        ):
            return linear.residual_df
        used = ~effects.singletons
        counted = [own for own, free in zip(effects.factors, nested, strict=True) if not free]
        if counted and not used.all():
            counted = [own.take(np.flatnonzero(used)) for own in counted]
        rank = Effects(tuple(counted), effects.masses[used]).rank if counted else 1
        return linear.n_informative - linear.hat.basis.shape[1] - rank


class CR3(ClusterRobust):
    """A = (I − Hᵍᵍ)⁻¹, which leaves out each cluster in turn."""

    def root(self) -> Floats:
        scores = adjusted_for_leverage(self.linear.hat, self.cluster, self.linear.scores, 1)
        return self.linear.influence(scores, by_cluster=True)


class CR2(ClusterRobust):
    """A is the inverse root of the cluster's block of (I − H)(I − H)ᵀ (Bell and McCaffrey 2002).

    That makes it unbiased if the errors are independent with equal variances, whatever the
    weights. The degrees of freedom are Satterthwaite's under the same model.

    With H = U Vᵀ, the product is I − Z S Zᵀ for Z = [U V] and S = [[−VᵀV, I], [I, 0]]. Without
    weights it is simply I − U Uᵀ.
    """

    def __init__(self, linear: Linearisation) -> None:
        super().__init__(linear)
        linear = self.linear
        roots = 1.0 if linear.weights is None else np.sqrt(linear.weights)[:, None]
        self._z = basis = linear.hat.columns(self.cluster)
        self._s = identity = np.eye(basis.shape[1])
        columns = np.hstack([linear.basis * roots, linear.scores / roots])
        if linear.weights is None:
            adjusted = adjusted_for_leverage(Hat(basis), self.cluster, columns, 0.5)
        else:
            self._z = np.hstack([basis / roots, v := basis * roots])
            self._s = np.block([[-v.T @ v, identity], [identity, 0 * identity]])
            adjusted = self._adjusted_with_weights(columns, np.asarray(roots))
        self._loadings, self._scores = adjusted[:, : linear.p], adjusted[:, linear.p :] * roots

    def _adjusted_with_weights(self, columns: Floats, roots: Floats) -> Floats:
        """An absorbed factor that is nested in the clusters adds columns to each block alone."""
        z, s, effects, width = self._z, self._s, self.linear.effects, len(self._s) // 2
        nested = effects is not None and width < self.linear.hat.rank
        if nested:
            assert effects is not None
            own, largest = effects.local_columns(self.cluster), Hat(z[:, :0], effects.largest)
            means = totals(effects.factors[0], effects.shares * roots[:, 0] ** 2)
            partner = own * (roots - means[effects.factors[0].codes, None] / roots / 2)
            v = largest.residuals(z[:, width:] * roots) / roots
            z = np.hstack([z[:, :width], v, own / roots, partner])
            s = block_diag(s, np.kron([[0, 1], [1, 0]], np.eye(own.shape[1])))
        blocks = HatBlocks.of(z, self.cluster.codes, s)
        adjusted = blocks.apply(lambda h: residual_share(h) ** -0.5, columns)
        if nested:  # what the factor leaves of the loadings, which the degrees of freedom need
            p = self.linear.p
            adjusted[:, :p] = roots * largest.residuals(adjusted[:, :p] / roots)
        return adjusted

    def root(self) -> Floats:
        return self.linear.influence(self._scores, by_cluster=True)

    def df(self, directions: Floats) -> Floats:
        """(tr Γ)² / tr Γ², with Γ the covariance of the clusters' terms."""
        out = np.empty(len(directions))
        for j, direction in enumerate(unit_rows(directions)[0]):
            own, sums = self._parts(self._loadings @ direction)
            shared, between = np.einsum("gj,gj->g", sums @ self._s, sums), sums.T @ sums @ self._s
            squares = own @ own - 2 * own @ shared + np.sum(between * between.T)
            out[j] = (own - shared).sum() ** 2 / squares if squares > 1e-20 else np.nan
        return out

    def _parts(self, loadings: Floats) -> tuple[Floats, Floats]:
        """Γ is ``diag(own) - sums @ S @ sums.T``."""
        weighted = summing_matrix(self.cluster, loadings)
        return weighted @ loadings, weighted @ self._z

    def joint_test(self, wald: HypothesisTest, directions: Floats) -> HypothesisTest:
        """Hotelling's T² on η degrees of freedom, which match the covariance's total variance."""
        q = len(directions)
        if self.linear.p == 1:
            eta = float(self.df(directions[:1])[0])
        else:
            eta = q * (q + 1) / self._total_variance(self._loadings @ np.linalg.qr(directions.T)[0])
        if not eta > q - 1:
            raise MethodError(f"the clusters are too few to test {q} restrictions", "test fewer")
        return HypothesisTest(wald.statistic * (eta - q + 1) / eta, q, eta - q + 1)

    def _total_variance(self, loadings: Floats) -> float:
        """Σₛₜ (tr ΓₛₜΓₛₜ + tr ΓₛₛΓₜₜ), for estimates scaled so that tr Γₛₜ is the identity."""
        q, count = loadings.shape[1], self.cluster.count
        check_size("this joint test", q * count * (2 * q + 3 * len(self._s)), "test fewer")
        sums = np.array([self._parts(own)[1] for own in loadings.T])
        own = np.array([summing_matrix(self.cluster, column) @ loadings for column in loadings.T])
        mean = own.sum(axis=1) - np.einsum("sgj,tgj->st", sums @ self._s, sums)
        values, vectors = np.linalg.eigh(mean)
        scale = vectors / np.sqrt(np.maximum(values, 1e-300))
        sums = np.tensordot(scale.T, sums, 1)
        own, left = np.einsum("as,agb,bt->gst", scale, own, scale, optimize=True), sums @ self._s
        # Γₛₜ is diag(own[:, s, t]) less left[s] @ sums[t].T, whose diagonal is shared[:, s, t].
        shared = np.einsum("sgj,tgj->gst", left, sums)
        traces, shared_traces = np.einsum("gss->g", own), np.einsum("gss->g", shared)
        total = np.sum(own * (own - 2 * shared)) + traces @ (traces - 2 * shared_traces)
        for s, t in np.ndindex(q, q):
            forth, back = sums[t].T @ left[s], sums[s].T @ left[t]
            total += np.sum(forth * (forth + back).T)
        return float(total)
