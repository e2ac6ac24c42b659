"""The Tracy–Widom and Marchenko–Pastur laws, as SciPy distributions."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from scipy.special import airy
from scipy.stats import rv_continuous

from bootwise.arrays import Floats
from bootwise.roots import bisect
from bootwise.theory.domain import check_gamma

# Between these the law is computed; beyond, where the tails are under 1e-13, it is extended.
_LEFT, _RIGHT = -8.5, 24.0


def _log_determinant(s: float) -> float:
    """log F(s), the Fredholm determinant of Ai(x + y + s) on (0, inf) (Bornemann 2010)."""
    nodes, weights = leggauss(64)
    length = (np.cbrt(max(s, 0) ** 1.5 + 60) ** 2 - s) / 2 + 3  # the kernel is negligible beyond
    x, root = (nodes + 1) * length / 2, np.sqrt(weights * length / 2)
    i, j = np.tril_indices(len(x))
    matrix = np.zeros((len(x), len(x)))
    matrix[i, j] = root[i] * airy(x[i] + x[j] + s)[0] * root[j]
    return float(np.log1p(-np.linalg.eigvalsh(matrix)).sum())


@cache
def _series() -> tuple[Chebyshev, Chebyshev]:
    """log(-log F), which keeps the relative accuracy of both tails, and its derivative."""
    series = Chebyshev.interpolate(
        lambda s: np.log([-_log_determinant(at) for at in s]), 110, (_LEFT, _RIGHT)
    )
    return series, series.deriv()


def _hazard(s: Floats) -> tuple[Floats, Floats]:
    """-log F(s) and its rate of fall. The tails follow the leading terms of their expansions."""
    series, slope = _series()
    inside, left, right = np.clip(s, _LEFT, _RIGHT), np.maximum(-s, -_LEFT), np.maximum(s, _RIGHT)
    core = np.exp(series(inside))
    extra = (left**3 + _LEFT**3) / 24 + (left**1.5 - (-_LEFT) ** 1.5) / (3 * np.sqrt(2))
    decay = np.exp(-2 / 3 * (right**1.5 - _RIGHT**1.5)) * (_RIGHT / right) ** 0.75
    rate = np.where(s > _RIGHT, np.sqrt(right) + 0.75 / right, -slope(inside)) * core * decay
    return core * decay + extra, np.where(s < _LEFT, left**2 / 8 + np.sqrt(left / 8), rate)


class TracyWidom(rv_continuous):
    """The Tracy–Widom law for real data: the limit of the top eigenvalue, centred and scaled.

    >>> round(float(tracy_widom.ppf(0.95)), 6)
    0.979316
    """

    def _logcdf(self, x: Floats) -> Floats:
        return -_hazard(x)[0]

    def _cdf(self, x: Floats) -> Floats:
        return np.exp(self._logcdf(x))

    def _sf(self, x: Floats) -> Floats:
        return -np.expm1(self._logcdf(x))

    def _pdf(self, x: Floats) -> Floats:
        hazard, rate = _hazard(x)
        return np.exp(-hazard) * rate

    def _at_hazard(self, hazard: Floats) -> Floats:
        return bisect(lambda x: hazard - _hazard(x)[0], np.full_like(hazard, -30), 110)

    def _ppf(self, q: Floats) -> Floats:
        return self._at_hazard(-np.log(q))

    def _isf(self, q: Floats) -> Floats:
        return self._at_hazard(-np.log1p(-q))

    def _munp(self, n: int) -> float:
        x, step = np.linspace(-12, 30, 841, retstep=True)
        return float(x**n @ self._pdf(x) * step)


class MarchenkoPastur(rv_continuous):
    """The limiting law of the sample eigenvalues of white noise, as p/n tends to ``gamma``.

    For gamma > 1 it has an atom of mass 1 - 1/gamma at 0, which ``cdf``, ``ppf``, ``rvs`` and
    the moments include and ``pdf`` leaves out. ``scale`` is the variance of the noise.

    >>> round(float(marchenko_pastur(0.5).pdf(1.0)), 4)
    0.4211
    """

    def freeze(self, *args: Any, **options: Any) -> Any:
        check_gamma(args[0] if args else options.get("gamma"))
        return super().freeze(*args, **options)

    def _argcheck(self, gamma: ArrayLike) -> Any:
        return check_gamma(gamma) > 0

    def _get_support(self, gamma: Floats) -> tuple[Floats, Floats]:
        low, high = _edges(gamma)
        # SciPy takes the cdf to be 0 at the support's end, so the atom must lie inside it.
        return np.where(np.greater(gamma, 1), -1e-300, low)[()], high

    def _pdf(self, x: Floats, gamma: Floats) -> Floats:
        low, high = _edges(gamma)
        root = np.sqrt(np.maximum((high - x) * (x - low), 0))
        return root / (2 * np.pi * gamma * np.maximum(x, 1e-300))

    def _cdf(self, x: Floats, gamma: Floats) -> Floats:
        low, high = _edges(gamma)
        left, right = np.sqrt(np.maximum(x - low, 0)), np.sqrt(np.maximum(high - x, 0))
        area = left * right + 2 * (1 + gamma) * np.arctan2(left, right)
        area -= 2 * np.abs(1 - gamma) * np.arctan2(left * np.sqrt(high), right * np.sqrt(low))
        return np.clip(np.maximum(1 - 1 / gamma, 0) + area / (2 * np.pi * gamma), 0, 1)

    def _ppf(self, q: Floats, gamma: Floats) -> Floats:
        low, high = _edges(gamma + 0 * q)
        return np.where(q <= 1 - 1 / gamma, 0, bisect(lambda x: self._cdf(x, gamma) - q, low, high))

    def _munp(self, n: int, gamma: Floats) -> Any:
        """Narayana's polynomials."""
        n = int(np.ravel(n)[0])
        return np.polyval(
            [math.comb(n, k) * math.comb(n - 1, k) / (k + 1) for k in range(n)], gamma
        )


def _edges(gamma: Floats) -> tuple[Floats, Floats]:
    return (1 - np.sqrt(gamma)) ** 2, (1 + np.sqrt(gamma)) ** 2


tracy_widom = TracyWidom(name="tracy_widom")
marchenko_pastur = MarchenkoPastur(name="marchenko_pastur", shapes="gamma")
