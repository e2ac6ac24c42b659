"""The confidence curve that inverts a bootstrap t test whose replicates depend on the null."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bootwise.arrays import Floats
from bootwise.engine.jit import simd_kernel
from bootwise.errors import MethodError, argument
from bootwise.results.curves import Curve

# Statistics this close are equal, as they are when every cluster draws the same multiplier.
TIE = 1e-8
# In standard errors. A null that is still accepted there leaves the limit infinite.
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Inverted(Curve):
    """The p-value is (1 + the replicates with |t*| ≥ |t|) / (1 + ``total``), half in each tail.

    ``moments(j)`` gives a scale, which times ``lengths`` is the unit of t, and rows n₀, n₁, q₀, q₁
    and q₂ with t* = (n₀ + n₁t) / √(q₀ + 2q₁t + q₂t²). An ``exact`` test has no Monte Carlo error.

    That count may rise here and there as the null moves away. So limits and p-values both come from
    one bisection, which holds each count between those at the ends of its bracket, and they agree.
    """

    estimate: Floats
    lengths: Floats
    moments: Callable[[int], tuple[float, Floats]]
    total: int
    exact: bool

    def limit(self, z: Floats) -> Floats:
        return self._at(z, self._needed(z))

    def mc_error(self, z: Floats) -> Floats:
        if self.exact:
            return np.zeros_like(z)
        needed = self._needed(z)
        spread = np.sqrt(needed * (1 - needed / (self.total + 1)))
        with np.errstate(invalid="ignore"):
            return np.abs(self._at(z, needed - spread) - self._at(z, needed + spread)) / 2

    def check(self, z: Floats) -> None:
        if not self.exact and (self._needed(z) <= 0).any():
            tail = ndtr(-np.abs(z).max())
            raise MethodError(
                f"{self.total} replicates are too few for a limit with {tail:.3g} in its tail",
                f"use {argument('n_resamples', int(10 / tail))} or more",
                option="n_resamples",
            )

    def tail(self, null: Floats, side: int) -> Floats:
        gaps = self.estimate - null
        half = self.smaller_tail(null)
        return np.where((side * gaps > 0) | (gaps == 0), half, 1 - half * (self.lengths > 0))

    def smaller_tail(self, null: Floats) -> Floats:
        gaps = self.estimate - null
        found = np.where(self.lengths > 0, 0.5, gaps == 0)
        for j in np.flatnonzero((gaps != 0) & (self.lengths > 0)).tolist():
            scale, rows = self.moments(j)
            t = gaps[j] / (scale * self.lengths[j])
            count = _bisect(rows, np.sign(t), min(abs(t), _FARTHEST), self.total + 1.0)[1]
            found[j] = (1 + count) / (1 + self.total) / 2
        return found

    def _needed(self, z: Floats) -> Floats:
        """How many replicates must reach |t| for a null to be accepted at the scores ``z``."""
        return np.round(2 * ndtr(-np.abs(z)) * (self.total + 1), 7) - 1

    def _at(self, z: Floats, needed: Floats) -> Floats:
        limits = self.estimate.copy()
        for j in np.flatnonzero((z != 0) & (self.lengths > 0)).tolist():
            scale, rows = self.moments(j)
            t = _bisect(rows, -np.sign(z[j]), -1.0, needed[j])[0]
            t = t if t < _FARTHEST else np.inf
            limits[j] += np.sign(z[j]) * t * scale * self.lengths[j]
        return limits


@simd_kernel
def _bisect(rows: Floats, sign: float, target: float, needed: float) -> tuple[float, int]:
    """|t| and its count, at the ``target`` or else at the last |t| that has the count ``needed``.

    The search halves a bracket on |t| / (1 + |t|).
    """
    n0, n1, q0, q1, q2 = rows[0], rows[1], rows[2], rows[3], rows[4]
    low, high, most, least = 0.0, 1.0, len(n0), 0
    for _ in range(44):
        middle = (low + high) / 2
        size, count = middle / (1 - middle), most
        if least < most:
            t, count = sign * size, 0
            for b in range(len(n0)):
                move, square = n0[b] + n1[b] * t, q0[b] + (2 * q1[b] + q2[b] * t) * t
                count += move * move >= (1 - TIE) * t * t * square
            count = min(max(count, least), most)
        if size <= target or count >= needed:
            low, most = middle, count
        else:
            high, least = middle, count
    return low / (1 - low), most
