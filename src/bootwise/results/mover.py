"""Contrasts of two estimates from their own intervals (Zou and Donner 2008).

Each estimate's variance is recovered from the side of its interval that the contrast's limit
depends on, so whatever the two intervals allow for (skewness, a boundary, few rows) is kept.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.results.composite import Image
from bootwise.results.curves import Curve


@dataclass(frozen=True, eq=False)
class Mover(Curve):
    """The ``contrast`` of two estimates: their difference, ratio, or lift (the ratio less 1).

    Only in a difference may they have a ``correlation``.
    """

    estimates: tuple[Floats, Floats]
    curves: tuple[Curve, Curve]
    contrast: str
    correlation: float = 0.0

    def _combine(self, z: Floats, errors: tuple[float, float] = (0, 0)) -> Floats:
        def margin(which: int, score: Floats) -> Floats:
            limit = self.curves[which].limit(score)
            if errors[which]:
                limit = limit + errors[which] * self.curves[which].mc_error(score)
            return limit - self.estimates[which]

        (first, second), side = self.estimates, np.where(z < 0, -1.0, 1.0)
        if self.contrast == "difference":
            # Signed squares, since an interval may lie wholly on one side of its estimate.
            a, b = margin(0, z), -margin(1, -z)
            total = a * np.abs(a) + b * np.abs(b)
            if self.correlation:
                total -= self.correlation * (a * np.abs(b) + b * np.abs(a))
            return first - second + np.sign(total) * np.sqrt(np.abs(total))
        # Fieller's equation (r − R)² = a² + R²b², in units of the denominator.
        r, sign = first / second, np.sign(second)
        a = np.maximum(side * margin(0, sign * z) / second, 0)
        shrinks = side * (r + side * a) > 0  # the limit is reached by a smaller denominator
        toward = np.where(shrinks, -1.0, 1.0)
        b = np.maximum(toward * margin(1, toward * sign * np.abs(z)) / second, 0)
        root = np.sqrt(np.maximum(r * r * b * b + a * a * (1 - b * b), 0))
        limit = np.where(
            side * r >= 0, (r + side * root) / (1 - b * b), (r * r - a * a) / (r - side * root)
        )
        limit = np.where((a == 0) & (r == 0), 0, limit)
        return np.where((shrinks & (b >= 1)) | np.isnan(limit), side * np.inf, limit)

    def limit(self, z: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self._combine(z) - (self.contrast == "lift")

    def mc_error(self, z: Floats) -> Floats:
        with np.errstate(all="ignore"):
            moves = [self._combine(z, errors) - self._combine(z) for errors in ((1, 0), (0, 1))]
        return np.nan_to_num(np.hypot(*moves), posinf=0)

    def check(self, z: Floats) -> None:
        for curve in self.curves:
            curve.check(z)


def of_paired_shares(estimates: Floats, curves: tuple[Curve, Curve], replicates: Floats) -> Mover:
    """The difference of two proportions in the same units, from their (B, 2) ``replicates``.

    As in Newcombe's (1998) method 10, a positive covariance loses 1 / 2n², so that units which
    happen never to disagree do not give an interval of no width.
    """
    both = replicates[~np.isnan(replicates).any(axis=1)]
    correlation = 0.0
    if len(both) > 2 and np.ptp(both, axis=0).all():
        correlation = np.asarray(np.corrcoef(both.T))[0, 1]
        laws: list[Any] = [own.inner if isinstance(own, Image) else own for own in curves]
        spread = np.sqrt(np.prod([law.size * law.share * (1 - law.share) for law in laws]))
        correlation -= np.clip(correlation, 0, 0.5 / max(spread, 0.5))
    return Mover((estimates[:1], estimates[1:]), curves, "difference", float(correlation))
