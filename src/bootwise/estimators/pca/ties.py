"""How far sampling spreads m equal population eigenvalues.

Their sample eigenvalues are those of an m × m Wishart matrix. The logarithm of the largest, or the
smallest, is a part that all m share plus its distance from their mean, whose law is Tracy–Widom
less that part. The approximation holds down to m = 2 (Ma, Bernoulli 2012).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp

from bootwise.arrays import Floats, Ints

_TW_MEAN, _TW_VARIANCE, _TW_SKEW = -1.2065335746, 1.6077810346, 0.2934645241
# The mean first gap in Tracy–Widom units, and the term that makes it right for a pair.
_TW_GAP, _SMALL_GROUP_GAP = 2.056, 1.25
_RAYLEIGH_SKEW = 0.631  # of half the gap of two tied eigenvalues: the most skewed case


@dataclass(frozen=True, eq=False)
class ExtremeLaw:
    """The law of |log(extreme sample eigenvalue / mean of the m)|, by its first three moments."""

    mean: Floats
    sd: Floats
    skew: Floats
    gap: Floats  # the mean of the relative gap between the extreme eigenvalue and the next

    @classmethod
    def of(cls, size: Ints, df: Floats, side: int, noise: Floats | float = 0) -> "ExtremeLaw":
        """For the largest (``side=1``) or smallest (-1) of ``size``, on ``df`` rows.

        With a = √(df − ½) and b = √(size − ½), its logarithm is log((a ± b)² / df) ± TW₁ × scale,
        where scale = (1/b ± 1/a)^⅓ / (a ± b). ``noise`` is any further variance of it.
        """
        if side < 0:
            df = np.maximum(df, size + 2.0)  # or the smallest would be zero
        df = np.maximum(df, 1)
        a, b = np.sqrt(df - 0.5), np.sqrt(size - 0.5)
        scale = np.cbrt(1 / b + side / a) / (a + side * b)
        mean = side * (np.log((a + side * b) ** 2 / df) + 1 / (size * df)) + _TW_MEAN * scale
        own = np.where(size > 1, 1 - 2 * np.cbrt(size - 0.5) / (size * _TW_VARIANCE), 1)
        return cls(
            np.where(size > 1, np.maximum(mean, 0), 0),
            np.where(size > 1, np.sqrt(scale**2 * _TW_VARIANCE * own + noise), 0),
            np.minimum(_TW_SKEW / own**1.5, _RAYLEIGH_SKEW),
            np.sqrt((scale * (_TW_GAP + _SMALL_GROUP_GAP / size)) ** 2 + noise),
        )

    def excess(self, z: Floats) -> Floats:
        """The quantile at a normal score ``z >= 0``, less the median (Cornish–Fisher)."""
        return self.sd * (z + self.skew * z**2 / 6)

    @property
    def median(self) -> Floats:
        return self.mean - self.sd * self.skew / 6

    def score(self, observed: Floats) -> Floats:
        """The normal score of an observed spread; minus infinity for a lone eigenvalue."""
        excess = (observed - self.median) / np.where(self.sd > 0, self.sd, 1)
        root = np.sqrt(np.maximum(1 + 2 * self.skew * excess / 3, 0))
        return np.where(self.sd > 0, 2 * excess / (1 + root), -np.inf)

    def gap_score(self, gap: Floats) -> Floats:
        """The normal score of a relative gap, by Wigner's surmise."""
        return -ndtri_exp(-np.pi / 4 * (gap / self.gap) ** 2)
