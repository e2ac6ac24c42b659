"""The point from which a loss measures a sample."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.losses import Loss, PiecewiseLinear, Squared
from bootwise.roots import bisect


def location(loss: Loss, sample: Floats, counts: Counts = None) -> float:
    """The b that solves Σ ψ(x − b) = 0: the mean, a quantile, or a robust location."""
    if isinstance(loss, Squared):
        return float(counted.mean(sample, counts))
    if isinstance(loss, PiecewiseLinear):
        n = counted.size(sample, counts)
        ranks = np.clip([np.ceil(n * loss.level) - 1, np.floor(n * loss.level)], 0, n - 1)
        return float(counted.ranked(sample, ranks.astype(int), counts).mean())

    def total(shift: Floats) -> Floats:  # rising in −b, so that a flat stretch gives its lowest b
        return counted.total(loss.psi(sample + shift), counts)

    return -float(bisect(total, -sample.max(), -sample.min(), halvings=60))
