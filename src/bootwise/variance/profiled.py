"""A family's default intervals: the penalised likelihood's profile, scaled to a robust variance.

A value is inside if its deviance is under t² r, where r is the robust variance over the model's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from bootwise.arrays import Bools, Floats
from bootwise.engine.algebra import quadratic, row_pieces, unit_rows
from bootwise.engine.threads import one_blas_thread
from bootwise.estimators import counted
from bootwise.estimators.glm.profile import Profile, Targets, linear_targets
from bootwise.results.curves import Curve, Student, t_quantile
from bootwise.results.uncertainty import HypothesisTest, Uncertainty
from bootwise.variance.joint import with_singles
from bootwise.variance.sandwich import Sandwich

# A function that rests on this many events has a skewness under 0.07. Its profile limits are then
# within 0.05 standard errors of symmetric ones.
_MANY_EVENTS = 200


@dataclass(frozen=True, eq=False)
class ProfileCurve(Curve):
    """``directions`` are the gradients of ``targets``, and ``scales`` the roots of r."""

    profile: Profile
    targets: Targets
    directions: Floats
    centre: Floats
    scales: Floats
    df: Floats

    @cached_property
    def _symmetric(self) -> Student:
        se = np.sqrt(np.maximum(quadratic(self.directions, self.profile.cov), 0))
        return Student(self.centre, self.scales * se, self.df)

    @cached_property
    def skewed(self) -> Bools:
        """Which rest on few events, 1 / (r Σ w l⁴), for the rows' standardised loadings l."""
        model = self.profile.model
        basis, masses = model.design.basis, counted.times(model.weights, model.design.counts)
        paths = unit_rows(self.directions @ model.root)[0] @ model.root.T
        fourth = np.zeros(len(paths))
        for some in row_pieces(len(paths)):
            for rows in row_pieces(len(basis)):
                fourth[some] += masses[rows] @ np.square(np.square(basis[rows] @ paths[some].T))
        return self.scales**2 * fourth > 1 / _MANY_EVENTS

    @one_blas_thread()
    def limit(self, z: Floats) -> Floats:
        limits, roots = self._symmetric.limit(z), self.scales * t_quantile(z, self.df)
        if (which := np.flatnonzero(self.skewed & (roots != 0) & np.isfinite(roots))).size:
            moves = self.profile.moves(self.targets, which, roots[which], self.scales[which])
            limits[which] = self.centre[which] + moves
        return limits

    @one_blas_thread()
    def tail(self, null: Floats, side: int) -> Floats:
        key = null.tobytes()
        if key not in self._scores:  # both sides are asked for in turn
            self._scores.clear()
            self._scores[key] = self._scores_at(null)
        tails, skewed = self._symmetric.tail(null, side), self._scores[key]
        return np.where(np.isnan(skewed), tails, stdtr(self.df, side * skewed))

    @cached_property
    def _scores(self) -> dict[bytes, Floats]:
        return {}

    def _scores_at(self, null: Floats) -> Floats:
        moves, scores = null - self.centre, np.full(len(null), np.nan)
        away = (np.abs(moves) > 1e-3 * self._symmetric.se) & np.isfinite(moves)
        if (which := np.flatnonzero(self.skewed & away)).size:
            scales = self.scales[which]
            scores[which] = self.profile.roots(self.targets, which, moves[which], scales) / scales
        return scores


class Profiled(Uncertainty):
    """``wald`` has the robust variance, in coordinates in which the information is the identity.

    The estimates are linear in the coefficients, unless ``targets`` says how they are not.
    """

    def __init__(self, profile: Profile, wald: Sandwich, targets: Targets | None = None) -> None:
        self.profile, self.wald = profile, wald
        self.estimate, self.se, self.bias = wald.estimate, wald.se, wald.bias
        self._directions = directions = wald.transform @ np.linalg.inv(profile.model.root)
        lengths = np.linalg.norm(wald.transform, axis=1)
        scales, centre = self.se / np.where(lengths > 0, lengths, 1), self.estimate - self.bias
        self._is_linear, targets = targets is None, targets or linear_targets(directions)
        self._curve = ProfileCurve(profile, targets, directions, centre, scales, wald.df)
        self.curves = {"profile": self._curve, "normal": wald.curves["normal"]}

    def cov(self) -> Floats:
        return self.wald.cov()

    def combined(self, matrix: Floats, estimate: Floats) -> "Profiled":
        return Profiled(self.profile, self.wald.combined(matrix, estimate))

    def test(self, null: Floats) -> HypothesisTest:
        """The deviance against its mean and spread under the null (Rao and Scott 1984)."""
        curve, variance = self._curve, self.wald.variance
        whitened, triangle = np.linalg.qr(self.wald.transform.T)
        total, df = variance.total(whitened.T)
        cov = whitened.T @ variance.cov @ whitened
        independent = max(np.trace(cov) ** 2 / np.square(cov).sum(), 1)
        moves = np.linalg.solve(triangle.T, null - curve.centre)
        directions = whitened.T @ np.linalg.inv(self.profile.model.root)
        if len(null) == 1:
            tail = min(curve.tail(null, side)[0] for side in (-1, 1))
            return HypothesisTest(float(stdtrit(curve.df[0], tail) ** 2), 1, float(curve.df[0]))
        if self._is_linear and curve.skewed.any():
            deviance = self.profile.deviance(directions, moves, np.sqrt(total / len(null)))
        else:
            cov = directions @ self.profile.cov @ directions.T
            deviance = float(moves @ np.linalg.solve(cov, moves))
        together = HypothesisTest(float(deviance / total), float(independent), float(df))
        return with_singles(together, curve, null)
