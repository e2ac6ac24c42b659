"""What the parts of the default variance provide."""

from typing import Protocol

import numpy as np

from bootwise.arrays import Floats


class Variance(Protocol):
    """A variance estimator in orthonormal coordinates."""

    @property
    def cov(self) -> Floats: ...
    def each(self, directions: Floats) -> tuple[Floats, Floats]: ...
    def total(self, directions: Floats) -> tuple[float, float]: ...


def summed(variance: Variance, directions: Floats) -> tuple[float, float]:
    """The sum of the variances of ``directions``, and its degrees of freedom."""
    variances, df = variance.each(directions)
    cov = directions @ variance.cov @ directions.T
    independent = np.trace(cov) ** 2 / max(np.square(cov).sum(), 1e-300)
    return variances.sum(), np.sqrt(independent) / np.mean(1 / df)
