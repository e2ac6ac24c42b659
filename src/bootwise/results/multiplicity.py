"""Many intervals or tests at once: the law of the smallest p-value, and what follows from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Bools, Floats, Ints

ADJUSTMENTS = ("stepdown", "single-step", "holm", "fdr")
_DRAWS, _BATCH = 20_000, 1000
# A smaller chance rests on under 50 draws, so Bonferroni's bound is taken instead.
_RESOLVED = 50 / _DRAWS


@dataclass(frozen=True, eq=False)
class Family:
    """The components that are ``counted``, with nothing known of how they depend on each other."""

    counted: Bools

    def adjusted(self, pvalues: Floats, method: str) -> Floats:
        """The p-values after one of `ADJUSTMENTS`. Those not counted stay as they are.

        With p₍₁₎ ≤ … ≤ p₍ₖ₎, Holm's (1979) are the running maximum of (k − i + 1) p₍ᵢ₎, and
        Benjamini and Hochberg's (1995) the minimum of k p₍ⱼ₎ / j over j ≥ i. Westfall and Young's
        (1993) put `chance` in the place of Holm's bound on it.
        """
        members = np.flatnonzero(self.counted)
        order = members[np.argsort(pvalues[members], kind="stable")]
        p, k, stepwise = pvalues[order], len(order), method != "single-step"
        if method == "fdr":
            found = np.minimum.accumulate((p * k / np.arange(1, k + 1))[::-1])[::-1]
        else:
            found = p * (k - stepwise * np.arange(k))
            if method != "holm" and k > 1:
                found = np.clip(self.chance(order, p, stepwise), p, found)
            found = np.maximum.accumulate(found)
        out = pvalues.copy()
        out[order] = np.minimum(found, 1)
        return out

    def chance(self, order: Ints, p: Floats, stepwise: bool) -> Floats:
        """For each i, a bound on the chance under the null that any p-value is at most ``p[i]``.

        They are those of the components ``order`` or, if ``stepwise``, of ``order[i:]``.
        """
        return np.ones_like(p)


@dataclass(frozen=True, eq=False)
class NormalFamily(Family):
    """Each p-value's normal score is correlated with the others as the estimates are, by ``cov``.

    So every component keeps its own interval method, with its skewness and degrees of freedom.
    """

    cov: Floats
    sides: int

    def score(self, level: float) -> float:
        """The score at which all intervals cover at once: the inverse of the single step."""
        members, miss = np.flatnonzero(self.counted), 1 - level
        pointwise, bonferroni = -ndtri(miss / self.sides / np.array([1, max(len(members), 1)]))
        if len(members) < 2 or miss <= _RESOLVED:
            return float(bonferroni)
        largest = np.sort(np.concatenate([z.max(axis=1) for z in self._draws(members)]))
        rank = int(np.ceil(round(miss * _DRAWS, 6)))
        return float(np.clip(largest[-rank], pointwise, bonferroni))

    def chance(self, order: Ints, p: Floats, stepwise: bool) -> Floats:
        scores, reached = -ndtri(p / self.sides), np.zeros(len(p))
        for z in self._draws(order):
            largest = np.maximum.accumulate(z[:, ::-1], axis=1)[:, ::-1]
            reached += ((largest if stepwise else largest[:, :1]) >= scores).sum(axis=0)
        return np.maximum(reached / _DRAWS, _RESOLVED)

    def _draws(self, order: Ints) -> Iterator[Floats]:
        """Scores under the null. They are a quadrature rule: the same on every call."""
        members, places = np.unique(order, return_inverse=True)
        cov = self.cov[np.ix_(members, members)]
        with np.errstate(all="ignore"):  # an exact interval may have no standard error
            sd = np.sqrt(np.diag(cov))
            correlation = np.nan_to_num(cov / sd / sd[:, None], posinf=0, neginf=0)
        np.fill_diagonal(correlation, 1)
        values, vectors = np.linalg.eigh(correlation)
        root, rng = (vectors * np.sqrt(np.maximum(values, 0)))[places], np.random.default_rng(0)
        for _ in range(_DRAWS // _BATCH):
            z = rng.standard_normal((_BATCH, len(members))) @ root.T
            yield np.abs(z) if self.sides == 2 else z
