"""Curves for one component whose sampling law is known well enough to need no replicates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv, ndtr

from bootwise.arrays import Floats
from bootwise.results.curves import Curve, t_quantile


def _root(f: Callable[[float], float], low: float, high: float) -> float:
    """Where the increasing ``f`` crosses zero; the nearer end if it does not."""
    from scipy.optimize import brentq

    if f(low) >= 0:
        return low
    return high if f(high) <= 0 else brentq(f, low, high, xtol=1e-300, rtol=1e-14, disp=False)


@dataclass(frozen=True, eq=False)
class Binomial(Curve):
    """The mid-p interval (Lancaster 1961) for the mean of data that are ``low`` or ``high``.

    ``size`` is the effective number of trials. Where it is estimated, on ``df`` degrees of freedom,
    the level is widened from the normal's to Student's (Korn and Graubard 1998).
    """

    share: float
    size: float
    low: float
    high: float
    df: float = np.inf

    def _lower(self, share: float, tail: float) -> float:
        k, n = share * self.size, self.size

        def excess(p: float) -> float:
            at_least = betainc(k, n - k + 1, p) if share > 0 else 1.0
            more = betainc(k + 1, n - k, p) if share < 1 else 0.0
            return (at_least + more) / 2 - tail

        return _root(excess, 0.0, 1.0)

    def limit(self, z: Floats) -> Floats:
        tail = float(ndtr(-abs(t_quantile(z, self.df)[0])))
        share = self._lower(self.share, tail) if z[0] < 0 else 1 - self._lower(1 - self.share, tail)
        return np.array([self.low + (self.high - self.low) * share])

    def end(self, side: int) -> float:
        return self.high if side > 0 else self.low


@dataclass(frozen=True, eq=False)
class OrderStatistics(Curve):
    """The distribution-free interval for quantile ``q``, between fractional order statistics.

    The ranks come from a Beta law (Hutson 1999). ``at`` gives the order statistics, counting from
    0, of the ``count`` rows. With heavy ties the quantile is one of the values, and ranks are
    ``rounded``. Past the extremes each tail is taken to be exponential.
    """

    at: Callable[[np.ndarray], Floats]
    count: float
    q: float
    rounded: bool

    def ranks(self, z: Floats) -> tuple[Floats, Floats]:
        """The rank of the limit, counting from 1, from below and from above."""
        a, b = (self.count + 1) * self.q, (self.count + 1) * (1 - self.q)
        return (a + b) * betaincinv(a, b, ndtr(z)), (a + b) * betaincinv(b, a, ndtr(-z))

    def _mean_excess(self, side: int) -> float:
        depth = np.arange(min(self.count, 11))
        tail = self.at(self.count - 1 - depth if side > 0 else depth)
        return float(np.abs(tail[:-1] - tail[-1]).mean())

    def limit(self, z: Floats) -> Floats:
        below, above = self.ranks(z)
        place = np.clip((np.round(below) if self.rounded else below) - 1, 0, self.count - 1)
        whole = np.floor(place)
        low, high = self.at(whole), self.at(np.minimum(whole + 1, self.count - 1))
        limit = low + (place - whole) * (high - low)
        for side, rank in ((-1, below[0]), (1, above[0])):
            if rank < (0.5 if self.rounded else 1):
                limit = limit - side * self._mean_excess(side) * np.log(max(rank, 1e-300))
        return limit


@dataclass(frozen=True, eq=False)
class OddsScore(Curve):
    """The score interval for the odds ratio ad / bc of ``cells`` (Miettinen and Nurminen 1985).

    A limit is the odds ratio of the table with the same margins, δ away in each cell, at which
    δ² Σ(1 / cell) (n − 1) / n is the square of t(``df``). An empty cell leaves one side unbounded.
    """

    cells: Floats
    df: float = np.inf

    def limit(self, z: Floats) -> Floats:
        t, n = min(abs(t_quantile(z, self.df)[0]), 1e6), self.cells.sum()
        a, b, c, d = (self.cells if z[0] < 0 else self.cells[[1, 0, 3, 2]]).tolist()

        def excess(shift: float) -> float:
            spread = 1 / (a - shift) + 1 / (b + shift) + 1 / (c + shift) + 1 / (d - shift)
            return shift * shift * spread * (n - 1) / n - t * t

        low, most = 0.0, min(a, d)
        if most > 0:
            shift = _root(excess, most * 1e-15, most * (1 - 1e-15))
            low = (a - shift) * (d - shift) / ((b + shift) * (c + shift))
        return np.array([low if z[0] < 0 else 1 / low if low else np.inf])

    def end(self, side: int) -> float:
        return np.inf if side > 0 else 0.0


@dataclass(frozen=True, eq=False)
class AucScore(Curve):
    """A score interval for the area under the ROC curve (after Newcombe 2006).

    It holds the values θ within ``factor * t(df)`` standard errors of the estimate, the variance
    being that at θ itself: `model_variance`, times ``ratio``.
    """

    auc: float
    sizes: tuple[float, float]
    ratio: float
    df: float

    @staticmethod
    def model_variance(auc: float, sizes: tuple[float, float]) -> float:
        """Hanley and McNeil's variance, made symmetric in the two classes."""
        shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
        return auc * (1 - auc) * (1 + (sum(sizes) / 2 - 1) * shape) / (sizes[0] * sizes[1])

    def limit(self, z: Floats) -> Floats:
        t = min(abs(t_quantile(z, self.df)[0]), 1e6)
        auc = self.auc if z[0] < 0 else 1 - self.auc

        def excess(theta: float) -> float:
            return theta + t * np.sqrt(self.ratio * self.model_variance(theta, self.sizes)) - auc

        low = _root(excess, 0.0, min(auc, 1 - 1e-12))
        return np.array([low if z[0] < 0 else 1 - low])

    def end(self, side: int) -> float:
        return float(side > 0)
