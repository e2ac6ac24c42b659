"""Bootstrap-t intervals: the textbook one, and the guarded one that serves as a default."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bootwise.arrays import Floats
from bootwise.errors import MethodError, argument
from bootwise.results.bca import ties
from bootwise.results.curves import Curve, Percentile, t_quantile

_HUGE = 1e30  # stands for the pivot of a replicate without spread, and can be interpolated
# With one event in the data, the exact upper limit of a rate lies 2.3 normal quantiles out.
_CAP = 3.0


def _pivots(estimate: Floats, replicates: Floats, errors: Floats, tied: np.ndarray) -> Percentile:
    with np.errstate(all="ignore"):
        pivots = np.clip((estimate - replicates) / errors, -_HUGE, _HUGE)
    return Percentile.of(np.where(tied, 0, pivots))


@dataclass(frozen=True, eq=False)
class Studentized(Curve):
    """``estimate + se * q``, with q a quantile of (estimate − replicate) / its standard error."""

    estimate: Floats
    se: Floats
    pivots: Percentile

    @classmethod
    def of(cls, estimate: Floats, se: Floats, replicates: Floats, errors: Floats) -> "Studentized":
        """From (B, k) replicates and their standard errors, estimated in the same way as ``se``."""
        return cls(estimate, se, _pivots(estimate, replicates, errors, ties(estimate, replicates)))

    def limit(self, z: Floats) -> Floats:
        pivot = self.pivots.limit(z)
        return np.where(np.isinf(pivot), pivot, self.estimate + self.se * np.nan_to_num(pivot))

    def mc_error(self, z: Floats) -> Floats:
        return self.se * self.pivots.mc_error(z)

    def check(self, z: Floats) -> None:
        self.pivots.check(z)
        if (np.abs(self.pivots.limit(z)) > 1e6).any():
            raise MethodError(
                "too many replicates have a standard error of zero for a studentized interval",
                f"use {argument('interval', 'auto')}",
            )


@dataclass(frozen=True)
class Link:
    """A scale on which the range from ``low`` to ``high`` is the whole line."""

    low: float
    high: float

    def __call__(self, x: Floats) -> tuple[Floats, Floats]:
        """The values on this scale, and its slope there."""
        above, below = np.maximum(x - self.low, 0), np.maximum(self.high - x, 0)
        if np.isinf(self.low):
            return (x, np.ones_like(x)) if np.isinf(self.high) else (-np.log(below), 1 / below)
        if np.isinf(self.high):
            return np.log(above), 1 / above
        return np.log(above / below), 1 / above + 1 / below

    def inverse(self, y: Floats) -> Floats:
        if np.isinf(self.low):
            return y if np.isinf(self.high) else self.high - np.exp(np.minimum(-y, 700))
        if np.isinf(self.high):
            return self.low + np.exp(np.minimum(y, 700))
        return self.low + (self.high - self.low) * expit(y)


@dataclass(frozen=True, eq=False)
class Guarded(Curve):
    """The bootstrap-t interval on the scale ``link``, with a cap on the pivot.

    Replicates that miss the few rows which carry the spread have a pivot without bound. The cap is
    three normal quantiles or, if that is more, the quantile ``factor * t(df)`` of normal theory.

    The replicates cannot show how much rests on a few heavy units, or how far a curved statistic's
    error is underestimated. The interval is then ``floored``: it holds that of normal theory, and
    passes it less the fewer the degrees of freedom, on which the pivot's skewness is mostly noise.
    """

    centre: Floats
    se: Floats
    pivots: Percentile
    link: Link
    factor: Floats
    df: Floats
    floored: bool

    @classmethod
    def of(
        cls,
        estimate: Floats,
        se: Floats,
        replicates: Floats,
        errors: Floats,
        link: Link,
        factor: Floats,
        df: Floats,
        floored: bool,
    ) -> "Guarded":
        """As `Studentized.of`."""
        with np.errstate(all="ignore"):
            (centre, slope), (values, slopes) = link(estimate), link(replicates)
            errors = np.where(np.isinf(values), 0, errors * slopes)
        pivots = _pivots(centre, values, errors, ties(estimate, replicates))
        return cls(centre, se * slope, pivots, link, factor, df, floored)

    def _cap(self, z: Floats) -> Floats:
        z = np.maximum(z, 0.5)
        return np.maximum(_CAP * z, self.factor * t_quantile(z, self.df))

    def _at(self, pivot: Floats, z: Floats) -> Floats:
        capped = np.minimum(np.maximum(pivot, -self._cap(-z)), self._cap(z))
        capped = np.minimum(np.maximum(capped, -_HUGE), _HUGE)
        if self.floored:
            normal = np.clip(self.factor * t_quantile(z, self.df), -_HUGE, _HUGE)
            beyond = np.maximum(np.sign(z) * (capped - normal), 0)
            capped = normal + np.sign(z) * beyond * self.df / (self.df + 4)
        return self.link.inverse(self.centre + self.se * capped)

    def limit(self, z: Floats) -> Floats:
        pivot = self.pivots.limit(z)
        return np.where(np.isinf(pivot), pivot, self._at(pivot, z))

    def mc_error(self, z: Floats) -> Floats:
        pivot, error = self.pivots.limit(z), self.pivots.mc_error(z)
        return (self._at(pivot + error, z) - self._at(pivot - error, z)) / 2

    def check(self, z: Floats) -> None:
        self.pivots.check(z)
