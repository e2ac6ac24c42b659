"""A family's default intervals: the penalised likelihood's profile, scaled to a robust variance.

A value is inside if its deviance is under t² r, where r is the robust variance over the model's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from bootwise.arrays import Bools, Floats
from bootwise.engine.algebra import quadratic, unit_rows
from bootwise.engine.threads import one_blas_thread
from bootwise.estimators.glm.profile import Functions, Profile, Targets, linear_targets
from bootwise.results.curves import Curve, Student, t_quantile
from bootwise.results.uncertainty import HypothesisTest, Uncertainty
from bootwise.variance.joint import with_singles
from bootwise.variance.sandwich import Sandwich

# A function that rests on this many events has a skewness under 0.07. Its profile limits are then
# within 0.05 standard errors of symmetric ones.
_MANY_EVENTS = 200


@dataclass(frozen=True, eq=False)
class ProfileCurve(Curve):
    """``symmetric`` limits, but where ``skewed`` the profile's. The functions' scales are √r."""

    profile: Profile
    functions: Functions
    symmetric: Student
    skewed: Bools

    @one_blas_thread()
    def limit(self, z: Floats) -> Floats:
        limits, roots = (
            self.symmetric.limit(z),
            self.functions.scales * t_quantile(z, self.symmetric.df),
        )
        away = np.abs(z) > 1e-6  # nearer, the profile is symmetric and its fall only rounding
        if (which := np.flatnonzero(self.skewed & away & np.isfinite(roots))).size:
            moves = self.profile.moves(self.functions, which, roots[which])
            limits[which] = self.symmetric.centre[which] + moves
        return limits

    @one_blas_thread()
    def tail(self, null: Floats, side: int) -> Floats:
        key = null.tobytes()
        if key not in self._scores:  # both sides are asked for in turn
            self._scores.clear()
            self._scores[key] = self._scores_at(null)
        tails, skewed = self.symmetric.tail(null, side), self._scores[key]
        return np.where(np.isnan(skewed), tails, stdtr(self.symmetric.df, side * skewed))

    @cached_property
    def _scores(self) -> dict[bytes, Floats]:
        return {}

    def _scores_at(self, null: Floats) -> Floats:
        moves, scores = null - self.symmetric.centre, np.full(len(null), np.nan)
        away = (np.abs(moves) > 1e-3 * self.symmetric.se) & np.isfinite(moves)
        if (which := np.flatnonzero(self.skewed & away)).size:
            roots = self.profile.roots(self.functions, which, moves[which])
            scores[which] = roots / self.functions.scales[which]
        return scores


class Profiled(Uncertainty):
    """``wald`` has the robust variance, in coordinates in which the information is the identity.

    The estimates are linear in the coefficients, unless ``targets`` says how they are not. Then
    their ``bias`` is given too, and the root of a covariance that is ``added`` to that of ``wald``.
    """

    def __init__(
        self,
        profile: Profile,
        wald: Sandwich,
        targets: Targets | None = None,
        bias: Floats | None = None,
        added: Floats | None = None,
    ) -> None:
        self.profile, self.wald, self._given = profile, wald, bias
        self._added = np.zeros((0, len(wald.se))) if added is None else added
        self.estimate, self.se = (
            wald.estimate,
            np.hypot(wald.se, np.linalg.norm(self._added, axis=0)),
        )
        units, lengths = unit_rows(wald.transform)
        scales = self.se / np.where(lengths > 0, lengths, 1)
        moments = profile.curvature.fourth_moments(units, scales.max() ** 2 * _MANY_EVENTS)
        scarcity = scales**2 * moments
        # A first-order bias means nothing on an event or two, where the profile's skew takes over.
        self.bias = wald.bias / (1 + scarcity) if bias is None else bias
        directions = wald.transform @ np.linalg.inv(profile.model.root)
        se = scales * np.sqrt(quadratic(directions, profile.curvature.cov))
        self.symmetric = symmetric = Student(self.estimate - self.bias, se, wald.df)
        scales = se / np.maximum(np.sqrt(quadratic(directions, profile.cov)), 1e-300)
        reaches = profile.model.family.reach * lengths / np.sqrt(np.maximum(moments, 1e-200))
        functions = Functions(targets or linear_targets(directions), scales, reaches)
        self._curve = ProfileCurve(profile, functions, symmetric, scarcity > 1 / _MANY_EVENTS)
        self.curves = {"profile": self._curve, "normal": Student(self.estimate, self.se)}

    def cov(self) -> Floats:
        return self.wald.cov() + self._added.T @ self._added

    def combined(self, matrix: Floats, estimate: Floats) -> "Profiled":
        bias = None if self._given is None else matrix @ self._given
        wald = self.wald.combined(matrix, estimate)
        return Profiled(self.profile, wald, None, bias, self._added @ matrix.T)

    def test(self, null: Floats) -> HypothesisTest:
        """The deviance against its mean and spread under the null (Rao and Scott 1984)."""
        curve, variance, profile = self._curve, self.wald.variance, self.profile
        if len(null) == 1:
            tail, df = min(curve.tail(null, side)[0] for side in (-1, 1)), float(self.wald.df[0])
            return HypothesisTest(float(stdtrit(df, tail) ** 2), 1, df)
        whitened, triangle = np.linalg.qr(self.wald.transform.T)
        total, df = variance.total(whitened.T)
        cov = whitened.T @ variance.cov @ whitened
        added = np.linalg.solve(triangle.T, self._added.T)
        cov = cov * total / np.trace(cov) + added @ added.T
        independent = max(np.trace(cov) ** 2 / np.square(cov).sum(), 1)
        moves = np.linalg.solve(triangle.T, null - curve.symmetric.centre).astype(float)
        directions = whitened.T @ np.linalg.inv(profile.model.root)

        def wald(cov: Floats) -> float:
            return float(moves @ np.linalg.solve(directions @ cov @ directions.T, moves))

        deviance = wald(profile.curvature.cov)
        if self._given is None and curve.skewed.any() and deviance:
            scale = np.sqrt(total / len(null))
            deviance *= profile.deviance(directions, moves, scale) / wald(profile.cov)
        together = HypothesisTest(float(deviance / np.trace(cov)), float(independent), float(df))
        return with_singles(together, curve, null)
