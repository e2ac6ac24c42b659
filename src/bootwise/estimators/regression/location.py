"""The point from which a loss measures a sample."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.losses import Loss, PiecewiseLinear, Squared


def location(loss: Loss, sample: Floats, counts: Counts = None) -> float:
    """The b that solves Σ ψ(x − b) = 0: the mean, a quantile, or a robust location."""
    if isinstance(loss, Squared):
        return float(counted.mean(sample, counts))
    if isinstance(loss, PiecewiseLinear):
        n = counted.size(sample, counts)
        ranks = np.clip([np.ceil(n * loss.level) - 1, np.floor(n * loss.level)], 0, n - 1)
        return float(counted.ranked(sample, ranks.astype(int), counts).mean())
    # Bisection, since importing SciPy's solvers would take longer than most fits.
    low, high = sample.min(), sample.max()
    for _ in range(60):
        middle = (low + high) / 2
        above = counted.total(loss.psi(sample - middle), counts) > 0
        low, high = (middle, high) if above else (low, middle)
    return float(low)
