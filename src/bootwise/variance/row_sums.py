"""The default variance of independent rows, in a form that adds up over partitions of them.

With p/n small it is HC2, Σ aᵢ² eᵢ² / (1 − hᵢ) for loadings a. Satterthwaite's degrees of freedom
are then about 1 / Σ aᵢ⁴ − 1, which is at least 1 / Σ aᵢ² hᵢ − 1, since aᵢ² ≤ hᵢ.
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import quadratic
from bootwise.estimators import counted
from bootwise.estimators.linearisation import Linearisation

# Past this, a row's residual says too little of its variance, and no other row is at hand to tell.
MOST_LEVERAGE = 0.55


@dataclass(frozen=True, eq=False)
class RowSums:
    """HC2's ``cov``, and the same sum with leverage in place of the squared residual.

    ``lever`` is the row of the basis that has most leverage.
    """

    cov: Floats
    concentration: Floats
    lever: Floats

    @classmethod
    def of(cls, part: Linearisation) -> "RowSums":
        basis, h = part.basis, part.leverage
        squares = part.scores[:, 0] ** 2 / np.maximum(1 - h, 1 - MOST_LEVERAGE)
        cov, concentration = (
            np.dot(basis.T * counted.times(own, part.counts), basis) for own in (squares, h)
        )
        return cls(cov, concentration, basis[h.argmax()].copy() if len(h) else np.zeros(part.p))

    def __add__(self, other: "RowSums") -> "RowSums":
        lever = max(self.lever, other.lever, key=lambda row: row @ row)
        return RowSums(self.cov + other.cov, self.concentration + other.concentration, lever)

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        variance, shares = (quadratic(directions, own) for own in (self.cov, self.concentration))
        return np.maximum(variance, 0), np.maximum(1 / np.maximum(shares, 1e-15) - 1, 1)

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        variances, df = self.each(directions)
        return variances.sum(), 1 / np.mean(1 / df)
