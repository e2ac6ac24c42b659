"""Removes normal noise of known size from a sample, by a deconvolving kernel.

The kernel's Fourier transform is (1 - u²)³ on [-1, 1]. Its bandwidth is Delaigle and Gijbels'
(2004) two-stage plug-in.
"""

from math import factorial

import numpy as np
from scipy.special import roots_legendre

from bootwise.arrays import Floats
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts

_NODES, _WEIGHTS = roots_legendre(64)
_U, _DU = (_NODES + 1) / 2, _WEIGHTS / 2
_KERNEL = (1 - _U**2) ** 3
_SECOND_MOMENT = 6.0
_TAIL = 0.001
_BINS = 4096


def deconvolve(
    sample: Floats, noise_sd: float, counts: Counts = None, size: int = 20_000
) -> Floats:
    """Evenly spaced quantiles of the law that gives ``sample`` once the noise is added."""
    unit = np.sqrt(counted.variance(sample, counts, ddof=1) - noise_sd**2)
    values, noise = (sample - counted.mean(sample, counts)) / unit, noise_sd / unit
    n, (binned, edges) = counted.size(values, counts), np.histogram(values, _BINS, weights=counts)
    points, masses = ((edges[1:] + edges[:-1]) / 2)[binned > 0], binned[binned > 0] / n
    bandwidth = _bandwidth(points, masses, n, noise)

    low, high = values.min() - 3 * bandwidth, values.max() + 3 * bandwidth
    grid = np.linspace(low, high, 2001)
    # Gil-Pelaez inversion by the midpoint rule, with frequencies close enough not to alias.
    count = int(np.clip(2 * (high - low) / bandwidth, 128, 4096))
    u = (np.arange(count) + 0.5) / count
    t = u / bandwidth
    transform = _fourier(points, masses, t) * (1 - u**2) ** 3 * np.exp((noise * t) ** 2 / 2)
    cdf = 0.5 - _fourier(-t, transform / u, grid).imag / (np.pi * count)

    # Outward from the middle, ripples count only until the estimate first reaches a tail.
    middle = np.searchsorted(grid, counted.median(values, counts))
    cdf[: np.flatnonzero(cdf[:middle] <= _TAIL).max(initial=-1) + 1] = 0
    cdf[middle + np.flatnonzero(cdf[middle:] >= 1 - _TAIL).min(initial=len(grid)) :] = 1
    cdf = np.append(0, np.maximum(np.diff(cdf), 0).cumsum())
    return unit * np.interp((np.arange(size) + 0.5) / size, cdf / cdf[-1], grid)


def _fourier(points: Floats, masses: np.ndarray, t: Floats) -> np.ndarray:
    """``exp(1j * outer(t, points)) @ masses`` for evenly spaced ``t``.

    Each t is a coarse step plus a fine one, so few exponentials are needed.
    """
    stride = int(np.sqrt(len(t))) + 1
    coarse, fine = (np.exp(1j * np.outer(at, points)) for at in (t[::stride], t[:stride] - t[0]))
    return ((coarse * masses) @ fine.T).ravel()[: len(t)]


def _bandwidth(points: Floats, masses: Floats, n: int, noise: float) -> float:
    """For a law of unit variance. The roughness of f'''' is a normal's; f''' and f'' are fitted."""
    trials = np.geomspace(max(noise / 12, 0.01), 2 + noise, 200)
    gain = _KERNEL**2 * np.exp(np.outer(noise / trials, _U) ** 2)

    def variance(order: int) -> Floats:
        return gain @ (_U ** (2 * order) * _DU) / (np.pi * n * trials ** (2 * order + 1))

    roughness = factorial(8) / (2**9 * factorial(4) * np.sqrt(np.pi))
    for order in (3, 2):
        best = np.argmin(np.abs(variance(order) - trials**2 * _SECOND_MOMENT * roughness))
        power = np.abs(np.exp(1j * np.outer(_U / trials[best], points)) @ masses) ** 2
        integral = (gain[best] * power) @ (_U ** (2 * order) * _DU)
        roughness = integral / (np.pi * trials[best] ** (2 * order + 1))
    return float(trials[np.argmin(variance(0) + trials**4 * _SECOND_MOMENT**2 * roughness / 4)])
