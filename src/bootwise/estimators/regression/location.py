"""The point from which a loss measures a sample."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.losses import Loss, PiecewiseLinear, Squared


def location(loss: Loss, sample: Floats) -> float:
    """The constant that minimises the loss: the mean, a quantile, or a robust location."""
    if isinstance(loss, Squared):
        return float(sample.mean())
    if isinstance(loss, PiecewiseLinear):
        return float(np.quantile(sample, loss.level, method="averaged_inverted_cdf"))
    low, high = sample.min(), sample.max()
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if loss.psi(sample - middle).sum() > 0 else (low, middle)
    return float(low)
